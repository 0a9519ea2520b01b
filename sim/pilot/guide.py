"""From a pose and a goal to what the policy is shown of them, and whether the robot should still be driving."""

import cmath
import math
from enum import IntEnum

import numpy as np

from ..arrays import Array, Bools, Doubles, Ints, Record, record
from ..jit import inline, kernel
from . import records
from .nearby import Nearby
from .records import AIM_MM, MEASURED, TURN, YAW, X, Y
from .spec import Spec

HEADWAY_M = 0.1  # The way left must come to a new least by this much, within `goal.patience_s`.
SETBACKS, SETBACK_M = 60, 0.5  # So many times, a route may turn out longer than it seemed, by over this much.
STALE_S, STALE_M = 1.0, 0.3  # A pose must change within so much commanded driving,
STALE_REPEATS = 4  # though it may always come this many times more.
JUMP = 3.0, 0.1, 0.3  # It may change by this many times the top speed, and by these metres and radians more.
CATCH_UP = 3  # After repeats, it may make up for this many periods at once.
NO_COURSE = -1  # In place of the metres left, when the goal's own bearing is all there is.

IDLE, DRIVING, ARRIVED, NO_HEADWAY, NO_ROUTE, STALE, JUMPED = range(7)


class Trip(IntEnum):
    """How a robot stands with its goal. It moves only while it is DRIVING, and only a new goal brings that back."""

    IDLE = IDLE
    DRIVING = DRIVING
    ARRIVED = ARRIVED
    NO_HEADWAY = NO_HEADWAY
    NO_ROUTE = NO_ROUTE
    STALE = STALE
    JUMPED = JUMPED

    @property
    def status(self) -> str:
        return ("stopped", "driving", "arrived", "stuck", "stuck", "stopped", "stopped")[self]

    @property
    def words(self) -> str:
        return (
            *("it has no goal", "it is on its way", "it is at the goal", "it has long come no nearer to the goal"),
            *("no route leads to the goal", "the odometry does not follow the commands", "the odometry has jumped"),
        )[self]


_LIMITS = record(float64="unit_m within_m patience stale_periods step_m step_rad")
# `least_m` is the least way left so far, `idle` the periods since, and `still` those for which the pose has stood.
_GUIDE = record(
    complex128="goal place", float64="yaw least_m left_m staleness", int32="trip located idle still setbacks"
)


class Guide:
    """For a batch of cars. Places are x + y * 1j, in the frame of the poses. Call `locate` before each scan."""

    def __init__(self, spec: Spec, cars: int, nearby: Nearby) -> None:
        assert spec.goal
        self.records: Array = np.zeros(cars, _GUIDE)
        self.trips: Array = self.records["trip"]
        self.halted: Bools = np.ones(cars, bool)
        self._nearby, self.limits = nearby, np.zeros(1, _LIMITS)
        self.no_courses: Array = np.full((cars, 3), NO_COURSE, complex)
        step_m, _, step_rad = np.abs(spec.table.velocity).max(axis=(0, 1)) / 1000 * spec.period_s
        patience, stale = spec.goal.patience_s / spec.period_s, STALE_S / spec.period_s
        self.limits[0] = nearby.tables.unit_m, spec.goal.within_m, patience, stale, step_m, step_rad

    def go_to(self, cars: Ints | slice, goals: Array | complex) -> None:
        guides = self.records
        guides["goal"][cars], guides["trip"][cars], guides["least_m"][cars] = goals, DRIVING, math.inf
        guides["idle"][cars] = guides["staleness"][cars] = guides["setbacks"][cars] = 0

    def restart(self, cars: Ints | slice) -> None:
        """Forget where these cars were, but not their goals."""
        self.records["located"][cars] = self.records["staleness"][cars] = 0

    def locate(self, poses: Doubles, courses: Array) -> None:
        """`poses` is (cars, [x, y, yaw]). A course is two points to aim at, and the metres left.

        Those are NO_COURSE with no planner, nan while it has no route yet, and inf if it has found that there is none.
        """
        nearby = self._nearby
        _locate(self.limits, self.records, poses, courses, nearby.queues, nearby.steps, nearby.aims, self.halted)


