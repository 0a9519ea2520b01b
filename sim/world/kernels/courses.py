"""How each kind of course lays out its obstacles, moves them and counts passes.

A car's first `world.slots` obstacles belong to its course. Any after those were dropped in by a person.
"""

import math

from ...arrays import Array, Record
from ...jit import inline, part
from ..state import CORRIDOR, ROAD, TOUCH_M
from .chance import COURSE, draw, key, share


@inline
def _whole_cm(car: Record, low_m: float, high_m: float) -> float:
    """Uniform over the paper's whole pixels in [low, high)."""
    low, high = math.floor(low_m * 100 + 0.5), math.floor(high_m * 100 + 0.5)
    return (low + math.floor(draw(car) * max(high - low, 0))) / 100


@part
def _spawn_box(world: Record, car: Record, box: Record, top: float, aimed: bool) -> None:
    width = _whole_cm(car, world.least_size, world.greatest_size)
    length = _whole_cm(car, world.least_size, world.greatest_size)
    low, high = 0.01, world.right - 0.01 - width
    if aimed:
        corner = car.x - world.half_width
        high = corner + world.aim if corner + world.aim <= world.right + TOUCH_M else high
        low = min(max(low, corner - world.aim), high)
    box.x, box.y = _whole_cm(car, low, high) + width / 2, top - length / 2
    box.half_width, box.half_length = width / 2, length / 2
    box.drift = world.crossing_speed * (2 * draw(car) - 1) if draw(car) < world.crossing_share else 0.0
    box.present = True
    box.round = box.seen = box.counted = False


@inline
def _roll_road(world: Record, car: Record, boxes: Array, dt: float) -> int:
    for box in boxes:
        box.y -= world.road_speed * dt
        if box.drift != 0:
            box.x += box.drift * dt
            if box.x < box.half_width or box.x > world.right - box.half_width:
                box.drift = math.copysign(box.drift, world.right / 2 - box.x)
    passed = 0
    for slot in range(world.slots):
        box = boxes[slot]
        leaving = box.y - box.half_length < -TOUCH_M
        behind = box.y + box.half_length < car.y - world.half_length - TOUCH_M
        if box.seen and not box.counted and (behind or leaving):
            box.counted = True
            passed += 1
        if leaving:
            # Going round by whole rows keeps the rows level and evenly spaced.
            lap = world.spacing * (world.slots // world.abreast)
            top = box.y + box.half_length + lap if lap > 0 else world.front + world.lead
            _spawn_box(world, car, box, top, slot % world.abreast == 0)
    return passed


@part
def _stock_corridor(world: Record, car: Record, posts: Array) -> None:
    """Hold the stretches around the car. Each is a function of its number, so it is the same on a second visit."""
    car.stretch = math.floor(car.y / world.spacing)
    for number in range(max(1, car.stretch - world.slots // 2), car.stretch + world.slots // 2 + 1):
        post = posts[number % world.slots]
        if post.present and post.number == number:
            continue
        source, sizes = key(car.seed, COURSE, number), world.greatest_size - world.least_size
        post.number, post.present, post.round = number, True, share(source, 0) >= world.box_share
        post.x = world.right * share(source, 1)
        post.y = world.spacing * (
            number + world.first_along + (world.last_along - world.first_along) * share(source, 2)
        )
        post.half_width = world.least_size + sizes * share(source, 3)
        post.half_length = post.half_width if post.round else world.least_size + sizes * share(source, 4)


@inline
def _follow_corridor(world: Record, car: Record, posts: Array) -> int:
    if math.floor(car.y / world.spacing) != car.stretch:
        _stock_corridor(world, car, posts)
    post = posts[(car.passed + 1) % world.slots]
    return int(post.present and post.number == car.passed + 1 and car.y - world.half_length > post.y + post.half_length)


@inline
def _visit_tile(world: Record, car: Record, visited: Array) -> int:
    tile = int(car.y / world.tile) * world.tiles_across + int(car.x / world.tile)
    bit = 1 << (tile & 7)
    new = visited[tile >> 3] & bit == 0
    visited[tile >> 3] |= bit
    return int(new)


@part
def lay_out(world: Record, car: Record, obstacles: Array, visited: Array) -> None:
    for obstacle in obstacles:
        obstacle.present = False
    if world.course == ROAD:
        for slot in range(world.slots):
            top = world.front + world.lead + world.spacing * (slot // world.abreast)
            _spawn_box(world, car, obstacles[slot], top, slot % world.abreast == 0)
    elif world.course == CORRIDOR:
        _stock_corridor(world, car, obstacles)
    else:
        for index in range(len(visited)):
            visited[index] = 0
        _visit_tile(world, car, visited)


@inline
def advance(world: Record, car: Record, obstacles: Array, visited: Array, dt: float) -> int:
    """Move the course on by `dt`, and return the passes that this makes if the vehicle has not crashed."""
    if world.course == ROAD:
        return _roll_road(world, car, obstacles, dt)
    if world.course == CORRIDOR:
        return _follow_corridor(world, car, obstacles)
    inside = world.left <= car.x < world.right and world.back <= car.y < world.front
    return _visit_tile(world, car, visited) if inside else 0
