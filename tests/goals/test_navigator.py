"""`Navigator`, in a world of posts that is written here and shares nothing with the simulator."""

import cmath
import math
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from raydrive.hil import Controller, Navigator
from raydrive.sim.errors import InputError

ANGLES, POST_M = np.linspace(135, -135, 360), 0.08
CLEAR = np.full(len(ANGLES), np.inf)


def fence(*corners):
    return np.concatenate([np.linspace(a, b, round(abs(b - a) / 0.12)) for a, b in pairwise(corners)])


class Robot:
    def __init__(self, posts=(), place=0j, yaw=0.0, **options):
        self.navigator = Navigator.load("jackal", angles_deg=ANGLES, **options)
        self.posts, self.place, self.yaw, self.gap_m = np.array([*posts, 99]), place, yaw, math.inf

    def scan(self):
        seen = ((self.posts - self.place) * cmath.rect(1, -self.yaw) - 0.055) * np.exp(1j * np.radians(ANGLES))[:, None]
        depth = POST_M**2 - seen.imag**2
        return np.where((depth > 0) & (seen.real > 0), seen.real - np.sqrt(abs(depth)), np.inf).min(axis=1)

    def pose(self):
        return self.place.real, self.place.imag, self.yaw

    def step(self, pose):
        forward, turn = self.navigator.step(self.scan(), pose)
        self.place, self.yaw = self.place + cmath.rect(0.1 * forward, self.yaw + 0.05 * turn), self.yaw + 0.1 * turn
        seen = (self.posts - self.place) * cmath.rect(1, -self.yaw)
        outside = np.hypot(np.maximum(abs(seen.real) - 0.229, 0), np.maximum(abs(seen.imag) - 0.208, 0))
        self.gap_m = min(self.gap_m, outside.min() - POST_M)
        return forward, turn

    def drive(self, seconds=150):
        for step in range(10 * seconds):
            velocity = self.step(self.pose())
            if self.navigator.status != "driving":
                assert velocity == self.step(self.pose()) == (0, 0)
                return step / 10
        return math.inf


@pytest.mark.parametrize("options", [{}, {"plan": True}, {"plan": True, "pursue": True}])
def test_it_goes_round_a_fence_through_each_goal_and_stops(options):
    robot = Robot(fence(102 - 50.6j, 102 - 49.4j), 100 - 50j, 3.0, **options)
    assert (robot.step(robot.pose()), robot.navigator.status) == ((0, 0), "stopped")
    robot.navigator.go_through([(104, -50), (104, -47)])
    assert robot.drive() < 20
    assert (robot.navigator.status, robot.navigator.reached) == ("arrived", 2)
    assert abs(robot.place - (104 - 47j)) <= 0.4
    assert robot.gap_m > 0


def test_the_planner_finds_the_way_out_of_a_deep_pocket():
    robot = Robot(fence(-3 + 1.2j, 2 + 1.2j, 2 - 1.2j, -3 - 1.2j), plan=True)
    robot.navigator.go_to(4, 0)
    assert robot.drive() < 30
    assert (robot.navigator.status, robot.gap_m > 0) == ("arrived", True)


@pytest.mark.parametrize("plan", [False, True])
def test_a_goal_that_is_fenced_in_ends_in_stuck(plan):
    robot = Robot(fence(2 + 1j, 4 + 1j, 4 - 1j, 2 - 1j, 2 + 1j), plan=plan)
    robot.navigator.go_to(3, 0)
    assert robot.drive() < 100
    assert (robot.navigator.status, robot.gap_m > 0) == ("stuck", True)
    robot.navigator.go_to(-3, 0)
    robot.drive()
    assert robot.navigator.status == "arrived"


@pytest.mark.parametrize(
    ("spoil", "periods", "words"),
    [
        (lambda now, then: then, 12, "does not follow"),
        (lambda now, then: (now[0] + 1, *now[1:]), 1, "jumped"),
        (lambda now, then: (*now[:2], now[2] + 1.5), 1, "jumped"),
        (lambda now, then: (math.nan, 0, 0), 1, "jumped"),
        (lambda now, then: (0, 0, math.inf), 1, "jumped"),
    ],
)
@pytest.mark.parametrize("plan", [False, True])
def test_bad_odometry_stops_it_until_the_next_goal(spoil, periods, words, plan):
    robot = Robot(plan=plan)
    robot.navigator.go_to(12, 0)
    assert [robot.step(robot.pose()) for _ in range(10)][-1][0] > 0
    then = robot.pose()
    assert [robot.step(spoil(robot.pose(), then)) for _ in range(periods)][-1] == (0, 0)
    assert [robot.step(robot.pose()) for _ in range(3)] == [(0, 0)] * 3
    assert (robot.navigator.status, words in robot.navigator.why) == ("stopped", True)
    robot.navigator.go_to(12, 0)
    robot.drive()
    assert robot.navigator.status == "arrived"


