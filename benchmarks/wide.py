"""Each command on a usual input and on a large one: CPU time and peak memory, from the start of the process.

Run with: python benchmarks/wide.py [WORD...], to run only the rows that contain a word. Linux only.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

BRIEF = "--set learner.updates=2000 --set learner.checks=1 --set learner.check_episodes=16"
ON_MAP = "eval room --episodes 100 --set course.cell_m=0.05 --set course.map="
ROWS = {
    "train, 2,000 updates": f"train --out usual {BRIEF}",
    "train, 256 sensors": f"train --out wide {BRIEF} --set sensors.count=256",
    "train, 10,000 cars, filling a replay of 10 million": (
        f"train --out crowd {BRIEF} --set learner.cars=10000 --set learner.replay=10000000"
    ),
    "eval, 1,000 episodes": "eval classic",
    "eval, 10,000 episodes": "eval classic --episodes 10000",
    "eval, 100 episodes on a 200 x 200 map": ON_MAP + "200.png",
    "eval, 100 episodes on a 2,000 x 2,000 map": ON_MAP + "2000.png",
    "stress": "stress rover",
    "export, C": "export classic --format c --out c",
    "firmware": "firmware rover-sonar --out sketch",
    "run --sim, an episode": "run classic --sim --record short.csv",
    "run --sim, recording an hour": "run classic --sim --set episode.passes=0 --set episode.time_limit_s=3600 "
    "--record hour.csv",
    "run --replay, an hour": "run classic --replay hour.csv",
    "probe --replay, an hour": "probe --replay hour.csv",
    "audit --quick": "audit classic --quick",
    "audit --quick, 256 sensors": "audit classic --quick --set sensors.count=256",
    "gridworld": "gridworld",
    "gridworld, 500 x 500": "gridworld --size 500 --pits --json",
    "demo": "demo",
}


def draw_map(side, path):
    """A square post in each square of 2 m."""
    near_post = np.arange(side) % 40 < 6
    Image.fromarray(~np.outer(near_post, near_post)).save(path)


def measure(command, folder):
    arguments = [sys.executable, "-m", "raydrive.cli", *command.split()]
    process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    return (
        f"failed: {errors}" if status else f"{usage.ru_utime + usage.ru_stime:6.1f} s {usage.ru_maxrss / 1024:6.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for side in 200, 2000:
            draw_map(side, Path(folder, f"{side}.png"))
        for label, command in ROWS.items():
            if not sys.argv[1:] or any(word in label for word in sys.argv[1:]):
                print(f"{label:52}{measure(command, folder)}", flush=True)
