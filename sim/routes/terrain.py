"""What a grid of walls means to one body, and a search across it."""

import math

import numpy as np

from ..arrays import Array
from ..config import Vehicle
from . import kernels
from .kernels import OPEN, SEARCH, UNIT, UNSEEN

COMFORT_M = 0.25  # Beyond the body's reach. Nearer to a wall than this, a way counts as longer,
TIGHT_TOLL, SQUEEZE_TOLL = 5, 8  # so many times where it just fits, and where it may not.
AIMS = 3.3, 7.6  # A policy is shown the points so many half widths along a route.


class Berth:
    """A cell's gap level is its distance from the nearest wall, with `OPEN` for one that is far enough."""

    def __init__(self, vehicle: Vehicle, margin_m: float, cell_m: float) -> None:
        self.half_width_m = min(vehicle.size_m) / 2
        self.fits_m = (self.half_width_m + vehicle.reach_m) / 2 + margin_m  # A box needs room to steer, too.
        self.open_m = vehicle.reach_m + margin_m + COMFORT_M
        self.aims_m = np.array(AIMS) * self.half_width_m
        cells = math.ceil(self.open_m / cell_m)
        offsets = np.arange(-cells, cells + 1)
        self.stamp: Array = self.level((np.hypot(offsets, offsets[:, None]) - 0.5) * cell_m)

    def level(self, gap_m: Array | float) -> Array:
        return np.array(np.rint(OPEN * np.clip(gap_m / self.open_m, 0, 1)), np.uint8)

    def tolls(self, *, squeezes: bool = False) -> Array:
        """By gap level. A grid made from scans has walls thicker than they are, so a planner `squeezes` past them."""
        gaps_m = np.linspace(0, self.open_m, OPEN + 1)
        tolls = 1 + (TIGHT_TOLL - 1) * np.square((self.open_m - gaps_m) / (self.open_m - self.fits_m))
        too_tight = SQUEEZE_TOLL * squeezes * (gaps_m >= 0.8 * self.half_width_m)
        return np.array(np.rint(UNIT * np.where(gaps_m >= self.fits_m, tolls, too_tight)), np.int64)


class Search:
    """Cheapest ways to a goal, on grids of one shape. Places and lengths are in cells."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.costs, self.steps = np.empty(shape, np.int32), np.empty(shape, np.uint8)
        self._queue, self._state = np.empty(math.prod(shape) // 4 + 4096, np.int64), np.zeros(1, SEARCH)

    def begin(
        self,
        gaps: Array,
        tolls: Array,
        goal: complex,
        within: float,
        *,
        toward: complex = 0j,
        near: float = 0,
        most: float = UNSEEN / 2 / UNIT,
    ) -> bool:
        """It will end `near` the place `toward`, or at the cost `most`. Returns whether the goal has any room."""
        self._state[0] = 0, most * UNIT, near, toward
        self._arguments = self._state, gaps, tolls, self.costs, self.steps, self._queue
        kernels.begin(*self._arguments, goal, within)
        return bool(self._state["queued"][0])

    def go_on(self, budget: int = UNSEEN) -> int:
        return kernels.search(*self._arguments, budget)

    def route(self) -> Array:
        """From where it found the robot."""
        start = complex(self._state["toward"][0])
        route = np.empty(self.costs[int(start.imag), int(start.real)] // UNIT + 2, complex)
        return route[: kernels.trace(self.steps, start, route)]
