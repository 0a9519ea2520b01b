"""Networks as other trainers export them, built here with onnx alone."""

import json

import gymnasium as gym
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from raydrive.agent import Policy, evaluate, wrap_onnx
from raydrive.agent.export import to_network
from raydrive.sim import Fleet, InputError
from raydrive.sim.continuous import ContinuousFleet
from support.tools import raydrive


def save(path, weights, *ending, batch="n", opset=17, **options):
    """tanh(q @ weights), and then the operators `ending`. Its names are ones that a policy has too."""
    nodes = [helper.make_node("MatMul", ["q", "weights"], ["obs"]), helper.make_node("Tanh", ["obs"], ["action"])]
    for place, (operator, attributes) in enumerate(ending):
        nodes.append(helper.make_node(operator, nodes[-1].output, [f"end{place}"], **attributes))
    inputs = [helper.make_tensor_value_info("q", TensorProto.FLOAT, [batch, len(weights)])]
    outputs = [helper.make_empty_tensor_value_info(name) for name in (*nodes[-1].output, "obs")]
    graph = helper.make_graph(nodes, "theirs", inputs, outputs, [numpy_helper.from_array(weights, "weights")])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)]), path, **options)
    return path


def weights(*shape):
    return np.random.default_rng(0).normal(0, 0.3, shape).astype(np.float32)


@pytest.mark.parametrize("opset", [9, 20])
@pytest.mark.parametrize("ending", [[], [("ArgMax", {"axis": 1, "keepdims": 0})], [("ArgMax", {"axis": 1})]])
def test_a_wrapped_network_chooses_what_it_chose(ending, opset, tmp_path):
    beside = {"save_as_external_data": True, "size_threshold": 0, "location": "theirs.data"}
    wrap_onnx(save(tmp_path / "a.onnx", weights(16, 5), *ending, opset=opset, **beside), "classic", tmp_path / "b.onnx")
    (tmp_path / "theirs.data").unlink()
    obs = np.random.default_rng(1).random((50, 16), np.float32)
    np.testing.assert_array_equal(Policy.load(tmp_path / "b.onnx").act(obs), (obs @ weights(16, 5)).argmax(axis=1))


def test_a_number_that_is_no_action_is_refused(tmp_path):
    network = save(tmp_path / "a.onnx", weights(16, 16), ("ArgMax", {"axis": 1}))
    with pytest.raises(InputError, match="not finite, or are no action"):
        wrap_onnx(network, "classic", tmp_path / "b.onnx")


@pytest.mark.parametrize("actions", [[], [[1, 0], [0.5, -1], [0.5, 1], [0.2, -0.3], [0.2, 0.3]]])
def test_a_continuous_network_takes_the_action_that_its_environment_reports(actions, tmp_path):
    settings = {"vehicle.actions": actions, "observation.speed": True, "learner.reflex": False}
    envs = gym.make_vec("raydrive.sim.envs:raydrive/Rover-v0", 8, overrides=settings, continuous=True)
    matrix = weights(envs.single_observation_space.shape[0], 2)
    network = save(tmp_path / "a.onnx", matrix)
    policy = wrap_onnx(network, "rover", tmp_path / "b.onnx", overrides=settings, output="obs", continuous=True)
    fleet = Fleet(policy.config, 8, reflex=False)
    sticks = ContinuousFleet(policy.config, 8, reflex=False)
    obs, seen = fleet.reset(np.arange(8)), set()
    for _ in range(25):
        sticks.restore(fleet.state())
        sticks.step(obs @ matrix)
        obs = fleet.step(policy.q_values(obs))
        np.testing.assert_array_equal(fleet.action, sticks.action)
        seen.update(fleet.action.tolist())
    assert len(seen) > 2


def test_it_is_scored_and_driven_like_any_policy_but_stays_off_a_chip(tmp_path):
    policy = wrap_onnx(save(tmp_path / "a.onnx", weights(16, 5)), "classic", tmp_path / "b.onnx")
    driven = json.loads(raydrive("run", policy.path, "--sim", "--seed", 0, "--json").stdout)
    assert driven["steps"] == evaluate(policy.path, episodes=1).played["decisions"][0]
    with pytest.raises(InputError, match=r"wraps a\.onnx"):
        to_network(policy)
    for out in policy.path, tmp_path / "a.onnx":
        with pytest.raises(InputError, match="already exists"):
            wrap_onnx(tmp_path / "a.onnx", "classic", out, force=out != policy.path)


@pytest.mark.parametrize(
    ("shape", "ending", "options", "complaint"),
    [
        ((17, 5), [], {}, r"\(batch, 16\)"),
        ((16, 4), [], {}, "not 5 scores"),
        ((16, 2), [], {}, "continuous=True"),
        ((16, 5), [], {"batch": 1}, "batch of any size"),
        ((16, 5), [("Multinomial", {})], {}, "deterministic=True"),
        ((16, 5), [("Log", {})], {}, "not finite"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(shape, ending, options, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        wrap_onnx(save(tmp_path / "a.onnx", weights(*shape), *ending, **options), "classic", tmp_path / "b.onnx")
    assert not (tmp_path / "b.onnx").exists()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a zip of Stable-Baselines3's"])
def test_a_file_that_is_no_network_is_refused(content, tmp_path):
    (tmp_path / "model.zip").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.zip"):
        wrap_onnx(tmp_path / "model.zip", "classic", tmp_path / "b.onnx")
