"""One decision for a batch of cars: for each tick, drive every car, then sense for every car."""

import math

from ...arrays import Array, Floats, Record, Shorts
from ...jit import inline, part
from ..state import (
    BEHIND_S,
    CIRCLING,
    CIRCLING_S,
    CRASHED,
    DRIVING,
    GAP,
    HAPPENED,
    HITS,
    NEAREST,
    OUT_OF_TIME,
    OUTWARD,
    PASSED,
    PASSES,
    POSE,
    PROGRESS,
    REACHED_GOAL,
    ROOM,
    SLIDER,
    SPEED,
    STUCK_M,
    TURN,
)
from . import chance, courses, readings
from .flights import cast_at_plan
from .motion import contact, gap, move, wear
from .rays import cast


@part
def _begin(world: Record, car: Record, obstacles: Array, visited: Array) -> None:
    if world.course != ROOM:  # A room's start comes with its plan.
        car.x, car.y, car.heading = world.start_x, world.start_y, 0.0
    car.sin, car.cos = math.sin(car.heading), math.cos(car.heading)
    car.behind_x, car.behind_y = car.x, car.y
    car.forward = car.sideways = car.turn = car.steer = car.odometer = car.mean_turn = 0.0
    car.tick = car.step = car.passed = car.stuck = 0
    car.outcome = DRIVING
    car.stream = chance.key(car.seed, chance.COURSE, 0)
    courses.lay_out(world, car, obstacles, visited)


@inline
def _delay(world: Record, car: Record, command: Shorts, queue: Shorts) -> None:
    """Put `command` at the head of the queue of commands, and the one that is now due at its tail."""
    car.step += 1
    delay = int(car.act_delay_s / world.period_s + 0.5) if len(queue) > 1 else 0
    for axis in range(3):
        for age in range(min(delay, car.step - 1), 0, -1):
            queue[age, axis] = queue[age - 1, axis]
        queue[0, axis] = command[axis]
        queue[-1, axis] = queue[delay, axis] if car.step > delay else 0


@inline
def _tick(world: Record, car: Record, command: Shorts, obstacles: Array, visited: Array, plans: Array | None) -> None:
    if not world.ideal:
        wear(world, car)
    # Short substeps keep a fast vehicle from jumping a thin wall.
    for _ in range(world.substeps):
        move(world, car, command[0] * 0.001, command[1] * 0.001, command[2] * 0.001, world.substep_s)
        passed = courses.advance(world, car, obstacles, visited, world.substep_s)
        car.outcome = contact(world, car, obstacles, plans)
        if car.outcome != DRIVING:
            break
        car.passed += passed
    car.tick += 1


@part
def _note_place(world: Record, car: Record, places: Array) -> None:
    """`places` is a ring of where the car was at each of the last seconds."""
    second = car.tick // world.ticks_a_second
    places[second % len(places), 0], places[second % len(places), 1] = car.x, car.y
    if second < len(places) - 1:
        return
    left, right, back, front = car.x, car.x, car.y, car.y
    for x, y in places:
        left, right, back, front = min(left, x), max(right, x), min(back, y), max(front, y)
    for x, y in places:
        if math.hypot(x - (left + right) / 2, y - (back + front) / 2) > STUCK_M:
            return
    car.stuck = True


@inline
def _length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)  # Several times as quick as hypot.


@inline
def _outward(world: Record, car: Record, x: float, y: float) -> float:
    """How much further the step from (x, y) has taken the car from where it has lately been."""
    gained = _length(car.x - car.behind_x, car.y - car.behind_y) - _length(x - car.behind_x, y - car.behind_y)
    share = min(world.tick_s / BEHIND_S, 1.0)
    car.behind_x += share * (car.x - car.behind_x)
    car.behind_y += share * (car.y - car.behind_y)
    return gained


