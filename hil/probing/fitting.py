"""Simulator settings that match a recording of a rig at rest."""

import json
import math
from collections.abc import Container
from typing import Any

import numpy as np

from raydrive.sim.arrays import Bools, Floats
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec
from raydrive.sim.pilot.observer import stop_weights, too_blind

from ..advice import episode_at, signed
from ..beams import list_angles
from ..devices import Rig

MIN_SCANS = 30
SPIKE_SIGMAS, LEAST_SPIKE_M = 5, 0.03
SIGMAS_A_MAD = 1.4826
BLOCK = 10  # Noise averages out over so many readings, and motion does not.
LEAST_MOTION_M = 0.05
MOST_NOISE_M = 0.15
MOST_UNKNOWN_SHARE = 0.5
# What no recording shows starts as on `rover-sonar`, whose speed is a board's default limit.
RADIUS_M, SPEED_M_S, PROGRESS_REWARD = 0.12, 0.3, 0.5
PROMPTS = {
    "radius_m": "Enter yours: from the robot's centre to its farthest edge.",
    "max_speed_m_s": "Enter yours: the top speed that its sketch or board allows.",
    "mount_radius_m": "Enter yours: from the robot's centre to each sensor.",
    "beam_deg": "Enter yours: the width of each sensor's cone, about 30 for an HC-SR04.",
}


class NoFit(Exception):
    """The message says why."""


def fit_config(scans_m: Floats, rig: Rig, rate_hz: float | None) -> dict[str, Any]:
    """Config tables for (scans, channels)."""
    sensors = {
        "count": rig.channels,
        **({"angles_deg": [signed(angle) for angle in rig.angles_deg]} if rig.angles_deg else {}),
        "mount_radius_m": RADIUS_M,
        "beam_deg": rig.beam_deg,
        "min_range_m": rig.min_range_m,
    }
    return config_with(sensors | fit_faults(scans_m), scans_m, rate_hz)


def fit_faults(scans_m: Floats) -> dict[str, float]:
    """Each channel's median stands for its true distance."""
    if len(scans_m) < MIN_SCANS:
        raise NoFit(f"it takes at least {MIN_SCANS} scans")
    channels = [known for column in scans_m.T if len(known := column[~np.isnan(column)]) >= BLOCK]
    facing = [readings for readings in channels if np.isfinite(readings).mean() > 0.5]
    if not facing:
        raise NoFit("no sensor faces anything")
    hits = [readings[np.isfinite(readings)] for readings in facing]
    noise = np.concatenate([_noise(readings) for readings in hits])
    if noise.std() > MOST_NOISE_M or np.mean([_moved_share(readings) for readings in hits]) > 0.1:
        raise NoFit("the rig, or something near it, was moving")
    unknown_share, hit = _unknown(scans_m)[1], sum(map(len, hits))
    total = sum(map(len, facing)) / (1 - unknown_share)
    return {
        "noise_m": round(math.sqrt(np.square(noise).mean()), 4),
        "dropout_share": round((sum(map(len, facing)) - hit) / total, 4),
        "spike_share": round((hit - len(noise)) / total, 4),
        "unknown_share": round(unknown_share, 4),
    }


def config_with(
    sensors: dict[str, Any], scans_m: Floats, rate_hz: float | None, radius_m: float = RADIUS_M, preset: str = "rover"
) -> dict[str, Any]:
    dead, unknown_share = _unknown(scans_m)
    tables: dict[str, Any] = {
        "extends": preset,
        "vehicle": {"radius_m": radius_m, "max_speed_m_s": SPEED_M_S},
        "sensors": sensors | {"dead": np.flatnonzero(dead).tolist()},
    }
    if preset == "rover":
        tables["reward"] = {"progress": PROGRESS_REWARD}
    if rate_hz and 0.2 <= rate_hz <= 1000:
        tables["episode"] = episode_at(rate_hz)
    _check_drivable(tables, dead, unknown_share)
    return tables


def _unknown(scans_m: Floats) -> tuple[Bools, float]:
    """The channels that never read anything, and the share of the others' readings that are unknown."""
    unknown = np.isnan(scans_m)
    dead: Bools = np.all(unknown, axis=0)
    return dead, 1.0 if dead.all() else float(unknown[:, ~dead].mean())


def _check_drivable(tables: dict[str, Any], dead: Bools, unknown_share: float) -> None:
    try:
        spec = Spec.of(load_config(tables["extends"], {key: tables[key] for key in tables.keys() - {"extends"}}))
    except InputError as error:
        raise NoFit(f"the result would not be a valid config ({error})") from None
    angles = spec.sensors.angles_deg
    if too_blind(dead, stop_weights(spec)):
        where = list_angles([angles[channel] for channel in np.flatnonzero(dead)])
        raise NoFit(f"there is no reading at {where} degrees, so the guard would never let it drive")
    if unknown_share > MOST_UNKNOWN_SHARE:
        raise NoFit(f"{unknown_share:.0%} of the readings are unknown, so the guard would seldom let it drive")


def to_toml(tables: dict[str, Any]) -> str:
    """With each list on one line. For these values, JSON's spelling is TOML's."""
    prompted = PROMPTS.keys() - {"beam_deg"} if "extends" in tables else PROMPTS  # A lidar's beam is its sector.
    return "".join(
        f"\n[{key}]\n{to_toml(value)}" if isinstance(value, dict) else _setting(key, value, prompted)
        for key, value in tables.items()
    )


def _setting(key: str, value: object, prompted: Container[str]) -> str:
    prompt = f"  # {PROMPTS[key]}" if key in prompted else ""
    return f"{key} = {json.dumps(value)}{prompt}\n"


def _noise(hits_m: Floats) -> Floats:
    """The errors of those readings that are not spikes."""
    errors: Floats = hits_m - np.median(hits_m)
    spread = SIGMAS_A_MAD * float(np.median(np.abs(errors)))
    return errors[np.abs(errors) <= max(SPIKE_SIGMAS * spread, LEAST_SPIKE_M)]


def _moved_share(hits_m: Floats) -> float:
    levels = np.median(np.resize(hits_m, (max(len(hits_m) // BLOCK, 1), BLOCK)), axis=1)
    jitter = float(np.median(np.abs(np.diff(hits_m))))
    return float(np.mean(np.abs(levels - np.median(hits_m)) > max(3 * jitter, LEAST_MOTION_M)))
