import json

import numpy as np
import onnx
import pytest

from raydrive.agent import Policy, evaluate
from raydrive.agent.dqn import Network
from raydrive.agent.export import check_export, to_network, to_policy
from raydrive.hil import Controller
from raydrive.sim import InputError, RaydriveError, load_config
from support.tools import raydrive


@pytest.fixture
def network():
    return Network.random((16, 9, 7, 5), np.random.default_rng(0))


@pytest.fixture
def model():
    return onnx.load_from_string(Policy.load("classic").model)


def test_the_file_keeps_its_contract(network):
    policy = to_policy(network, load_config())
    model = onnx.load_from_string(policy.model)
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, model.opset_import[0].version) == (7, 13)
    ends = [(end.name, end.shape) for end in policy.session.get_inputs() + policy.session.get_outputs()]
    assert ends == [("obs", ["batch", 16]), ("q", ["batch", 5]), ("action", ["batch"])]
    metadata = json.loads(model.metadata_props[0].value)
    assert (metadata["format_version"], metadata["period_s"], metadata["sensors"]["angles_deg"][11]) == (2, 0.05, 247.5)
    assert policy.config == load_config()
    np.testing.assert_array_equal(to_network(policy).parameters, network.parameters)


def test_an_export_that_differs_from_its_network_is_caught(network):
    policy = to_policy(network, load_config())
    network.layers[0][0][8] += 0.05
    with pytest.raises(RaydriveError, match="does not agree"):
        check_export(policy, network, load_config())


def test_a_network_that_is_not_finite_is_never_exported(network):
    network.parameters[3] = np.nan
    with pytest.raises(InputError, match="not all finite"):
        to_policy(network, load_config())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "Upgrade raydrive"),
        ({"inputs": {"points": [0, 16]}}, "does not match"),
        ({"commands": {"velocity": [[[1, 0, 0]] * 6], "next_gear": [[0] * 6]}}, "a stop must have no velocity"),
        ({"commands": {"velocity": [[[0, 0, 0]] * 6], "next_gear": [[1] * 6]}}, "leads to no gear"),
        ({"sensors": 3}, "damaged metadata"),
        ({"observation": {"frames": 2}}, "does not match"),
    ],
)
def test_metadata_that_cannot_be_trusted_is_refused(model, change, message):
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | change)
    with pytest.raises(InputError, match=message):
        Policy(model.SerializeToString())


def test_the_action_table_is_read_from_the_file(model):
    metadata = json.loads(model.metadata_props[0].value)
    metadata["commands"]["velocity"][0][:5] = [[7, 0, 0]] * 5
    model.metadata_props[0].value = json.dumps(metadata)
    policy = Policy(model.SerializeToString())
    controller = Controller(policy)
    controller.act([1.0] * 16)
    assert controller.velocity == (7, 0, 0)
    assert evaluate(policy, 5, overrides={"sensors.noise_m": 0.02}).score.passed_mean < 10


def test_missing_damaged_and_foreign_policies_are_explained(model, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(model.SerializeToString()[:5000])
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "foreign.onnx")
    for name, message in [
        ("none.onnx", "does not exist"),
        ("cut.onnx", "damaged"),
        ("foreign.onnx", "did not make it"),
    ]:
        assert message in raydrive("eval", tmp_path / name, status=2).stderr
