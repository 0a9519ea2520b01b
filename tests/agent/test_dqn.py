import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from raydrive.agent import train_env
from raydrive.agent.dqn import Network, Trainer
from raydrive.agent.dqn.adam import adam_step
from raydrive.agent.dqn.gym_adapter import GENERAL
from raydrive.agent.dqn.passes import backward, forward
from raydrive.agent.dqn.replay import Batch, Replay, sample
from raydrive.agent.dqn.targets import td_loss
from raydrive.sim import InputError, load_config
from raydrive.sim.config import Learner
from raydrive.sim.jit import kernel
from raydrive.sim.task import Task

adam_step, backward, forward, sample, td_loss = map(kernel, (adam_step, backward, forward, sample, td_loss))


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("clip", [1.0, np.inf])
def test_gradients_match_finite_differences(clip):
    generator, sizes, rows = np.random.default_rng(0), (4, 7, 6, 3), 9
    network, gradient = Network(sizes), Network(sizes)
    network.parameters[:] = generator.normal(0, 0.6, len(network.parameters))
    obs, wanted = generator.normal(size=(rows, 4)).astype("f4"), generator.normal(0, 2, rows).astype("f4")
    action = generator.integers(3, size=rows)

    def loss_in_doubles(parameters):
        x = obs
        for index, (weights, bias) in enumerate(network.layers):
            weights_part, bias_part, parameters = np.split(parameters, [weights.size, weights.size + bias.size])
            x = (np.maximum(x, 0) if index else x) @ weights_part.reshape(weights.shape) + bias_part
        error = np.abs(x[np.arange(rows), action] - wanted)
        return np.mean([e * e / 2 if e <= clip else clip * (e - clip / 2) for e in error])

    outputs, slopes = network.buffers(rows), network.buffers(rows)
    forward(obs, network.weights, network.biases, outputs)
    q = outputs[-1]
    np.testing.assert_allclose(q, network.q_values(obs), atol=1e-5)
    loss = td_loss(q, action, wanted, np.zeros(rows, "f4"), q, q, clip, 0.0, slopes[-1])
    backward(obs, network.weights, outputs, slopes, gradient.weights, gradient.biases)

    at = network.parameters.astype(float)
    expected = [(loss_in_doubles(at + nudge) - loss_in_doubles(at - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(at))]
    assert loss == pytest.approx(loss_in_doubles(at), rel=1e-5)
    np.testing.assert_allclose(gradient.parameters, expected, atol=2e-5)


@pytest.mark.parametrize(("double", "later_value"), [(True, 2.0), (False, 7.0)])
def test_double_dqn_values_the_online_choice_and_dqn_the_targets_own(double, later_value):
    settings = Learner(double=double, gamma=0.5, n_step=1, loss="mse", cars=8, batch=8)
    trainer = Trainer(Task(load_config("classic", {"reward.proximity": 0}), 8), settings, 0)
    for network, q in (trainer.online, [0, 1, 0, 0, 0]), (trainer.target, [3, 2, 7, 3, 3]):
        network.parameters[:] = 0
        network.layers[-1][1][:] = q
    trainer.act(trainer.online)
    trainer.replay.steps["action"] = 0
    trainer.learn()
    assert trainer.loss == pytest.approx((0.5 * later_value) ** 2 / 2)


def test_the_action_gap_lowers_only_the_targets_of_worse_actions():
    q, slope, nothing = floats([1, 3], [1, 3]), np.zeros((2, 2), "f4"), floats(0, 0)
    td_loss(q, np.array([0, 1]), floats(1, 3), nothing, q, q, np.inf, 0.25, slope)
    assert slope.tolist() == [[0.25 * (3 - 1) / 2, 0], [0, 0]]


def test_adam_matches_its_paper():
    generator = np.random.default_rng(0)
    ours, mean, square, average = np.zeros((4, 40), np.float32)
    expected, m, v, expected_average = np.zeros((4, 40))
    for step in range(1, 30):
        gradient = generator.normal(size=40).astype("f4")
        adam_step(ours, gradient, mean, square, average, step, 0.01, 0.9)
        m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2
        expected = expected - 0.01 * m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
        expected_average = 0.9 * expected_average + 0.1 * expected
    np.testing.assert_allclose([ours, average], [expected, expected_average], atol=1e-6)


@given(st.text("..TC", min_size=1, max_size=40), st.integers(3, 30), st.integers(1, 4))
def test_replay_gives_the_n_step_returns_of_what_it_still_holds(story, capacity, n_step):
    """In a story, T terminates and C is cut short. Observation t is the number t, and step t pays t + 1."""
    story, gamma = story.replace("T", "Tr").replace("C", "Cr"), 0.5
    replay = Replay(capacity, 1, 1)
    for t, event in enumerate(story):
        replay.add(
            np.array([t % 5]), floats(t + 1), np.array([event == "T"]), np.array([event == "C"]), floats([t + 1])
        )
    expected = set()
    for start in range(max(0, len(story) - capacity), len(story)):
        if steps := story[start : start + n_step].partition("r")[0]:
            total = sum(gamma**k * (start + k + 1) for k in range(len(steps)))
            expected.add((start, start + len(steps), start % 5, total, 0 if "T" in steps else gamma ** len(steps)))
    batch = Batch.empty(600, 1)
    sample(replay.held(), batch, n_step, gamma, 0)
    assert set(zip(*batch.both.reshape(2, -1), batch.action, batch.reward, batch.discount, strict=True)) == expected


def test_the_trainer_solves_cartpole():
    network, envs = train_env("CartPole-v1"), gym.make_vec("CartPole-v1", 100)
    obs, _ = envs.reset(seed=1)
    steps, standing = np.zeros(100), np.ones(100, bool)
    while standing.any():
        obs, _, terminated, truncated, _ = envs.step(network.q_values(obs).argmax(axis=1))
        steps += standing
        standing &= ~(terminated | truncated)
    assert steps.mean() >= gym.spec("CartPole-v1").reward_threshold


def test_settings_that_are_not_named_keep_train_envs_own_defaults():
    def trained(settings):
        return train_env("CartPole-v1", settings).parameters.tobytes()

    brief = {"updates": 30, "keep": "last"}
    assert trained(Learner(**brief)) == trained(replace(GENERAL, **brief))
    # A setting that is named holds, though it is what a scenario's default would be.
    assert Learner(n_step=2, loss="huber").over(GENERAL) == replace(GENERAL, n_step=2, loss="huber")
    assert load_config("rover").learner.over(GENERAL) == load_config("rover").learner


def test_continuous_actions_are_refused():
    with pytest.raises(InputError, match="discrete actions"):
        train_env("Pendulum-v1", Learner(cars=2))
