"""The shortest safe route over a grid that the robot's scans build. It trusts the poses: there is no localisation."""

import math

import numpy as np

from ..arrays import Array, Floats
from ..errors import InputError
from ..pilot import Layout, Spec
from . import kernels
from .grid import MOST_CELLS, SIGHT_M, SPARE_M, Grid, Walls
from .kernels import FOUND, SEARCHING
from .terrain import Berth, Search

CELL_M = 0.05
FURTHEST_M = MOST_CELLS * CELL_M - 2 * (SIGHT_M + SPARE_M) - 6  # To a goal, along x or y, with no map.
CELLS_A_SECOND = 400_000  # A search is spread over periods by count, and not by the clock, so that runs repeat.
DEARER = 1.08  # A route that has come to cost this much more is planned again,
REPLAN_S = 3.0  # and so is one this old.
BLOCKED_S = 6.0  # After this long with no headway, the way is taken to be shut by something unseen.
CLOSE_BY = 0.75  # Of the way to the nearer aim. Further off its route than this, the robot has strayed.
OWN_CELL = 0.75  # From anywhere in a cell, its centre is within this many cells.
FRESH_STARTS = 2  # Drift and false returns can wall a robot in, so it forgets its scans before it gives up.

Course = tuple[complex, complex, float]  # The nearer and the further point to aim at, and the metres left.
NO_ROUTE: Course = 0j, 0j, math.inf
UNDECIDED: Course = 0j, 0j, math.nan


