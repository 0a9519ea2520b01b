"""Generated rooms. Each piece stands against the outer wall or well clear of it, and well clear of every other piece.

So no piece can close a way, and the whole floor is passable by construction.
"""

import math

import numpy as np

from ...arrays import Bools
from ...config import Room, Vehicle
from ...errors import InputError
from .maps import MAX_CELLS

SPARE_M = 0.4  # A gap is this much wider than the vehicle.
FURNITURE_M = (0.25, 1.2)
PARTITION_M, PARTITION_THICKNESS_M = (1.0, 4.0), 0.1
PARTITION_SHARE, ROUND_SHARE, SLANTED_SHARE = 0.25, 0.25, 0.2
TRIES = 8


def shape_of(room: Room) -> tuple[int, int]:
    rows, columns = (round(metres / room.generated_cell_m) for metres in (room.length_m, room.width_m))
    if rows * columns > MAX_CELLS:
        raise InputError(f"The room has over {MAX_CELLS:,} cells. Raise course.cell_m, or make it smaller.")
    return rows, columns


def furnish(room: Room, vehicle: Vehicle, generator: np.random.Generator) -> Bools:
    """(row, column), true where there is floor. A piece that finds no place is left out."""
    cell_m, (rows, columns) = room.generated_cell_m, shape_of(room)
    gap = math.ceil((2 * vehicle.reach_m + SPARE_M) / cell_m)
    floor, taken = np.ones((rows, columns), bool), np.zeros((rows, columns), bool)
    for _ in range(round(room.furniture_per_m2 * room.width_m * room.length_m)):
        piece = _piece(cell_m, *generator.random(4))
        length, width = piece.shape
        if length > rows - 2 * gap or width > columns - 2 * gap:
            continue
        for up, across in generator.random((TRIES, 2)).tolist():
            row, column = _place(up, rows - length, gap), _place(across, columns - width, gap)
            footprint = np.s_[row : row + length, column : column + width]
            if not taken[footprint].any():
                floor[footprint] = ~piece
                taken[max(row - gap, 0) : row + length + gap, max(column - gap, 0) : column + width + gap] = True
                break
    return floor


def _place(share: float, last: int, gap: int) -> int:
    """A position from 0 to `last`. One that would leave too narrow a gap is pushed against the wall."""
    position = int(share * last)
    return 0 if position < gap else last if position > last - gap else position


def _piece(cell_m: float, kind: float, first: float, second: float, turn: float) -> Bools:
    """A partition, a round table, a slanted box or an upright one."""
    if kind < PARTITION_SHARE:
        sides_m = np.interp(first, (0, 1), PARTITION_M), PARTITION_THICKNESS_M
        wall = np.ones([math.ceil(side / cell_m) for side in sides_m], bool)
        return wall if turn < 0.5 else wall.T
    length, width = np.interp([first, second], (0, 1), FURNITURE_M) / cell_m
    if kind >= PARTITION_SHARE + ROUND_SHARE + SLANTED_SHARE:
        return np.ones((math.ceil(length), math.ceil(width)), bool)
    is_round = kind < PARTITION_SHARE + ROUND_SHARE
    side = math.ceil(length if is_round else math.hypot(length, width))
    x = np.arange(side) - (side - 1) / 2
    place = (x + 1j * x[:, None]) * np.exp(1j * math.pi * turn)
    inside = abs(place) <= side / 2 if is_round else (abs(place.real) <= width / 2) & (abs(place.imag) <= length / 2)
    piece: Bools = inside[np.ix_(inside.any(axis=1), inside.any(axis=0))]
    return piece
