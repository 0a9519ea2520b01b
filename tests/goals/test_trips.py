"""Goals and odometry in the simulator, and how they are scored."""

import copy

import numpy as np
import pytest
from PIL import Image

import raydrive.sim.envs  # noqa: F401
from raydrive.agent.judging import drive, evaluate
from raydrive.agent.judging.drivers import pursuer
from raydrive.agent.policy import Policy
from raydrive.sim import Fleet, Simulator
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Inputs, Spec
from raydrive.sim.task import Task
from raydrive.sim.world import Outcome
from support.tools import raydrive_json

EMPTY = {"course.layout": "open", "course.furniture_per_m2": 0, "course.width_m": 8, "course.length_m": 8}


def trips_of(config, count):
    simulator = Simulator(config, count)
    simulator.reset(np.arange(count))
    return simulator.trips.records


def test_in_an_empty_room_the_shortest_way_is_the_straight_one():
    trips = trips_of(load_config("goto", EMPTY), 30)
    straight_m = np.abs(trips["goal"] - trips["place"])
    assert 0.99 <= trips["shortest_m"].min() < 3 < 6 < trips["shortest_m"].max() <= 8
    assert trips["shortest_m"] == pytest.approx(straight_m, rel=0.03)
    assert np.abs(trips["told_goal"]) == pytest.approx(straight_m)


def test_round_a_wall_the_shortest_way_is_the_one_past_its_end(tmp_path):
    picture = np.pad(np.full((78, 78), 255, np.uint8), 1)
    picture[20:, 40] = 0  # From the bottom up to y = 3.
    Image.fromarray(picture).save(tmp_path / "wall.png")
    config = load_config("goto", {"course.map": tmp_path / "wall.png", "course.cell_m": 0.05})
    trips, end = trips_of(config, 100), 2.025 + 3.17j
    ends = np.array([trips["place"], trips["goal"]])
    parted = trips[((ends.real - 2).prod(axis=0) < 0) & (ends.imag < 2.5).all(axis=0)]
    assert len(parted) > 10
    assert parted["shortest_m"] == pytest.approx(abs(parted["place"] - end) + abs(parted["goal"] - end), rel=0.12)


@pytest.mark.parametrize("share", [0.0, 0.05])
def test_odometry_misjudges_distances_and_turns_by_its_share(share):
    simulator = Simulator(load_config("goto", EMPTY | {"goal.odometry_share": share}), 20)
    simulator.reset(np.arange(20))
    heading = simulator.cars["heading"].copy()
    for _ in range(10):
        simulator.step(np.tile(np.int16([0, 0, 1500]), (20, 1)))
    gains = -simulator.trips.poses[:, 2] / (simulator.cars["heading"] - heading)
    assert np.abs(gains - 1) == pytest.approx(share, abs=1e-3)
    simulator.reset(np.arange(20))
    start = simulator.trips.records["place"].copy()
    for _ in range(6):
        simulator.step(np.tile(np.int16([300, 0, 0]), (20, 1)))
    gains = np.hypot(*simulator.trips.poses[:, :2].T) / np.abs(simulator.trips.records["place"] - start)
    assert np.abs(gains - 1) == pytest.approx(share, abs=1e-3)
    assert np.ptp(gains) == pytest.approx(2 * share, abs=1e-3)


def test_the_input_points_at_the_goal_and_its_mirror_image_to_the_other_side():
    fleet = Fleet(load_config("goto", EMPTY), 30)
    obs, cars, goals = fleet.reset(np.arange(30)), fleet.simulator.cars, fleet.simulator.trips.records["goal"]
    clockwise = np.arctan2(goals.real - cars["x"], goals.imag - cars["y"]) - cars["heading"]
    expected = np.column_stack([np.cos(clockwise), np.sin(clockwise)] * 2)
    inputs = Inputs(Spec.of(fleet.config))
    assert obs[:, inputs.places["goal"]][:, :4] == pytest.approx(expected, abs=0.01)
    mirrored = obs[:, inputs.mirror.inputs] * inputs.mirror.signs
    assert mirrored[:, inputs.places["goal"]][:, :4] == pytest.approx(expected * [1, -1, 1, -1], abs=0.01)


