"""The grid itself: value colours, numbers, arrows and the walker."""

import numpy as np
import pygame

from ...arrays import Array, Doubles
from ...gridworld import MOVES
from ...gridworld.lesson import Lesson
from ..kit import Box, Canvas, Point
from ..kit.palette import BLUE, CARD, FAINT, ORANGE, PAGE, TEXT, WELL, YELLOW, mix

LOW, HIGH = mix(WELL, ORANGE, 0.55), mix(WELL, BLUE, 0.6)
UNKNOWN = mix(CARD, WELL, 0.5)
NUMBERS_FROM, ARROWS_FROM = 46, 16  # The side that a cell needs for them.
_ANGLES = 0, 180, 270, 90  # Of the moves.
TRAIL = 2000


class Board:
    def __init__(self) -> None:
        self._values: Doubles | None = None
        self._shades = pygame.Surface((1, 1))

    def draw(self, canvas: Canvas, room: Box, lesson: Lesson) -> None:
        grid = lesson.grid
        self._side = side = min(room.width / grid.width, room.height / grid.height, 130)
        self._box, self._columns = Box(0, 0, side * grid.width, side * grid.height), grid.width
        self._box.center = room.center
        if lesson.values is not self._values:
            self._values, self._shades = lesson.values, pygame.surfarray.make_surface(_shades(lesson))
        pixels = canvas.in_pixels(self._box)
        canvas.surface.blit(pygame.transform.scale(self._shades, pixels.size), pixels)
        if side >= ARROWS_FROM:
            self._draw_cells(canvas, lesson)
        else:
            canvas.disc(self._centre(grid.goal), 6, TEXT)
        # In the corner of a cell, to leave its number and arrows clear.
        aside = 0.31 * side * (side >= NUMBERS_FROM)
        trail = [(x - aside, y - aside * 0.8) for x, y in map(self._centre, lesson.trail[-TRAIL:])]
        canvas.polyline(trail, mix(YELLOW, WELL, 0.25), 2)
        canvas.disc(trail[-1], max(0.13 * side, 5) + 1.5, PAGE)
        canvas.disc(trail[-1], max(0.13 * side, 5), YELLOW)

    def _draw_cells(self, canvas: Canvas, lesson: Lesson) -> None:
        grid, box, side = lesson.grid, self._box, self._side
        for column in range(1, grid.width):
            canvas.box(Box(box.left + column * side - 1, box.top, 2, box.height), CARD)
        for row in range(1, grid.height):
            canvas.box(Box(box.left, box.top + row * side - 1, box.width, 2), CARD)
        numbered = side >= NUMBERS_FROM
        best = lesson.preferences >= lesson.preferences.max(axis=1, keepdims=True)
        level = lesson.values[grid.leads_to].max(axis=1) <= lesson.values
        undecided = level & (best | np.isinf(lesson.preferences)).all(axis=1)
        for cell in range(grid.size):
            x, y = self._centre(cell)
            if numbered and not lesson.known[cell]:
                canvas.text("?", (x, y + 0.04 * side), max(12, side / 6), FAINT, align=0.5)
            elif numbered:
                value = f"{round(lesson.values[cell], 2) + 0:.2f}"
                canvas.text(value, (x, y + 0.04 * side), max(12, side / 6), align=0.5, bold=True)
            if grid.ends[cell]:
                name, colour = ("GOAL", TEXT) if cell == grid.goal else ("PIT", ORANGE)
                if numbered:
                    canvas.text(name, (x, y + 0.3 * side), max(12, side / 7), colour, align=0.5, bold=True)
                else:
                    canvas.ring((x, y), 0.3 * side, colour, 2)
            elif lesson.known[cell] and not undecided[cell]:
                reach = side * (0.39 if numbered else 0.2)
                for (dx, dy), angle, chosen in zip(MOVES.values(), _ANGLES, best[cell], strict=True):
                    if chosen:
                        canvas.arrow((x + dx * reach, y + dy * reach), angle, max(0.065 * side, 3.5), TEXT)

    def _centre(self, cell: int) -> Point:
        row, column = divmod(cell, self._columns)
        return self._box.left + (column + 0.5) * self._side, self._box.top + (row + 0.5) * self._side


def by_rank(lesson: Lesson) -> bool:
    """Far from the goal, values are too close to -1 for colours to differ, so a large grid shows their order."""
    return lesson.grid.width + lesson.grid.height > 30


def value_range(lesson: Lesson) -> tuple[float, float]:
    """From a pit's value to the goal's, unless the values run lower, as totals do."""
    values = lesson.values[lesson.known]
    low, high = float(values.min(initial=1)), float(values.max(initial=-np.inf))
    return (low, high) if low < min(-1.1, high) else (-1, 1)


def _shades(lesson: Lesson) -> Array:
    """(columns, rows, RGB)."""
    grid = lesson.grid
    if by_rank(lesson):
        levels, rank = np.unique(lesson.preferences.max(axis=1), return_inverse=True)
        warmth = (2 * rank + 1) / len(levels) - 1
    else:
        warmth = np.interp(lesson.values, value_range(lesson), [-1, 1])
    colours = np.column_stack([np.interp(warmth, [-1, 0, 1], part) for part in zip(LOW, WELL, HIGH, strict=True)])
    colours[~lesson.known] = UNKNOWN
    colours[grid.ends] = PAGE
    colours[grid.goal] = HIGH
    return colours.astype(np.uint8).reshape(grid.height, grid.width, 3).swapaxes(0, 1)
