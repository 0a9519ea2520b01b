"""Goals in a config's plans, the true shortest ways to each, and where an episode that makes for one starts."""

import math
from threading import Lock

import numpy as np

from ...arrays import Array, Doubles, Ints
from ...config import Config
from ...errors import InputError
from ...routes.grid import gaps_of, pooled
from ...routes.kernels import CLOSED, MAPPED, UNIT
from ...routes.terrain import Berth, Search
from ..kernels.chance import episode_shares
from .grids import OccupancyGrids

WALL_CELL_M = 0.025  # Walls are taken no finer than this,
CELLS_ACROSS = 5  # and ways on cells of which about so many span the body.
IN_A_PLAN, IN_A_MAP, MOST_CELLS = 2, 256, 2**27  # Goals, and the cells of all their fields.
STARTS = 64  # For each goal.
GOAL_ROOM_M, START_ROOM_M = 0.08, 0.15  # Beyond the body's reach.
DETOUR = 3.0  # A field reaches this many times as far as the furthest start, with narrow places counted longer.
TRIES = 8

_GOAL, _START = 110, 111


class Goals:
    """A goal is made when an episode first needs it. Places are x + y * 1j, in metres in the plan.

    `ways_cm` is (goal, row, column): the way left from each cell, with narrow places counted longer. `steps` says
    which cells have one, and where it leads.
    """

    _lock = Lock()

    def __init__(self, config: Config, plans: OccupancyGrids) -> None:
        assert config.goal
        self._plans, self._way_m, vehicle = plans, sorted(config.goal.way_m), config.vehicle
        self._pool = max(round(WALL_CELL_M / plans.cell_m), 1)
        wall_cell_m = self._pool * plans.cell_m
        self._stride = max(round(min(vehicle.size_m) / CELLS_ACROSS / wall_cell_m), 1)
        self.cell_m, self.berth = self._stride * wall_cell_m, Berth(vehicle, config.guard.margin_m, wall_cell_m)
        self.first_m = (1 + 1j) * (wall_cell_m - self.cell_m) / 2  # The corner of the fields.
        self._goal_level, self._start_level = (
            self.berth.level(vehicle.reach_m + m) for m in (GOAL_ROOM_M, START_ROOM_M)
        )
        shape = tuple(math.ceil(side / self._pool / self._stride) for side in plans.clearance.shape[1:])
        self._each = min(max(MOST_CELLS // math.prod(shape), 1), IN_A_MAP) if plans.map else IN_A_PLAN
        count = len(plans.clearance) * self._each
        self.ways_cm, self.steps = np.zeros((count, *shape), np.uint16), np.zeros((count, *shape), np.uint8)
        self._places, self._starts = np.zeros(count, complex), np.zeros((count, STARTS), complex)
        self._shortest_m, self._ready = np.zeros((count, STARTS)), np.zeros(count, bool)
        self._search = Search(shape)
        self._latest: tuple[int, Array, Array] = -1, np.empty(0), np.empty(0)

    def draw(self, seeds: Ints, plans: Ints) -> tuple[Ints, Array, Array, Doubles]:
        """For each episode, its goal's number and place, its start, and the length of the shortest way between."""
        goals = plans * self._each + (episode_shares(seeds, _GOAL) * self._each).astype(np.int64)
        with self._lock:
            for goal in sorted(set(goals[~self._ready[goals]].tolist())):
                self._prepare(goal)
        starts = (episode_shares(seeds, _START) * STARTS).astype(np.int64)
        return goals, self._places[goals], self._starts[goals, starts], self._shortest_m[goals, starts]

    def _prepare(self, number: int) -> None:
        gaps, sites = self._terrain(number // self._each)
        generator, search, tolls = np.random.default_rng(number), self._search, self.berth.tolls()
        least, most = (metres / self.cell_m for metres in self._way_m)
        for site in generator.choice(sites, TRIES).tolist():
            goal = complex(self._cell(site))
            search.begin(gaps, np.sign(tolls) * UNIT, goal, 0.5, most=most)
            search.go_on()
            reached = np.flatnonzero((search.steps >= CLOSED) & (gaps >= self._start_level))
            if len(starts := reached[search.costs.ravel()[reached] >= least * UNIT]):
                break
        else:
            raise InputError(
                f"The floor has no two places that are goal.way_m apart, from {self._way_m[0]:g} m. Lower that, or "
                "use a larger floor with less furniture."
            )
        starts = generator.choice(starts, STARTS)
        self._places[number] = self.first_m + goal * self.cell_m
        self._starts[number] = self.first_m + self._cell(starts) * self.cell_m
        self._shortest_m[number] = search.costs.ravel()[starts] * (self.cell_m / UNIT)
        search.begin(gaps, tolls, goal, 0.5, most=min(DETOUR * most + 4 / self.cell_m, 650 / self.cell_m))
        search.go_on()
        closed = np.flatnonzero(search.steps >= CLOSED)
        self.steps[number].flat[closed] = search.steps.ravel()[closed]
        self.ways_cm[number].flat[closed] = np.rint(search.costs.ravel()[closed] * (100 * self.cell_m / UNIT))
        self._ready[number] = True

    def _terrain(self, plan: int) -> tuple[Array, Array]:
        """A plan's gap levels, and the cells where a goal may be."""
        if self._latest[0] != plan:
            taken = pooled(self._plans.clearance[plan] == 0, self._pool)
            taken[[0, -1]] = taken[:, [0, -1]] = True
            gaps = gaps_of(taken * np.uint8(MAPPED), self.berth)[:: self._stride, :: self._stride].copy()
            every = self._pool * self._stride
            roomy = gaps * self._plans.reachable(plan)[::every, ::every]
            self._latest = plan, gaps, np.flatnonzero(roomy >= min(self._goal_level, roomy.max()))
        return self._latest[1:]

    def _cell(self, index: Array) -> Array:
        row, column = divmod(index, self.steps.shape[2])
        return np.asarray(column + 0.5 + (row + 0.5) * 1j)
