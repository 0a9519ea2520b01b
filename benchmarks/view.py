"""The view's costs: a frame in each scenario, and the memory of a recording.

Run `python benchmarks/view.py [frames] [memory]`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

COMMAND = [sys.executable, "-m", "raydrive.cli"]
FRAMES = 600


def frames() -> None:
    from raydrive.agent.policy import shipped_names
    from raydrive.agent.viewing.saved import open_episode
    from raydrive.sim.view.kit import Screen
    from raydrive.sim.view.player import Player

    print("CPU ms to draw a frame at 1200x720   median    p99")
    for name in shipped_names():
        episode, _ = open_episode(name)
        with tempfile.TemporaryDirectory() as folder, Screen(name, Path(folder, "unused.png")) as screen:
            player, spent_ms = Player(episode, screen), []
            screen.attended = True  # So that the list of keys is drawn too.
            for _ in range(FRAMES):
                player.restart(episode.now.seed + 1) if episode.over else player.step()
                started = time.thread_time()
                player.draw(screen.canvas())
                spent_ms.append(1000 * (time.thread_time() - started))
        print(f"{name:36} {median(spent_ms):6.2f} {np.percentile(spent_ms, 99):6.2f}")


def run(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one command."""
    with tempfile.TemporaryDirectory() as folder:
        started, quiet = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=folder, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"raydrive {' '.join(map(str, arguments))} failed")
        return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def memory() -> None:
    for steps in 200, 2000:
        seconds, megabytes = run("watch", "--record", "film.gif", "--steps", steps)
        print(f"A GIF of {steps:,} frames: {seconds:.1f} s, peak {megabytes:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (frames, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