@part
def _drive(
    world: Record,
    cars: Array,
    queues: Shorts,
    obstacles: Array,
    visited: Array,
    places: Array,
    plans: Array | None,
    facts: Floats,
    t: int,
) -> None:
    for i in range(len(cars)):
        car = cars[i]
        happens = car.outcome == DRIVING and not car.fresh
        x, y, passed, speed, crashed = car.x, car.y, car.passed, 0.0, False
        if happens:
            _tick(world, car, queues[i, -1], obstacles[i], visited[i], plans)
            crashed = car.outcome != DRIVING
            if not crashed and 0 < world.goal <= car.passed:
                car.outcome, car.passed = REACHED_GOAL, world.goal
            elif not crashed and car.tick >= world.tick_limit:
                car.outcome = OUT_OF_TIME
            speed = car.forward + world.road_speed
            car.odometer += _length(speed, car.sideways) * world.tick_s
        if (happens or car.fresh) and world.vehicle != SLIDER and car.tick % world.ticks_a_second == 0:
            _note_place(world, car, places[i])
        if world.vehicle != SLIDER:
            facts[OUTWARD, t, i] = _outward(world, car, x, y) if happens else 0.0
            car.mean_turn += happens * min(world.tick_s / CIRCLING_S, 1.0) * (car.turn - car.mean_turn)
            facts[CIRCLING, t, i] = math.degrees(car.mean_turn)
            facts[GAP, t, i] = gap(world, car, obstacles[i], plans)
        facts[HAPPENED, t, i], facts[CRASHED, t, i] = happens, crashed
        facts[PASSED, t, i], facts[PASSES, t, i] = car.passed - passed, car.passed
        facts[SPEED, t, i], facts[TURN, t, i] = speed, math.degrees(car.turn)
        facts[POSE, t, i], facts[POSE + 1, t, i], facts[POSE + 2, t, i] = car.x, car.y, car.heading
        scrolled = world.road_speed * world.tick_s * happens
        facts[PROGRESS, t, i] = speed * world.tick_s if world.course == ROOM else car.y - y + scrolled


@inline
def _carry_over(rows: Floats, last: Floats) -> None:
    for row in range(len(rows)):
        for i in range(rows.shape[1]):
            rows[row, i] = last[row, i]


@inline
def step_cars(
    worlds: Array,
    cars: Array,
    commands: Shorts,
    queues: Shorts,
    obstacles: Array,
    visited: Array,
    places: Array,
    plans: Array | None,
    squares: Array | None,
    rays: Floats,
    lanes: Floats,
    keys: Array,
    casts: Floats,
    flights: Array,
    facts: Floats,
    ranges: Floats,
    scan: Floats,
) -> int:
    """A fresh car only takes its place and senses. Returns how many cars have ended their episodes.

    Tick 0 of `facts` and `ranges` is the last of the decision before. None for the plans leaves out their code.
    """
    world, distance, facing = worlds[0], casts[0], casts[1]
    for i in range(len(cars)):
        if cars[i].fresh:
            _begin(world, cars[i], obstacles[i], visited[i])
        elif cars[i].outcome == DRIVING:
            _delay(world, cars[i], commands[i], queues[i])
    _carry_over(facts[:, 0], facts[:, -1])
    _carry_over(ranges[0], ranges[-1])
    for t in range(1, len(ranges)):
        _drive(world, cars, queues, obstacles, visited, places, plans, facts, t)
        cast(world, cars, obstacles, rays, lanes, distance, facing)
        if squares is not None:
            cast_at_plan(world, cars, squares, rays, flights, casts)
        readings.prepare(cars, lanes, keys)
        readings.merge_beams(world, lanes, distance, facing, facts[NEAREST, t], ranges[t])
        readings.add_noise(world, lanes, keys, facts[HITS, t], ranges[t])
    ended, last = 0, len(ranges) - 1
    for i in range(len(cars)):
        cars[i].fresh = False
        ended += cars[i].outcome != DRIVING
        for channel in range(scan.shape[1]):
            scan[i, channel] = ranges[last, channel, i]
    return ended
