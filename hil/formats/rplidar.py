"""The standard scan of Slamtec's RPLIDAR A1 and C1: five bytes for each sample, gathered into one scan for each turn.

A sample has three check bits and no checksum, so a quarter of all stretches of five bytes pass for one. What shows
that the stream is in step is a run of them whose angles follow one another.
"""

import struct
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from raydrive.sim.arrays import Floats

from .lidar import CHANNELS, LidarParser, nearest_by_channel
from .options import Reading
from .returns import BRIGHT

SCAN_BEGINS = bytes.fromhex("a55a0500004081")  # The answer to a request to scan, which the samples follow.
_SAMPLE = struct.Struct("<BHH")
SIZE = _SAMPLE.size
DEGREE = 64
TURN = 360 * DEGREE
LEAP = 15 * DEGREE  # An A1 corrects each angle for its distance, so neighbours may be 9 degrees apart, either way.
PROVING_RUN = 16
DOUBTED = 6  # So many samples on each side of damage may be made of the wrong bytes.
MOST_SAMPLES_A_TURN = 10_000  # The motor has stalled.
# The bytes carry no clock. An A1 measures 2,000 times a second, about a degree apart or more, and a C1 5,000 times.
A1_HZ, C1_HZ, FINEST_A1_STEP = 2000, 5000, 0.88 * DEGREE


class Point(NamedTuple):
    starts_turn: bool
    angle: int  # In 64ths of a degree, clockwise.
    quarter_mm: int  # 0 if no light came back.


def decode(data: bytes, at: int = 0) -> Point | None:
    """None if the check bits are wrong."""
    flags, angle, quarter_mm = _SAMPLE.unpack_from(data, at)
    if flags & 3 in (1, 2) and angle & 1 and angle >> 1 < TURN + LEAP:
        return Point(flags & 3 == 1, angle >> 1, quarter_mm)
    return None


def _step(before: Point, after: Point) -> int:
    return (after.angle - before.angle + LEAP) % TURN - LEAP


def _follows(run: list[Point], point: Point) -> bool:
    last = run[-1]
    stands_still = point.angle == last.angle == run[0].angle and len(run) > 1
    return _step(last, point) < LEAP and not (stands_still or (last.starts_turn and point.starts_turn))


def _turns(run: list[Point]) -> bool:
    """Out of step, a steady distance can pass for an angle, but not for one that keeps growing."""
    return sum(0 < _step(*pair) < 3 * DEGREE for pair in pairwise(run)) > len(run) / 2


class RplidarParser(LidarParser):
    """`frames` and `bad_frames` count samples."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._tail = b""  # The bytes of `_run`, and any after them.
        self._before = b""  # The bytes before those, which may be the lidar's word that it begins.
        self._run: list[Point] = []  # Samples that wait for later ones to bear them out.
        self._in_step = False
        self._skipped = 0  # Bytes since the last good sample.
        self._last: Point | None = None
        self._turn: list[tuple[int, int, bool]] = []  # Angle, distance, and whether nothing was lost just before.
        self._angle = 0  # It counts on past a full circle.
        self._whole = False  # The turn in hand was seen from its start.
        self._timed = 0  # The samples, good and bad, up to the last scan.

    @staticmethod
    def recognises(data: bytes) -> bool:
        lidar = RplidarParser(Reading())
        lidar.feed(data)
        return lidar.frames * SIZE > len(data) / 4

    def feed(self, chunk: bytes) -> list[Floats]:
        data, run, scans = self._tail + chunk, self._run, list[Floats]()
        at = SIZE * len(run)
        while at + SIZE <= len(data):
            point = decode(data, at)
            sound = point and (not run or _follows(run, point))
            if point and sound:
                run.append(point)
                at += SIZE
                if not self._in_step and len(run) == PROVING_RUN and (sound := _turns(run)):
                    self._find_step(data[: at - SIZE * len(run)])
                while self._in_step and len(run) > DOUBTED:
                    self._gather(run.pop(0), scans)
            if not sound:
                at -= SIZE * len(run) - 1
                self._in_step, self._skipped = False, self._skipped + 1
                run.clear()
        start = at - SIZE * len(run)
        self._before = (self._before + data[:start])[-len(SCAN_BEGINS) :]
        self._tail = data[start:]
        return scans

    def _find_step(self, before: bytes) -> None:
        self._in_step = True
        if (self._before + before[-len(SCAN_BEGINS) :]).endswith(SCAN_BEGINS):
            self._skipped, self._last, self._turn, self._whole = 0, None, [], False
            return
        del self._run[:DOUBTED]
        self._skipped += SIZE * DOUBTED
        if self.frames:  # Before the first sample, it is only the place at which the stream was joined.
            self.bad_frames += -(-self._skipped // SIZE)
            self.problem = "bytes were lost or damaged"

    def _gather(self, point: Point, scans: list[Floats]) -> None:
        self._angle = self._angle + _step(self._last, point) if self._last else point.angle
        swept = self._angle - self._turn[0][0] if self._turn else 0
        if point.starts_turn or swept > TURN + LEAP:  # The sample that starts a turn may be among the lost.
            if self._whole and swept > TURN / 2:
                self._turn.append((self._angle, point.quarter_mm, not self._skipped))  # It closes the circle.
                scans.append(self._scan())
            elif not self.period_s:
                self._timed = self.frames + self.bad_frames
            self._turn, self._whole, self._angle = [], True, point.angle
        elif len(self._turn) >= MOST_SAMPLES_A_TURN:
            self._turn, self._whole = [], False
        self._turn.append((self._angle, point.quarter_mm, not self._skipped))
        self.frames, self._skipped, self._last = self.frames + 1, 0, point

    def _scan(self) -> Floats:
        angles, quarters_mm, joined = np.array(self._turn).T
        channels = (angles + DEGREE // 2) // DEGREE
        metres = quarters_mm.astype(np.float32) / 4000
        # The lidar has dropped its own faint returns.
        ranges_m = self._ranges(channels % CHANNELS, metres, np.full(len(metres), BRIGHT))
        scan = nearest_by_channel(channels % CHANNELS, ranges_m)

        # A degree that fell between two samples takes the nearer of them, unless samples were lost there.
        between = np.arange(channels[0], channels.max() + 1)
        after = np.searchsorted(np.maximum.accumulate(channels), between).clip(1, None)
        nearer = np.where(joined[after], np.minimum(ranges_m[after - 1], ranges_m[after]), np.float32("nan"))
        np.copyto(scan, nearest_by_channel(between % CHANNELS, nearer), where=np.isnan(scan) & ~self._masked)

        samples, self._timed = self.frames + self.bad_frames - self._timed, self.frames + self.bad_frames
        self.period_s = samples / (A1_HZ if np.median(np.diff(angles)) > FINEST_A1_STEP else C1_HZ)
        return scan
