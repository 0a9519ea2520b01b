"""From metres, with y ahead, to a canvas's units, with y down."""

from typing import NamedTuple

import numpy as np

from ...arrays import Doubles
from ..kit import Box, Point


class Pose(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0  # Radians, clockwise from +y.

    def turn(self, right_forward: Doubles) -> Doubles:
        """Vectors in the vehicle's frame, along the world's axes."""
        sin, cos = np.sin(self.heading), np.cos(self.heading)
        turned: Doubles = right_forward @ np.array([[cos, -sin], [sin, cos]])
        return turned


class Camera(NamedTuple):
    view: Box
    x: float  # The place in the middle of the view.
    y: float
    zoom: float  # Units to the metre.

    def at(self, x: float, y: float) -> Point:
        return self.view.centerx + (x - self.x) * self.zoom, self.view.centery - (y - self.y) * self.zoom

    def each(self, places: Doubles) -> Doubles:
        """`at` for an array whose last axis is xy."""
        points: Doubles = (places - (self.x, self.y)) * (self.zoom, -self.zoom) + self.view.center
        return points

    def place(self, point: Point) -> Point:
        return self.x + (point[0] - self.view.centerx) / self.zoom, self.y - (point[1] - self.view.centery) / self.zoom

    def box(self, left: float, back: float, right: float, front: float) -> Box:
        return Box(self.at(left, front), ((right - left) * self.zoom, (front - back) * self.zoom))

    @property
    def seen(self) -> tuple[float, float, float, float]:
        """Left, back, right and front."""
        return *self.place(self.view.bottomleft), *self.place(self.view.topright)


def round_length(least: float) -> float:
    """The first of 1, 2, 5, 10, 20, ... times a power of ten that is at least `least`."""
    power = 10 ** float(np.floor(np.log10(least)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-9))
