"""Generated fields of clutter: discs, and chains of posts that wander into walls, funnels and pockets."""

import cmath
import math

import numpy as np

from ...arrays import Bools
from ...config import Room
from .furnishing import shape_of

DENSITY = 0.4, 1.6  # Each field has between these shares of `furniture_per_m2`.
CHAIN_SHARE, POSTS, BEND_RAD = (0.1, 0.7), (2, 16), 0.5
DISC_M, POST_M = (0.04, 0.3), (0.04, 0.1)  # Radii.


def clutter(room: Room, generator: np.random.Generator) -> Bools:
    """(row, column), true where there is floor. Nothing is kept clear, so parts may be out of reach."""
    cell_m, floor = room.generated_cell_m, np.ones(shape_of(room), bool)
    pieces = round(generator.uniform(*DENSITY) * room.furniture_per_m2 * room.width_m * room.length_m)
    chain_share = generator.uniform(*CHAIN_SHARE)
    for x, y, kind, size, length, heading in generator.random((pieces, 6)).tolist():
        place = complex(x * room.width_m, y * room.length_m)
        if kind > chain_share:
            _stamp(floor, place / cell_m, _between(DISC_M, size**3) / cell_m)
            continue
        radius_m, heading, curl = _between(POST_M, size), heading * math.tau, generator.normal(0, BEND_RAD / 3)
        for bend in generator.normal(curl, BEND_RAD, round(_between(POSTS, length**2))).tolist():
            _stamp(floor, place / cell_m, radius_m / cell_m)
            heading += bend
            place += cmath.rect(2.2 * radius_m, heading)
    return floor


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])


def _stamp(floor: Bools, centre: complex, radius: float) -> None:
    rows, columns = (slice(max(int(at - radius), 0), max(int(at + radius) + 1, 0)) for at in (centre.imag, centre.real))
    patch = floor[rows, columns]
    y, x = np.arange(len(patch)) + rows.start + 0.5, np.arange(patch.shape[1]) + columns.start + 0.5
    patch &= np.abs(x + 1j * y[:, None] - centre) > max(radius, 0.71)