@inline
def _measure(limits: Record, guide: Record, place: complex, yaw: float, due: Record, step: Array) -> None:
    """The step since the last pose, unless that cannot be believed. `due` is the command that the motors were on."""
    moved = (place - guide.place) * cmath.rect(1.0, -guide.yaw)
    turned = (yaw - guide.yaw + math.pi) % math.tau - math.pi
    periods = JUMP[0] * min(1 + guide.still, CATCH_UP)
    believed = abs(moved) <= periods * limits.step_m + JUMP[1] and abs(turned) <= periods * limits.step_rad + JUMP[2]
    finite = math.isfinite(abs(place) + yaw)
    step[MEASURED] = guide.located and believed
    if step[MEASURED]:
        step[X], step[Y] = _whole(moved.real / limits.unit_m, 16_000), _whole(-moved.imag / limits.unit_m, 16_000)
        step[YAW] = _whole(-turned * TURN / math.tau, 32_000)
    still = guide.located and place == guide.place and yaw == guide.yaw
    asked = max(abs(due.forward) * limits.unit_m / STALE_M, 1 / limits.stale_periods) if due.forward or due.turn else 0
    guide.still, guide.staleness = (guide.still + 1) * still, (guide.staleness + asked) * (still and asked > 0)
    if guide.trip == DRIVING and (not finite or (guide.located and not believed)):
        guide.trip = JUMPED
    elif guide.trip == DRIVING and guide.staleness > 1 and guide.still > STALE_REPEATS:
        guide.trip = STALE
    guide.place, guide.yaw, guide.located = place, yaw, finite


@inline
def _judge(limits: Record, guide: Record, left_m: float, routed: bool) -> None:
    if routed and left_m > guide.left_m + SETBACK_M and guide.setbacks < SETBACKS:
        guide.least_m, guide.setbacks = guide.least_m + left_m - guide.left_m, guide.setbacks + 1
    guide.idle += 1
    if left_m < guide.least_m - HEADWAY_M:
        guide.least_m, guide.idle = left_m, 0
    if abs(guide.goal - guide.place) <= limits.within_m:
        guide.trip = ARRIVED
    elif left_m == math.inf:
        guide.trip = NO_ROUTE
    elif guide.idle > limits.patience:
        guide.trip = NO_HEADWAY
    guide.left_m = guide.left_m if math.isnan(left_m) else left_m


@inline
def _whole(value: float, most: int) -> int:
    return int(np.rint(min(max(value, -most), most)))


@inline
def _locate_cars(
    all_limits: Array,
    guides: Array,
    poses: Doubles,
    courses: Array,
    queues: Array,
    steps: Array,
    aims: Array,
    halted: Bools,
) -> None:
    limits = all_limits[0]
    for car in range(len(guides)):
        guide, aim = guides[car], aims[car]
        _measure(limits, guide, complex(poses[car, 0], poses[car, 1]), poses[car, 2], queues[car, -1], steps[car])
        routed = courses[car, 2].real != NO_COURSE
        left_m = courses[car, 2].real if routed else abs(guide.goal - guide.place)
        if guide.trip == DRIVING:
            _judge(limits, guide, left_m, routed)
        halted[car] = guide.trip != DRIVING or math.isnan(left_m)
        if guide.trip == IDLE or not math.isfinite(left_m):
            continue
        for k in range(2):
            offset_mm = ((courses[car, k] if routed else guide.goal) - guide.place) * cmath.rect(1000.0, -guide.yaw)
            offset_mm /= max(abs(offset_mm) / AIM_MM, 1)
            aim[2 * k + X], aim[2 * k + Y] = _whole(offset_mm.real, AIM_MM), _whole(-offset_mm.imag, AIM_MM)
        aim[records.LEFT_MM], aim[records.ROUTED] = _whole(1000 * left_m, AIM_MM), routed


_locate = kernel(_locate_cars)
