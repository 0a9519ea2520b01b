"""From a LaserScan, in the lidar's own frame and codes, to a scan of the robot's."""

import math

import numpy as np

from raydrive.sim.arrays import Doubles, Floats, Ints
from raydrive.sim.errors import InputError

from ..devices import MAX_BEAMS, Rig
from ..formats.lidar import MIN_RANGE_M, nearest_by_channel
from ..formats.options import MAX_MOUNT_M, Reading
from ..formats.returns import LEAST_SEEN_SHARE
from .frames import Message, frame_name

MOST_TILT_DEG = 30
_NAN, _INF = np.float32("nan"), np.float32("inf")


class BadMessage(Exception):
    """The text says what is wrong with it."""


def check_scan(scan: Message) -> None:
    beams = len(scan.ranges)
    if not 0 < beams <= MAX_BEAMS:
        raise BadMessage(f"a scan has {beams:,} beams, and must have from 1 to {MAX_BEAMS:,}")
    if not (0 < abs(scan.angle_increment) * max(beams - 1, 1) < 1.1 * math.tau and abs(scan.angle_min) < 2 * math.tau):
        raise BadMessage(
            f"a scan's angles, {beams} from {scan.angle_min:g} in steps of {scan.angle_increment:g}, "
            "are not those of a turn in radians"
        )


class Lidar:
    """Its channels are the beams of the `first` scan. `mount` takes the lidar's frame into the robot's.

    The user's --mount and --angles each overrule their part of that.
    """

    def __init__(self, first: Message, mount: Doubles, reading: Reading) -> None:
        self.frame, self._reading, self._grid = frame_name(first.header.frame_id), reading, _grid(first)
        turn, place = mount[:3, :3], reading.mount_m or (round(mount.item(0, 3), 4), round(mount.item(1, 3), 4))
        if facing := reading.facing:
            cos, sin, sense = math.cos(math.radians(facing[0])), math.sin(math.radians(facing[0])), facing[1]
            turn = np.array([[cos, sin * sense, 0], [-sin, cos * sense, 0], [0, 0, sense]])
        if (tilt_deg := math.degrees(math.acos(min(abs(turn[2, 2]), 1)))) > MOST_TILT_DEG:
            raise InputError(
                f"The lidar in the frame {self.frame} is tilted by {tilt_deg:.0f} degrees, so it does not see the way "
                "ahead. Name a level one with --scan-topic, or the robot's own frame with --base-frame."
            )
        if math.hypot(*place) > MAX_MOUNT_M:
            raise InputError(f"The frame {self.frame} is {math.hypot(*place):.3g} m from the robot. Give --mount X,Y.")
        own = _angles(self._grid)
        ahead, left = turn[:2, :2] @ [np.cos(own), np.sin(own)]
        angles_deg = tuple((np.degrees(np.arctan2(-left, ahead)) % 360).round(3).tolist())
        self._level = np.where(reading.masked(angles_deg), np.nan, np.hypot(ahead, left)).astype(np.float32)
        least_m = first.range_min if 0.001 <= first.range_min < 60 else MIN_RANGE_M
        self._least_m = np.float32(round(max(least_m, reading.min_range_m or 0), 3))
        self.rig = Rig(len(own), angles_deg, round(float(self._least_m), 3), mount_m=place)
        self.upside_down = bool(turn[2, 2] < 0)
        self.zero_deg = math.degrees(math.atan2(-turn[1, 0], turn[0, 0]))

    def __call__(self, scan: Message) -> Floats:
        if (frame := frame_name(scan.header.frame_id)) != self.frame:
            raise BadMessage(f"a scan is in the frame {frame}, and the others in {self.frame}")
        with np.errstate(invalid="ignore", over="ignore"):  # A driver's nan may be a signalling one.
            ranges_m = self._decode(scan)
            if (grid := _grid(scan)) != self._grid:
                ranges_m = self._regrid(ranges_m, grid)
            level: Floats = np.maximum(ranges_m * self._level, self._least_m)
        return level

    def _decode(self, scan: Message) -> Floats:
        """REP 117 has +inf for clear, -inf for too near and nan for unknown. Drivers add codes of their own."""
        given: Floats = scan.ranges.astype(np.float32, copy=False)
        reach_m = min(scan.range_max if scan.range_max > self._least_m else 1e3, self._reading.max_range_m or 1e3)
        ranges_m = np.where(given >= self._least_m - np.float32(0.0005), given, _NAN)
        ranges_m[given >= np.float32(reach_m)] = _INF
        ranges_m[given == -_INF] = self._least_m
        # A lidar that is covered, or has stopped, reads 0 as well.
        if self._reading.zero == "clear" and np.isfinite(ranges_m).mean() >= LEAST_SEEN_SHARE:
            ranges_m[given == 0] = _INF
        return ranges_m

    def _regrid(self, ranges_m: Floats, grid: "Grid") -> Floats:
        """Many drivers send as many beams as each turn happened to have."""
        channels, beams = _nearest(_angles(grid), self._grid), _nearest(_angles(self._grid), grid)
        pooled = nearest_by_channel(channels, ranges_m, self.rig.channels + 1)[:-1]
        return np.where(np.isnan(pooled), np.append(ranges_m, _NAN)[beams], pooled)


Grid = tuple[float, float, int]  # The first angle, the step and the number of beams.


def _grid(scan: Message) -> Grid:
    return scan.angle_min, scan.angle_increment, len(scan.ranges)


def _angles(grid: Grid) -> Doubles:
    first, step, beams = grid
    return first + step * np.arange(beams, dtype=np.float64)


def _nearest(angles: Doubles, grid: Grid) -> Ints:
    """The beam that holds each angle, or one past the last."""
    first, step, beams = grid
    return np.minimum(((angles - first) / step + 0.5) % (math.tau / abs(step)), beams).astype(np.int64)
