"""An armed robot on a pseudo-terminal: readings that do not follow its commands, and what a sketch is sent."""

import json

import numpy as np
import pandas as pd
import pytest

from raydrive.hil import BoardServer, Faults, Reading, SimSource, drive, open_port, open_replay
from raydrive.hil.protocol import AT_REST, State
from raydrive.hil.sources.stream import velocity_line
from support.policies import EIGHT_ACTIONS, always, saved
from support.rigs import Talker, needs_pty
from support.tools import raydrive

pytestmark = needs_pty
TEXT = Reading("text", unit="cm", angles="even")


@pytest.mark.parametrize(("fault", "words"), [("freeze_at_s", "look frozen"), ("jam_at_s", "look stalled")])
def test_it_is_stopped_in_time_and_stays_stopped(tmp_path, fault, words):
    policy, record = always(0, "room", EIGHT_ACTIONS), tmp_path / "run.csv"
    drive(policy, SimSource(policy.config), steps=300, record=(healthy := tmp_path / "healthy.csv"))
    dry = pd.read_csv(healthy)
    closing = dry["range_m@0"].between(0.9, 1.5) & (dry.action == 0)
    at_s = dry.time_s[(closing.rolling(3).sum() == 3).idxmax()]
    faults = Faults.parse([f"{fault}={at_s}"])
    with BoardServer(policy.config, lockstep=True, faults=faults, watchdog_s=60) as server:  # It does no latching.
        options = "--port", server.port, "--arm", "--steps", round(10 * at_s) + 60, "--json", "--record", record
        done = raydrive("run", saved(policy, tmp_path), *options, input="")
    report, table = json.loads(done.stdout), pd.read_csv(record)
    assert words in done.stderr
    assert (report["latched_by"], report["fault"], report["crashed"]) == ("the guard", words.split()[1], False)
    first = table.fault.first_valid_index()
    assert 0 < at_s < table.time_s[first] < at_s + 3
    assert (table.stop[first], set(table.stop[first + 1 :])) == ("guard", {"latched"})
    assert (server.board.interlock.state, server.board.interlock.velocity) == (State.DISARMED, AT_REST)
    assert drive(policy, open_replay(record)).differed == 0


def test_a_sketch_whose_line_freezes_is_sent_only_stops(tmp_path):
    path = saved(always(0, "rover", EIGHT_ACTIONS), tmp_path)
    with Talker(b"100,108,141" + b",9999" * 11 + b",141,108\n", 0.1) as sketch:
        text = "--format", "text", "--unit", "cm", "--angles", "even"
        done = raydrive("run", path, "--port", sketch.port, *text, "--arm", "--steps", 22, input="")
    assert "The cause: the readings look frozen" in done.stderr
    assert "held stopped by the guard" in done.stdout
    moves = [line for line in sketch.answers if line != "S"]
    assert 0 < len(moves) * 0.06 < 1  # Metres at full speed.
    assert sketch.answers[-5:] == ["S"] * 5


def boxed_in():
    return b",".join(b"%d" % cm for cm in np.random.default_rng().integers(3, 5, 16)) + b"\n"


@pytest.mark.parametrize(("velocity_lines", "wait"), [(False, "S"), (True, "V+aaaaa+aaaaa+aaaaa")])
def test_an_obstacle_does_not_latch_a_sketch(velocity_lines, wait):
    with Talker(boxed_in, 0.1) as sketch:
        report = drive(always(0, "car"), open_port(sketch.port, TEXT, velocity_lines=velocity_lines), arm=True, steps=9)
    assert (report.latched_by, report.stops) == (None, 0)
    assert sketch.answers[-6:] == [wait] * 5 + ["S"]


def test_only_a_policy_with_other_actions_sends_velocities_unasked():
    for settings, line in ((), "0"), ((EIGHT_ACTIONS,), None):
        policy = always(0, "rover", *settings)
        with Talker(b"9999," * 16 + b"\n", 0.1) as sketch:
            drive(policy, open_port(sketch.port, TEXT), arm=True, steps=4)
        assert set(sketch.answers) == {"S", line or velocity_line(policy.spec.commands.velocity[0][0]).decode().strip()}


def test_a_velocity_line_holds_nothing_that_an_older_sketch_obeys():
    assert velocity_line((200, 0, -1500)) == b"V+aacaa+aaaaa-abfaa\n"
    for value in range(-32767, 32768, 7):
        line = velocity_line((value, -value, 0))
        assert len(line) == 20 and set(line).isdisjoint(b"0123456789Ss")
