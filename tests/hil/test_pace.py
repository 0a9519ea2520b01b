"""The loop's timing, on a clock of the test's own."""

import numpy as np
import pytest

from raydrive.hil import Sample, Sensors
from raydrive.hil.loop import pace
from raydrive.sim.errors import LinkError

PERIOD_S = 0.05


class Timetable(Sensors):
    """Each scan holds the time at which it was sent."""

    def __init__(self, times_s):
        self.times_s = list(times_s)
        self.now = 0.0

    def read(self, timeout_s):
        self.now = max(self.now, min([*self.times_s[:1], self.now + timeout_s + 1e-9]))
        scans = [time_s for time_s in self.times_s if time_s <= self.now]
        del self.times_s[: len(scans)]
        return [Sample(scan, arrived=self.now) for scan in scans]


@pytest.fixture
def follow(monkeypatch):
    def follow(times_s, decisions, work_s=0.0):
        """Rows of: when a decision was made, when its scan was sent (or nan), and whether it could drive."""
        source, rows = Timetable(times_s), []
        monkeypatch.setattr(pace, "perf_counter", lambda: source.now)
        live = pace.LivePace(source, PERIOD_S)
        for _ in range(decisions):
            scan = live.next_sample().scan_m
            rows.append((source.now, scan, live.proven))
            source.now += work_s
        return np.array(rows, float).T

    return follow


def test_each_scan_of_a_jittery_board_is_answered_at_once(follow):
    sent = PERIOD_S * np.arange(200) + np.random.default_rng(0).uniform(0, 0.02, 200)
    when, scans, proven = follow(sent, 200)
    assert when.tolist() == scans.tolist() == sent.tolist()
    assert proven.tolist() == [False] + [True] * 199


@pytest.mark.parametrize("work_s", [0, 0.02, 0.12])
def test_a_board_ten_times_too_fast_causes_no_lag(follow, work_s):
    when, scans, _ = follow(np.arange(4000) * PERIOD_S / 10, 100, work_s)
    assert (when - scans).max() <= PERIOD_S / 10 + 1e-6
    assert np.diff(when).mean() == pytest.approx(max(PERIOD_S, work_s), rel=0.11)


def test_after_three_silent_periods_there_is_a_stop_every_period(follow):
    when, scans, _ = follow([0, 0.05, 0.33], 6)
    assert when == pytest.approx([0, 0.05, 0.2, 0.25, 0.3, 0.33])
    assert np.isnan(scans).tolist() == [False, False, True, True, True, False]


def test_a_board_that_is_far_too_slow_is_never_driven_by(follow):
    assert not follow(np.arange(9) * 0.14, 3)[2].any()
    with pytest.raises(LinkError, match=r"7\.14 Hz.*20 Hz"):
        follow(np.arange(9) * 0.14, 4)
