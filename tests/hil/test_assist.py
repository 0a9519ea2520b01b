"""A person steers, through the controller and the loop."""

import csv

import numpy as np
import pytest

from raydrive.hil import Controller, Motors, Remote, Rig, Sample, Sensors, SimSource, drive, drive_virtual, open_replay
from raydrive.hil.loop import remote as remote_module
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from support.tools import raydrive

OPEN = [np.inf] * 3


def answers(controller, forward, turn, ranges_m=OPEN, steps=10):
    return [controller.assist(ranges_m, forward, turn) for _ in range(steps)]


@pytest.mark.parametrize(
    ("wish", "velocity"),
    [((1, 0), (300, 0, 0)), ((0.4, 0), (150, 0, 0)), ((1, 1), (150, 0, 1500)), ((0, -1), (0, 0, -1500))],
)
def test_in_the_open_it_does_what_is_asked_for_as_long_as_it_is_asked(wish, velocity):
    controller = Controller.load("home", assisted=True)
    assert set(answers(controller, *wish, steps=200)) == {velocity}
    assert answers(controller, 0, 0, steps=200) == [(0, 0, 0)] * 200


def test_a_person_may_turn_one_way_and_then_the_other():
    controller = Controller.load("home", assisted=True)
    assert [controller.assist(OPEN, 0, turn)[2] for turn in (1, -1, 1)] == [1500, -1500, 1500]


@pytest.mark.parametrize("policy", ["home", "rover", "room", "car"])
def test_it_never_moves_in_a_way_that_was_not_asked_for(policy):
    controller, generator, moved = Controller.load(policy, assisted=True), np.random.default_rng(0), 0
    for _ in range(60):
        forward, turn = generator.choice([-1, -0.4, 0, 0, 0.4, 1, 1], 2)
        ranges_m = generator.uniform(generator.choice([0.03, 0.5]), 1.2, controller.spec.sensors.count)
        for speed, _, spin in answers(controller, forward, turn, ranges_m, steps=8):
            assert np.sign(speed) in (0, np.sign(forward))
            assert speed > 0 or np.sign(spin) in (0, np.sign(turn))
            moved += bool(speed or spin)
    assert moved > 40


def test_with_nothing_to_see_behind_it_backs_only_over_the_way_it_came():
    controller = Controller.load("home", assisted=True)
    assert set(answers(controller, -1, 0)) == {(0, 0, 0)}
    answers(controller, 1, 0)
    assert -0.35 < sum(speed for speed, _, _ in answers(controller, -1, 0, steps=100)) / 10_000 < -0.2


@pytest.mark.parametrize("wish", [(np.nan, 0), (0, 1.5), ("1", 0), (None, 0)])
def test_a_bad_wish_is_refused(wish):
    with pytest.raises(InputError, match="from -1 to 1"):
        Controller.load("home", assisted=True).assist(OPEN, *wish)


def test_each_kind_of_controller_refuses_the_others_call():
    with pytest.raises(InputError, match="assisted=True"):
        Controller.load("home").assist(OPEN, 1, 0)
    with pytest.raises(InputError, match="call assist"):
        Controller.load("home", assisted=True).act(OPEN)


class Robot(Sensors, Motors):
    """Motors that need arming, in the open. Before each scan, `person` is told its number."""

    live, rig = False, Rig(3, (315, 0, 45), 0.02)

    def __init__(self, person):
        self.person, self.sent = person, []

    def read(self, timeout_s):
        self.person(len(self.sent))
        return [Sample(np.array(OPEN, np.float32))]

    def send(self, setpoint):
        self.sent.append(setpoint)


def test_nothing_moves_unless_it_is_armed():
    remote = Remote()
    robot = Robot(lambda _: remote.steer(1, 0))
    drive("home", robot, assist=True, steps=10, remote=remote)
    assert {(setpoint.velocity, setpoint.armed) for setpoint in robot.sent} == {((0, 0, 0), False)}


@pytest.mark.parametrize("lets_go", [True, False], ids=["letting go", "falling silent"])
def test_it_stops_without_latching_after(lets_go, monkeypatch):
    remote = Remote()

    def person(step):
        for clock in "time.monotonic", "raydrive.hil.loop.driving.perf_counter":
            monkeypatch.setattr(clock, lambda: step / 8)
        if step < 5 or step >= 25:
            remote.steer(1, 0)
        elif lets_go:
            remote.steer(0, 0)

    robot = Robot(person)
    report = drive("home", robot, assist=True, arm=True, steps=30, remote=remote)
    moving = 5 if lets_go else 5 + int(8 * remote_module.WISH_S)
    assert moving <= 7
    assert [setpoint.velocity[0] for setpoint in robot.sent[:30]] == [300] * moving + [0] * (25 - moving) + [300] * 5
    assert all(setpoint.action is not None for setpoint in robot.sent[:30])  # A board would latch on a stop.
    assert (report.latched_by, report.filtered_share) == (None, 0)


class Person(Remote):
    """Has a new wish every second, and lets go for two seconds on the way."""

    def __init__(self):
        super().__init__()
        wishes = np.random.default_rng(1).integers(-60, 101, (30, 2)) / 100
        wishes[5:7] = 0
        self.wishes = iter(wishes.repeat(10, axis=0).tolist())

    @property
    def wish(self):
        return tuple(next(self.wishes))


def test_a_board_is_steered_like_the_simulator_and_does_not_latch():
    board = drive_virtual("home", assist=True, steps=150, remote=Person())
    simulated = drive("home", SimSource(load_config("home")), assist=True, steps=150, remote=Person())
    assert (board.latched_by, board.actions) == (None, simulated.actions)


def test_a_recording_holds_the_wishes_and_replays_to_the_same_actions(tmp_path):
    path = tmp_path / "run.csv"
    report = drive("home", SimSource(load_config("home")), assist=True, steps=300, remote=Person(), record=path)
    assert np.count_nonzero(report.actions) > 3
    assert len({row["wish_turn"] for row in csv.DictReader(path.read_text().splitlines())}) > 20
    again = drive("home", open_replay(path))
    assert (again.assisted, again.differed, again.actions) == (True, 0, report.actions)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run classic --sim", "steering vehicle"),
        ("play classic", "steering vehicle"),
        ("run home --replay run.csv", "cannot be steered"),
        ("run home --sim --no-reflex", "--no-reflex"),
        ("run home --sim", "no display"),
        ("play home", "no display"),
    ],
)
def test_refusals(words, cause, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert cause in raydrive(*words.split(), "--assist", status=2).stderr
