"""Exact rays across a floor plan. Each leaps from one free square to the next, and lengths are in cells.

Hundreds fly together. Their arithmetic and their reads of the plan are separate loops, so that the first vectorises and
the cache misses of the second overlap. Each ray is mirrored to fly right and up, and counts cells from the one in which
it starts, so float32 is as exact on a large map as on a small one.
"""

import numpy as np

from ...arrays import Array, Floats, Record
from ...jit import inline, part
from ..state import FLIGHTS
from .rays import aim, ray_at

f32 = np.float32
i32 = np.int32
_ZERO, _ONE, _LEAST = f32(0), f32(1), f32(1e-20)
_LEAPS = 4  # Between two landings of the rays that have ended.


@inline
def _launch(
    world: Record, car: Record, i: int, rays: Floats, first: int, last: int, squares: Array, flying: Record, count: int
) -> None:
    """Add these rays of car `i` to the `count` that are flying. One that starts outside the plan has a limit of 0."""
    _, _, rows, columns = squares.shape
    column, row = np.floor(car.x / world.cell), np.floor(car.y / world.cell)
    within_x, within_y = f32(car.x / world.cell - column), f32(car.y / world.cell - row)
    sin, cos, per_m, plan = f32(car.sin), f32(car.cos), f32(1 / world.cell), car.plan * 4
    for n in range(last - first):
        j, k = np.uint64(first + n), np.uint64(count + n)
        x, y, dx, dy = aim(ray_at(rays, j), sin, cos)
        x, y = within_x + x * per_m, within_y + y * per_m
        at_x, at_y = f32(column) + np.floor(x), f32(row) + np.floor(y)
        x, y, right, up = x - np.floor(x), y - np.floor(y), dx > 0, dy > 0
        x, y, dx, dy = x if right else _ONE - x, y if up else _ONE - y, max(abs(dx), _LEAST), max(abs(dy), _LEAST)
        to_side = ((f32(columns) - at_x if right else at_x + _ONE) - x) / dx
        to_end = ((f32(rows) - at_y if up else at_y + _ONE) - y) / dy
        inside = (at_x >= 0) & (at_x < f32(columns)) & (at_y >= 0) & (at_y < f32(rows))
        flying.x[k], flying.y[k], flying.dx[k], flying.dy[k] = x, y, dx, dy
        flying.limit[k] = min(min(to_side, to_end), f32(world.range_m) * per_m) if inside else _ZERO
        flying.column[k], flying.row[k], flying.t[k], flying.sine[k] = _ZERO, _ZERO, _ZERO, _ONE
        flying.cell[k] = ((plan + right + 2 * up) * rows + i32(at_y)) * columns + i32(at_x) if inside else 0
        flying.across[k], flying.along[k] = 1 if right else -1, columns if up else -columns
        flying.ray[k], flying.car[k] = j, i


@inline
def _leap(flying: Record, count: int) -> None:
    """Take each ray out of its free square. One that has met a wall, or would pass its limit, stays in its cell."""
    for k in range(count):
        x, y, dx, dy, free = flying.x[k], flying.y[k], flying.dx[k], flying.dy[k], f32(flying.free[k])
        column, row, so_far, sine = flying.column[k], flying.row[k], flying.t[k], flying.sine[k]
        to_side, to_end = (column + free - x) / dx, (row + free - y) / dy
        t, sideways, flies = min(to_side, to_end), to_side < to_end, (free > 0) & (so_far < flying.limit[k])
        # The other coordinate stays within the square, so rounding can take a ray neither back nor past a wall.
        columns = free if sideways else min(max(np.floor(x + t * dx) - column, _ZERO), free - _ONE)
        rows = min(max(np.floor(y + t * dy) - row, _ZERO), free - _ONE) if sideways else free
        moves = flies & (t < flying.limit[k])
        columns, rows = columns if moves else _ZERO, rows if moves else _ZERO
        flying.column[k], flying.row[k] = column + columns, row + rows
        flying.cell[k] += i32(columns) * flying.across[k] + i32(rows) * flying.along[k]
        flying.t[k], flying.sine[k] = t if flies else so_far, (dx if sideways else dy) if flies else sine


@inline
def _keep(values: Array, kept: Array, count: int) -> None:
    for k in range(count):
        values[k] = values[np.uint32(kept[k])]


@part
def _fly(cell_m: f32, squares: Array, flights: Array, count: int, distance: Floats, facing: Floats) -> None:
    flying, sides = flights[0], squares.flat
    while count:
        for leap in range(_LEAPS + 1):
            if leap:
                _leap(flying, count)
            for k in range(count):
                flying.free[k] = sides[np.uint32(flying.cell[k])]
        flew, count = count, 0
        for k in range(flew):
            j, i, open_air = np.uint32(flying.ray[k]), np.uint32(flying.car[k]), flying.t[k] < flying.limit[k]
            metres, before, facing_before = flying.t[k] * cell_m, distance[j, i], facing[j, i]
            hit = open_air & (flying.free[k] == 0) & (metres < before)
            distance[j, i], facing[j, i] = metres if hit else before, flying.sine[k] if hit else facing_before
            flying.kept[np.uint32(count)] = k
            count += open_air & (flying.free[k] != 0)
        for values in (
            flying.x, flying.y, flying.dx, flying.dy, flying.limit, flying.column, flying.row, flying.t, flying.sine
        ):  # fmt: skip
            _keep(values, flying.kept, count)
        for numbers in flying.cell, flying.across, flying.along, flying.ray, flying.car:
            _keep(numbers, flying.kept, count)


@part
def cast_at_plan(world: Record, cars: Array, squares: Array, rays: Floats, flights: Array, casts: Floats) -> None:
    count, cell_m = 0, f32(world.cell)
    for i in range(len(cars)):
        for first in range(0, len(rays), FLIGHTS):
            last = min(first + FLIGHTS, len(rays))
            _launch(world, cars[i], i, rays, first, last, squares, flights[0], count)
            count += last - first
            if count + len(rays) > FLIGHTS or i == len(cars) - 1:
                _fly(cell_m, squares, flights, count, casts[0], casts[1])
                count = 0
