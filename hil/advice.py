"""The training command that fits a policy to a rig."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from raydrive.sim.config import preset_names
from raydrive.sim.errors import command_line

if TYPE_CHECKING:
    from raydrive.agent.policy import Policy

USUAL_RECIPE = "rover"
MAX_TICK_S = 0.05


def signed(angle_deg: float) -> float:
    """As people say it: from -180 to 180, with the left negative."""
    return round(180 - (180 - angle_deg) % 360, 2)


def recipe_of(policy: "Policy") -> str:
    """What to give `train` for another policy like this one: its run's config, or else its preset."""
    if policy.path.name == "policy.onnx" and (saved := policy.path.with_name("config.toml")).is_file():
        return str(saved)
    config = policy.metadata.get("config")
    name = config.get("name") if isinstance(config, dict) else None
    return str(name) if name in preset_names() else USUAL_RECIPE


def episode_at(rate_hz: float) -> dict[str, float]:
    """The settings for one decision a scan."""
    ticks = max(math.ceil(1 / rate_hz / MAX_TICK_S - 0.1), 1)
    return {"tick_s": round(1 / rate_hz / ticks, 5), "ticks_per_decision": ticks}


def for_layout(recipe: str, beams_deg: Sequence[float]) -> str:
    angles = ",".join(f"{signed(angle):g}" for angle in beams_deg) if len(beams_deg) <= 72 else "..."
    return f"Train for its layout: {_train(recipe, f'sensors.angles_deg=[{angles}]')}"


def for_rate(recipe: str, rate_hz: float) -> str:
    settings = (f"episode.{key}={value}" for key, value in episode_at(rate_hz).items())
    return f"Send scans faster, or train for this rate: {_train(recipe, *settings)}"


def _train(recipe: str, *settings: str) -> str:
    options = (word for setting in settings for word in ("--set", setting))
    return command_line("train", recipe, *options, "--out", "runs/my-rig")
