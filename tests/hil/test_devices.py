"""Sensors, motors and a format written from docs/architecture.md alone get every safeguard of the loop."""

import sys
import time
from math import inf
from types import SimpleNamespace

import numpy as np
import pytest

from raydrive.hil import Ended, Motors, Reading, Remote, Rig, Sample, Sensors, drive, open_port, open_replay, probe
from raydrive.hil.formats import FORMATS
from raydrive.hil.formats.parser import Parser
from raydrive.hil.protocol import AT_REST
from raydrive.sim.errors import InputError, LinkError
from support.policies import EIGHT_ACTIONS, always
from support.rigs import Talker, needs_pty

RING = tuple(22.5 * k for k in range(16))
OPEN = [inf] * 16
WALL = [0.04, 0.05, 0.08] + [inf] * 11 + [0.08, 0.05]


@pytest.fixture(scope="module")
def reckless():
    return always(0, "rover")


class Script(Sensors):
    """Gives each scan in turn, and raises each exception."""

    live = False

    def __init__(self, scans, min_range_m=0.02):
        self.scans, self.rig = iter(scans), Rig(16, RING, min_range_m)

    def read(self, timeout_s):
        scan = next(self.scans, Ended())
        if isinstance(scan, Exception):
            raise scan
        self.frames += 1
        return [Sample(np.array(scan, np.float32) + self.frames % 2 / 1000)]  # Live sensors jitter.


class Wheels(Motors):
    def __init__(self):
        self.sent, self.closed = [], False

    def send(self, setpoint):
        self.sent.append(setpoint)

    def close(self):
        self.closed = True

    @property
    def forward(self):
        return [setpoint.velocity[0] for setpoint in self.sent]


class Robot(Script, Wheels):
    def __init__(self, scans, min_range_m=0.02):
        Script.__init__(self, scans, min_range_m)
        Wheels.__init__(self)


@pytest.mark.parametrize("arm", [False, True])
def test_new_motors_move_only_when_armed(reckless, arm):
    whole, apart = Robot([OPEN] * 8), Wheels()
    reports = drive(reckless, whole, arm=arm), drive(reckless, Script([OPEN] * 8), motors=apart, arm=arm)
    assert [(report.armed, report.actions[0]) for report in reports] == [(arm, 8)] * 2
    assert whole.sent == apart.sent
    assert [(sent.armed, sent.velocity != AT_REST) for sent in whole.sent] == [(arm, arm)] * 8 + [(False, False)]
    assert whole.closed and apart.closed


def test_a_probe_sends_new_motors_only_stops():
    assert probe(robot := Robot([OPEN] * 4)).scans == 4
    assert {(sent.armed, sent.velocity) for sent in robot.sent} == {(False, AT_REST)}


def test_sensors_with_motors_of_their_own_are_not_given_others(reckless):
    with pytest.raises(InputError, match="motors of its own"):
        drive(reckless, Robot([OPEN]), motors=Wheels(), arm=True)


@pytest.mark.parametrize("error", [ZeroDivisionError, LinkError])
def test_new_motors_are_stopped_when_the_run_fails(reckless, error):
    with pytest.raises(error):
        drive(reckless, robot := Robot([OPEN] * 5 + [error("broken")]), arm=True)
    assert robot.forward[-2] > 0 == robot.forward[-1]


def test_motors_are_stopped_at_once_when_the_sensors_link_is_lost_and_wait_for_a_person(reckless):
    remote, wheels = Remote(), Wheels()

    def scans():
        yield from [OPEN] * 3 + [LinkError("Unplugged.")]
        assert wheels.forward[-1] == 0
        yield from [OPEN] * 3
        remote.arm()
        yield from [OPEN] * 3

    report = drive(reckless, Script(scans()), motors=wheels, arm=True, reconnect=True, remote=remote)
    assert np.sign(wheels.forward).tolist() == [1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 0]
    assert (report.reconnects, report.latched_by) == (1, None)


def test_new_sensors_that_fall_silent_stop_the_motors_and_latch_them(reckless):
    class Fading(Sensors, Wheels):
        rig = Rig(16, RING, 0.02)

        def read(self, timeout_s):
            if remote.newest and remote.newest.status.startswith("stopped by"):
                raise Ended
            time.sleep(0.02)
            return [] if any(self.forward) else [Sample(np.array(OPEN, np.float32))]

    remote = Remote()
    assert drive(reckless, robot := Fading(), arm=True, remote=remote).latched_by
    assert np.count_nonzero(robot.forward) == 1
    assert not robot.sent[0].armed  # One scan says nothing of their rate.


@pytest.mark.parametrize(("options", "stops"), [({}, True), ({"reflex": False}, False)])
@pytest.mark.parametrize("rig_is_late", [False, True])
def test_a_wall_close_ahead_gives_no_forward_velocity(reckless, options, stops, rig_is_late):
    def scans():
        robot.rig = rig
        yield from [OPEN] * 5 + [WALL] * 10

    robot = Robot(scans())
    rig, robot.rig = robot.rig, None if rig_is_late else robot.rig
    drive(reckless, robot, arm=True, **options)
    assert min(robot.forward[:5]) > 0
    assert [speed <= 0 for speed in robot.forward[8:15]] == [stops] * 7


@pytest.mark.parametrize(("min_range_m", "trusted"), [(0.02, True), (1.5, False)])
def test_a_reading_under_the_rigs_own_minimum_range_is_not_driven_on(reckless, min_range_m, trusted):
    drive(reckless, robot := Robot([[1.4, *OPEN[1:]]] * 12, min_range_m), arm=True)
    assert (robot.forward[11] > 0) == trusted


def test_motors_that_take_only_the_usual_actions_are_not_given_others():
    (robot := Robot([OPEN])).takes_velocity = False
    with pytest.raises(InputError, match="only the usual five"):
        drive(always(0, "rover", EIGHT_ACTIONS), robot, arm=True)


def test_the_nearby_points_move_no_faster_than_the_motors_limits():
    def nearest_m(limits):
        robot, remote = Robot([[0.7, *OPEN[1:]]] * 3 + [[inf if k % 15 > 1 else np.nan for k in range(16)]]), Remote()
        robot.limits = limits
        drive(always(0, "rover", EIGHT_ACTIONS), robot, arm=True, remote=remote)
        return remote.newest.points_m[:, 0].min()

    assert nearest_m((50, 0, 1500)) > nearest_m(None) + 0.02


class Dots(Parser):
    """A mark, then a byte of centimetres for each of three channels."""

    _tail = b""

    @staticmethod
    def recognises(data):
        return data.startswith(b"\xfa")

    def feed(self, chunk):
        *frames, self._tail = (self._tail + chunk).split(b"\xfa")
        scans = [np.frombuffer(frame, np.uint8) / np.float32(100) for frame in frames if len(frame) == 3]
        self.frames += len(scans)
        return scans


@needs_pty
def test_a_new_format_is_one_module_and_one_line(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "raydrive.hil.formats.dots", SimpleNamespace(Dots=Dots))
    monkeypatch.setitem(FORMATS, "dots", "dots:Dots")
    frame = b"\xfa\x96\xa0\xc8"
    (path := tmp_path / "capture.bin").write_bytes(frame * 10)
    assert probe(open_replay(path)).ranges_m == [1.5, 1.6, 2.0]
    with Talker(frame, 0.01) as sensor:
        assert probe(open_port(sensor.port, Reading("dots")), steps=3).ranges_m == [1.5, 1.6, 2.0]
