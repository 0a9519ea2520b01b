"""A reading of 0, which one library prints for no echo, and which a sensor without power gives as well."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from raydrive.sim.arrays import Floats

SILENT_SCANS = 300  # A sonar that has locked up reads 0 for ever, so "no echo" cannot mean clear for ever.
LOST_ECHOES = 3  # One or two echoes vanish together whenever the robot turns away from a post.
NEAR_M = 2.0  # Farther echoes come and go at the edge of a sonar's reach.
CHANNELS_A_SCAN = 5  # A larger ring fires in turn, so its channels take several scans to fall.


class Zeros:
    def __init__(self, clear: bool) -> None:
        self._clear = clear
        self._zeroed: set[int] = set()  # The channels that have read 0 and been unknown for it.
        self._in_a_row = np.zeros((), np.int64)  # For each channel.
        self._recent: deque[Floats] = deque(maxlen=4)
        self._fell = False  # All channels went to 0 together, and none has had an echo since.

    def settle(self, values: Sequence[float], scan: Floats) -> None:
        """Make the zeros in `scan`, which come as unknown, clear if they can be believed."""
        if not self._clear:
            if 0 in values:
                self._zeroed.update(channel for channel, value in enumerate(values) if value == 0)
            return
        zero = np.equal(values, 0)
        self._in_a_row = (self._in_a_row + 1) * zero
        self._fell = not np.isfinite(scan).any() and (self._fell or (bool(zero.all()) and self._lost_echoes()))
        self._recent.append(scan)
        if not self._fell:
            scan[zero & (self._in_a_row <= SILENT_SCANS)] = np.inf

    def explain(self, channels: Sequence[int]) -> str:
        if self._fell:
            return "All the sensors fell to 0 at once with things near, so they have failed. Check their power."
        if self._zeroed.intersection(channels):
            return "The sensor reads 0: if that means no echo, add --zero clear."
        if (self._in_a_row > SILENT_SCANS).any():
            return f"A sensor has read 0 over {SILENT_SCANS} times in a row, so it may have locked up."
        return ""

    def _lost_echoes(self) -> bool:
        if not self._recent:
            return False
        scans = math.ceil(len(self._recent[0]) / CHANNELS_A_SCAN)
        nearest_m = np.fmin.reduce(list(self._recent)[-scans:])
        return bool(np.isfinite(nearest_m).sum() >= LOST_ECHOES and (nearest_m <= NEAR_M).any())
