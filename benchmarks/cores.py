"""`train` on one core and then on two, and whether the two give the same policy. Linux only.

Run with: python benchmarks/cores.py [PRESET...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def train(preset, count):
    """The seconds that the whole command takes, and its policy's file."""
    cores = sorted(os.sched_getaffinity(0))[-count:]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "raydrive.cli", "train", preset, "--out", folder]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, cores))
        return time.perf_counter() - started, Path(folder, "policy.onnx").read_bytes()


if __name__ == "__main__":
    for preset in sys.argv[1:] or ["classic", "home", "room"]:
        (one_s, alone), (two_s, together) = train(preset, 1), train(preset, 2)
        verdict = "the same policy" if alone == together else "DIFFERENT POLICIES"
        print(f"{preset:10} {one_s:5.1f} s on one core, {two_s:5.1f} s on two: {one_s / two_s:.2f} times, {verdict}")
