"""From the beams that a rig has to the directions that a policy expects."""

from collections.abc import Sequence

import numpy as np

from raydrive.sim.arrays import Array, Doubles, Floats
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec
from raydrive.sim.pilot.observer import stop_weights, too_blind

from .advice import USUAL_RECIPE, for_layout, signed
from .devices import Rig

SAME_DEG = 0.5
WIDEST_SECTOR_DEG = 22.5
SAME_PLACE_M = 0.002
LEAST_RANGE_M = 0.001
FAR_M = np.float32(1e4)  # Where a clear beam ends.
BEARINGS = 1440  # Points are sorted by their bearing into so many bins, on their way to the sectors.
FIT_A_LIDAR = "Train for its layout, on the config that `raydrive probe --out FILE` writes for this lidar."
FIT_FOR_GOALS = f'{FIT_A_LIDAR} To drive to goals, make it say extends = "goto".'


def apart_deg(these: Sequence[float], those: Sequence[float]) -> Doubles:
    """The angle between each of these and each of those."""
    apart: Doubles = np.abs((np.subtract.outer(these, those) + 180.0) % 360 - 180)
    return apart


def same_angles(these: Sequence[float], those: Sequence[float]) -> bool:
    return len(these) == len(those) and bool(apart_deg(these, those).diagonal().max() <= SAME_DEG)


def list_angles(angles: Sequence[float]) -> str:
    shown = ", ".join(f"{signed(angle):g}" for angle in angles[:24])
    return f"{shown}{', ...' if len(angles) > 24 else ''}"


class BeamMap:
    """Each direction reads the nearest return in its sector, which reaches halfway to the next direction.

    With no beam in its sector it takes one whose cone, `beam_deg` wide, holds it. Failing that it is unknown.
    """

    def __init__(self, beams_deg: Sequence[float], directions_deg: Sequence[float], beam_deg: float = 0.0) -> None:
        gaps = apart_deg(directions_deg, directions_deg)
        sectors = np.where(gaps > SAME_DEG, gaps, np.inf).min(axis=1).clip(max=WIDEST_SECTOR_DEG)
        apart = apart_deg(directions_deg, beams_deg)
        members = apart <= sectors[:, None] / 2 + 1e-6
        members |= ~members.any(axis=1, keepdims=True) & (apart <= beam_deg / 2 + 1e-6)
        self.uncovered = ~members.any(axis=1)
        # The slot after the last beam is always unknown. Every direction takes it, so that none is empty.
        self._padded = np.full(len(beams_deg) + 1, np.nan, np.float32)
        rows, self._members = np.nonzero(np.column_stack([members, np.ones(len(members), bool)]))
        self._starts = np.searchsorted(rows, np.arange(len(members)))

    def __call__(self, scan_m: Floats) -> Floats:
        self._padded[:-1] = scan_m
        nearest: Floats = np.fmin.reduceat(self._padded.take(self._members), self._starts)
        return nearest


class LidarMap:
    """What sensors at `origins_m`, which are [right, forward], would read of the things that a lidar sees.

    A direction that the lidar has no beam for, or only unknown ones, is unknown.
    """

    def __init__(self, rig: Rig, directions_deg: Sequence[float], origins_m: Sequence[tuple[float, float]]) -> None:
        assert rig.angles_deg and rig.mount_m
        # Places are complex numbers, ahead + right * 1j, so that their angles run clockwise.
        lidar, origins = complex(rig.mount_m[0], -rig.mount_m[1]), np.array(origins_m) @ [1j, 1]
        along = origins / _unit(directions_deg)
        # A ring's sectors meet at the robot's centre, and so leave no gaps. Its ranges start further out.
        ring = np.abs(along.imag).max() < SAME_PLACE_M and np.abs(origins - origins[0]).max() > SAME_PLACE_M
        self._inset_m = (along.real * ring).astype(np.float32)
        shifts = lidar - origins * (not ring)
        self._parallel = BeamMap(rig.angles_deg, directions_deg, spacing_deg(rig))
        self.uncovered, self._rays = self._parallel.uncovered, _unit(rig.angles_deg).astype(np.complex64)
        self.min_range_m = max(rig.min_range_m - float(np.max(self._inset_m + np.abs(shifts))), LEAST_RANGE_M)
        self._moved = [
            (np.complex64(shift), shifts == shift) for shift in np.unique(shifts) if abs(shift) > SAME_PLACE_M
        ]
        self._blind_m, self._bearings = np.float32(rig.min_range_m - 1e-6), np.empty(BEARINGS, np.float32)
        self._sectors = BeamMap([(k + 0.5) * 360 / BEARINGS - 180 for k in range(BEARINGS)], directions_deg)

    def __call__(self, scan_m: Floats) -> Floats:
        scan_m = np.where(scan_m >= self._blind_m, scan_m, np.float32("nan"))
        ranges_m = self._parallel(scan_m)
        if self._moved:
            known = ~np.isnan(scan_m)
            points = self._rays[known] * np.minimum(scan_m[known], FAR_M)
        for shift, directions in self._moved:
            seen = points + shift
            self._bearings.fill(np.nan)
            bearings = ((np.angle(seen) / np.pi + 1) * (BEARINGS / 2)).astype(np.intp) % BEARINGS
            np.fmin.at(self._bearings, bearings, np.abs(seen).astype(np.float32))
            moved_m = self._sectors(self._bearings)
            # A sector with no point lies in the shadow of something, and the lidar's own reading is the best guess.
            # Where that is unknown, clear beams to one side prove nothing.
            np.copyto(ranges_m, moved_m, where=directions & ~np.isnan(moved_m + ranges_m))
            ranges_m[ranges_m > FAR_M / 2] = np.inf
        mapped: Floats = np.maximum(ranges_m - self._inset_m, np.float32(self.min_range_m))
        return mapped


def _unit(angles_deg: Sequence[float]) -> Array:
    return np.exp(1j * np.radians(angles_deg))


def spacing_deg(rig: Rig) -> float:
    """Each of a lidar's beams stands for the space halfway to the next."""
    assert rig.angles_deg
    return max(rig.beam_deg, float(apart_deg(rig.angles_deg[:1], rig.angles_deg[1:2]).sum()))


def map_beams(rig: Rig, spec: Spec, recipe: str = USUAL_RECIPE) -> BeamMap | LidarMap | None:
    """None if the rig's beams are the policy's. Refuses a rig on which the guard would never let it drive."""
    assert rig.angles_deg
    directions = spec.sensors.angles_deg
    if not rig.mount_m and same_angles(rig.angles_deg, directions):
        return None
    beams = (
        LidarMap(rig, directions, spec.sensors.mounts_m)
        if rig.mount_m
        else BeamMap(rig.angles_deg, directions, rig.beam_deg)
    )
    if too_blind(beams.uncovered, stop_weights(spec)):
        missing = [angle for angle, uncovered in zip(directions, beams.uncovered, strict=True) if uncovered]
        lidar_cure = FIT_FOR_GOALS if spec.goal else FIT_A_LIDAR
        cure = lidar_cure if rig.mount_m else for_layout(recipe, rig.angles_deg)
        raise InputError(
            f"This rig covers too little: no sensor looks towards {len(missing)} of the policy's {len(directions)} "
            f"directions ({list_angles(missing)} degrees). {cure}"
        )
    return beams
