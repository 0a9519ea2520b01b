"""Driving to goals through the loop. Trips are short, and on an empty floor."""

import cmath
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from raydrive.agent import Policy
from raydrive.hil import (
    BoardServer,
    Faults,
    Motors,
    Remote,
    Sensors,
    SimSource,
    drive,
    drive_virtual,
    open_port,
    open_replay,
)
from raydrive.hil.loop.journey import Journey
from raydrive.hil.protocol import State
from raydrive.sim.errors import InputError, LinkError
from support.tools import raydrive, raydrive_json

ROUTE = [(1.0, 0.0), (1.0, -0.8), (-0.3, -0.5)]
MIDDLE = 4.0, 4.0, 0.5


@pytest.fixture(scope="module")
def floor(tmp_path_factory):
    """8 m square. A closed box stands from 6 to 7.5 m each way, with floor inside it."""
    shades = np.zeros((160, 160), np.uint8)
    shades[2:-2, 2:-2], shades[120:150, 120:150], shades[124:146, 124:146] = 255, 0, 255
    path = tmp_path_factory.mktemp("floor") / "floor.png"
    Image.fromarray(shades[::-1]).save(path)
    return path


@pytest.fixture(scope="module")
def policy(floor):
    return Policy.load("goto").with_settings(
        {"course.map": str(floor), "course.cell_m": 0.05, "course.inside_m": [4, 4], "goal.patience_s": 12}
    )


@pytest.fixture(autouse=True)
def pursuing(request, monkeypatch):
    """The pursuit rule takes the network's place, so that no test of the loop hangs on how well a policy drives."""
    fit = Journey.fit

    def fit_and_pursue(journey, controller, rig):
        controller.pursues = "network" not in request.node.name
        fit(journey, controller, rig)

    monkeypatch.setattr(Journey, "fit", fit_and_pursue)


def board(policy, **faults):
    """In lockstep, with the robot in the middle of the floor."""
    server = BoardServer(policy.config, lockstep=True, faults=Faults(**faults))
    server.board.robot = SimSource(policy.config, at=MIDDLE).robot
    return server


class Robot(Sensors, Motors):
    """The simulator, as a rig that needs arming. `meddle` may change each sample, and is told its number."""

    live = False

    def __init__(self, policy, meddle=lambda *_: None):
        self.sim, self._meddle, self.sent = SimSource(policy.config, at=MIDDLE), meddle, []
        self.rig = self.sim.rig

    def read(self, timeout_s):
        (sample,) = self.sim.read(timeout_s)
        sample.goal = None
        self._meddle(sample, len(self.sent))
        return [sample]

    def send(self, setpoint):
        self.sent.append(setpoint)
        self.sim.send(setpoint)

    def moved_after(self, step):
        return any(any(setpoint.velocity) for setpoint in self.sent[step:])


def elsewhere(sample, _):
    """As an odometry that began long ago has it."""
    place = complex(*sample.pose[:2]) * cmath.rect(1, 2.5) + (70 - 30j)
    sample.pose = place.real, place.imag, math.remainder(sample.pose[2] + 2.5, math.tau)


@pytest.mark.parametrize("plan", [False, True])
@pytest.mark.parametrize("driver", ["network", "rule"])
def test_a_route_through_pyserial_gives_the_actions_of_the_simulator_and_its_replay(policy, driver, plan, tmp_path):
    options = {"goals": ROUTE, "plan": plan}
    simulated = drive(policy, SimSource(policy.config, at=MIDDLE), record=tmp_path / "sim.csv", **options)
    with board(policy) as server:
        wired = drive(policy, open_port(server.port), arm=True, record=tmp_path / "port.csv", **options)
    assert wired.steps > 50
    if driver == "rule":
        assert (wired.status, wired.goals_reached, wired.failed, wired.latched_by) == ("arrived", 3, False, None)
        assert math.dist(simulated.true_pose[:2], ROUTE[-1]) < 0.4
    sim, port = (pd.read_csv(tmp_path / name).drop(columns="latency_us") for name in ("sim.csv", "port.csv"))
    pd.testing.assert_frame_equal(sim, port)

    replayed = drive(policy, open_replay(tmp_path / "port.csv"))
    assert (replayed.differed, replayed.steps, replayed.goals_reached) == (0, wired.steps, wired.goals_reached)
    assert drive(policy, open_replay(tmp_path / "port.csv"), goals=[(-2, 2)]).differed


def test_goals_count_from_where_the_robot_stands_and_it_ends_at_rest(policy):
    robot = Robot(policy, elsewhere)
    report = drive(policy, robot, arm=True, goals=[(-0.8, 0.9)])
    assert math.dist(robot.sim.true_pose[:2], (-0.8, 0.9)) < 0.3
    assert math.dist(report.pose[:2], (-0.8, 0.9)) < 0.2
    assert not robot.sent[-1].armed