class Planner:
    """For one robot. Places are x + y * 1j, in metres in the frame of its poses."""

    def __init__(self, spec: Spec, beams: Layout | None = None, walls: Walls | None = None) -> None:
        """`beams` are the rig's own, if they are finer than the policy's."""
        assert spec.goal
        cell_m = CELL_M
        if walls:  # A whole number of the map's own.
            cell_m = walls.cell_m * max(round(CELL_M / walls.cell_m), math.ceil(max(walls.taken.shape) / MOST_CELLS))
        self._berth, self._walls, self._period_s = (
            Berth(spec.vehicle, spec.guard.margin_m, cell_m),
            walls,
            spec.period_s,
        )
        self.grid = Grid(beams or spec.sensors, self._berth, cell_m, walls)
        self._tolls, self._within = self._berth.tolls(squeezes=True), max(spec.goal.within_m / cell_m, 1.0)
        self._search = Search(self.grid.gaps.shape)
        self.go_to(complex("nan"))

    @property
    def route_m(self) -> Array:
        return self.grid.to_metres(self._route)

    def check(self, goal_m: complex, here_m: complex | None = None) -> None:
        """Refuse a goal that no route can reach, as far as that is known."""
        where = f"The goal ({goal_m.real:g}, {goal_m.imag:g})"
        if self._walls:
            self.check_on_map(goal_m, where)
        elif here_m is not None and _too_far(goal_m - here_m):
            raise InputError(f"{where} is over {FURTHEST_M:.0f} m away, too far to plan. Give goals along the way.")

    def check_on_map(self, place_m: complex, where: str) -> None:
        if self._walls is None:
            return
        cells = self.grid.to_cells(place_m)
        if not self.grid.holds(cells):
            raise InputError(f"{where} is off the map.")
        if self.grid.evidence[int(cells.imag), int(cells.real)] == kernels.MAPPED:
            raise InputError(f"{where} is inside a wall, or in a part of the map that is unknown.")

    def go_to(self, goal_m: complex) -> None:
        self._goal_m, self._route = goal_m, np.empty(0, complex)
        self._searching, self._fresh_starts = False, FRESH_STARTS
        self._age_s = self._idle_s = self._toll = 0.0
        self._anchor_m = complex("inf")
        self.grid.reopen()

    def step(self, ranges_m: Floats, here_m: complex, yaw_rad: float) -> Course:
        grid, goal_m = self.grid, self._goal_m
        if _too_far(goal_m - here_m) and not self._walls:
            return NO_ROUTE
        if (shift := grid.make_room(here_m, goal_m)) is not None:
            self._search, self._searching = Search(grid.gaps.shape), False
            self._route = self._route[:0] if max(grid.gaps.shape) == MOST_CELLS else self._route + shift
        here, goal = grid.to_cells(here_m), grid.to_cells(goal_m)
        if not (grid.holds(here) and grid.holds(goal)):
            return NO_ROUTE
        grid.take_scan(here, yaw_rad, ranges_m)
        self._notice_being_held_up(here_m)
        length, cost = self._follow(here)
        self._age_s += self._period_s
        if not self._searching and (cost > DEARER * (length + self._toll) + 2 or self._age_s > REPLAN_S):
            self._begin_search(here, goal)
        if self._searching and (result := self._search.go_on(round(CELLS_A_SECOND * self._period_s))) != SEARCHING:
            self._searching, self._age_s = False, 0.0
            if result != FOUND:
                return self._start_afresh()
            self._route = np.append(self._search.route(), goal)
            length, cost = self._follow(here)
            self._toll = min(cost, 1e9) - length
        if not len(self._route):
            return UNDECIDED
        near, far = (kernels.ahead_on(self._route, metres / grid.cell_m) for metres in self._berth.aims_m)
        aims_m = grid.to_metres(np.array([near, far]))
        return aims_m[0], aims_m[1], (length + abs(self._route[0] - here)) * grid.cell_m

    def withhold(self) -> None:
        """The robot was not let move in the last period, which so says nothing of the way."""
        self._idle_s, self._fresh_starts = max(self._idle_s - self._period_s, 0.0), FRESH_STARTS

    def _begin_search(self, here: complex, goal: complex) -> None:
        """The robot or the goal may be where the grid has a wall. The route then comes as near to each as it can."""
        gaps, leeway = self.grid.gaps, self._berth.fits_m / self.grid.cell_m
        near = OWN_CELL if self._tolls[gaps[int(here.imag), int(here.real)]] else leeway
        for within in self._within, self._within + leeway:
            if self._search.begin(gaps, self._tolls, goal, within, toward=here, near=near):
                break
        self._searching = True

    def _follow(self, here: complex) -> tuple[float, float]:
        """Drop the part of the route that is behind. Returns the length and the cost of the rest."""
        if not len(self._route):
            return 0.0, math.inf
        nearest, length, cost = kernels.survey(
            self._route[: max(len(self._route) - 1, 1)], self.grid.gaps, self._tolls, here
        )
        self._route, self._toll = self._route[nearest:], min(self._toll, cost - length)
        strayed = abs(self._route[0] - here) * self.grid.cell_m > self._berth.aims_m[0] * CLOSE_BY
        return length + abs(self._route[-1] - self._route[-2:][0]), math.inf if strayed else cost

    def _notice_being_held_up(self, here_m: complex) -> None:
        self._idle_s += self._period_s * (len(self._route) > 0)
        if abs(here_m - self._anchor_m) > self._berth.aims_m[0]:
            self._anchor_m, self._idle_s = here_m, 0.0
        elif self._idle_s > BLOCKED_S:
            self.grid.shut(kernels.ahead_on(self._route, self._berth.aims_m[0] * CLOSE_BY / self.grid.cell_m))
            self._idle_s = 0.0

    def _start_afresh(self) -> Course:
        self._route = self._route[:0]
        if not self._fresh_starts:
            return NO_ROUTE
        self._fresh_starts -= 1
        self.grid.forget()
        return UNDECIDED


def load_kernels(spec: Spec) -> None:
    """Kernels load, or are compiled, on their first call. That wait must not fall on a robot's first scan."""
    planner = Planner(spec)
    planner.go_to(-3 + 0j)
    for _ in range(3):
        planner.step(np.full(spec.sensors.count, np.inf, np.float32), 0j, 0.0)
    planner.grid.shut(planner.grid.to_cells(0j))


def _too_far(offset_m: complex) -> bool:
    return max(abs(offset_m.real), abs(offset_m.imag)) > FURTHEST_M
