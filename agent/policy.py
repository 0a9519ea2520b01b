"""A trained policy: one ONNX file, run by onnxruntime. This module imports nothing else that is heavy."""

import copy
import os
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.config import Config, Sensors, config_from_dict, preset_names, with_map_in, with_overrides
from raydrive.sim.config.fields import bounds
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError, check_version, command_line, suggest
from raydrive.sim.pilot import Inputs, Spec, best_actions
from raydrive.sim.pilot.fit import refit

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
import onnxruntime

FORMAT_VERSION = 2
METADATA_KEY = "raydrive"
POLICY_FILE, CHECKPOINT_FILE = "policy.onnx", "checkpoint.npz"
SHIPPED = Path(__file__).parent / "shipped"
MAX_BYTES = 200_000_000


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.onnx"))


def find_policy(name: str | Path) -> Path:
    """The file that a path, a run's folder or a shipped policy's name stands for."""
    path = Path(name)
    for candidate in path, path / POLICY_FILE:
        if candidate.is_file() and candidate.suffix.lower() != ".toml":
            return candidate
    if isinstance(name, str) and name.lower() in shipped_names():
        return SHIPPED / f"{name.lower()}.onnx"
    raise InputError(_why_no_policy(path))


def _why_no_policy(path: Path) -> str:
    if (path / CHECKPOINT_FILE).is_file():
        resume = command_line("train", "--resume", path)
        return f"{path} has no policy yet, since the run has not reached its first check. If it stopped: {resume}"
    if path.is_dir():
        return f"{path} holds no {POLICY_FILE}. Give a folder that `raydrive train` wrote."
    if path.is_file() or str(path).lower() in preset_names():
        return f"{path} is a config, not a policy. Train it, and give the run's folder: {command_line('train', path)}"
    if path.suffix or len(path.parts) > 1:
        alike = get_close_matches(path.name, [other.name for other in path.parent.glob("*")], n=1)
        return f"{path} does not exist." + (f" Did you mean {path.with_name(alike[0])}?" if alike else "")
    return f"{str(path)!r} is not a file, a run or a shipped policy. {suggest(str(path), shipped_names())}"


def open_session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    # The network is tiny: more threads only add latency, and spinning burns a core while the loop waits.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)


class Policy:
    def __init__(self, model: bytes, path: Path = Path(POLICY_FILE)) -> None:
        self.model, self.path = model, path
        try:
            self.session = open_session(model)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            reason = str(error).rpartition(" : ")[2].strip()[:200]
            raise InputError(f"{path} is damaged, or is not an ONNX file ({reason}). Export it again.") from None
        self.metadata, self.spec = self._describe()
        self._run = self.session.run

    @classmethod
    def load(cls, name: "str | Path | Policy") -> "Self | Policy":
        if isinstance(name, Policy):
            return name
        path = find_policy(name)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large for a policy (the limit is {MAX_BYTES:,} bytes).")
        return cls(path.read_bytes(), path)

    @cached_property
    def config(self) -> Config:
        """The config that trained it. A map that it names is looked for beside the file."""
        tables = self.metadata.get("config")
        if not isinstance(tables, dict):
            raise InputError(f"{self.path} does not hold the config that trained it. Export it again.")
        return with_map_in(config_from_dict(tables, f"The config in {self.path}"), self.path.parent)

    def with_settings(self, overrides: Overrides, *, built_in: bool = False) -> Self:
        """The policy with `overrides` in its `config` and its `spec`, if it fits them. `built_in` is for a board."""
        if not overrides:
            return self
        fitted = copy.copy(self)
        fitted.config = with_overrides(self.config, overrides)
        fitted.spec = refit(self.spec, self.config, fitted.config, built_in=built_in)
        return fitted

    def require_goal(self) -> None:
        if self.spec.goal is None:
            raise InputError(
                f"{self.path.name} takes no goal: it only keeps clear of things. "
                "Use `goto` or `jackal`, or train a config that extends one of them."
            )

    def q_values(self, obs: Floats) -> Floats:
        """(cars, inputs) float32 in, (cars, actions) out."""
        q: Floats = self._run(["q"], {"obs": obs})[0]
        return q

    def act(self, obs: Floats) -> Ints:
        """The best action for each car, or stop where the output is not finite."""
        return best_actions(self.q_values(obs))

    def _describe(self) -> tuple[dict[str, Any], Spec]:
        text = self.session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise InputError(
                f"{self.path} is an ONNX file, but raydrive did not make it: it has no {METADATA_KEY!r} metadata "
                "to say what its inputs mean. `raydrive train` writes one that does."
            )
        try:
            metadata = msgspec.json.decode(text, type=dict[str, Any])
            check_version(str(self.path), metadata.get("format_version"), FORMAT_VERSION)
            spec = msgspec.convert(_upgraded(metadata), Spec)
        except msgspec.DecodeError as error:
            raise InputError(f"{self.path} has damaged metadata ({error}). Export it again.") from None
        inputs = Inputs(spec)
        ends = [*self.session.get_inputs(), *self.session.get_outputs()[:1]]
        expected = [("obs", "tensor(float)", [inputs.size]), ("q", "tensor(float)", [len(spec.actions)])]
        if [(end.name, end.type, end.shape[1:]) for end in ends] != expected or metadata.get("inputs") != inputs.spans:
            raise InputError(f"The network in {self.path} does not match its metadata. Export it again.")
        return metadata, spec


def _upgraded(metadata: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave the sensors' beam, noise and timing only in the config that trained it."""
    if metadata["format_version"] > 1:
        return metadata
    trained = msgspec.convert(metadata.get("config", {}), _TrainedWith).sensors
    timing = {name: bounds(getattr(trained, name))[1] for name in ("beam_deg", "noise_m", "refresh_s", "delay_s")}
    return metadata | {"sensors": msgspec.convert(metadata.get("sensors"), dict[str, Any]) | timing}


class _TrainedWith(msgspec.Struct):
    sensors: Sensors = Sensors()
