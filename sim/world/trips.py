"""Each car's trip to a goal: what its odometry makes of it, and what is really left of the way."""

import cmath
import math

import numpy as np

from ..arrays import Array, Bools, Doubles, Floats, Ints, record
from ..config import Config
from ..config.fields import bounds
from ..jit import inline, kernel
from ..routes import kernels as routes
from .kernels.chance import episode_shares
from .plans import OccupancyGrids
from .state import (
    AT_REST_M_S,
    DRIVING,
    HAPPENED,
    MISSED_GOAL,
    OUT_OF_TIME,
    PASSED,
    PASSES,
    POSE,
    PROGRESS,
    REACHED_GOAL,
    WAY,
)

VEER_PER_M = 0.25  # Of the share, in radians. So an 8 m run may end as far to the side as it is off in length.
_SHARE, _DISTANCE, _TURN, _VEER, _GUIDED = range(120, 125)

# Places are x + y * 1j. `place`, `yaw` and `goal` are true, in the plan. The odometry starts at nothing.
TRIP = record(
    complex128="place goal told_goal odometry",
    float64="yaw odometry_yaw distance_gain turn_gain veer shortest_m",
    int32="field guided fresh",
)


class Trips:
    """`poses` is (cars, [x, y, yaw]) by odometry. In practice, a guided car's `courses` lie along the true way."""

    def __init__(self, config: Config, cars: int, plans: OccupancyGrids) -> None:
        assert config.goal
        self._goal, self._goals = config.goal, plans.goals
        self.records: Array = np.zeros(cars, TRIP)
        self.poses: Doubles = np.zeros((cars, 3))
        self.courses: Array = np.zeros((cars, 3), complex)
        self._route = np.zeros(math.ceil(self._goals.berth.aims_m[1] / self._goals.cell_m) + 2, complex)

    def restart(self, which: Ints, seeds: Ints, cars: Array) -> None:
        """Draw the goals, and move the cars to their starts."""
        trips = np.zeros(len(which), TRIP)
        trips["field"], trips["goal"], start, trips["shortest_m"] = self._goals.draw(seeds, cars["plan"][which])
        cars["x"][which], cars["y"][which] = start.real, start.imag
        trips["place"], trips["yaw"], trips["fresh"] = start, math.pi / 2 - cars["heading"][which], True
        trips["told_goal"] = (trips["goal"] - start) * np.exp(-1j * trips["yaw"])
        share, distance, turn, veer, guided = episode_shares(seeds, np.arange(_SHARE, _GUIDED + 1)[:, None])
        error = np.interp(share, (0, 1), bounds(self._goal.odometry_share))
        trips["distance_gain"], trips["turn_gain"] = 1 + np.copysign(error, [distance - 0.5, turn - 0.5])
        trips["veer"], trips["guided"] = error * VEER_PER_M * (2 * veer - 1), guided < self._goal.guided_share
        self.records[which] = trips

    def move_goal(self, car: int, goal: complex) -> complex:
        """To a true place, which has no field and so pays for no progress. Returns it as the odometry has it now."""
        trip = self.records[car]
        trip["goal"], trip["field"], trip["guided"] = goal, -1, False
        trip["told_goal"] = trip["odometry"] + (goal - trip["place"]) * np.exp(
            1j * (trip["odometry_yaw"] - trip["yaw"])
        )
        return complex(trip["told_goal"])

    def follow(self, cars: Array, facts: Floats) -> None:
        """After a step of the cars."""
        goals = self._goals
        field = goals.ways_cm, goals.steps, goals.first_m, goals.cell_m
        _follow(self.records, cars, facts, *field, goals.berth.aims_m, self._route, self.poses, self.courses)

    def end(self, cars: Array, facts: Floats, arrived: Bools, gave_up: Bools) -> int:
        """Returns how many episodes this has ended."""
        return _end(self.records, cars, facts, arrived, gave_up, self._goal.tolerance_m)

    def restored(self, cars: Array) -> None:
        self._goals.draw(cars["seed"], cars["plan"])


