"""When to decide: once a period, on the newest scan, and at once when scans stop coming."""

import math
import statistics
import time
from collections import deque
from time import perf_counter

from raydrive.sim.errors import LinkError

from ..devices import TOO_SLOW, Sample, Sensors

STALE_PERIODS = 3
SLOW = 1.25  # Times the policy's period. From here on it is worth telling.
LONGEST_GAP_PERIODS = 1000  # A file's clock may leap by years.
_JUDGED_GAPS = 5


class Pace:
    """For sensors that wait to be answered. With `real_time` they are slowed to one scan a period, to be watched."""

    proven = True  # Scans have been seen to come fast enough to drive by.
    slow_hz: float | None = None  # Their rate, if it has been well under the policy's.

    def __init__(self, sensors: Sensors, period_s: float, real_time: bool = False) -> None:
        self._sensors, self._period_s, self._real_time = sensors, period_s, real_time
        self._due = perf_counter()
        self._waiting: deque[Sample] = deque()
        self._last_s: float | None = None

    def next_sample(self) -> Sample:
        """It has no scan if the data is stale."""
        if self._real_time:
            self._due = max(self._due + self._period_s, perf_counter())
            time.sleep(max(self._due - perf_counter(), 0))
        while not self._waiting:  # A board in lockstep is only slow to answer.
            for sample in self._sensors.read(self._period_s)[-1:]:
                self._waiting += [*self._missed_before(sample), sample]
        return self._waiting.popleft()

    def _missed_before(self, sample: Sample) -> list[Sample]:
        """A gap in a file is as it would have been live. A recording of a run has its own rows for that."""
        last_s, self._last_s = self._last_s, sample.time_s
        if last_s is None or sample.time_s is None or sample.recorded:
            return []
        periods = min(math.ceil((sample.time_s - last_s) / self._period_s - 1e-6), LONGEST_GAP_PERIODS)
        return [Sample(None, last_s + k * self._period_s) for k in range(STALE_PERIODS, periods)]


class LivePace(Pace):
    """For sensors that go by the wall clock."""

    def __init__(self, sensors: Sensors, period_s: float) -> None:
        super().__init__(sensors, period_s)
        self.proven = False
        self._stale_at = self._due + STALE_PERIODS * period_s
        self._gaps_s: deque[float] = deque(maxlen=_JUDGED_GAPS)
        self._last = math.nan

    def next_sample(self) -> Sample:
        period_s, newest = self._period_s, None
        while True:
            samples = self._sensors.read((self._stale_at if newest is None else self._due) - perf_counter())
            now = perf_counter()
            if samples:
                newest = samples[-1]
                self._stale_at = newest.arrived + (STALE_PERIODS - self._sensors.haste_periods) * period_s
                self._measure(newest.arrived, len(samples))
            if newest is not None and now >= self._due and now < self._stale_at:
                # A source a little faster than the policy, or one that jitters, is still answered scan by scan.
                self._due = max(self._due + 0.9 * period_s, now + 0.5 * period_s)
                return newest
            if now >= self._stale_at:
                self._stale_at = max(self._stale_at + period_s, now + 0.5 * period_s)
                return Sample(None, arrived=now)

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
                    f"{self._sensors.name} is too slow for this policy: scans come at {1 / usual_s:.3g} Hz, and it "
                    f"decides at {1 / self._period_s:.3g} Hz. Raise the baud rate, read the sensors faster, "
                    "or train for a longer period (episode.ticks_per_decision)."
                )
