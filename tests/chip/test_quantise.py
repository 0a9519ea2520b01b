from dataclasses import replace

import numpy as np
import onnx
import pytest

from raydrive.agent.dqn import Network
from raydrive.agent.export import to_network
from raydrive.agent.judging import greedy, sample_observations
from raydrive.agent.policy import Policy
from raydrive.agent.quantise import for_chip, judge, small_onnx
from raydrive.agent.quantise.fitting import quantise
from raydrive.agent.quantise.integers import FULL, MAX_SUM, InputScale
from raydrive.agent.quantise.verdict import find_damage
from raydrive.sim import load_config
from raydrive.sim.pilot import Spec
from support.chip import chip_of


def scale_for(channels, range_mm=1800, power=1):
    sensors = {"sensors.count": channels, "sensors.range_m": range_mm / 1000, "sensors.min_range_m": 0.001}
    return InputScale(Spec.of(load_config("classic", sensors | {"observation.power": power})))


@pytest.fixture(scope="module")
def obs():
    policy = Policy.load("classic")
    return sample_observations(policy.config, greedy(policy))


def test_scores_follow_the_float_advantages(obs):
    chip = chip_of("classic")
    q = chip.policy.q_values(obs)
    advantages = q - q.mean(axis=1, keepdims=True)
    error = chip.network.q_values(obs) * chip.network.layers[-1].unit - advantages
    assert error.std() < 0.05 * advantages.std()


def test_quantising_is_repeatable():
    assert for_chip("classic").weights_id == chip_of("classic").weights_id != chip_of("rover").weights_id


@pytest.mark.parametrize("range_mm", [10, 255, 1800, 59_999, 60_000])
@pytest.mark.parametrize("power", [1, 2, 4])
def test_input_levels_span_a_byte(range_mm, power):
    shares = (np.arange(range_mm + 1) / range_mm) ** power
    levels = scale_for(1, range_mm, power).levels(shares[:, None].astype(np.float32))[:, 0]
    assert (levels[0], levels[-1]) == (0, FULL)
    assert np.abs(levels - FULL * shares).max() < 0.55


@pytest.mark.parametrize("scale", [0, 1e-20, 1, 1e8])
def test_no_input_can_overflow_24_bits(scale):
    network = Network([500, 3, 5])
    network.parameters[:] = scale
    obs = np.random.default_rng(0).random((50, 500), np.float32) ** 9
    for layer in quantise(network, obs, scale_for(500)).layers:
        assert (FULL * np.abs(layer.weights).sum(axis=0) + np.abs(layer.bias)).max() <= MAX_SUM
        assert np.abs(layer.weights).max() <= 127


def test_a_damaged_network_is_found_out_by_driving():
    chip = chip_of("classic")
    first, *others = chip.network.layers
    coarse = replace(chip.network, layers=(replace(first, weights=np.trunc(first.weights / 120) * 120), *others))
    assert "passes fell" in judge(chip.policy, coarse, episodes=40).damage


def episodes(passes):
    return np.rec.fromarrays([passes, np.equal(passes, 100)], names="passes,succeeded")


def test_only_a_clear_loss_is_damage():
    perfect = episodes([100] * 1000)
    assert find_damage(perfect, episodes([100] * 990 + [0] * 10)) is None
    assert find_damage(perfect[:3], episodes([100, 100, 0])) is None
    assert find_damage(episodes([50] * 1000), perfect) is None
    assert "passes fell" in find_damage(perfect, episodes([100] * 950 + [0] * 50))
    assert "success fell" in find_damage(perfect, episodes([100] * 800 + [99] * 200))


def test_the_small_onnx_file_is_a_policy_like_any_other(obs):
    policy = Policy.load("classic")
    small = small_onnx(policy)
    onnx.checker.check_model(onnx.load_from_string(small.model), full_check=True)
    assert len(small.model) < len(policy.model) / 2 and small.metadata == policy.metadata | {"precision": "int8"}
    q = to_network(policy).q_values(obs)
    assert np.abs(small.q_values(obs) - q).mean() < 0.02 * q.std()
