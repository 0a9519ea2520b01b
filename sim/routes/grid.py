"""A robot's own occupancy grid, in the frame of its poses. It grows to hold the robot and its goal."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Doubles, Floats
from ..pilot import Layout
from . import kernels
from .kernels import MAPPED, OPEN, SHUT, TAKEN_AT
from .terrain import Berth

MOST_CELLS = 2048  # On a side. Past that, the far side is forgotten.
SIGHT_M = 5.0  # Nothing further off is mapped.
BLUR_M = 0.09  # A return is placed only while it cannot be further than this from the middle of its beam.
SPARE_M = 3.0  # It grows by this much more than it must.


class Walls(NamedTuple):
    """A map to start from. `corner` is x + y * 1j of its first cell's corner, and its rows run along `yaw_rad`."""

    taken: Bools
    cell_m: float
    corner: complex = 0j
    yaw_rad: float = 0.0


class Grid:
    """Places are x + y * 1j. What has not been seen counts as floor, except beyond the edge of a map."""

    def __init__(self, beams: Layout, berth: Berth, cell_m: float, walls: Walls | None = None) -> None:
        self.cell_m, self._berth, self._fixed = cell_m, berth, walls is not None
        half_beam = math.radians(beams.beam_deg / 2)
        sight_m = min(beams.range_m, SIGHT_M)
        self._limits = np.array([beams.min_range_m, min(sight_m, BLUR_M / max(half_beam, 1e-6)), sight_m]) / cell_m
        self._origins = np.array(beams.mounts_m) @ [-1j, 1] / cell_m
        self._sight = math.ceil(self._limits[2] + np.abs(self._origins).max()) + 2
        each_side = math.floor(0.8 * half_beam * self._limits[2])
        across = np.array(sorted(range(-each_side, each_side + 1), key=abs)) / self._limits[2]
        self._rays = np.exp(-1j * (np.radians(beams.angles_deg)[:, None] + across))
        self.corner, self.axis, self._any_shut = 0j, 1 + 0j, False
        self.evidence: Array = np.zeros((0, 0), np.uint8)
        self.gaps: Array = self.evidence.copy()
        if walls:
            self._start_from(walls)

    @property
    def taken(self) -> Bools:
        return self.evidence >= TAKEN_AT

    def to_cells(self, place_m: complex) -> complex:
        return (place_m - self.corner) / self.axis / self.cell_m

    def to_metres(self, cells: Array) -> Array:
        return np.asarray(self.corner + self.axis * self.cell_m * cells)

    def holds(self, cells: complex) -> bool:
        """Whether all that can be seen from there is on the grid."""
        rows, columns = self.evidence.shape
        return bool(
            self._sight <= cells.real < columns - self._sight and self._sight <= cells.imag < rows - self._sight
        )

    def make_room(self, here_m: complex, goal_m: complex) -> complex | None:
        """If it had to grow, returns what that has added to each place in cells."""
        if self._fixed or (self.holds(self.to_cells(here_m)) and self.holds(self.to_cells(goal_m))):
            return None
        if not self.evidence.size:
            self.corner = here_m
        cells, border = np.array([self.to_cells(here_m), self.to_cells(goal_m)]), self._sight + SPARE_M / self.cell_m
        (bottom, rows), (left, columns) = (
            _span(along.min() - border, along.max() + border, size)
            for along, size in zip((cells.imag, cells.real), self.evidence.shape, strict=True)
        )
        self.evidence, self.gaps = (
            _moved(plane, bottom, left, (rows, columns), blank)
            for plane, blank in [(self.evidence, 0), (self.gaps, OPEN)]
        )
        self.corner += complex(left, bottom) * self.cell_m
        return -complex(left, bottom)

    def take_scan(self, here: complex, yaw_rad: float, ranges_m: Floats) -> None:
        ranges: Doubles = ranges_m / np.float64(self.cell_m)
        facing = cmath.rect(1, yaw_rad) / self.axis
        low, high = kernels.take_scan(self.evidence, here, facing, self._origins, self._rays, ranges, self._limits)
        if high.real >= 0:
            kernels.measure_gaps(self.evidence, self._berth.stamp, self.gaps, low, high)

    def shut(self, place: complex) -> None:
        """Put a wall where the robot cannot pass, though it sees none."""
        cell = int(place.imag), int(place.real)
        self.evidence[cell], self._any_shut = max(self.evidence[cell], SHUT), True
        kernels.measure_gaps(self.evidence, self._berth.stamp, self.gaps, place, place)

    def reopen(self) -> None:
        """Take those walls away again."""
        for row, column in np.argwhere(self.evidence == SHUT).tolist() if self._any_shut else ():
            self.evidence[row, column], place = 0, complex(column, row)
            kernels.measure_gaps(self.evidence, self._berth.stamp, self.gaps, place, place)
        self._any_shut = False

    def forget(self) -> None:
        """All but the map that it started from."""
        self.evidence *= self.evidence == MAPPED
        np.copyto(self.gaps, self._first_gaps if self._fixed else OPEN)

    def _start_from(self, walls: Walls) -> None:
        self.axis = cmath.rect(1, walls.yaw_rad)
        self.corner = walls.corner - self.axis * (1 + 1j) * self._sight * self.cell_m
        taken = np.pad(pooled(walls.taken, round(self.cell_m / walls.cell_m)), self._sight, constant_values=True)
        self.evidence = taken * np.uint8(MAPPED)
        self._first_gaps = gaps_of(self.evidence, self._berth)
        self.gaps = self._first_gaps.copy()


def gaps_of(evidence: Array, berth: Berth) -> Array:
    gaps = np.empty_like(evidence)
    kernels.measure_gaps(evidence, berth.stamp, gaps, 0j, complex(*evidence.shape[::-1]))
    return gaps


def pooled(taken: Bools, by: int) -> Bools:
    """With cells `by` times as wide. Each is taken if any part of it is."""
    for axis in (0, 1) * (by > 1):
        taken = np.logical_or.reduceat(taken, np.arange(0, taken.shape[axis], by), axis)
    return taken


def _span(low: float, high: float, size: int) -> tuple[int, int]:
    """The first cell and the count that hold from `low` to `high`, and as much as they can of the `size` there are."""
    first = max(min(math.floor(low), 0), math.ceil(high) - MOST_CELLS)
    return first, min(max(math.ceil(high), size) - first, MOST_CELLS)


def _moved(plane: Array, bottom: int, left: int, shape: tuple[int, int], blank: int) -> Array:
    moved = np.full(shape, blank, np.uint8)
    target = moved[max(-bottom, 0) :, max(-left, 0) :]
    kept = plane[max(bottom, 0) :, max(left, 0) :][: target.shape[0], : target.shape[1]]
    target[: kept.shape[0], : kept.shape[1]] = kept
    return moved