def test_a_first_pose_that_is_no_pose_does_not_move_it():
    navigator = Robot().navigator
    navigator.go_to(5, 0)
    assert (navigator.step(CLEAR, (0, 0, math.nan)), navigator.status) == ((0, 0), "stopped")


def test_with_no_pose_it_reckons_from_its_commands():
    robot = Robot()
    robot.navigator.go_to(2, 2)
    for _ in range(100):
        robot.step(None)
    assert robot.navigator.status == "arrived"
    assert abs(robot.place - (2 + 2j)) < 0.8


def test_a_blind_robot_is_stopped():
    navigator = Robot().navigator
    navigator.go_to(5, 0)
    assert navigator.step(CLEAR * np.nan, (0, 0, 0)) == (0, 0)
    assert navigator.status == "stopped"


@pytest.mark.parametrize("goal", [(math.nan, 0), (0, math.inf), ("here", 1), (None, 1), (1e300, 0), (10**400, 0)])
def test_a_goal_that_is_no_place_is_refused_and_the_old_one_kept(goal):
    navigator = Robot().navigator
    navigator.go_to(5, 0)
    with pytest.raises(InputError, match="A goal is x and y"):
        navigator.go_to(*goal)
    assert navigator.goals == [(5, 0)]


def test_goals_that_cannot_be_served_are_refused(tmp_path):
    Image.fromarray(np.pad(np.full((60, 60), 255, np.uint8), 10)).save(tmp_path / "room.png")
    navigator = Navigator.load("jackal", map=tmp_path / "room.png", cell_m=0.05)
    for goal, words in ((0.2, 2), "inside a wall"), ((2, 4.5), "off the map"):
        with pytest.raises(InputError, match=words):
            navigator.go_to(*goal)
    with pytest.raises(InputError, match="too far to plan"):
        Navigator.load("jackal", plan=True).go_through([(0, 0), (500, 0)])
    with pytest.raises(InputError, match="takes no goal"):
        Navigator.load("home")
    with pytest.raises(InputError, match="Navigator"):
        Controller.load("goto")


@pytest.mark.parametrize("lidar", [True, False])
def test_a_thing_too_near_to_measure_is_a_thing_at_the_least_range(lidar):
    def velocities(near_m):
        navigator = Navigator.load("goto", angles_deg=ANGLES if lidar else None, min_range_m=0.15)
        angles = ANGLES if lidar else np.array([-90, -45, -15, 15, 45, 90])
        navigator.go_to(5, 0)
        scans = [np.where((abs(angles - 15) < 8) & (k > 0), near_m, 3.0) for k in range(4)]
        return [navigator.step(scan, (k / 100, 0, 0)) for k, scan in enumerate(scans)]

    assert velocities(-np.inf) == velocities(0.15) != velocities(np.nan)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"angles_deg": np.radians(ANGLES)}, "radians"),
        ({"angles_deg": ANGLES, "mount_m": (12, 0)}, "in metres"),
        ({"angles_deg": ANGLES, "mount_m": 0.1}, "ahead and to the left"),
        ({"angles_deg": ANGLES, "mount_m": (math.nan, 0)}, "ahead and to the left"),
        ({"mount_m": (0.1, 0)}, "needs that lidar's angles_deg"),
        ({"angles_deg": ANGLES / 2}, 'extends = "goto"'),
        ({}, "54 ranges.*angles_deg"),
    ],
)
def test_a_lidar_that_is_wrongly_described_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        Navigator.load("jackal", **options).step(CLEAR, (0, 0, 0))


def test_it_says_when_its_own_pose_is_why_there_is_no_route(tmp_path):
    Image.fromarray(np.pad(np.full((60, 60), 255, np.uint8), 10)).save(tmp_path / "room.png")
    for options, words in [
        ({"map": tmp_path / "room.png", "cell_m": 0.05}, "its own place (200.00, 0.00) is off the map"),
        ({"plan": True}, "too far to plan"),
    ]:
        navigator = Robot(**options).navigator
        navigator.go_to(2, 2)
        assert (navigator.step(CLEAR, (200, 0, 0)), navigator.status) == ((0, 0), "stuck")
        assert words in navigator.why
