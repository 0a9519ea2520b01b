"""Exact rays. The innermost loops run over cars, in float32 and without branches, so that they vectorise.

`rays` is (ray, [right, forward, direction right, direction forward]) in the vehicle's frame. `distance` and `facing`
are (ray, car): how far the nearest surface so far is, and the sine of the angle at which the ray meets it.
"""

import numpy as np

from ...arrays import Array, Floats, Record
from ...jit import inline, part
from ..state import BACK, COS, FRONT, LEFT, RIGHT, SEEN, SIN

f32 = np.float32
_ZERO, _HALF, _ONE = f32(0), f32(0.5), f32(1)
_TINY = f32(1e-20)  # Keeps a ray along an axis from dividing nothing by nothing.
_FAR = f32(1e6)
_POSTS, _BOXES = np.True_, np.False_  # Numba would compile a function anew for each of Python's own literals.


@inline
def aim(ray: tuple[f32, f32, f32, f32], sin: f32, cos: f32) -> tuple[f32, f32, f32, f32]:
    """A ray's start, from the vehicle's centre, and its direction, both along the world's axes."""
    right, forward, across, ahead = ray
    x, y = right * cos + forward * sin, forward * cos - right * sin
    return x, y, across * cos + ahead * sin + _TINY, ahead * cos - across * sin + _TINY


@inline
def ray_at(rays: Floats, j: int | np.uint64) -> tuple[f32, f32, f32, f32]:
    return rays[j, 0], rays[j, 1], rays[j, 2], rays[j, 3]


@part
def _cast_at_walls(range_m: f32, rays: Floats, lanes: Floats, distance: Floats, facing: Floats) -> None:
    for j in range(len(rays)):
        ray = ray_at(rays, j)
        for i in range(lanes.shape[1]):
            x, y, dx, dy = aim(ray, lanes[SIN, i], lanes[COS, i])
            left, right, back, front = lanes[LEFT, i], lanes[RIGHT, i], lanes[BACK, i], lanes[FRONT, i]
            to_side, to_end = ((right if dx > 0 else left) - x) / dx, ((front if dy > 0 else back) - y) / dy
            distance[j, i] = max(min(to_side, to_end, range_m), _ZERO)
            facing[j, i] = abs(dx if to_side < to_end else dy)


@inline
def _keep_if_nearer(
    j: int, i: int, hit: bool, t: f32, sine: f32, lanes: Floats, distance: Floats, facing: Floats
) -> None:
    so_far, facing_so_far, seen = distance[j, i], facing[j, i], lanes[SEEN, i]
    nearer = hit & (t < so_far)
    distance[j, i] = max(t, _ZERO) if nearer else so_far
    facing[j, i] = sine if nearer else facing_so_far
    lanes[SEEN, i] = _ONE if nearer else seen


@part
def _cast_at_boxes(rays: Floats, lanes: Floats, distance: Floats, facing: Floats) -> None:
    for j in range(len(rays)):
        ray = ray_at(rays, j)
        for i in range(lanes.shape[1]):
            x, y, dx, dy = aim(ray, lanes[SIN, i], lanes[COS, i])
            per_x, per_y = _ONE / dx, _ONE / dy
            x0, x1 = (lanes[LEFT, i] - x) * per_x, (lanes[RIGHT, i] - x) * per_x
            y0, y1 = (lanes[BACK, i] - y) * per_y, (lanes[FRONT, i] - y) * per_y
            enter_x, enter_y, leave = min(x0, x1), min(y0, y1), min(max(x0, x1), max(y0, y1))
            enter, sine = max(enter_x, enter_y), abs(dx if enter_x > enter_y else dy)
            _keep_if_nearer(j, i, (enter <= leave) & (leave > 0), enter, sine, lanes, distance, facing)


@part
def _cast_at_posts(rays: Floats, lanes: Floats, distance: Floats, facing: Floats) -> None:
    for j in range(len(rays)):
        ray = ray_at(rays, j)
        for i in range(lanes.shape[1]):
            x, y, dx, dy = aim(ray, lanes[SIN, i], lanes[COS, i])
            radius = (lanes[RIGHT, i] - lanes[LEFT, i]) * _HALF
            to_x, to_y = lanes[LEFT, i] + radius - x, lanes[BACK, i] + radius - y
            along, aside = to_x * dx + to_y * dy, to_x * dy - to_y * dx
            inside = radius * radius - aside * aside
            half_chord = np.sqrt(max(inside, _ZERO))
            hit = (inside > 0) & (along + half_chord > 0)
            _keep_if_nearer(j, i, hit, along - half_chord, half_chord / radius, lanes, distance, facing)


@inline
def _place(lanes: Floats, i: int, left: float, right: float, back: float, front: float) -> None:
    lanes[LEFT, i], lanes[RIGHT, i], lanes[BACK, i], lanes[FRONT, i] = left, right, back, front


@inline
def _place_obstacles(world: Record, cars: Array, obstacles: Array, slot: int, posts: np.bool_, lanes: Floats) -> bool:
    """Put each car's obstacle in the lanes, if it is of the shape asked for. Returns whether any is in sight."""
    in_sight = False
    for i in range(len(cars)):
        it = obstacles[i, slot]
        wanted = it.present and it.round == posts
        x, y = it.x - cars[i].x, it.y - cars[i].y if wanted else _FAR
        _place(lanes, i, x - it.half_width, x + it.half_width, y - it.half_length, y + it.half_length)
        lanes[SEEN, i] = 0
        in_sight |= abs(y) - it.half_length < world.sight
    return in_sight


@part
def cast(
    world: Record,
    cars: Array,
    obstacles: Array,
    rays: Floats,
    lanes: Floats,
    distance: Floats,
    facing: Floats,
) -> None:
    for i in range(len(cars)):
        car = cars[i]
        lanes[SIN, i], lanes[COS, i] = car.sin, car.cos
        _place(lanes, i, world.left - car.x, world.right - car.x, world.back - car.y, world.front - car.y)
    _cast_at_walls(f32(world.range_m), rays, lanes, distance, facing)
    for slot in range(obstacles.shape[1]):
        if world.has_posts and _place_obstacles(world, cars, obstacles, slot, _POSTS, lanes):
            _cast_at_posts(rays, lanes, distance, facing)
        if world.has_boxes and _place_obstacles(world, cars, obstacles, slot, _BOXES, lanes):
            _cast_at_boxes(rays, lanes, distance, facing)
            for i in range(len(cars)):
                obstacles[i, slot].seen |= lanes[SEEN, i] > 0
