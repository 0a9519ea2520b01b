import copy
import pickle
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from PIL import Image

from raydrive.agent import Policy
from raydrive.sim import InputError, Simulator, load_config
from raydrive.sim.continuous import Stick

CLASSIC = "raydrive.sim.envs:raydrive/Classic-v0"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["Classic", "Paper", "Rover", "Room"])
def test_gymnasium_accepts_the_environment(name):
    check_env(gym.make(f"raydrive.sim.envs:raydrive/{name}-v0").unwrapped, skip_render_check=name != "Classic")


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    "options",
    [{}, {"max_episode_steps": 25}, {"config": "room", "continuous": True, "overrides": {"episode.time_limit_s": 3}}],
)
def test_the_vector_environment_matches_gymnasiums_own_batching_across_restarts(mode, options):
    native = gym.make_vec(CLASSIC, 3, autoreset_mode=mode, **options)
    reference = gym.make_vec(CLASSIC, 3, "sync", {"autoreset_mode": mode}, **options)
    assert type(native).__name__ == "DriveVectorEnv"
    assert data_equivalence(native.reset(seed=7), reference.reset(seed=7), exact=True)
    assert data_equivalence(native.reset(seed=[None, 3, None]), reference.reset(seed=[None, 3, None]), exact=True)
    native.action_space.seed(0)
    ends = 0
    while ends < 5:
        actions = native.action_space.sample()
        (obs, reward, *rest), (their_obs, their_reward, *theirs) = native.step(actions), reference.step(actions)
        assert data_equivalence((obs, *rest), (their_obs, *theirs), exact=True)
        np.testing.assert_allclose(reward, their_reward, rtol=1e-6, atol=1e-8)  # Terms may nearly cancel.
        ends += (done := rest[0] | rest[1]).sum()
        if mode == AutoresetMode.DISABLED and done.any():
            with pytest.raises(InputError, match="reset_mask"):
                native.step(actions)
            assert data_equivalence(*(env.reset(options={"reset_mask": done}) for env in (native, reference)))


@pytest.mark.parametrize("preset", ["rover", "car"])
def test_a_continuous_action_is_carried_out_as_it_is_given(preset):
    env = gym.make(CLASSIC, config=preset, continuous=True)
    check_env(env.unwrapped, skip_render_check=True)
    fleet, sent = env.unwrapped.task.fleet, []
    env.reset(seed=0)
    step, table = fleet.simulator.step, fleet.spec.table.velocity[:, :-1]
    fleet.simulator.step = lambda velocity: step(sent.append(velocity[0].copy()) or velocity)
    fleet.pilot.reflex = False
    for stick in [1, 1], [0.37, -0.21], [-3, 0]:
        env.step(np.float32(stick))
    slowest, fastest = table[..., 0].min(), table[..., 0].max()
    between = slowest + (fastest - slowest) * 1.37 / 2
    turn = fleet.config.vehicle.turn_rad_s
    expected = [[fastest, 0, 1000 * turn(fastest / 1000)], [between, 0, -210 * turn(between / 1000)], [slowest, 0, 0]]
    np.testing.assert_allclose(sent, expected, atol=1)


def test_a_stick_that_rests_on_an_action_gives_what_that_action_gives():
    settings = {"observation.points": 16, "observation.motion": True, "observation.speed": True}
    sticks, actions = (gym.make_vec(CLASSIC, 4, config="rover", overrides=settings, continuous=on) for on in (1, 0))
    for env in sticks, actions:
        env.reset(seed=0)
    actions.action_space.seed(0)
    for _ in range(30):
        chosen, fleet = actions.action_space.sample(), actions.task.fleet
        ours, theirs = sticks.step(Stick(fleet.spec).actions[fleet.pilot.gear, chosen]), actions.step(chosen)
        for part in "points", "motion", "speed":
            place = fleet.pilot.inputs.places[part]
            np.testing.assert_allclose(ours[0][:, place], theirs[0][:, place], atol=0.02)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"continuous": True}, "steering"), ({"max_episode_steps": 0}, "above 0"), ({"autoreset_mode": "x"}, "SameStep")],
)
def test_options_that_cannot_work_are_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        gym.make_vec(CLASSIC, 2, **options)


@pytest.mark.parametrize(("sees_count", "expected"), [(False, (False, True)), (True, (True, False))])
def test_the_last_pass_terminates_only_if_the_policy_can_see_the_count(sees_count, expected):
    env, policy = (
        gym.make(CLASSIC, overrides={"episode.passes": 2, "observation.passed": sees_count}),
        Policy.load("classic"),
    )
    (obs, info), ends = env.reset(seed=0), (False, False)
    while not any(ends):
        obs, _, *ends, info = env.step(policy.act(obs[None, :16])[0])
    assert tuple(ends) == expected
    assert info["passed"] == 2 and info["is_success"]


@pytest.mark.parametrize("action", [5, -1, 2.7, np.nan, "2"])
def test_an_action_out_of_range_is_refused(action):
    env, envs = gym.make(CLASSIC, disable_env_checker=True), gym.make_vec(CLASSIC, 2)
    env.reset()
    envs.reset()
    with pytest.raises(InputError, match="0 to 4"):
        env.step(action)
    with pytest.raises(InputError, match="0 to 4"):
        envs.step(np.array([0, action]))


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize(
    ("preset", "cars", "clone"),
    [
        *product(["classic", "paper-r2", "rover-sonar", "car"], [None, 3], [copy.deepcopy, pickled]),
        ("room", None, pickled),
        ("goto", 2, copy.deepcopy),
    ],
)
def test_a_copy_goes_on_exactly_as_its_original(preset, cars, clone, tmp_path):
    (terms := tmp_path / "terms.py").write_text(
        "def change(facts):\n    return facts.previous.readings.sum(-1) + facts.previous.x_m - facts.y_m\n"
    )
    options = {"config": preset, "terms": terms, "overrides": {"reward.change": 1, "episode.time_limit_s": 0.5}}
    env = gym.make_vec(CLASSIC, cars, **options) if cars else gym.make(CLASSIC, **options)
    terms.unlink()
    env.action_space.seed(0)
    env.reset(seed=1)
    copies, ends = [], 0
    for step in range(45):
        if step in (0, 4, 10, 11, 30):  # At the start, on the way, at an end and just after one.
            copies.append(clone(env))
        action = env.action_space.sample()
        expected = env.step(action)
        assert all(data_equivalence(each.step(action), expected, exact=True) for each in copies)
        ends += np.any(expected[2] | expected[3])
        if not cars and any(expected[2:4]):
            expected = env.reset()
            assert all(data_equivalence(each.reset(), expected, exact=True) for each in copies)
    assert ends


def test_a_copy_of_a_simulator_has_live_views_and_needs_no_map_file(tmp_path):
    Image.new("L", (80, 60), 255).save(tmp_path / "map.png")
    original = Simulator(load_config("room", {"course.map": str(tmp_path / "map.png"), "course.cell_m": 0.05}))
    original.reset([0])
    (tmp_path / "map.png").unlink()
    twin = pickled(original)
    while not original.ended:
        np.testing.assert_array_equal(twin.step(np.int16([[400, 0, 0]])), original.step(np.int16([[400, 0, 0]])))
    assert twin.crashed
