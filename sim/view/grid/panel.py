"""The cards beside the grid: what the method does, how the walker fares, and the reward plot."""

from textwrap import wrap

import numpy as np

from ...gridworld.lesson import Lesson
from ..kit import Box, Canvas, Chip, card, stack
from ..kit.palette import BLUE, MUTED, ORANGE, TEXT, WELL, mix
from .board import HIGH, LOW, by_rank, value_range

PLOTTED = 200  # The latest episodes.
_ENDS = {"goal": Chip("reached the goal", BLUE), "pit": Chip("fell into a pit", ORANGE)}


def draw_panel(canvas: Canvas, panel: Box, lesson: Lesson) -> None:
    about, walker, rewards = stack(panel, 166, 86)
    _about(canvas, about, lesson)
    _walker(canvas, walker, lesson)
    _rewards(canvas, rewards, lesson.history)


def _about(canvas: Canvas, box: Box, lesson: Lesson) -> None:
    method = lesson.method
    room = card(canvas, box, method.title, Chip(f"{lesson.rounds:,} {method.unit}{'s' * (lesson.rounds != 1)}"))
    for index, line in enumerate(wrap(method.about.format(gamma=lesson.grid.gamma), 41)):
        canvas.text(line, (room.left, room.top + 10 + 18 * index))
    bar = Box(room.left, room.bottom - 30, room.width, 10)
    for step in range(-10, 11):
        piece = Box(bar.left + (step + 10) * bar.width / 21, bar.top, bar.width / 21, bar.height)
        canvas.box(piece, mix(WELL, HIGH if step > 0 else LOW, abs(step) / 10))
    low, high = value_range(lesson)
    labels = ("worst", "rank", "best") if by_rank(lesson) else (f"{low:.3g}", "value", f"{high:.3g}")
    for align, label in zip((0, 0.5, 1), labels, strict=True):
        canvas.text(label, (bar.left + align * bar.width, bar.bottom + 12), 12, MUTED, align=align)


def _walker(canvas: Canvas, box: Box, lesson: Lesson) -> None:
    end = _ENDS.get(lesson.walk.end, Chip("ran out of steps", ORANGE)) if lesson.walk and lesson.arrived else None
    room = card(canvas, box, "Greedy walker" if lesson.greedy else "Exploring walker", end)
    reward = round(float(lesson.grid.rewards[lesson.trail[1:]].sum()), 1) + 0
    for column, (label, figure) in enumerate([("steps", f"{lesson.steps:,}"), ("reward", f"{reward:.1f}")]):
        left = room.left + column * room.width / 2
        width = canvas.text(figure, (left, room.centery), 24, bold=True)
        canvas.text(label, (left + width + 6, room.centery + 4), 12, MUTED)


def _rewards(canvas: Canvas, box: Box, history: list[float]) -> None:
    shown = history[-PLOTTED:]
    room = card(canvas, box, "Reward of each episode", Chip(f"mean {np.mean(shown):.2f}") if shown else None)
    if not shown:
        canvas.text("No episode has ended yet.", room.center, 13, MUTED, align=0.5)
        return
    low, high = min(np.floor(min(shown)), -1), 1
    plot = Box(room.left + 38, room.top + 8, room.width - 42, room.height - 32)

    def height_of(reward: float) -> float:
        return float(plot.bottom - plot.height * (reward - low) / (high - low))

    for level in (low, 0, high) if low > -10 else (low, low // 2, 0):
        canvas.box(Box(plot.left, height_of(level), plot.width, 0), WELL)
        canvas.text(f"{level:g}", (plot.left - 8, height_of(level)), 12, MUTED, align=1)
    span, first = max(len(shown), 10), len(history) - len(shown) + 1
    points = [(plot.left + plot.width * index / (span - 1), height_of(reward)) for index, reward in enumerate(shown)]
    canvas.polyline(points, BLUE, 1.5)
    canvas.disc(points[-1], 3.5, TEXT)
    canvas.text(f"{first:,}", (plot.left, plot.bottom + 16), 12, MUTED)
    canvas.text(f"{first + span - 1:,}", (plot.right, plot.bottom + 16), 12, MUTED, align=1)
