"""A network as a self-describing ONNX file, and back."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from raydrive.sim.config import Config, with_map_in
from raydrive.sim.errors import InputError, RaydriveError
from raydrive.sim.pilot import Inputs, Spec

from .dqn import Network
from .judging import greedy, sample_observations
from .policy import FORMAT_VERSION, METADATA_KEY, Policy

OPSET, IR_VERSION = 13, 7  # What onnxruntime has read since 1.6. onnx's own defaults are too new even for the latest.
TOLERANCE = 1e-4  # Of the largest Q-value.
WRAPPED_KEY = "wraps"  # In the metadata of a policy that holds somebody else's network: the name of that file.


def to_policy(network: Network, config: Config, provenance: dict[str, Any] | None = None) -> Policy:
    """Export, and check the result under onnxruntime against the network, on observations from real episodes."""
    if not np.isfinite(network.parameters).all():
        raise InputError("The network's weights are not all finite, so it was not exported.")
    model = helper.make_model(
        _graph(network, Spec.of(config)),
        producer_name="raydrive",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    policy = Policy(described(model, config, provenance or {}))
    check_export(policy, network, config)
    return policy


def check_export(policy: Policy, network: Network, config: Config) -> None:
    obs = sample_observations(config, greedy(network))
    expected, (q, action) = network.q_values(obs), policy.session.run(["q", "action"], {"obs": obs})
    error = np.abs(q - expected).max()
    if not (error <= TOLERANCE * max(1, np.abs(expected).max()) and np.array_equal(action, q.argmax(axis=1))):
        raise RaydriveError(f"onnxruntime does not agree with the network (by {error:.3g}), so it was not exported.")


def to_network(policy: Policy) -> Network:
    """The weights in a policy that `to_policy` wrote."""
    if WRAPPED_KEY in policy.metadata:
        raise InputError(
            f"{policy.path} wraps {policy.metadata[WRAPPED_KEY]}, which runs only on a computer. "
            "A chip, and 8 bits, need a network that `raydrive train` made."
        )
    arrays = [numpy_helper.to_array(tensor) for tensor in onnx.load_from_string(policy.model).graph.initializer]
    sizes = [Inputs(policy.spec).size, *map(len, arrays[1::2])]
    shapes = [array.shape for layer in Network(sizes).layers for array in layer]
    if [array.shape for array in arrays] != shapes or sizes[-1] != len(policy.spec.actions):
        raise InputError(f"{policy.path} was changed after raydrive wrote it. Use the policy.onnx of its run.")
    return Network(sizes, np.concatenate([array.ravel() for array in arrays]))


def describe(config: Config) -> dict[str, Any]:
    """All that is needed to drive with the policy, and the config that trained it, with no local path."""
    spec, tables = Spec.of(config), msgspec.to_builtins(with_map_in(config, Path()))
    return {
        "format_version": FORMAT_VERSION,
        **msgspec.to_builtins(spec),
        "inputs": Inputs(spec).spans,
        "config": tables,
    }


def described(model: onnx.ModelProto, config: Config, provenance: dict[str, Any]) -> bytes:
    """The policy's file."""
    helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(describe(config) | provenance).decode()})
    content: bytes = model.SerializeToString()
    return content


def ends_of(spec: Spec) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
    """The inputs and the outputs that every policy has."""
    return [helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["batch", Inputs(spec).size])], [
        helper.make_tensor_value_info("q", TensorProto.FLOAT, ["batch", spec.stop]),
        helper.make_tensor_value_info("action", TensorProto.INT64, ["batch"]),
    ]


def _graph(network: Network, spec: Spec) -> onnx.GraphProto:
    nodes, weights, source = [], [], "obs"
    for index, layer in enumerate(network.layers):
        names = [f"weights{index}", f"bias{index}"]
        weights += [numpy_helper.from_array(array, name) for array, name in zip(layer, names, strict=True)]
        if index < len(network.layers) - 1:
            nodes.append(helper.make_node("Gemm", [source, *names], [f"sum{index}"]))
            nodes.append(helper.make_node("Relu", [f"sum{index}"], [source := f"hidden{index}"]))
        else:
            nodes.append(helper.make_node("Gemm", [source, *names], ["q"]))
    nodes.append(helper.make_node("ArgMax", ["q"], ["action"], axis=1, keepdims=0))
    return helper.make_graph(nodes, "policy", *ends_of(spec), weights)
