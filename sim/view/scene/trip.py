"""A trip's goals, its route and the planner's grid, over the ground."""

import numpy as np

from ...arrays import Array
from ..kit import Box, Canvas, Chip, Point, chip
from ..kit.palette import GREEN, GROUND, MAPPED, PAGE, mix
from ..way import Way
from .camera import Camera

_EDGE = 24  # A goal that is out of sight is pointed to from so far inside the view.
_LATER = mix(GROUND, GREEN, 0.55)


def draw_grid(canvas: Canvas, camera: Camera, way: Way) -> None:
    side, view = max(way.cell_m * camera.zoom - 0.6, 1.5), camera.view
    corners = _points(camera, way.cells) - side / 2
    for corner in corners[((corners > view.topleft) & (corners < view.bottomright)).all(axis=1)].tolist():
        canvas.box(Box(corner, (side, side)), MAPPED)


def draw_route(canvas: Canvas, camera: Camera, way: Way, width: float = 2) -> None:
    """The planned route, or with none, a dotted line along the goal's bearing."""
    if len(way.route) > 1:
        # A mean over a few cells takes out the grid's staircase.
        smooth = np.convolve(np.pad(way.route, 3, "edge"), np.full(7, 1 / 7), "valid")
        points = _points(camera, np.append(smooth[:-1:3], way.route[-1]))
        canvas.polyline(points[_seen(camera, points, 200).cumprod() > 0].tolist(), GREEN, width)
    elif len(way.goals) and (length := abs(way.goals[0] - way.place) * camera.zoom):
        along = np.arange(0, min(length, max(camera.view.size)), 5 * width) / length
        for dot in _points(camera, way.place + along * (way.goals[0] - way.place)).tolist():
            canvas.disc(dot, 0.75 * width, _LATER)


def draw_goals(canvas: Canvas, camera: Camera, way: Way, size: float = 6) -> None:
    """The present goal has a ring, within which the robot stops."""
    points = _points(camera, way.goals)
    for point in points[1:][_seen(camera, points[1:], 0)].tolist():
        canvas.ring(point, size, _LATER, 2)
    for point, seen in zip(points[:1].tolist(), _seen(camera, points[:1], 0), strict=True):
        if seen:
            canvas.ring(point, max(way.within_m * camera.zoom, 1.8 * size), GREEN, size / 3)
            canvas.disc(point, size + 2, PAGE)
            canvas.disc(point, size, GREEN)
        else:
            _point_to(canvas, camera, way, point)


def _point_to(canvas: Canvas, camera: Camera, way: Way, goal: Point) -> None:
    view = camera.view
    offset = np.subtract(goal, view.center)
    x, y = view.center + offset / (np.abs(offset) / (np.array(view.size) / 2 - _EDGE)).max()
    canvas.arrow((x, y), np.degrees(np.arctan2(offset[0], -offset[1])) % 360, 10, GREEN)
    label = Chip(f"{abs(way.goals[0] - way.place):,.1f} m", GREEN)
    chip(canvas, label, (x, y + 26 * (1 if y < view.centery else -1)), align=(x - view.x) / view.w)


def _points(camera: Camera, places: Array) -> Array:
    return camera.each(np.column_stack([places.real, places.imag]))


def _seen(camera: Camera, points: Array, beyond: float) -> Array:
    view = camera.view
    return np.asarray((np.abs(points - view.center) < np.array(view.size) / 2 + beyond).all(axis=1))
