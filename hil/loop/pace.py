"""When to decide: once a period, on the newest scan, and at once when scans stop coming."""

import math
import statistics
import time
from collections import deque
from time import perf_counter

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import LinkError

from ..sources.base import Source

STALE_PERIODS = 3
TOO_SLOW = 2.5  # Times the policy's period.
SLOW = 1.25  # From here on it is worth telling.
_JUDGED_GAPS = 5


class Pace:
    """For a source that waits to be answered. With `real_time` it is slowed to one scan a period, to be watched."""

    proven = True  # Scans have been seen to come fast enough to drive by.
    slow_hz: float | None = None  # Their rate, if it has been well under the policy's.

    def __init__(self, source: Source, period_s: float, real_time: bool = False) -> None:
        self._source, self._period_s, self._real_time = source, period_s, real_time
        self._due = perf_counter()

    def next_scan(self) -> Floats | None:
        """None if the data is stale."""
        if self._real_time:
            self._due = max(self._due + self._period_s, perf_counter())
            time.sleep(max(self._due - perf_counter(), 0))
        # A board in lockstep is only slow to answer, but a gap in a recording is a stop that happened.
        while not (scans := self._source.read(self._period_s)) and self._source.motors:
            pass
        return scans[-1] if scans else None


class LivePace(Pace):
    """For a source that goes by the wall clock."""

    def __init__(self, source: Source, period_s: float) -> None:
        super().__init__(source, period_s)
        self.proven = False
        self._stale_at = self._due + STALE_PERIODS * period_s
        self._gaps_s: deque[float] = deque(maxlen=_JUDGED_GAPS)
        self._last = math.nan

    def next_scan(self) -> Floats | None:
        source, period_s, newest = self._source, self._period_s, None
        while True:
            scans = source.read((self._stale_at if newest is None else self._due) - perf_counter())
            now = source.arrived
            if scans:
                newest, self._stale_at = scans[-1], now + STALE_PERIODS * period_s
                self._measure(now, len(scans))
            if newest is not None and now >= self._due and now < self._stale_at:
                # A source a little faster than the policy, or one that jitters, is still answered scan by scan.
                self._due = max(self._due + 0.9 * period_s, now + 0.5 * period_s)
                return newest
            if now >= self._stale_at:
                self._stale_at = max(self._stale_at + period_s, now + 0.5 * period_s)
                return None

    def _measure(self, now: float, scans: int) -> None:
        gap_s, self._last = (now - self._last) / scans, now
        if math.isnan(gap_s):
            return
        self._gaps_s.append(gap_s)
        limit_s = TOO_SLOW * self._period_s
        if gap_s <= limit_s:
            self.proven = True
            if gap_s > SLOW * self._period_s and not self.slow_hz and len(self._gaps_s) == _JUDGED_GAPS:
                usual_s = statistics.median(self._gaps_s)
                self.slow_hz = float(f"{1 / usual_s:.2g}") if usual_s > SLOW * self._period_s else None
        elif len(self._gaps_s) >= (_JUDGED_GAPS if self.proven else 3):
            usual_s = statistics.median(self._gaps_s)
            if usual_s > limit_s:
                raise LinkError(
                    f"{self._source.name} is too slow for this policy: scans come at {1 / usual_s:.3g} Hz, and it "
                    f"decides at {1 / self._period_s:.3g} Hz. Raise the baud rate, read the sensors faster, "
                    "or train for a longer period (episode.ticks_per_decision)."
                )
