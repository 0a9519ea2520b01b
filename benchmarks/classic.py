"""The default `train` over many seeds: time on one core, memory, and scores with and without false readings.

Run with: python benchmarks/classic.py [SEEDS]. Linux only.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from raydrive.agent import Policy, evaluate
from raydrive.sim import Simulator
from raydrive.sim.pilot import Pilot

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.false_zeros import as_in_the_authors_program, at_random

CARS = 100
FAULTS = {
    "authors' zeros": as_in_the_authors_program,
    "1-4 for a scan": at_random(CARS, (1, 4), (1, 1)),
    "1-4, up to 1 s": at_random(CARS, (1, 4), (1, 20)),
    "4 for 1 s": at_random(CARS, (4, 4), (20, 20)),
}


def passes_with(policy, false_zeros):
    """Through the same observer and guard as `Controller`, for a batch."""
    simulator, pilot = Simulator(policy.config, CARS), Pilot(policy.spec, CARS)
    scan = simulator.reset(range(CARS))
    while simulator.ended < CARS:
        obs = pilot.observe(np.where(false_zeros(simulator), 0, scan))
        scan = simulator.step(pilot.command(policy.act(obs))[1])
    return simulator.passed.mean()


def measure(seed):
    with tempfile.TemporaryDirectory() as folder:
        started, core = time.perf_counter(), max(os.sched_getaffinity(0))
        command = [sys.executable, "-m", "raydrive.cli", "train", "--out", folder, "--seed", str(seed)]
        subprocess.run(command, check=True, capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, [core]))
        seconds, policy = time.perf_counter() - started, Policy.load(folder)
    return [seconds, evaluate(policy).score.passed_mean, *(passes_with(policy, fault) for fault in FAULTS.values())]


def show(label, cells):
    print(
        f"{label:8}" + "".join(f"{cell:>16}" if isinstance(cell, str) else f"{cell:16.2f}" for cell in cells),
        flush=True,
    )


if __name__ == "__main__":
    show("seed", ["seconds", "passes", *FAULTS])
    rows = []
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 20):
        rows.append(measure(seed))
        show(str(seed), rows[-1])
    for summary in np.min, np.median, np.max:
        show(summary.__name__, summary(rows, axis=0))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
