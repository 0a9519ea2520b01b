"""A lidar as sectors: those that `probe` shows, and those of a config to train on."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from raydrive.sim.arrays import Floats

from ..advice import signed
from ..beams import LidarMap, apart_deg, spacing_deg
from ..devices import Rig
from .fitting import RADIUS_M, NoFit, config_with, fit_faults

SHOWN_SECTOR_DEG, TRAINED_SECTOR_DEG = 22.5, 10.0
FASTEST_DECISIONS_HZ = 16  # Training looks a fixed number of decisions ahead, so a fast lidar's scans are thinned.
PRESET = "home"  # A corridor of posts would be too narrow for many of the robots that have a lidar.
LIDAR_RADIUS_M = 0.035


@dataclass
class LidarFacts:
    beams: int
    field_of_view_deg: float
    ahead_m: float
    left_m: float

    @classmethod
    def of(cls, rig: Rig) -> Self:
        return cls(rig.channels, round(min(rig.channels * spacing_deg(rig), 360)), *(rig.mount_m or (0.0, 0.0)))

    def __str__(self) -> str:
        return f"a lidar of {self.beams:,} beams over {self.field_of_view_deg:g} degrees"


class Sectors:
    """Those of `width_deg` whose middles the lidar covers, as seen from `origin_m`, which is [right, forward]."""

    def __init__(self, rig: Rig, width_deg: float, origin_m: tuple[float, float] = (0.0, 0.0)) -> None:
        rig, around = rig._replace(mount_m=rig.mount_m or (0.0, 0.0)), np.arange(0, 360 - width_deg / 2, width_deg)
        assert rig.angles_deg
        off_deg = apart_deg(around.tolist(), rig.angles_deg).min(axis=1)
        angles_deg = tuple(around[off_deg <= max(spacing_deg(rig) / 2, off_deg.min()) + 0.01].tolist())
        self.read = LidarMap(rig, angles_deg, [origin_m] * len(angles_deg))
        self.rig = Rig(len(angles_deg), angles_deg, self.read.min_range_m, width_deg, rig.mount_m)

    @classmethod
    def to_train_on(cls, rig: Rig) -> Self:
        ahead_m, left_m = rig.mount_m or (0.0, 0.0)
        return cls(rig, TRAINED_SECTOR_DEG, (-left_m, ahead_m))


def fit_lidar(scans_m: Floats, sectors: Rig, lidar: LidarFacts, rate_hz: float | None) -> dict[str, Any]:
    """Config tables for (scans, sectors). Only the faults need a lidar at rest: otherwise they are an LD06's."""
    assert sectors.angles_deg and sectors.mount_m
    ahead_m, left_m = sectors.mount_m
    sensors: dict[str, Any] = {
        "extends": "ld06",
        "count": sectors.channels,
        "angles_deg": [signed(angle) for angle in sectors.angles_deg],
        **({"mounts_m": [[0.0 - left_m, ahead_m]] * sectors.channels} if ahead_m or left_m else {}),
        "beam_deg": sectors.beam_deg,
        "min_range_m": sectors.min_range_m,
    }
    with suppress(NoFit):
        sensors |= fit_faults(scans_m)
    if rate_hz:
        sensors["refresh_s"] = round(1 / rate_hz, 3)
        rate_hz /= math.ceil(rate_hz / FASTEST_DECISIONS_HZ)
    radius_m = max(RADIUS_M, round(math.hypot(ahead_m, left_m) + LIDAR_RADIUS_M, 3))
    return {"description": f"A robot with {lidar}."} | config_with(sensors, scans_m, rate_hz, radius_m, PRESET)
