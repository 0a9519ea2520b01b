"""The ground and the walls of each kind of course. Markings are spaced by the zoom, so their number is bounded."""

import math

import numpy as np
import pygame

from ...arrays import Array, Doubles
from ...config import Corridor, Road
from ..kit import Box, Canvas
from ..kit.canvas import blank_sprite
from ..kit.palette import FAINT, GROUND, MARKING, MUTED, VERGE, WALL, mix
from .camera import Camera, round_length

_KERB = 7
_GRID, _VISITED = mix(GROUND, MARKING, 0.5), mix(GROUND, MUTED, 0.12)
_BLOCK = 128  # A large plan is cut out at multiples of this many cells, so that the cut-out can be kept for a while.


def _multiples(step: float, low: float, high: float) -> Doubles:
    """Those that cover the span from `low` to `high`."""
    return step * np.arange(math.floor(low / step), math.ceil(high / step) + 1.0)


def draw_road(canvas: Canvas, camera: Camera, road: Road, rolled_m: float) -> None:
    left, back, right, front = camera.seen
    whole, field = camera.box(0, back, road.width_m, front), camera.box(0, 0, road.width_m, road.length_m)
    canvas.box(whole, mix(VERGE, GROUND, 0.5))
    canvas.box(field, GROUND)
    dash_m = 44 / camera.zoom
    lanes = max(1, round(whole.width / 125))
    for y in _multiples(2 * dash_m, back + rolled_m - dash_m, front + rolled_m) - rolled_m:
        for x in _multiples(road.width_m / lanes, left, right):
            if 0 < x < road.width_m * (1 - 1e-6):
                across, down = camera.at(x, y)
                canvas.box(Box(across - 1.5, down - 38, 3, 38), MARKING)
    for edge in whole.left - _KERB, whole.right:
        canvas.box(Box(edge, whole.top, _KERB, whole.height), FAINT)
        for y in _multiples(2 * dash_m, back + rolled_m - dash_m, front + rolled_m) - rolled_m:
            canvas.box(Box(edge, camera.at(0, y)[1], _KERB, 44), WALL)
    # The field's ends travel with the car, and the sensors see them as walls.
    for edge in field.top - 2, field.bottom:
        canvas.box(Box(field.left, edge, field.width, 2), FAINT)


def draw_corridor(canvas: Canvas, camera: Camera, corridor: Corridor) -> None:
    left, back, right, front = camera.seen
    step_m = round_length(40 / camera.zoom)
    for y in _multiples(step_m, back, front):
        for x in _multiples(step_m, left - corridor.width_m / 2, right - corridor.width_m / 2):
            canvas.disc(camera.at(x + corridor.width_m / 2, y), 1.2, _GRID)
    floor = camera.box(0, max(-corridor.spacing_m, back - 1), corridor.width_m, front + 1)
    canvas.box(floor.inflate(2 * _KERB, 2 * _KERB), WALL, 3)
    canvas.box(floor, GROUND)
    with canvas.clipped(floor):
        _draw_grid(canvas, camera, step_m, corridor.width_m / 2)
    for y in _multiples(round_length(80 / camera.zoom), max(back, 0), front):
        level = camera.at(0, y)[1]
        canvas.box(Box(floor.left - _KERB - 9, level - 1, 9, 2), WALL)
        if camera.view.top + 7 < level < camera.view.bottom - 7:
            canvas.text(f"{y:g} m", (floor.left - _KERB - 15, level), 12, MUTED, align=1)


def _draw_grid(canvas: Canvas, camera: Camera, step_m: float, from_x: float = 0) -> None:
    (left, back, right, front), view = camera.seen, camera.view
    for x in _multiples(step_m, left - from_x, right - from_x) + from_x:
        canvas.box(Box(camera.at(x, 0)[0], view.top, 0, view.height), _GRID)
    for y in _multiples(step_m, back, front):
        canvas.box(Box(view.left, camera.at(0, y)[1], view.width, 0), _GRID)


class RoomPainter:
    """Draws a floor plan with the tiles that have been visited."""

    def __init__(self, cell_m: float, tile_m: float, tiles_across: int) -> None:
        self._cell_m, self._tile_m, self._tiles_across = cell_m, tile_m, tiles_across
        self._key: object = None
        self._walls = pygame.Surface((0, 0))

    def draw(self, canvas: Canvas, camera: Camera, plan: Array, visited: Array, seed: int) -> None:
        floor = camera.box(0, 0, plan.shape[1] * self._cell_m, plan.shape[0] * self._cell_m)
        canvas.box(floor.inflate(4, 4), WALL)
        canvas.box(floor, GROUND)
        with canvas.clipped(floor):
            self._draw_visited(canvas, camera, visited)
            if self._tile_m * camera.zoom > 16:
                _draw_grid(canvas, camera, self._tile_m)
        self._draw_walls(canvas, camera, plan, seed)

    def _draw_visited(self, canvas: Canvas, camera: Camera, visited: Array) -> None:
        (left, back, right, front), side = camera.seen, self._tile_m
        rows, columns = np.divmod(np.flatnonzero(np.unpackbits(visited, bitorder="little")), self._tiles_across)
        x, y = columns * side, rows * side
        shown = (left - side < x) & (x < right) & (back - side < y) & (y < front)
        for corner in camera.each(np.column_stack([x[shown], y[shown] + side])).tolist():
            canvas.box(Box(corner, (side * camera.zoom, side * camera.zoom)), _VISITED)

    def _draw_walls(self, canvas: Canvas, camera: Camera, plan: Array, seed: int) -> None:
        block = max(1, min(_BLOCK, round(_BLOCK / (self._cell_m * camera.zoom))))
        seen = np.reshape(camera.seen, (2, 2)) / (self._cell_m * block)
        cut = np.clip([np.floor(seen[0]) * block, np.ceil(seen[1]) * block], 0, plan.shape[::-1]).astype(int)
        (left, back), (right, front) = cut.tolist()
        box = camera.box(*(cut.ravel() * self._cell_m))
        size = max(1, round(box.width * canvas.scale)), max(1, round(box.height * canvas.scale))
        if (key := (seed, left, back, right, front, size)) != self._key:
            self._key, self._walls = key, _walls(plan[back:front, left:right][::-1].T == 0, size)
        canvas.stamp(self._walls, box.center)


def _walls(solid: Array, size: tuple[int, int]) -> pygame.Surface:
    """`solid` is (columns, rows). Surfaces are light and insides are dark, as with the other obstacles."""
    split = min(3, max(1, size[0] // len(solid)))  # An outline a whole cell thick would look clumsy.
    solid = solid.repeat(split, axis=0).repeat(split, axis=1)
    around = np.pad(solid, 1, mode="edge")
    inside = solid & around[2:, 1:-1] & around[:-2, 1:-1] & around[1:-1, 2:] & around[1:-1, :-2]
    sprite = blank_sprite(solid.shape, WALL)
    shades = np.array([sprite.map_rgb(colour) for colour in ((*WALL, 0), WALL, mix(GROUND, WALL, 0.42))])
    pygame.surfarray.pixels2d(sprite)[:] = shades.astype(np.uint32).take(solid.astype(np.uint8) + inside)
    # Averaging keeps a thin wall in sight when the plan shrinks, but would only blur one that grows.
    return (pygame.transform.smoothscale if size[0] < sprite.width else pygame.transform.scale)(sprite, size)