def test_with_no_goal_the_simulator_gives_its_own_and_a_rig_is_refused(policy):
    source = SimSource(policy.config, 3)
    own = source.robot.simulator.trips.records["told_goal"][0]
    assert drive(policy, source, steps=2).goals_left == drive_virtual(policy, 3, steps=2).goals_left
    assert drive(policy, SimSource(policy.config, 3), steps=2).goals_left == [pytest.approx((own.real, own.imag))]
    with pytest.raises(InputError, match="none can come"):
        drive(policy, Robot(policy))


def test_goals_that_come_during_a_run_are_waited_for_with_no_latch_and_replayed(policy, tmp_path):
    remote, said, sent_goal = Remote(gives_goals=True), [], (70.0 + math.cos(2.5), -30.0 + math.sin(2.5))

    def meddle(sample, step):
        elsewhere(sample, step)
        sample.goal = sent_goal if step >= 10 else None
        if said[-1:] == ["Reached goal 1."]:
            assert math.dist(robot.sim.true_pose[:2], (1, 0)) < 0.3
            remote.go_to(1, 1)
        remote.quitting = "Reached goal 2." in said

    robot = Robot(policy, meddle)
    report = drive(policy, robot, arm=True, remote=remote, notify=said.append, record=tmp_path / "run.csv")
    assert all(setpoint.action is not None and not any(setpoint.velocity) for setpoint in robot.sent[:10])
    assert (report.goals_reached, report.latched_by) == (2, None)
    assert math.dist(robot.sim.true_pose[:2], (1, 1)) < 0.3
    assert drive(policy, open_replay(tmp_path / "run.csv")).differed == 0


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("freeze", "does not follow the commands"), ("jump", "has jumped")],
)
def test_a_boards_bad_odometry_latches(policy, fault, reason):
    with board(policy, **{f"odometry_{fault}_at_s": 1}) as server:
        report = drive(policy, open_port(server.port), arm=True, goals=[(-3, 0)], steps=100)
    assert (report.status, report.failed) == ("stopped", True)
    assert server.board.interlock.state is State.DISARMED
    assert report.latched_by == "the guard"
    assert reason in report.reason
    assert math.hypot(*server.board.robot.moved[:2]) < 1


def test_a_board_that_stops_sending_odometry_is_not_driven_by_dead_reckoning(policy):
    with BoardServer(policy.config, faults=Faults(odometry_end_at_s=0.5), watchdog_s=9) as server:
        report = drive(policy, open_port(server.port), arm=True, goals=[(3, 0)], steps=13)
    assert (report.latched_by, report.dead_reckoning, report.failed) == ("the guard", False, True)


@pytest.mark.parametrize("bad", [None, (math.nan, 0, 0), (0, 0, math.inf)])
def test_odometry_that_goes_missing_stops_at_once_and_holds_until_armed_again(policy, bad, tmp_path):
    remote, said = Remote(), []

    def meddle(sample, step):
        sample.pose = bad if step == 5 or 10 <= step < 40 else sample.pose
        if step == 50:
            assert not robot.moved_after(10)
            remote.arm()

    robot = Robot(policy, meddle)
    options = {"remote": remote, "notify": said.append, "record": tmp_path / "run.csv"}
    report = drive(policy, robot, arm=True, goals=[(1.5, 0)], **options)
    assert [any(setpoint.velocity) for setpoint in robot.sent[4:7]] == [True, False, True]
    assert (report.status, report.dead_reckoning) == ("arrived", False)
    assert any("until armed again. The cause: the odometry has stopped coming" in line for line in said)
    assert not any("reckoned" in line for line in said)
    assert drive(policy, open_replay(tmp_path / "run.csv")).differed == 0


def test_odometry_that_is_reset_during_a_stop_does_not_lead_to_a_wrong_place(policy):
    remote = Remote()

    def meddle(sample, step):
        sample.pose = sample.pose if step > 20 else (sample.pose[0] + 5, *sample.pose[1:])
        {10: remote.stop, 20: remote.arm}.get(step, int)()

    robot = Robot(policy, meddle)
    report = drive(policy, robot, arm=True, goals=[(3, 0)], remote=remote, steps=60)
    assert (report.status, report.reason, report.goals_left) == ("stopped", "the odometry has jumped", [])
    assert not robot.moved_after(10)


def test_ground_covered_while_no_scan_came_is_no_jump(policy):
    def meddle(sample, step):
        sample.scan_m = None if step in (10, 11) else sample.scan_m
        sample.pose = sample.pose[0] + 0.2 * (step > 11), *sample.pose[1:]

    assert drive(policy, Robot(policy, meddle), arm=True, goals=[(1.5, 0)]).status == "arrived"


