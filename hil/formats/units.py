"""Sentinels and units, which end here."""

import math
import statistics
from collections.abc import Iterable, Sequence

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from .options import METRES, Reading

SENTINELS = {8190.0: math.inf, 8191.0: math.inf, 8192.0: math.inf, 65535.0: math.nan}
SILENT_SCANS = 300  # A sonar that has locked up reads 0 for ever, so "no echo" cannot mean clear for ever.
USUAL_REACH_M = 6.0
JUDGED_READINGS = 400


class Units:
    """Turns the numbers of a line into metres, and refuses those that are plainly in another unit."""

    def __init__(self, reading: Reading) -> None:
        if reading.unit is None:
            raise InputError("Say what unit the ranges are in: --unit mm, --unit cm or --unit m.")
        self.unit, self._reading = reading.unit, reading
        self._scale, self._reach_m = METRES[reading.unit], reading.max_range_m or math.inf
        self._sentinels = SENTINELS | {0.0: math.inf if reading.zero == "clear" else math.nan}
        self._zeros = np.zeros((), np.int64)  # For each channel, how many in a row.
        self._zeroed: set[int] = set()  # The channels that have read 0 and been unknown for it.
        self._seen_m: list[float] = []
        self._readings = 0
        self._any_clear = False

    def to_metres(self, values: Sequence[float]) -> Floats:
        scale, sentinel = self._scale, self._sentinels.get
        metres = [sentinel(value, value * scale if value > 0 else math.nan) for value in values]
        if self._readings < JUDGED_READINGS:
            self._judge(metres)
        reach_m = min(self._reach_m - 1e-9, 1e6)
        scan = np.array([math.inf if value >= reach_m else value for value in metres], np.float32)
        if self._reading.zero == "clear":
            self._zeros = (self._zeros + 1) * np.equal(values, 0)
            scan[self._zeros > SILENT_SCANS] = np.nan
        elif 0 in values:
            self._zeroed.update(channel for channel, value in enumerate(values) if value == 0)
        return scan

    def explain_unknown(self, channels: Iterable[int]) -> str:
        if self._zeroed.intersection(channels):
            return "The sensor reads 0: if that means no echo, add --zero clear."
        if (self._zeros > SILENT_SCANS).any():
            return f"A sensor has read 0 over {SILENT_SCANS} times in a row, so it may have locked up."
        return ""

    def check_stated(self, unit: str, where: str) -> None:
        if unit and unit != self.unit:
            raise InputError(f"{where} is in {unit}, but --unit says {self.unit}.")

    def _judge(self, metres: list[float]) -> None:
        self._seen_m += filter(math.isfinite, metres)
        self._readings += len(metres)
        self._any_clear |= math.inf in metres
        if not self._seen_m:
            return
        # Distinct values, so that a sketch's own number for "nothing there" counts only once.
        distinct = set(self._seen_m)
        typical_m, reach_m = statistics.median_low(distinct), self._reading.max_range_m or USUAL_REACH_M
        most = len(self._seen_m) > self._readings / 2
        stated = f"With --unit {self.unit}, a typical reading ({typical_m / self._scale:g}) is {typical_m:g} m"
        if typical_m > reach_m * (1 if len(distinct) > 2 else 2) and (most or len(distinct) > 2):
            raise InputError(
                f"{stated}, so the ranges seem to be in a smaller unit. Check --unit and --columns, "
                "or give --max-range if the sensors do reach so far."
            )
        if most and typical_m < 0.03 and max(distinct) < 0.085:
            raise InputError(f"{stated}, so the ranges seem to be in a larger unit. Check --unit and --columns.")
        # Centimetres read as millimetres put a wall within a hand's breadth in every direction.
        all_round = len(metres) >= 5 and len(distinct) >= 4 and not self._any_clear
        if most and all_round and typical_m < 0.2 and max(distinct) <= 0.4 and not self._reading.max_range_m:
            raise InputError(
                f"{stated}, and none is over 0.4 m, so the ranges seem to be in a larger unit. Check --unit, "
                "or give --max-range if the robot really is so hemmed in."
            )
