"""What the sensors read, drawn from the readings alone: noise and faults show just as the policy meets them."""

import numpy as np

from ...arrays import Doubles, Floats
from ...pilot import Layout
from ..kit import Canvas, Point
from ..kit.palette import BLUE, GROUND, TEXT, VIOLET, YELLOW, heat, mix
from .camera import Camera, Pose

_CLEAR, _RIM = mix(GROUND, BLUE, 0.38), mix(GROUND, BLUE, 0.2)
_CROWD = 72  # With more channels than this, lines would merge into a smear, so only the hits are drawn.
_WIDEST_GAP_DEG = 46  # Neighbours this close are taken to see what lies between them.
_REACH = 6  # How near to a ray a click must be.


class Rays:
    """A scan laid on a canvas. An unknown channel is dotted, and ends in a cross."""

    def __init__(self, layout: Layout, ranges_m: Floats, pose: Pose, camera: Camera) -> None:
        self._angles_deg, self._pose, self._zoom = np.mod(layout.angles_deg, 360), pose, camera.zoom
        self._ranges_m, self._range_m = ranges_m, layout.range_m
        self._faint_from_m = 0.97 * layout.range_m  # Noise alone gives such readings, and they would flash.
        self._lengths_m = np.fmin(ranges_m, layout.range_m)
        self._lengths_m[np.isnan(ranges_m)] *= 0.75
        self.starts = camera.each(pose.turn(np.array(layout.mounts_m)) + pose[:2])
        self.ends = self._ends(0)

    def _ends(self, aside_deg: float) -> Doubles:
        angles = np.radians(self._angles_deg + aside_deg) + self._pose.heading
        lengths = self._lengths_m[:, None] * self._zoom
        ends: Doubles = self.starts + lengths * np.column_stack([np.sin(angles), -np.cos(angles)])
        return ends

    def nearest(self, point: Point) -> int | None:
        """The channel whose ray passes under `point`, if any does."""
        along, offset = self.ends - self.starts, point - self.starts
        share = np.clip((offset * along).sum(axis=1) / np.maximum(np.square(along).sum(axis=1), 1e-9), 0, 1)
        distances = np.hypot(*(offset - share[:, None] * along).T)
        return int(distances.argmin()) if distances.min() <= _REACH else None

    def shade(self, canvas: Canvas, beam_deg: float = 0) -> None:
        """Tint the ground that is seen to be free: each beam's wedge, or for thin rays what lies between them."""
        known = ~np.isnan(self._ranges_m)
        if beam_deg:
            arcs = [self._ends(aside) for aside in np.linspace(-beam_deg / 2, beam_deg / 2, 7)]
            shapes = np.stack([self.starts, *arcs], axis=1)[known]
            rims = shapes[:, 1:]
        else:
            first = np.argsort(self._angles_deg)
            second = np.roll(first, -1)
            close = (self._angles_deg[second] - self._angles_deg[first]) % 360 <= _WIDEST_GAP_DEG
            corners = self.starts[first], self.ends[first], self.ends[second], self.starts[second]
            shapes = np.stack(corners, axis=1)[close & known[first] & known[second]]
            rims = shapes[:, 1:3]
        if len(shapes):
            canvas.tint(shapes, BLUE, 0.075)
        for rim in rims.tolist() if len(rims) <= _CROWD else ():
            canvas.polyline(rim, _RIM)

    def draw_lines(self, canvas: Canvas, lit: int | None = None) -> None:
        crowded = len(self.starts) > _CROWD
        for channel, (start, end, range_m) in enumerate(self._each()):
            if channel == lit:
                canvas.line(start, end, TEXT, 3)
            elif crowded:
                continue
            elif np.isnan(range_m):
                for dot in np.linspace(start, end, 12, endpoint=False).tolist():
                    canvas.disc(dot, 1.4, VIOLET)
            elif range_m < self._faint_from_m:
                canvas.line(start, end, heat(1 - range_m / self._range_m), 1.7)
            else:
                canvas.line(start, end, _CLEAR)

    def draw_hits(self, canvas: Canvas, size: float = 4) -> None:
        size = 1.8 if len(self.starts) > _CROWD else size
        for _, (x, y), range_m in self._each():
            if np.isnan(range_m):
                canvas.line((x - size, y - size), (x + size, y + size), VIOLET, size / 2)
                canvas.line((x - size, y + size), (x + size, y - size), VIOLET, size / 2)
            elif range_m < self._faint_from_m:
                canvas.disc((x, y), size * 1.4, GROUND)
                canvas.disc((x, y), size, heat(1 - range_m / self._range_m))
            else:
                canvas.disc((x, y), size / 2.4, BLUE if range_m < self._range_m else _CLEAR)

    def _each(self) -> "zip[tuple[Point, Point, float]]":
        return zip(self.starts.tolist(), self.ends.tolist(), self._ranges_m.tolist(), strict=True)


def draw_points(canvas: Canvas, camera: Camera, pose: Pose, points_m: Doubles, acting: bool, size: float = 2) -> None:
    """The nearby points, which light up while the reflex acts."""
    for point in camera.each(pose.turn(points_m[:, ::-1]) + pose[:2]).tolist():
        canvas.disc(point, size, YELLOW if acting else TEXT)


def describe_range(range_m: float) -> str:
    return "unknown" if np.isnan(range_m) else "clear" if np.isinf(range_m) else f"{range_m:.2f} m"
