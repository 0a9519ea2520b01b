"""The time from a ROS scan to its command, and the speed and the memory of replaying a bag.

Run with: python benchmarks/ros.py [--bag-mb 1000]. It uses the tests' stand-in robot, which needs Debian's Fast DDS.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.ros import ROS1, ROS2, Messages, write_bag
from support.ros_robot import StandIn

COMMAND = [sys.executable, "-m", "raydrive.cli"]
STEPS, BEAMS = 200, 1080


def latency(kind):
    with StandIn(kind, beams=BEAMS) as robot:
        words = "run", "room", "--ros", "--arm", "--json", "--steps", str(STEPS)
        run = subprocess.run([*COMMAND, *words], env=robot.environment, capture_output=True, check=True, input=b"")
    host_us = json.loads(run.stdout)["latency_us"]
    round_trip_ms = 1000 * statistics.median(command.time_s - command.scanned_s for command in robot.commands)
    print(f"{kind}: host {host_us['p50']:.0f} us, p99 {host_us['p99']:.0f} us; at the robot {round_trip_ms:.2f} ms")


def replay(suffix, megabytes):
    store = ROS1 if suffix == ".bag" else ROS2
    scan, count = Messages(store).scan(np.linspace(1, 3, BEAMS)), round(megabytes * 1e6 / (4 * BEAMS))
    data = bytes((store.serialize_ros1 if suffix == ".bag" else store.serialize_cdr)(scan, scan.__msgtype__))
    with tempfile.TemporaryDirectory() as folder:
        scans = ((0.1 * k, "/scan", (scan.__msgtype__, data)) for k in range(count))
        bag, start = write_bag(Path(folder, f"long{suffix}"), scans, store), time.perf_counter()
        # A child's peak memory starts from its parent's, so it is read from the child's own status.
        peak = "import atexit; atexit.register(lambda: print(*(it for it in open('/proc/self/status') if 'HWM' in it)))"
        code = f"{peak}; from raydrive.cli.main import main; main()"
        words = "run", "room", "--replay", os.fspath(bag), "--json"
        run = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True, text=True)
    report, _, memory = run.stdout.partition("VmHWM:")
    assert json.loads(report)["steps"] == count
    seconds, peak_mb = time.perf_counter() - start, int(memory.split()[0]) / 1024
    print(f"{suffix} of {megabytes:g} MB: {count:,} scans in {seconds:.1f} s, with a peak of {peak_mb:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bag-mb", type=float, default=100)
    bag_mb = parser.parse_args().bag_mb
    for kind in "Twist", "TwistStamped":
        latency(kind)
    for suffix in ".mcap", ".db3", ".bag":
        for megabytes in 10, bag_mb:
            replay(suffix, megabytes)
