"""Three robots, trained from `home` on several seeds, on floor plans of your own and beside the tuned sketch.

Each core trains and scores one robot at a time, through the command. A picture is given with its scale. Linux only.
Run with: python benchmarks/homes.py flat.png:0.02 lab.yaml [--seeds 5] [--episodes 300] [--set KEY=VALUE]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from raydrive.hil import Controller

ROBOTS = {
    "sonars": [],
    "tof": ["sensors.extends=tof", "sensors.angles_deg=[-90,-45,-15,15,45,90]"],
    "ld06": ["sensors.extends=ld06"],
}


def raydrive(core, *arguments, settings=()):
    command = ["taskset", "-c", core, sys.executable, "-m", "raydrive.cli", *arguments, "--json"]
    command += [f"--set={setting}" for setting in settings]
    return json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)


def straight_share(policy):
    """Of half a minute's commands with nothing in range."""
    controller, straight = Controller.load(policy), []
    for _ in range(300):
        controller.act(np.full(controller.spec.sensors.count, np.inf))
        straight.append(controller.velocity[0] > 0 and controller.velocity[2] == 0)
    return np.mean(straight)


def scores(core, policy, options):
    cells = []
    for plan in options.plans:
        path, _, cell_m = plan.partition(":")
        course = [f"course.map={path}", *([f"course.cell_m={cell_m}"] if cell_m else [])]
        score = raydrive(core, "eval", policy, "--episodes", options.episodes, settings=course)
        sketch = score["baselines"]["sketch"]
        cells.append(
            "{crash_rate:5.1%} {stuck_rate:5.1%} {passed_mean:5.1f} {swerves_per_s:4.2f}".format(**score)
            + " ({crash_rate:3.0%} {passed_mean:5.1f})".format(**sketch)
        )
    return " | ".join([*cells, f"straight {straight_share(policy):.0%}"])


def trial(core, robot, seed, options):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        raydrive(core, "train", "home", "--seed", seed, "--out", folder, settings=ROBOTS[robot] + options.set)
        lines = [f"{robot:6} {seed} {time.perf_counter() - started:3.0f} s | {scores(core, folder, options)}"]
        if robot == "sonars":
            raydrive(core, "export", folder, "--int8", "--episodes", 300, "--out", small := Path(folder, "small.onnx"))
            lines.append(f"{'  in 8 bits':14} | {scores(core, small, options)}")
        return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plans", nargs="+")
    parser.add_argument("--robots", nargs="+", choices=ROBOTS, default=ROBOTS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=300)
    parser.add_argument("--set", action="append", default=[], help="as for train")
    options, idle = parser.parse_args(), SimpleQueue()
    for core in os.sched_getaffinity(0):
        idle.put(core)

    def on_an_idle_core(job):
        core = idle.get()
        try:
            return trial(core, *job, options)
        finally:
            idle.put(core)

    print("For each plan: crashed, stuck, tiles, changes of side a second, and (the sketch's crashes and tiles).")
    with ThreadPoolExecutor(idle.qsize()) as pool:
        for lines in pool.map(on_an_idle_core, [(r, seed) for r in options.robots for seed in range(options.seeds)]):
            print(lines, flush=True)


if __name__ == "__main__":
    main()
