"""From the beams that a rig has to the directions that a policy expects."""

from collections.abc import Sequence

import numpy as np

from raydrive.sim.arrays import Doubles, Floats
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec
from raydrive.sim.pilot.observer import stop_weights, too_blind

from .advice import USUAL_RECIPE, for_layout, signed

SAME_DEG = 0.5
WIDEST_SECTOR_DEG = 22.5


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


def map_beams(beams_deg: Sequence[float], beam_deg: float, spec: Spec, recipe: str = USUAL_RECIPE) -> BeamMap | None:
    """None if the rig's beams are the policy's. Refuses a rig on which the guard would never let it drive."""
    directions = spec.sensors.angles_deg
    if same_angles(beams_deg, directions):
        return None
    beams = BeamMap(beams_deg, directions, beam_deg)
    if too_blind(beams.uncovered, stop_weights(spec)):
        missing = [angle for angle, uncovered in zip(directions, beams.uncovered, strict=True) if uncovered]
        raise InputError(
            f"This rig covers too little: no sensor looks towards {len(missing)} of the policy's {len(directions)} "
            f"directions ({list_angles(missing)} degrees). {for_layout(recipe, beams_deg)}"
        )
    return beams