def test_after_a_jump_a_run_that_takes_clicks_needs_arming_and_a_new_goal(policy):
    remote = Remote(gives_goals=True)
    go = partial(remote.go_to, -6, 0)

    def meddle(sample, step):
        sample.pose = sample.pose[0] - 5 * (step > 10), *sample.pose[1:]
        {0: go, 20: go, 30: remote.arm, 40: go}.get(step, int)()

    robot = Robot(policy, meddle)
    drive(policy, robot, arm=True, remote=remote, steps=45)
    assert [any(setpoint.velocity) for setpoint in robot.sent[10:42]] == [True] + [False] * 29 + [True] * 2


def test_a_board_that_resets_ends_the_route_even_with_reconnect(policy):
    remote = Remote()

    def quit_if_back(line):
        remote.quitting = "is back" in line

    with board(policy, reset_at_s=0.3) as server, pytest.raises(LinkError, match="has reset"):
        drive(policy, open_port(server.port), arm=True, goals=ROUTE, reconnect=True, remote=remote, notify=quit_if_back)


def test_a_rig_with_no_odometry_reckons_and_says_so(policy):
    said = []
    with board(policy, no_odometry=True) as server:
        report = drive(policy, open_port(server.port), arm=True, goals=[(1, 0.3)], notify=said.append)
    assert (report.status, report.dead_reckoning) == ("arrived", True)
    assert sum("worth little" in line for line in said) == 1
    assert math.dist(server.board.robot.moved[:2], (1, 0.3)) < 0.7


@pytest.mark.parametrize("plan", [False, True])
def test_time_spent_disarmed_does_not_count_as_stuck_or_stale(policy, plan):
    remote = Remote()
    robot = Robot(policy, lambda _, step: {3: remote.stop, 300: remote.arm}.get(step, int)())
    report = drive(policy, robot, arm=True, goals=[(1.2, 0)], plan=plan, remote=remote)
    assert report.status == "arrived"
    remote.watched = True
    unarmed = drive(policy, Robot(policy), goals=[(1.2, 0)], plan=plan, steps=300, remote=remote)
    assert (unarmed.status, unarmed.steps) == ("driving", 300)
    assert np.abs(remote.newest.way.cells).min(initial=9) > 1  # The planner has not walled it in.


def on_floor(floor, *words):
    return ["run", "goto", "--sim", "--map", floor, "--cell-m", 0.05, "--at", "4,4,90", *words]


def test_the_command_drives_on_a_map_and_fails_when_it_is_stuck(floor):
    report = raydrive_json(*on_floor(floor, "--goal", "4,4.6", "--goal", "4,5.2"))
    assert (report["status"], report["goals_reached"]) == ("arrived", 2)
    assert math.dist(report["true_pose"][:2], (4, 5.2)) < 0.35
    stuck = raydrive(*on_floor(floor, "--goal", "6.75,6.75"), status=1)
    assert "stuck, because no route leads to the goal.\n" in stuck.stderr and "--plan" not in stuck.stderr


def test_the_command_takes_negative_goals_and_refuses_words():
    assert "(-900, -0.5) is off the map" in raydrive("run", "goto", "--sim", "--goal", "-900,-0.5", status=2).stderr
    for text in "kitchen", "1,nan", "1,5,2,5":
        assert "--goal takes X,Y" in raydrive("run", "goto", "--sim", "--goal", text, status=2).stderr


def test_refusals(policy, floor):
    mapped = {"map": floor, "cell_m": 0.05, "at": (4, 4, 0)}
    for options, words in [
        (mapped | {"goals": [(6.1, 6.5)]}, "inside a wall"),
        (mapped | {"goals": [(3, 3), (-1, 3)]}, "off the map"),
        (mapped | {"goals": [(3, 3)], "at": (6.1, 6.5, 0)}, r"The start \(6.1, 6.5\) is inside a wall"),
        (mapped | {"goals": [(3, 3)], "at": None}, "Say where it stands"),
        (mapped | {"goals": [(3, 3)], "cell_m": None}, "has no scale"),
        ({"goals": [(1, math.nan)]}, "A goal is x and y"),
        ({"goals": ROUTE, "assist": True}, "you steer"),
    ]:
        with pytest.raises(InputError, match=words):
            drive(policy, robot := Robot(policy), arm=True, **options)
        assert not robot.moved_after(0)
    with pytest.raises(InputError, match="inside a wall"):
        drive(policy, SimSource(policy.config, at=(4, 4, math.pi / 2)), goals=[(2.1, -2.5)])
    with pytest.raises(InputError, match="takes no goal"):
        drive("rover", SimSource(Policy.load("rover").config), goals=ROUTE)


def test_the_command_says_what_to_do_about_a_tight_start_or_a_robot_stuck_with_no_planner(floor):
    assert "given by --at" in raydrive(*on_floor(floor, "--at", "0.15,4,0", "--goal", "4,4"), status=2).stderr
    assert "Add --plan" in raydrive("run", "goto", "--sim", "--set", "goal.patience_s=1", status=1).stderr
