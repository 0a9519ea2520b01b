"""How long the lab's commands take, from the start of the process, on small and large inputs.

python benchmarks/lab.py [--ten-seeds]
python benchmarks/lab.py --statistics              how often compare's intervals cover, and its verdicts are false
python benchmarks/lab.py --plot R1_RUN R2_RUN      redraws docs/images/paper.png from two runs' folders
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TINY = "--set learner.updates=100 --set learner.checks=1 --set episode.passes=3 --episodes 10"
COMMANDS = [
    "audit classic",
    "audit paper-r1",
    "audit room",
    "audit classic --quick",
    "audit room --quick",
    "audit classic --quick --states 2000",
    "gridworld",
    "gridworld --size 500 --pits --json",
    "gridworld --size 500 --method discounted",
    "gridworld --size 500 --method q-learning",
    "gridworld --method double-dqn",
    # Only the first go trains, so the median is the time to report on 100 saved runs.
    f"compare classic --vary learner.gamma=0.8,0.85,0.9,0.95 --seeds 25 {TINY}",
]
TEN_SEEDS = "compare fast-r1 fast-r2 classic --seeds 10"
STUDIES = 1000
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "paper.png"


def measure(command: str, repeats: int) -> None:
    walls, cpus = [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(repeats):
            started, used = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run(
                [sys.executable, "-m", "raydrive.cli", *command.split()], cwd=folder, check=True, capture_output=True
            )
            walls.append(time.perf_counter() - started)
            cpus.append(sum(os.times()[2:4]) - used)
    print(f"{statistics.median(walls):8.2f} {statistics.median(cpus):8.2f}  {command}", flush=True)


def simulate_studies() -> None:
    from raydrive.agent.lab.comparing.results import Pair, Result
    from raydrive.agent.lab.comparing.statistics import NO_INTERVAL, chance_of_beating, iqm, iqm_interval

    generator, studies = np.random.default_rng(0), range(STUDIES)
    kinds = {
        "Normal": lambda size: generator.normal(50, 10, size),
        "Skewed": lambda size: generator.lognormal(2, 1, size),
        "Mostly at the limit of 100": lambda size: np.minimum(generator.normal(101, 8, size), 100),
        "28% fail, and the rest reach 100": lambda size: np.where(
            generator.random(size) < 0.28, generator.normal(8, 3, size), 100
        ),
    }

    def covered(truth: float, intervals: list[tuple[float, float]]) -> str:
        low, high = np.transpose(intervals)
        return "none" if np.isnan(low).all() else f"{np.mean((low <= truth) & (truth <= high)):.1%}"

    def any_verdict(runs: np.ndarray) -> bool:
        seeds = list(range(runs.shape[1]))
        results = [
            Result(str(k), float(iqm(row)), NO_INTERVAL, 0, seeds, row.tolist(), {}) for k, row in enumerate(runs)
        ]
        return any(pair.separated for pair in Pair.among(results))

    print("| Scores | Seeds | IQM covered | Probability covered | False verdict, 2 configs | 6 configs |")
    for name, draw in kinds.items():
        truth, chance = float(iqm(draw(10**6))), np.mean(np.sign(draw(10**6) - 0.9 * draw(10**6)) + 1) / 2
        for seeds in 3, 5, 10:
            means = covered(truth, [iqm_interval(draw(seeds)) for _ in studies])
            chances = covered(chance, [chance_of_beating(draw(seeds), 0.9 * draw(seeds))[1] for _ in studies])
            false = (f"{np.mean([any_verdict(draw((configs, seeds))) for _ in studies]):.1%}" for configs in (2, 6))
            print("|", " | ".join([name, str(seeds), means, chances, *false]), "|", flush=True)


def plot(folders: list[Path]) -> None:
    from matplotlib import rc_context
    from PIL import Image

    from raydrive.agent.lab.comparing.plots import STYLE, paper_plots
    from raydrive.agent.lab.comparing.results import Entry
    from raydrive.agent.lab.comparing.trial import Trial, curves_of
    from raydrive.sim.config import load_config

    entries = []
    for folder in folders:
        table = np.genfromtxt(folder / "metrics.csv", delimiter=",", names=True, usecols=("update", "passes", "score"))
        curves = curves_of({name: table[name] for name in ("update", "passes", "score")})
        config = load_config(folder / "config.toml")
        entries.append(Entry(config.name, config, [Trial(0, 0, 0, {}, curves, {}, 0)]))
        figures = len(table), table["update"][-1], curves["mean.passes"][-1], curves["mean.score"][-1]
        print("| `{}` | {} | {:,.0f} | {:.1f} | {:.1f} |".format(config.name, *figures))
    with rc_context(STYLE):
        paper_plots(entries).savefig(PICTURE, dpi=90)
    Image.open(PICTURE).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ten-seeds", action="store_true", help=f"also time `{TEN_SEEDS}`, once")
    parser.add_argument("--statistics", action="store_true")
    parser.add_argument("--plot", nargs="+", type=Path, metavar="RUN")
    arguments = parser.parse_args()
    if arguments.plot:
        plot(arguments.plot)
        return
    if arguments.statistics:
        simulate_studies()
        return
    print("  wall s    CPU s  (medians of 3)")
    for command in COMMANDS:
        measure(command, 3)
    if arguments.ten_seeds:
        measure(TEN_SEEDS, 1)


if __name__ == "__main__":
    main()