@inline
def _way_left(ways_cm: Array, steps: Array, cells: complex) -> tuple[float, complex]:
    """Blended from those of the four cells around that have a way, or nan. Also the nearest of them."""
    left, bottom, total, weights, most, nearest = (
        math.floor(cells.real - 0.5),
        math.floor(cells.imag - 0.5),
        0.0,
        0.0,
        0.0,
        0j,
    )
    for row in range(max(bottom, 0), min(bottom + 2, steps.shape[0])):
        for column in range(max(left, 0), min(left + 2, steps.shape[1])):
            weight = (1.001 - abs(column + 0.5 - cells.real)) * (1.001 - abs(row + 0.5 - cells.imag))
            if steps[row, column] & routes.CLOSED:
                total, weights = total + weight * ways_cm[row, column], weights + weight
                if weight > most:
                    most, nearest = weight, complex(column, row)
    return total / weights / 100, nearest


@inline
def _follow_trips(
    trips: Array,
    cars: Array,
    facts: Floats,
    ways_cm: Array,
    steps: Array,
    corner: complex,
    cell_m: float,
    aims_m: Doubles,
    route: Array,
    poses: Doubles,
    courses: Array,
) -> None:
    for i in range(len(trips)):
        trip, place, yaw = trips[i], complex(cars[i].x, cars[i].y), math.pi / 2 - cars[i].heading
        step, turn = (place - trip.place) * cmath.rect(1.0, -trip.yaw), yaw - trip.yaw
        trip.odometry += trip.distance_gain * step * cmath.rect(1.0, trip.odometry_yaw)
        trip.odometry_yaw += trip.turn_gain * turn + trip.veer * abs(step)
        trip.place, trip.yaw = place, yaw
        poses[i, 0], poses[i, 1] = trip.odometry.real, trip.odometry.imag
        poses[i, 2] = (trip.odometry_yaw + math.pi) % math.tau - math.pi

        way_m, cell = math.nan, 0j
        for t in range(1, facts.shape[1]):
            cells = (complex(facts[POSE, t, i], facts[POSE + 1, t, i]) - corner) / cell_m
            way_m, cell = (
                _way_left(ways_cm[trip.field], steps[trip.field], cells) if trip.field >= 0 else (math.nan, 0j)
            )
            before = trip.shortest_m if trip.fresh else facts[WAY, t - 1, i]
            facts[WAY, t, i] = before if math.isnan(way_m) else way_m
            facts[PROGRESS, t, i] = (before - facts[WAY, t, i]) * facts[HAPPENED, t, i]
        if trip.guided and not math.isnan(way_m):
            count, to_odometry = routes.trace(steps[trip.field], cell, route), cmath.rect(1.0, trip.odometry_yaw - yaw)
            for k in range(2):
                aim = corner + cell_m * routes.ahead_on(route[:count], aims_m[k] / cell_m)
                courses[i, k] = trip.odometry + (aim - place) * to_odometry
            courses[i, 2] = way_m
        elif trip.fresh or not trip.guided:
            courses[i, 2] = -1
        trip.fresh = False


@inline
def _end_trips(trips: Array, cars: Array, facts: Floats, arrived: Bools, gave_up: Bools, tolerance_m: float) -> int:
    ended = 0
    for i in range(len(trips)):
        car, there = cars[i], arrived[i] and abs(trips[i].place - trips[i].goal) <= tolerance_m
        if (arrived[i] or gave_up[i]) and car.outcome == DRIVING and abs(car.forward) < AT_REST_M_S:
            car.outcome = REACHED_GOAL if there else MISSED_GOAL if arrived[i] else OUT_OF_TIME
            car.stuck, car.passed, facts[PASSED, -1, i], facts[PASSES, -1, i] = gave_up[i], there, there, there
            ended += 1
    return ended


_follow, _end = kernel(_follow_trips), kernel(_end_trips)
