"""Somebody else's ONNX network, such as Stable-Baselines3's PPO, as a raydrive policy."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from raydrive.sim.arrays import Array
from raydrive.sim.config import ConfigSource, load_config
from raydrive.sim.config.loading import Overrides
from raydrive.sim.continuous import Stick
from raydrive.sim.errors import InputError, suggest
from raydrive.sim.files import write_atomically
from raydrive.sim.pilot import Inputs, Spec

from .export import WRAPPED_KEY, described, ends_of
from .judging import random, sample_observations
from .policy import MAX_BYTES, METADATA_KEY, Policy, open_session
from .runs.folder import FLOOR_FILE
from .runs.own_map import copy_map, pin_map, refuse_another_map

THEIRS = "wrapped/"  # Before each of the network's own names, so that none is one of ours.


def wrap_onnx(
    network: str | Path,
    config: ConfigSource,
    out: str | Path,
    *,
    overrides: Overrides = None,
    output: str | None = None,
    continuous: bool = False,
    force: bool = False,
) -> Policy:
    """Write `network` to `out` as a policy for the scenario whose environment it was trained in.

    It takes a batch of that environment's observations. Its first output, or the one named, is a score for each action
    or the number of the action chosen. With `continuous`, it is a speed and a turn, and the nearest action is taken.
    """
    network, out = Path(network), Path(out)
    if out.is_dir() or (out.exists() and (not force or (network.exists() and out.samefile(network)))):
        raise InputError(f"{out} already exists. Choose another `out`, or replace an old policy with force=True.")
    config, map_files = pin_map(load_config(config, overrides))
    map_files.pop(FLOOR_FILE, None)
    refuse_another_map(map_files, out.parent)
    spec, model = Spec.of(config), _read(network)
    obs = sample_observations(config, random, steps=20)
    source, output, answer = _try_out(model, obs, output, network)

    graph = _Graph(compose.add_prefix(model, THEIRS))
    graph.take_observations(THEIRS + source)
    graph.give_scores(_scores(graph, THEIRS + output, answer, spec, continuous, f"{output!r} of {network}"), spec)
    policy = Policy(described(graph.model, config, {WRAPPED_KEY: network.name}), out)
    if not np.isfinite(policy.q_values(obs)).all():
        raise InputError(
            f"{network} gives numbers that are not finite, or are no action, on observations from {config.name}."
        )
    copy_map(map_files, out.parent)
    write_atomically(out, policy.model)
    return policy


def _read(path: Path) -> onnx.ModelProto:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Export the network to ONNX first.")
    too_large = InputError(f"{path} is too large for a policy (the limit is {MAX_BYTES:,} bytes).")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    try:
        model = onnx.load(path, "protobuf")  # With any weights that PyTorch put in a file beside it.
    except Exception as error:  # Those of protobuf and of onnx share no narrower base.
        raise InputError(f"{path} is damaged, or is not an ONNX file ({error}).") from None
    if model.ByteSize() > MAX_BYTES:
        raise too_large
    if any(entry.key == METADATA_KEY for entry in model.metadata_props):
        raise InputError(f"{path} is a raydrive policy already.")
    return model


def _try_out(model: onnx.ModelProto, obs: Array, output: str | None, path: Path) -> tuple[str, str, Array]:
    """The names of the network's input and of the output to use, and what that gives for `obs`."""
    try:
        session = open_session(model.SerializeToString())
    except Exception as error:
        raise InputError(f"onnxruntime cannot run {path}: {str(error).rpartition(' : ')[2].strip()}") from None
    inputs, outputs = session.get_inputs(), [end.name for end in session.get_outputs()]
    width = obs.shape[1]
    if [(end.type, end.shape[1:]) for end in inputs] != [("tensor(float)", [width])]:
        found = ", ".join(f"{end.type} {end.shape}" for end in inputs)
        raise InputError(
            f"{path} must have one float32 input of (batch, {width}) for this config, but it has {found}. "
            "Give the config and the overrides of the environment that trained it."
        )
    if (output := output or outputs[0]) not in outputs:
        raise InputError(f"{path} has no output {output!r}. {suggest(output, outputs)}")
    try:
        first, again = (session.run([output], {inputs[0].name: obs})[0] for _ in range(2))
    except Exception:
        raise InputError(
            f"{path} does not take a batch of any size. In torch.onnx.export, make the input's first axis dynamic."
        ) from None
    if not np.array_equal(first, again, equal_nan=True):
        raise InputError(f"{path} draws its actions at random. Export it with deterministic=True.")
    if np.shape(first)[:1] != obs.shape[:1]:
        raise InputError(f"The output {output!r} of {path} does not have a row for each observation.")
    return inputs[0].name, output, first


