import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from PIL import Image

from raydrive.agent import Policy
from raydrive.sim import InputError, Simulator, load_config

CLASSIC = "raydrive.sim.envs:raydrive/Classic-v0"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["Classic", "Paper", "Rover", "Room"])
def test_gymnasium_accepts_the_environment(name):
    check_env(gym.make(f"raydrive.sim.envs:raydrive/{name}-v0").unwrapped, skip_render_check=name != "Classic")


def test_the_vector_environment_matches_gymnasiums_own_batching_across_restarts():
    native, reference = gym.make_vec(CLASSIC, 5), gym.make_vec(CLASSIC, 5, vectorization_mode="sync")
    assert type(native).__name__ == "DriveVectorEnv"
    np.testing.assert_array_equal(native.reset(seed=7)[0], reference.reset(seed=7)[0])
    generator, ends = np.random.default_rng(0), 0
    for _ in range(400):
        actions = generator.integers(5, size=5)
        ours, theirs = native.step(actions), reference.step(actions)
        for our_part, their_part in zip(ours[:4], theirs[:4], strict=True):
            np.testing.assert_allclose(our_part, their_part, rtol=1e-6)
        ends += ours[2].sum()
    assert ends > 10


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


@pytest.mark.parametrize("action", [5, -1])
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


@pytest.mark.parametrize("clone", [copy.deepcopy, pickled])
@pytest.mark.parametrize("cars", [None, 3])
@pytest.mark.parametrize("preset", ["classic", "paper-r2", "rover-sonar", "car", "room"])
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
