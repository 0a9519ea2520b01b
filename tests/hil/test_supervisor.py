"""Whether the motors may move: the table cell by cell, and the rules of docs/rigs.md over every short history."""

from itertools import product

import pytest

from raydrive.hil import Motors, Remote
from raydrive.hil.loop.supervisor import TRANSITIONS, Event, Phase, Supervisor
from raydrive.hil.protocol import AT_REST

AHEAD = (300, 0, 0)
TABLE = """
          enable  move    pause   stop     trip     arm       restart  lose_link  regain_link
idle      ready   .       .       latched  latched  .         .        offline    .
ready     .       moving  .       latched  latched  .         .        offline    .
moving    .       .       paused  latched  latched  .         .        offline    .
paused    .       moving  .       latched  latched  .         .        offline    .
latched   .       .       .       .        .        released  .        offline    .
released  .       .       .       latched  .        .         idle     offline    .
offline   .       .       .       .        .        .         .        .          latched
"""


def test_every_cell_of_the_table():
    events, *rows = map(str.split, TABLE.strip().splitlines())
    written = {(row[0], event): cell for row in rows for event, cell in zip(events, row[1:], strict=True)}
    assert written == {(phase, event): TRANSITIONS[phase].get(event, ".") for phase in Phase for event in Event}


class Bench(Motors):
    """A supervisor with motors, a remote and a clock, stepped as the loop steps it."""

    def __init__(self, arm=True, period_s=0.05, **traits):
        vars(self).update(traits)
        self.remote, self.now_s, self.last = Remote(), 100.0, None
        self.supervisor = Supervisor(self, self.remote, arm=arm, period_s=period_s)

    def send(self, setpoint):
        self.last = setpoint

    def rearm(self):
        self.tripped = ""

    def step(self, go=True, after_s=0.05, proven=True, meanwhile=str):
        """Returns whether the motors were sent a velocity."""
        self.supervisor.restart()
        self.now_s += after_s
        meanwhile()
        self.supervisor.watch(self.now_s, proven)
        self.supervisor.send(AHEAD, 0 if go else None)
        assert (self.last.velocity == AHEAD) == (self.last.action == 0) <= self.last.armed
        return self.last.velocity != AT_REST

    def trip(self):
        self.tripped = "the board's watchdog"

    def unplug(self):
        self.supervisor.lose_link()
        assert not self.last.armed
        self.remote.arm()  # Too early to count.
        self.rearm()
        self.supervisor.regain_link()


@pytest.mark.parametrize("arm", [False, True])
def test_in_every_history_it_moves_just_when_it_is_armed_and_no_stop_is_outstanding(arm):
    for history in product(["go", "pause", "stop", "arm", "trip", "unplug"], repeat=5):
        bench, outstanding = Bench(arm, latches_itself=True), False
        for happening in history:
            {"stop": bench.remote.stop, "arm": bench.remote.arm, "unplug": bench.unplug}.get(happening, str)()
            outstanding = happening in ("stop", "trip", "unplug") or (outstanding and happening != "arm")
            moved = bench.step(go=happening != "pause", meanwhile=bench.trip if happening == "trip" else str)
            assert moved == (arm and not outstanding and happening != "pause"), history
            assert bench.last.armed == (arm and not outstanding), history
            assert bool(bench.supervisor.cause) == outstanding, history


def test_nothing_moves_until_scans_are_seen_to_come_fast_enough():
    bench = Bench()
    assert [bench.step(proven=False), bench.last.armed, bench.step()] == [False, False, True]


def test_a_stop_that_comes_while_waiting_for_a_scan_is_in_the_answer_to_it():
    bench = Bench()
    assert [bench.step(), bench.step(meanwhile=bench.remote.stop)] == [True, False]


def test_an_arm_from_before_a_trip_does_not_undo_it():
    bench = Bench()
    bench.step()
    bench.step(meanwhile=lambda: (bench.remote.arm(), bench.trip()))
    assert (bench.step(), bench.supervisor.cause) == (False, "the board's watchdog")


def test_the_first_cause_is_the_one_that_is_named():
    bench = Bench()
    bench.step(meanwhile=bench.trip)
    bench.step(meanwhile=bench.remote.stop)
    assert bench.supervisor.cause == "the board's watchdog"


@pytest.mark.parametrize(
    ("stops", "traits", "cause"),
    [
        (4, {}, ""),
        (5, {}, "a stop of more than 0.25 s"),
        (50, {"latches_itself": True}, ""),
        (50, {"needs_arming": False}, ""),
    ],
)
def test_a_long_stop_latches_motors_that_cannot_do_that_themselves(stops, traits, cause):
    bench = Bench(**traits)
    for go in [False] * 20 + [True] + [False] * stops:  # Standing before the first move counts for nothing.
        bench.step(go, after_s=0.06)
    assert (bench.step(after_s=0.06), bench.supervisor.cause) == (not cause, cause)


@pytest.mark.parametrize(
    ("period_s", "gap_s", "moves"), [(0.05, 0.24, True), (0.05, 0.26, False), (0.2, 0.49, True), (0.2, 0.51, False)]
)
def test_a_gap_of_over_a_quarter_of_a_second_and_two_and_a_half_periods_latches(period_s, gap_s, moves):
    bench = Bench(period_s=period_s)
    assert [bench.step(), bench.step(after_s=gap_s), bench.step()] == [True, moves, moves]
