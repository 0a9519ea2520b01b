import numpy as np
import pytest
from PIL import Image

from raydrive.agent.dqn.mirror import mirror_half
from raydrive.agent.judging import Habits, avoider, drive, evaluate, idle
from raydrive.agent.judging.robustness import trials
from raydrive.sim.config import load_config, with_overrides
from raydrive.sim.config.vehicles import MOTOR_SPANS
from raydrive.sim.fleet import Fleet
from raydrive.sim.jit import kernel
from raydrive.sim.pilot import Spec
from raydrive.sim.pilot.actions import FASTER, HOLD, LEFT, RIGHT, SLOWER
from raydrive.sim.task import Task
from raydrive.sim.world import Outcome
from support.scenes import place, scenario
from support.tools import raydrive, raydrive_json

HALL = {"kind": "room", "width_m": 40.0, "length_m": 40.0, "furniture_per_m2": 0, "cell_m": 1.0}


def cycling(*actions):
    return lambda fleet: np.take(actions, fleet.simulator.cars["step"] % len(actions))


@pytest.mark.parametrize(
    ("actions", "habits"),
    [([FASTER], []), ([LEFT], ["circling"]), ([FASTER, LEFT, RIGHT], ["dithering"]), ([SLOWER], ["stalling"])],
)
def test_a_habit_is_named(actions, habits):
    config = scenario(course=HALL, episode={"passes": 0, "time_limit_s": 20})
    assert Habits.of(drive(config, cycling(*actions), np.arange(20), reflex=False), config).habits == habits


def test_what_was_hit_is_told_apart():
    config = scenario(course={"kind": "corridor", "width_m": 3.0})
    hits = [
        Habits.of(drive(config, driver, np.arange(20), reflex=False), config).hit
        for driver in (idle, cycling(FASTER, FASTER, LEFT))
    ]
    assert hits[0] == {"wall": 0, "obstacle": 20}
    assert hits[1]["wall"] > 10


def test_a_crash_seed_replays_the_crash_in_watch(tmp_path):
    settings = ["--set", "sensors.dropout_share=0.9", "--set", "episode.passes=10"]
    score = raydrive_json("eval", "rover", "--episodes", 10, "--seed", 7, *settings)
    assert len(score["crash_seeds"]) == sum(score["hit"].values()) == round(10 * score["crash_rate"]) > 0
    assert set(score["baselines"]) == {"avoider", "idle", "random"}
    seed = score["crash_seeds"][0]
    watched = raydrive_json("watch", "rover", "--seed", seed, "--record", tmp_path / "end.png", *settings)
    played = evaluate("rover", 10, 7, settings[1::2]).played
    (episode,) = played[played["seed"] == seed]
    assert (watched["passed"], watched["outcome"]) == (episode["passes"], Outcome(episode["outcome"]).name.lower())


def test_stress_finds_a_breaking_point_and_keeps_an_earlier_plot(tmp_path):
    (tmp_path / "stress.png").write_text("mine")
    result = raydrive_json("stress", "rover", "--episodes", 12, "--set", "episode.passes=12", cwd=tmp_path)
    assert result["breaks_at"]["delay"] is not None and result["breaks_at"]["too slow"] is None
    assert Image.open(tmp_path / result["plot"]).width > 500
    assert "already exists" in raydrive("stress", "--out", tmp_path / "stress.png", status=2).stderr
    assert (tmp_path / "stress.png").read_text() == "mine"


@pytest.mark.parametrize("count", [1, 3, 5, 72])
def test_stress_suits_any_ring_and_never_just_trips_the_guard(count):
    config = load_config("car", {"sensors.count": count})
    for trial in trials(config):
        dead = with_overrides(config, trial.settings).sensors.dead
        assert len(dead) <= count / 4 and not any(Spec.of(config).guarded[k] for k in dead)


@pytest.mark.parametrize(
    "vehicle",
    [
        {"kind": "slider", "width_m": 0.2, "length_m": 0.3, "forward_m_s": 0.5, "sideways_m_s": 0.5},
        "differential",
        "bicycle",
    ],
)
def test_the_avoider_beats_driving_blind_with_every_vehicle(vehicle):
    config = scenario(vehicle, episode={"passes": 20})
    scripted, blind = (
        drive(config, driver, np.arange(20), reflex=False)["passes"].mean() for driver in (avoider, cycling(FASTER))
    )
    assert scripted > 3 * blind


def test_a_mirrored_step_is_what_a_mirrored_robot_sees():
    exact = {"sensors.noise_m": 0, "sensors.dropout_share": 0, "sensors.spike_share": 0, "course.furniture_per_m2": 0}
    exact |= {"course.kind": "room", "episode.passes": 0} | {f"vehicle.{name}": 0 for name in MOTOR_SPANS}
    config = load_config("rover", exact)
    fleet, mirror = Fleet(config, 2), Task(config).mirror
    fleet.reset([0, 0])
    place(fleet.simulator, [0.9, 7.1], 7.0, np.array([0.3, -0.3]))
    fleet.pilot.restart()
    for actions in [HOLD, HOLD], [FASTER, FASTER], [LEFT, RIGHT], [LEFT, RIGHT]:
        obs = fleet.step(np.array(actions))
    both, action = obs[[0, 0, 0, 0]], np.array([LEFT, LEFT])
    kernel(mirror_half)(both, action, *mirror)
    np.testing.assert_allclose(both, obs[[1, 0, 1, 0]], atol=0.003)
    assert action.tolist() == [RIGHT, LEFT] and abs(obs[0] - obs[1]).max() > 0.1


def test_nothing_is_mirrored_where_left_and_right_may_differ():
    assert Task(load_config("rover", {"sensors.angles_deg": [0, 30, -45]})).mirror is None
    assert Task(load_config("rover", {"reward.mine": 1}), terms={"mine": lambda facts: facts.turn_deg_s}).mirror is None
