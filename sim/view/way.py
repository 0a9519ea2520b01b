"""What a picture shows of a trip: the goals, the route and the planner's grid. Nothing here needs pygame."""

import cmath
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ..arrays import Array

if TYPE_CHECKING:
    from ..routes.grid import Grid
    from ..routes.planner import Planner

SHOWN_M = 10.0  # Of the grid, each way from the robot.
_NOWHERE = np.empty(0, complex)


class Way(NamedTuple):
    """Places are x + y * 1j, and yaw is anticlockwise from x."""

    place: complex
    yaw_rad: float
    goals: Array  # The present one first.
    route: Array
    cells: Array  # The middles of those that the planner takes for the surface of something.
    cell_m: float
    within_m: float
    words: str = ""  # How it stands.

    @classmethod
    def of(
        cls,
        pose: Sequence[float],
        goals: Sequence[complex],
        within_m: float,
        planner: "Planner | None",
        words: str = "",
    ) -> Self:
        place = complex(pose[0], pose[1])
        route = planner.route_m if planner and goals else _NOWHERE
        cells, cell_m = (_surfaces(planner.grid, place), planner.grid.cell_m) if planner else (_NOWHERE, 0.0)
        return cls(place, pose[2], np.array(goals, complex), route, cells, cell_m, within_m, words)

    def placed(self, place: complex, yaw_rad: float) -> Self:
        """The same, in the frame in which the robot has this pose."""
        turn = cmath.rect(1, yaw_rad - self.yaw_rad)
        goals, route, cells = (place + (each - self.place) * turn for each in (self.goals, self.route, self.cells))
        return self._replace(place=place, yaw_rad=yaw_rad, goals=goals, route=route, cells=cells)

    @property
    def left_m(self) -> float:
        """Along the route if there is one, and otherwise in a straight line."""
        return float(np.abs(np.diff([self.place, *self.route[2:-1:4], *self.goals[:1]])).sum())


def _surfaces(grid: "Grid", place: complex) -> Array:
    from ..routes.kernels import TAKEN_AT

    middle, reach = grid.to_cells(place), SHOWN_M / grid.cell_m
    left, bottom, right, top = (
        int(max(along + side, 0)) for side in (-reach, reach) for along in (middle.real, middle.imag)
    )
    taken = grid.evidence[bottom:top, left:right] >= TAKEN_AT
    buried = taken[:-2, 1:-1] & taken[2:, 1:-1] & taken[1:-1, :-2] & taken[1:-1, 2:]
    rows, columns = np.divmod(np.flatnonzero(taken[1:-1, 1:-1] & ~buried), max(buried.shape[1], 1))
    return grid.to_metres(complex(left + 1.5, bottom + 1.5) + columns + rows * 1j)