class _Graph:
    """The network's graph, with our ends put on it. The operators used mean the same in every opset from 9."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model, self._graph = model, model.graph

    def take_observations(self, theirs: str) -> None:
        self._graph.node.insert(0, helper.make_node("Identity", ["obs"], [theirs]))

    def add(self, operator: str, *inputs: str | Array, **attributes: int) -> str:
        """Returns the name of the result. An array among the inputs is a constant."""
        result = f"{operator}{len(self._graph.node)}"
        names = [given if isinstance(given, str) else f"{result}/{place}" for place, given in enumerate(inputs)]
        for name, given in zip(names, inputs, strict=True):
            if not isinstance(given, str):
                self._graph.initializer.append(numpy_helper.from_array(given, name))
        self._graph.node.append(helper.make_node(operator, names, [result], **attributes))  # type: ignore[arg-type]
        return result

    def give_scores(self, scores: str, spec: Spec) -> None:
        self._graph.node.append(helper.make_node("Identity", [scores], ["q"]))
        self._graph.node.append(helper.make_node("ArgMax", ["q"], ["action"], axis=1, keepdims=0))
        for ends, ours in zip((self._graph.input, self._graph.output), ends_of(spec), strict=True):
            del ends[:]
            ends.extend(ours)


def _scores(graph: _Graph, output: str, answer: Array, spec: Spec, continuous: bool, name: str) -> str:
    shape, whole = answer.shape[1:], answer.dtype.kind in "iu"
    if continuous and shape == (2,):
        return _nearest_to_stick(graph, graph.add("Cast", output, to=TensorProto.FLOAT), spec)
    if not continuous and shape == (spec.stop,) and not whole:
        return graph.add("Cast", output, to=TensorProto.FLOAT)
    if not continuous and shape in ((), (1,)) and whole:
        # The other actions are ranked by their likeness to the chosen one. A number that is no action stops the robot.
        chosen = graph.add("Cast", graph.add("Reshape", output, np.array([-1])), to=TensorProto.FLOAT)
        stop = np.array(spec.stop, np.float32)
        row = graph.add("Where", graph.add("Less", chosen, 0 * stop), stop, graph.add("Min", chosen, stop))
        return graph.add("Gather", spec.table.likeness, graph.add("Cast", row, to=TensorProto.INT64))
    wanted = "a speed and a turn" if continuous else f"{spec.stop} scores, or the whole number of an action"
    advice = "add continuous=True" if shape == (2,) else "name another with output="
    raise InputError(f"The output {name} has {answer.dtype} {shape} for each car, not {wanted}. If need be, {advice}.")


def _nearest_to_stick(graph: _Graph, stick: str, spec: Spec) -> str:
    """Minus the square of each action's distance from the stick."""
    by_gear, one = Stick(spec).actions, np.ones((), np.float32)
    actions: str | Array = by_gear
    if len(by_gear) > 1:
        if not spec.observation.speed:
            raise InputError("With faster and slower among its actions, a continuous policy needs observation.speed.")
        forward = spec.table.velocity[..., 0]
        speeds = (forward[:, -2] / np.abs(forward).max()).astype(np.float32)  # What `hold` keeps up in each gear.
        speed = graph.add("Gather", "obs", np.array([Inputs(spec).places["speed"].start]), axis=1)
        gear = graph.add("ArgMin", graph.add("Abs", graph.add("Sub", speed, speeds)), axis=1, keepdims=0)
        actions = graph.add("Gather", by_gear, gear)
    stick = graph.add("Reshape", graph.add("Max", graph.add("Min", stick, one), np.array(-one)), np.array([-1, 1, 2]))
    apart = graph.add("Sub", actions, stick)
    return graph.add("MatMul", graph.add("Mul", apart, apart), np.full(2, -1, np.float32))
