"""Armed, on a pseudo-terminal, with a wall ahead that nears while the robot is told to move."""

import time
from itertools import count

import pytest

from raydrive.hil import PortSettings, Reading, Remote, drive, open_port
from raydrive.sim.errors import InputError
from support.rigs import Talker, ld06_turn, needs_pty

pytestmark = needs_pty
PERIOD_S, STEP_MM, MOVES_BEFORE_FAULT = 0.1, 60, 3  # The rover's top speed.


class Approach:
    def __init__(self, motors, start_mm):
        self.motors, self._start_mm, self.said = motors, start_mm, []

    @property
    def moves(self):
        return sum(map(str.isdigit, self.motors.answers))

    @property
    def faulty(self):
        return self.moves >= MOVES_BEFORE_FAULT

    @property
    def gap_mm(self):
        return self._start_mm - STEP_MM * self.moves

    def drive(self, source):
        """Until a moment after the first thing that is said. Returns all that was."""
        remote = Remote()

        def hear(words):
            self.said.append(words)
            if "until armed again" in words:
                remote.quit()

        try:
            drive("rover", source, arm=True, steps=40, remote=remote, notify=hear)
        except InputError as error:
            self.said.append(str(error))
        time.sleep(PERIOD_S)
        assert self.faulty
        assert self.motors.answers[-1] == "S"
        return " ".join(self.said)


def ring(ahead, others):
    return (",".join(map(str, [ahead] + [others] * 15)) + "\n").encode()


@pytest.mark.parametrize(
    ("start_mm", "line", "options", "cause"),
    [
        (1200, lambda it: ring(0, 0) if it.faulty else ring(it.gap_mm // 10, 150), {"zero": "clear"}, "fell to 0"),
        (1200, lambda it: ring(6553 if it.faulty else it.gap_mm // 10, 150), {}, "6553, which is a code for a timeout"),
        (3400, lambda it: ring(it.gap_mm, 8190), {}, "smaller unit"),
    ],
    ids=["zeros", "timeout", "unit"],
)
def test_a_sketch_that_lies_is_stopped_well_short_and_the_cause_is_named(start_mm, line, options, cause):
    with Talker(None, PERIOD_S) as sketch:
        approach = Approach(sketch, start_mm)
        sketch.data = lambda: line(approach)
        assert cause in approach.drive(open_port(sketch.port, Reading("text", "cm", angles="even", **options)))
    assert approach.gap_mm > 0.6 * start_mm


def test_so_is_a_lidar_that_repeats_itself():
    clock, turns = count(), []

    def turn():
        if not approach.faulty:
            turns.append(ld06_turn(lambda angle: 1500 if 20 < angle < 340 else approach.gap_mm, next(clock)))
        return turns[-1]

    with Talker() as motors, Talker(None, PERIOD_S) as lidar:
        approach, lidar.data = Approach(motors, 1400), turn
        assert "repeats the same turn" in approach.drive(
            open_port(lidar.port, Reading("ld06"), PortSettings(motors.port))
        )
    assert approach.gap_mm > 800
