"""Sentinels and units, which end here."""

import math
import statistics
from collections.abc import Iterable, Sequence

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from .options import METRES, Reading
from .zeros import Zeros

USUAL_REACH_M = 6.0
FARTHEST_M = 60.0  # The most that --max-range allows.
NO_ECHO_M = (30.0, 40.0)  # An HC-SR04 that hears nothing ends its pulse after about 0.2 s.
CLEAR_CODES = {8190, 8191, 8192, 9999, 99999, math.inf}
JUDGED_DISTANCES = 400
SWEEP_SCANS, SWEEP_SHARE, JUMP_SHARE = 5, 0.03, 0.25


class Units:
    """Turns the numbers of a line into metres, and refuses those that are plainly in another unit."""

    def __init__(self, reading: Reading) -> None:
        if reading.unit is None:
            raise InputError("Say what unit the ranges are in: --unit mm, --unit cm or --unit m.")
        self.unit, self._scale, self._max_range_m = reading.unit, METRES[reading.unit], reading.max_range_m
        self._reach_m = max(USUAL_REACH_M, 1.5 * (reading.max_range_m or 0))
        self._zeros = Zeros(clear=reading.zero == "clear")
        self._coded: dict[int, float] = {}  # For each channel, the last number that was no distance.
        self._distinct_m: set[float] = set()
        self._distances = self._readings = 0
        self._any_clear = False
        self._sweeps: dict[int, tuple[int, float, float]] = {}  # By channel: scans out of reach, their first and last.

    def to_metres(self, values: Sequence[float]) -> Floats:
        scale, usual = self._scale, USUAL_REACH_M / self._scale
        metres = [value * scale if 0 < value <= usual else self._decode(value, k) for k, value in enumerate(values)]
        if self._distances < JUDGED_DISTANCES:
            self._judge(metres)
        far = not max(values) <= usual  # A nan in front hides the rest from max, so it counts too.
        if far or self._sweeps:
            self._watch(metres)
        clear_m, beyond = (self._max_range_m - 1e-9, math.inf) if self._max_range_m else (FARTHEST_M, math.nan)
        if self._max_range_m or far:
            metres = [beyond if clear_m <= value < math.inf else value for value in metres]
        scan = np.array(metres, np.float32)
        self._zeros.settle(values, scan)
        return scan

    def explain_unknown(self, channels: Iterable[int]) -> str:
        channels = list(channels)
        codes = [self._coded[channel] for channel in channels if channel in self._coded]
        coded = f"The sensor reads {codes[0]:.10g}, which is a code for a timeout or a failure." if codes else ""
        return self._zeros.explain(channels) or coded

    def check_stated(self, unit: str, where: str) -> None:
        if unit and unit != self.unit:
            raise InputError(f"{where} is in {unit}, but --unit says {self.unit}.")

    def _decode(self, value: float, channel: int) -> float:
        """The metres of a number that is not an ordinary distance."""
        metres = value * self._scale
        # A whole number of metres in this band is more likely centimetres, with a wall close by.
        no_echo = NO_ECHO_M[0] <= metres <= NO_ECHO_M[1] and self.unit != "m"
        if value in CLEAR_CODES or no_echo or 8.1895 < metres < 8.1925:
            return math.inf
        # 65535 and the -1 of a wider integer, also when the sketch has divided them into its own unit.
        failed = value < 0 or value in (32767, 65535, 6553) or 65 <= metres <= 66 or metres > 1e5
        if failed or metres >= FARTHEST_M:
            self._coded[channel] = value
        return math.nan if failed or not value else metres

    def _judge(self, metres: list[float]) -> None:
        """Hold the first distances against what sensors can read. Clear and unknown readings show nothing."""
        distances = list(filter(math.isfinite, metres))
        self._distances += len(distances)
        self._readings += len(metres)
        self._any_clear |= math.inf in metres
        if not distances:
            return
        # Distinct values, so that a sketch's own number for "nothing there" counts only once.
        (distinct := self._distinct_m).update(distances)
        typical_m, most = statistics.median_low(distinct), self._distances > self._readings / 2
        stated = f"With --unit {self.unit}, a typical reading ({typical_m / self._scale:g}) is {typical_m:g} m"
        if typical_m > self._reach_m * (1 if len(distinct) > 2 else 2) and (most or len(distinct) > 2):
            far_m = [value for value in distinct if value > self._reach_m]
            if not (self._max_range_m and max(far_m) < (1 + SWEEP_SHARE) * min(far_m)):
                raise _too_far(stated)
        if most and typical_m < 0.03 and max(distinct) < 0.085:
            raise InputError(f"{stated}, so the ranges seem to be in a larger unit. Check --unit and --columns.")
        # Centimetres read as millimetres put a wall within a hand's breadth in every direction.
        all_round = len(metres) >= 5 and len(distinct) >= 4 and not self._any_clear
        if most and all_round and typical_m < 0.2 and max(distinct) <= 0.4 and not self._max_range_m:
            raise InputError(
                f"{stated}, and none is over 0.4 m, so the ranges seem to be in a larger unit. Check --unit, "
                "or give --max-range if the robot really is so hemmed in."
            )

    def _watch(self, metres: list[float]) -> None:
        """A code for "nothing there" stands still. A reading that glides while out of reach is a real thing, nearer."""
        for channel, value in enumerate(metres):
            if value <= self._reach_m:
                self._sweeps.pop(channel, None)
            elif value < math.inf:
                scans, first, last = self._sweeps.get(channel, (0, value, value))
                scans, first = (scans + 1, first) if abs(value - last) < JUMP_SHARE * last else (1, value)
                self._sweeps[channel] = scans, first, value
                if scans >= SWEEP_SCANS and abs(value - first) > SWEEP_SHARE * first:
                    raise _too_far(f"With --unit {self.unit}, a reading went steadily from {first:g} m to {value:g} m")


def _too_far(evidence: str) -> InputError:
    return InputError(
        f"{evidence}, so the ranges seem to be in a smaller unit. Check --unit and --columns, "
        "or give --max-range if the sensors do reach so far."
    )
