"""raydrive beside its peers: each takes its turn in a fresh process, pinned to the same cores. Linux only.

Install PyTorch's CPU build and then the extra `peers`, and run:
python benchmarks/peers/run.py [--rounds N] [--cores N] [WORK...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
UNUSUAL = "OPENBLAS_", "PYTHONDONTWRITEBYTECODE"  # Variables that would slow a contender.

# For each piece of work: its unit, and a call for each contender. Ratios are of the first contender to each other.
WORK = {
    "policy": ("s", ["ours.policy()", "baselines.policy('sb3')", "baselines.policy('sbx')"]),
    "jackal": (
        "s",
        [
            "ours.policy('jackal', updates=6000)",
            "baselines.jackal('sb3', 12_000)",
            "baselines.jackal('sbx', 12_000)",
            "ours.policy('jackal')",
            "baselines.jackal('sbx', 24_000)",
        ],
    ),
    "updates-64": (
        "updates/s",
        ["ours.updates(64, 256)", "baselines.updates('sb3', 64, 256)", "baselines.updates('sbx', 64, 256)"],
    ),
    "updates-256": (
        "updates/s",
        [
            "ours.updates(256, 64)",
            "baselines.updates('sb3', 256, 64)",
            "baselines.updates('sbx', 256, 64)",
            "ours.product_limit(256, 64)",
        ],
    ),
    "paper-loop": (
        "steps/s",
        [
            "ours.paper_loop(double=False)",
            "baselines.paper_loop('sb3')",
            "baselines.paper_loop('sbx')",
            "ours.paper_loop(double=True)",
        ],
    ),
    "ticks": (
        "ticks/s",
        [
            "ours.ticks()",
            "simulators.ir_sim()",
            "simulators.highway()",
            "ours.ticks(reward=True)",
            "ours.ticks(cores=2)",
        ],
    ),
    "gym": ("ticks/s", ["ours.gym_ticks(3)", "simulators.ir_sim()", "ours.gym_ticks(1)"]),
    "host": ("us", ["ours.host()", "baselines.host()", "ours.bare_call()"]),
    "eval": ("s", ["ours.command('eval', 'classic', '--episodes', '1000')"]),
    "start": ("s", ["ours.command('--help')", "baselines.import_time()", "ours.first_command()"]),
}


def measure(call: str, seed: int, count: int = 1) -> dict[str, float]:
    cores = sorted(os.sched_getaffinity(0))[-2 if "cores=2" in call else -count :]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(UNUSUAL)} | {
        "ORT_DISABLE_TELEMETRY": "1",
        "OMP_NUM_THREADS": "1",
        "BENCHMARK_SEED": str(seed),
        "BENCHMARK_STARTED": str(time.time()),
    }
    code = f"import json, {call.partition('.')[0]}; print('\\n' + json.dumps({call}))"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=HERE,
        env=environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    if done.returncode:
        sys.exit(f"{call} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", nargs="*", help=", ".join(WORK))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cores", type=int, default=1)
    options = parser.parse_args()
    print(f"Kernel cache warmed in {measure('ours.warm_up()', 0)['value']:.1f} s")
    measure("baselines.updates('sbx', 64, 64)", 0)  # So that the peers' bytecode is cached too.
    for name in options.work or WORK:
        unit, calls = WORK[name]
        results = defaultdict(list)
        for seed in range(options.rounds):
            for call in calls:
                results[call].append(measure(call, seed, options.cores))
        print(f"\n{name}, in {unit}: median (least to most), and how many times better the first is")
        first = statistics.median(run["value"] for run in results[calls[0]])
        for call, runs in results.items():
            values = [run.pop("value") for run in runs]
            median = statistics.median(values)
            ratio = first / median if unit.endswith("/s") else median / first
            spread = f"({number(min(values))} to {number(max(values))})"
            others = "; ".join(f"{key} {', '.join(number(run[key]) for run in runs)}" for key in runs[0])
            print(f"  {call:36} {number(median):>11} {spread:28} {number(ratio):>6}x  {others}", flush=True)


if __name__ == "__main__":
    main()
