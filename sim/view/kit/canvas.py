"""Smooth shapes and text, in units that grow with the window."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import pygame
from pygame import FRect, Rect, Surface

from ...arrays import Array
from .palette import TEXT, Colour

Point = tuple[float, float]

LEAST_UNITS = (1000, 600)
_FONTS = Path(__file__).parent / "fonts"


class Canvas:
    """Whatever the surface's size, it measures at least `LEAST_UNITS`, so a layout that fits those fits always."""

    def __init__(self, surface: Surface, scale: float | None = None) -> None:
        self.surface = surface
        self.scale = scale or min(surface.width / LEAST_UNITS[0], surface.height / LEAST_UNITS[1])
        self.bounds = FRect(0, 0, surface.width / self.scale, surface.height / self.scale)

    def pixels(self) -> Array:
        """A copy, as (rows, columns, RGB)."""
        flat = np.frombuffer(bytearray(pygame.image.tobytes(self.surface, "RGB")), np.uint8)
        return flat.reshape(self.surface.height, self.surface.width, 3)

    def in_pixels(self, box: FRect) -> Rect:
        """At least one pixel each way, so a box of no height is a hairline."""
        scale = self.scale
        left, top = round(box.x * scale), round(box.y * scale)
        return Rect(left, top, round(box.right * scale) - left or 1, round(box.bottom * scale) - top or 1)

    @contextmanager
    def clipped(self, box: FRect) -> Iterator[None]:
        before = self.surface.get_clip()
        self.surface.set_clip(self.in_pixels(box).clip(before))
        try:
            yield
        finally:
            self.surface.set_clip(before)

    def box(self, box: FRect, colour: Colour, radius: float = 0) -> None:
        rect, clip = self.in_pixels(box), self.surface.get_clip()
        corner = min(round(radius * self.scale), rect.width // 2, rect.height // 2) if radius else 0
        self.surface.fill(colour, rect.inflate(-2 * corner, 0).clip(clip))
        if corner:
            self.surface.fill(colour, rect.inflate(0, -2 * corner).clip(clip))
            self._corners(rect, _disc(corner, colour, False))

    def round_off(self, box: FRect, colour: Colour, radius: float) -> None:
        """Paint `colour` outside the rounded corners of what is already in `box`."""
        self._corners(self.in_pixels(box), _disc(round(radius * self.scale), colour, True))

    def _corners(self, rect: Rect, disc: Surface) -> None:
        side = disc.width // 2
        for across, x in (0, rect.left), (side, rect.right - side):
            for down, y in (0, rect.top), (side, rect.bottom - side):
                self.surface.blit(disc, (x, y), (across, down, side, side))

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        pixels = max(1, round(radius * self.scale))
        if pixels > 128:
            pygame.draw.aacircle(self.surface, colour, self._at(centre), pixels)
        else:
            self.stamp(_disc(pixels, colour, False), centre)

    def ring(self, centre: Point, radius: float, colour: Colour, width: float = 1) -> None:
        pygame.draw.aacircle(self.surface, colour, self._at(centre), radius * self.scale, self._thickness(width))

    def line(self, start: Point, end: Point, colour: Colour, width: float = 1) -> None:
        pygame.draw.aaline(self.surface, colour, self._at(start), self._at(end), self._thickness(width))

    def polyline(self, points: Sequence[Point], colour: Colour, width: float = 1) -> None:
        for index in range(1, len(points)):
            self.line(points[index - 1], points[index], colour, width)

    def steps(self, base: FRect, heights: Array, colour: Colour) -> None:
        """Bars side by side along the top of `base`. Those of negative height hang down."""
        edges = np.linspace(base.left, base.right, len(heights) + 1).repeat(2)
        levels = base.top - np.concatenate([[0], heights.repeat(2), [0]])
        pygame.draw.polygon(self.surface, colour, np.rint(np.column_stack([edges, levels]) * self.scale).tolist())

    def arrow(self, centre: Point, angle_deg: float, size: float, colour: Colour) -> None:
        """A dart that points clockwise from up, and reaches `size` from its centre."""
        self.stamp(_dart(max(2, round(size * self.scale)), round(angle_deg), colour), centre)

    def tint(self, polygons: Array, colour: Colour, opacity: float) -> None:
        """Lay a see-through colour over the union of (polygon, corner, xy)."""
        corners = polygons * self.scale
        low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
        rect = Rect(low.tolist(), (high - low + 2).tolist()).clip(self.surface.get_clip())
        layer = Surface(rect.size, pygame.SRCALPHA)
        for polygon in (corners - rect.topleft).tolist():
            pygame.draw.polygon(layer, (*colour, round(255 * opacity)), polygon)
        self.surface.blit(layer, rect)

    def stamp(self, sprite: Surface, centre: Point) -> None:
        x, y = self._at(centre)
        self.surface.blit(sprite, (round(x - sprite.width / 2), round(y - sprite.height / 2)))

    def text(
        self,
        words: str,
        at: Point,
        size: float = 13,
        colour: Colour = TEXT,
        *,
        align: float = 0,
        bold: bool = False,
        most: float | None = None,
    ) -> float:
        """Write one line, centred on `at` in height, and return its width.

        `align` is 0 for left, 0.5 for centre and 1 for right. Words wider than `most` are cut short.
        """
        limit = None if most is None else int(most * self.scale)
        label = _label(words, round(size * self.scale), colour, bold, limit)
        x, y = self._at(at)
        self.surface.blit(label, (round(x - align * label.width), round(y - label.height / 2)))
        return label.width / self.scale

    def measure(self, words: str, size: float = 13, *, bold: bool = False) -> float:
        return _label(words, round(size * self.scale), TEXT, bold, None).width / self.scale

    def _at(self, point: Point) -> Point:
        return point[0] * self.scale, point[1] * self.scale

    def _thickness(self, width: float) -> int:
        return max(1, round(width * self.scale))


def blank_sprite(size: Point, colour: Colour) -> Surface:
    """Transparent, but of the colour that will be at the shape's edge, so that shrinking leaves no dark fringe."""
    sprite = Surface((max(1, round(size[0])), max(1, round(size[1]))), pygame.SRCALPHA)
    sprite.fill((*colour, 0))
    return sprite


@lru_cache(512)
def _disc(radius: int, colour: Colour, inverted: bool) -> Surface:
    offsets = np.arange(2 * radius) + 0.5 - radius
    cover = np.clip(radius + 0.5 - np.hypot(offsets[:, None], offsets), 0, 1)
    sprite = blank_sprite((2 * radius, 2 * radius), colour)
    pygame.surfarray.pixels_alpha(sprite)[:] = 255 * (1 - cover if inverted else cover)
    return sprite


@lru_cache(1024)
def _dart(reach: int, angle_deg: int, colour: Colour) -> Surface:
    side = 2 * (reach + reach // 4 + 1)
    sprite = blank_sprite((4 * side, 4 * side), colour)
    corners = [pygame.Vector2(corner).rotate(angle_deg) for corner in ((0, -1.1), (0.78, 0.9), (0, 0.45), (-0.78, 0.9))]
    pygame.draw.polygon(sprite, colour, [4 * reach * corner + (2 * side, 2 * side) for corner in corners])
    return pygame.transform.smoothscale(sprite, (side, side))


@lru_cache(64)
def _font(pixels: int, bold: bool) -> pygame.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # A font must not outlive someone else's pygame.quit().
    return pygame.Font(_FONTS / ("Inter-SemiBold.ttf" if bold else "Inter-Medium.ttf"), pixels)


@lru_cache(2048)
def _label(words: str, pixels: int, colour: Colour, bold: bool, most: int | None) -> Surface:
    font, words = _font(pixels, bold), "".join(letter if letter.isprintable() else " " for letter in words[:200])
    while most is not None and len(words) > 1 and font.size(words)[0] > most:
        words = words[:-2] + "…"
    return font.render(words, True, colour)
