"""What `Navigator` costs: a step with 720 beams, and an hour of planning on a floor of 50 by 50 m.

Run with: python benchmarks/goals.py [--minutes 60]
"""

import argparse
import resource
import time

import numpy as np

from raydrive.hil import Navigator
from raydrive.sim import Simulator
from raydrive.sim.config import load_config

ANGLES_DEG = np.linspace(135, -135, 720)
FLOOR = {"course.width_m": 50, "course.length_m": 50, "course.cell_m": 0.05, "course.furniture_per_m2": 0.3}
# The simulator has at most 512 channels, so each of its 360 stands for two beams.
LIDAR = {"sensors.count": 360, "sensors.beam_deg": 0, "sensors.range_m": 10, "goal.odometry_share": 0}


def drive(plan, minutes):
    """Goals are drawn all over the floor, and some lie in things. Returns each step's time, the ends, and memory."""
    simulator = Simulator(load_config("jackal", FLOOR | LIDAR | {"episode.time_limit_s": 1e6}))
    navigator, luck = Navigator.load("jackal", angles_deg=ANGLES_DEG, plan=plan), np.random.default_rng(0)
    scan, car, times, ends, memory_mb = simulator.reset([0]), simulator.cars[0], [], [], []
    for step in range(round(60 * minutes / navigator.period_s)):
        if navigator.status != "driving":
            ends.append(navigator.status)
            navigator.go_to(*luck.uniform(1, 49, 2))
        ranges_m, pose = scan[0, ::-1].repeat(2), (car["x"], car["y"], np.pi / 2 - car["heading"])
        started = time.thread_time()
        forward_m_s, yaw_rad_s = navigator.step(ranges_m, pose)
        times.append(time.thread_time() - started)
        scan = simulator.step(np.rint([[1000 * forward_m_s, 0, -1000 * yaw_rad_s]]).astype(np.int16))
        if simulator.crashed[0]:
            ends.append("contact")
            scan = simulator.reset([0])
            navigator.reset()
        if step % 6000 == 5999:
            memory_mb.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
    return 1000 * np.array(times), ends[1:], memory_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    for plan, minutes in (False, 5), (True, parser.parse_args().minutes):
        times_ms, ends, memory_mb = drive(plan, minutes)
        median, rare, longest = np.percentile(times_ms, [50, 99, 100])
        print(f"plan={plan}: median {median:.3f} ms, 99% {rare:.2f} ms, longest {longest:.1f} ms of processor time")
        print(f"  ends: { {end: ends.count(end) for end in set(ends)} }; peak MB, every ten minutes: {memory_mb}")


if __name__ == "__main__":
    main()