def test_an_arrival_is_judged_by_where_the_robot_really_comes_to_rest():
    exact, lost = (
        drive(load_config("goto", EMPTY | {"goal.odometry_share": share, "goal.way_m": [4, 6]}), pursuer, np.arange(12))
        for share in (0, 0.2)
    )
    assert exact["succeeded"].all()
    assert (exact["passes"] == 1).all()
    assert np.median(exact["distance_m"] / exact["shortest_m"]) == pytest.approx(1, abs=0.08)
    assert not lost["succeeded"].any()
    assert Outcome.MISSED in lost["outcome"]


def test_a_robot_that_comes_no_nearer_gives_up():
    config = load_config("goto", EMPTY | {"goal.patience_s": 5})
    played = drive(config, lambda fleet: np.full(len(fleet), 10), np.arange(4), reflex=False)
    assert played["stuck"].all()
    assert played["seconds"] == pytest.approx(5, abs=0.5)


def test_terms_see_the_goal_and_progress_sums_to_the_way():
    def nearer(facts):
        return facts.previous.to_goal_m - facts.to_goal_m

    config = load_config(
        "goto", EMPTY | {"goal.odometry_share": 0, "reward.nearer": 1, "reward.progress": 1, "reward.passed": 1}
    )
    task = Task(config, 1, {"nearer": nearer})
    task.reset(np.array([3]))
    first_way_m, trip = task.fleet.facts.way_m.item(), task.fleet.simulator.trips.records[0].copy()
    while (step := task.step(pursuer(task.fleet))).ended is None:
        pass
    totals = dict(zip(task.columns, step.ended[0], strict=True))
    assert step.terminated[0]
    assert totals["reward.passed"] == 1
    assert totals["reward.nearer"] == pytest.approx(abs(trip["goal"] - trip["place"]), abs=0.3)
    assert totals["reward.progress"] == pytest.approx(first_way_m - task.fleet.facts.way_m.item(), abs=1e-3)


@pytest.mark.parametrize("plan", [False, True])
def test_an_episode_does_not_depend_on_its_batch(plan):
    policy = Policy.load("jackal").with_settings({"goal.plan": plan})
    together, alone = (drive(policy.config, pursuer, seeds) for seeds in (np.arange(8), np.array([5])))
    assert together[5] == alone[0]


def test_a_copy_goes_on_as_the_original_does():
    fleet = Fleet(load_config("jackal", {"goal.guided_share": 0.5}), 6)
    fleet.reset(np.arange(6))
    for _ in range(5):
        fleet.step(pursuer(fleet))
    twin = copy.deepcopy(fleet)
    for _ in range(10):
        assert (fleet.step(pursuer(fleet)) == twin.step(pursuer(twin))).all()
    assert set(fleet.pilot.parts["goal"][:, 5]) == {0, 1}


@pytest.mark.parametrize(
    ("name", "settings"), [("jackal", {}), ("goto", {"goal.plan": True, "course.layout": "open", "goal.way_m": [1, 5]})]
)
def test_the_shipped_policies_arrive(name, settings):
    score = evaluate(name, 30, overrides=settings).score
    assert score.success_rate >= 0.85
    assert 0.9 < score.trips.path_ratio < 2


def test_eval_puts_the_planner_and_the_beeline_beside_the_policy():
    report = raydrive_json("eval", "jackal", "--plan", "--episodes", 10)
    assert set(report["baselines"]) == {"planner", "beeline"}
    assert report["baselines"]["planner"]["success_rate"] >= 0.8
    assert report["trips"]["arrival_s"] > 1


@pytest.mark.parametrize(
    ("preset", "settings", "words"),
    [
        ("rover", {"goal.plan": True}, "needs a room"),
        ("home", {"goal.plan": True}, "passes = 1"),
        ("goto", {"goal.way_m": [0.1, 3]}, "within_m"),
        ("goto", {"goal.way_m": [40, 50]}, "no two places"),
    ],
)
def test_settings_that_leave_no_trip_are_refused(preset, settings, words):
    with pytest.raises(InputError, match=words):
        Simulator(load_config(preset, settings))


def test_a_goal_added_to_a_roaming_preset_is_pointed_to_goto():
    with pytest.raises(InputError, match='extends = "goto"'):
        load_config("home", {"goal.within_m": 0.2})
