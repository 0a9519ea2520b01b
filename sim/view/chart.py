"""Axes for small live charts."""

import numpy as np

from ..arrays import Array
from .kit import Box, Canvas, Point
from .kit.palette import MUTED, WELL
from .scene.camera import round_length


class Chart:
    """Draws a grid from zero up to a round number that is at least `highest`, and places data on it."""

    def __init__(self, canvas: Canvas, room: Box, span: tuple[float, float], highest: float) -> None:
        step = round_length(highest / max(1, int(room.height / 30)))
        levels = step * np.arange(np.ceil(highest / step - 1e-9) + 1)
        labels = [f"{level:,.10g}" for level in levels]
        indent = max(canvas.measure(label, 12) for label in labels) + 8
        self.plot = plot = Box(room.left + indent, room.top + 6, room.width - indent - 4, room.height - 12)
        self._origin = span[0], 0
        self._scale = plot.width / (span[1] - span[0]), -plot.height / float(levels[-1])
        for level, label in zip(levels.tolist(), labels, strict=True):
            y = plot.bottom + level * self._scale[1]
            canvas.box(Box(plot.left, y, plot.width, 0), WELL)
            canvas.text(label, (plot.left - 8, y), 12, MUTED, align=1)

    def points(self, data: Array) -> list[Point]:
        """Where (rows, xy) fall."""
        points: list[Point] = ((data - self._origin) * self._scale + self.plot.bottomleft).tolist()
        return points
