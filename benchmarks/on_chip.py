"""`Navigator`'s methods, served by the 8-bit C runtime compiled for this computer. It needs `cc`.

Run with: python benchmarks/on_chip.py [POLICY [EPISODES]], to drive its own trips with odometry and by dead reckoning.
"""

import ctypes
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from raydrive.agent.policy import Policy
from raydrive.agent.quantise import for_chip
from raydrive.firmware_stub.policy import c_export, write_folder
from raydrive.sim.millimetres import to_millimetres
from raydrive.sim.seeds import evaluation_seeds
from raydrive.sim.world import Simulator

STATUSES = "stopped", "driving", "arrived", "stuck"


class Place(ctypes.Structure):
    _fields_ = ("x_um", ctypes.c_int32), ("y_um", ctypes.c_int32), ("yaw", ctypes.c_uint16)


class Decision(ctypes.Structure):
    _fields_ = ("velocity", 3 * ctypes.c_int16), ("labels", 3 * ctypes.c_uint8)


class ChipNavigator:
    """Ranges are in the policy's own channels."""

    def __init__(self, policy):
        chip = for_chip(policy)
        chip.policy.require_goal()
        export = c_export(chip)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_folder(folder, export.files, force=False)
            subprocess.run(["cc", "-O2", "-shared", "-fPIC", *folder.glob("*.c"), "-o", folder / "c.so"], check=True)
            self._c = ctypes.CDLL(str(folder / "c.so"))
        self._c.rdp_decide.restype, self._c.rdp_status.restype = Decision, ctypes.c_uint8
        self._c.rdp_self_check.restype = self._c.rdp_go_to.restype = ctypes.c_bool
        self._pilot = ctypes.create_string_buffer(export.budget.ram_bytes)  # More than an rdp_pilot takes.
        if not self._c.rdp_self_check(self._pilot):
            raise RuntimeError("The compiled policy fails its self-check.")
        self.period_s, self._sensors, self._goal_m = chip.spec.period_s, chip.spec.sensors, None
        self.reset()

    def go_to(self, x_m, y_m):
        if not self._c.rdp_go_to(self._pilot, round(1000 * x_m), round(1000 * y_m)):
            raise ValueError("The goal is too far away for a chip.")
        self._goal_m = x_m, y_m

    def step(self, ranges_m, pose, velocity=None):
        ranges_mm = to_millimetres(np.asarray(ranges_m, np.float32).reshape(self._sensors.count))
        place = None
        if pose is not None:
            x_m, y_m, yaw_rad = pose
            place = ctypes.byref(Place(round(1e6 * x_m), round(1e6 * y_m), round(yaw_rad / math.tau * 65536)))
        self._c.rdp_locate(self._pilot, place)
        if velocity is not None:
            self._c.rdp_note_speed(self._pilot, round(1000 * velocity[0]))
        forward_mm_s, _, clockwise_mrad_s = self._c.rdp_decide(self._pilot, ranges_mm.ctypes).velocity
        return forward_mm_s / 1000, -clockwise_mrad_s / 1000

    def reset(self):
        """Forget all but the goal."""
        self._c.rdp_start(self._pilot, round(1000 * self._sensors.min_range_m), True)
        if self._goal_m:
            self.go_to(*self._goal_m)

    @property
    def status(self):
        return STATUSES[self._c.rdp_status(self._pilot)]


def trip(navigator, simulator, seed, odometry):
    """Whether the chip says that it has arrived, and how far from the goal it really stands."""
    scan_m, trips = simulator.reset([seed]), simulator.trips
    navigator.reset()
    goal = trips.records["told_goal"][0]
    navigator.go_to(goal.real, goal.imag)
    while not simulator.done[0] and navigator.status not in ("arrived", "stuck"):
        forward_m_s, yaw_rad_s = navigator.step(scan_m[0], trips.poses[0] if odometry else None)
        scan_m = simulator.step(np.rint([[1000 * forward_m_s, 0, -1000 * yaw_rad_s]]).astype(np.int16))
    return navigator.status == "arrived", abs(trips.records["place"][0] - trips.records["goal"][0])


def main(policy="goto", episodes=200):
    navigator, config = ChipNavigator(policy), Policy.load(policy).config
    simulator = Simulator(config)
    for name, odometry in ("odometry", True), ("dead reckoning", False):
        trips = [trip(navigator, simulator, seed, odometry) for seed in evaluation_seeds(0, int(episodes))]
        misses_m = np.array([miss_m for arrived, miss_m in trips if arrived])
        print(
            f"{name:15} says it arrived {len(misses_m) / len(trips):.0%}, "
            f"did {(misses_m <= config.goal.tolerance_m).sum() / len(trips):.0%}, "
            f"median miss {np.median(misses_m):.2f} m, worst {misses_m.max():.2f} m"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
