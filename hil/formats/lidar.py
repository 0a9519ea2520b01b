"""What the spinning lidars share: a channel for each degree, and the options that say how one is mounted."""

from collections.abc import Iterable

import numpy as np

from raydrive.sim.arrays import Floats, Ints

from ..devices import Rig
from .options import Reading
from .parser import Parser
from .returns import to_ranges

CHANNELS = 360
MIN_RANGE_M = 0.05  # Nearer returns are usually the robot's own frame.


class LidarParser(Parser):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        reading.refuse_unused("a lidar", "mask", "min_range_m", "max_range_m", "angles", "mount")
        self.min_range_m = reading.min_range_m or MIN_RANGE_M
        self._reach_m = reading.max_range_m or np.inf
        zero_deg, sense = reading.facing or (0.0, 1)
        self.angles_deg = tuple((zero_deg + sense * k) % 360 for k in range(CHANNELS))
        self._masked = np.array(reading.masked(self.angles_deg))
        self._mount_m = reading.mount_m or (0.0, 0.0)
        self._blind = ""  # Why the newest turn shows nothing.

    def describe(self, channels: int) -> Rig:
        return Rig(channels, self.angles_deg, self.min_range_m, mount_m=self._mount_m)

    def explain_unknown(self, channels: Iterable[int]) -> str:
        return self._blind

    def _ranges(self, channels: Ints, metres: Floats, intensity: Ints) -> Floats:
        """Each of a turn's points as a distance, inf or nan."""
        ranges_m, covered = to_ranges(metres, intensity, self._masked[channels], self.min_range_m)
        self._blind = "The lidar sees almost nothing beyond its own robot, so it may be covered." if covered else ""
        ranges_m[ranges_m >= self._reach_m] = np.inf
        return ranges_m


def nearest_by_channel(channels: Ints, ranges_m: Floats, count: int = CHANNELS) -> Floats:
    """A channel that has no point is unknown."""
    scan = np.full(count, np.nan, np.float32)
    np.fmin.at(scan, channels, ranges_m)
    return scan
