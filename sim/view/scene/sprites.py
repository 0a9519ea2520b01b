"""Vehicles and obstacles. Each is painted large, shrunk for smooth edges, and fills just the space that collides."""

import math
from collections.abc import Sequence
from functools import lru_cache

import pygame
from pygame import Surface

from ...config import Bicycle, Vehicle
from ..kit import Canvas, Point
from ..kit.canvas import blank_sprite
from ..kit.palette import BLUE, GROUND, ORANGE, PAGE, SHADOW, TEXT, VIOLET, WALL, YELLOW, Colour, mix
from .camera import Camera, Pose

_LARGEST = 1024  # Pixels, when painted.
_BODY, _TRIM, _GLASS, _TYRE = TEXT, mix(TEXT, WALL, 0.45), (24, 44, 74), (6, 8, 13)


class _Sheet:
    """Paints in shares of a sprite's width and length, from its top left corner."""

    def __init__(self, size: tuple[int, int], edge: Colour) -> None:
        self._size, factor = size, min(4, _LARGEST / max(size))
        self._surface = blank_sprite((size[0] * factor, size[1] * factor), edge)

    def _at(self, x: float, y: float) -> Point:
        return x * self._surface.width, y * self._surface.height

    def box(self, colour: Colour, x: float, y: float, width: float, length: float, rounding: float = 0) -> None:
        """Centred on (x, y). `rounding` is a share of the sprite's width."""
        rect = pygame.FRect(self._at(x - width / 2, y - length / 2), self._at(width, length))
        pygame.draw.rect(self._surface, colour, rect, border_radius=round(rounding * self._surface.width))

    def disc(self, colour: Colour, x: float, y: float, radius: float) -> None:
        pygame.draw.circle(self._surface, colour, self._at(x, y), radius * self._surface.width)

    def polygon(self, colour: Colour, corners: Sequence[Point]) -> None:
        pygame.draw.polygon(self._surface, colour, [self._at(*corner) for corner in corners])

    def mirrored(self, colour: Colour, half: Sequence[Point]) -> None:
        """A polygon that is symmetric about the middle, from its left half."""
        self.polygon(colour, [*half, *((1 - x, y) for x, y in reversed(half))])

    def wheel(self, x: float, y: float, width: float, length: float, steer: float = 0) -> None:
        centre, (across, along) = pygame.Vector2(self._at(x, y)), self._at(width / 2, length / 2)
        corners = (-across, -along), (across, -along), (across, along), (-across, along)
        points = [centre + pygame.Vector2(corner).rotate_rad(steer) for corner in corners]
        pygame.draw.polygon(self._surface, _TYRE, points)
        pygame.draw.lines(self._surface, WALL, True, points, max(1, self._surface.width // 60))

    def finish(self) -> Surface:
        return pygame.transform.smoothscale(self._surface, self._size)


def draw_vehicle(canvas: Canvas, camera: Camera, vehicle: Vehicle, pose: Pose, steer: float = 0) -> None:
    # A sprite that will be turned is made at twice the size, since turning blurs it.
    detail = 2 if pose.heading else 1
    size = _in_pixels(*vehicle.size_m, detail * camera.zoom * canvas.scale)
    if vehicle.round:
        sprite = _rover(size)
    elif isinstance(vehicle, Bicycle):
        sprite = _racer(size, min(vehicle.wheelbase_m / vehicle.length_m, 0.76), round(steer, 1))
    else:
        sprite = _saloon(size)
    if pose.heading:
        sprite = pygame.transform.rotozoom(sprite, -math.degrees(pose.heading) % 360, 1 / detail)
    canvas.stamp(sprite, camera.at(pose.x, pose.y))


def draw_obstacle(canvas: Canvas, camera: Camera, place: Point, half_m: Point, post: bool, dropped: bool) -> None:
    (x, y), (across, along) = place, half_m
    box, colour = camera.box(x - across, y - along, x + across, y + along), VIOLET if dropped else WALL
    size = _in_pixels(2 * across, 2 * along, camera.zoom * canvas.scale)
    if post:
        canvas.disc(box.move(3, 5).center, box.width / 2, SHADOW)
        for share, shade in (1, 1), (0.88, 0.5), (0.52, 0.72), (0.42, 0.36):
            canvas.disc(box.center, share * box.width / 2, mix(GROUND, colour, shade))
    elif max(size) > _LARGEST:
        canvas.box(box, colour)
    else:
        canvas.box(box.move(3, 5), SHADOW, 4)
        canvas.stamp(_crate(size, colour), box.center)


def _in_pixels(width_m: float, length_m: float, per_m: float) -> tuple[int, int]:
    return max(2, round(width_m * per_m)), max(2, round(length_m * per_m))


@lru_cache(64)
def _crate(size: tuple[int, int], colour: Colour) -> Surface:
    sheet, least = _Sheet(size, colour), min(size)
    across, along = least / size[0], least / size[1]  # The shorter side, as a share of each.
    sheet.box(colour, 0.5, 0.5, 1, 1, 0.06 * across)
    sheet.box(mix(GROUND, colour, 0.62), 0.5, 0.5, 1 - 0.07 * across, 1 - 0.07 * along, 0.04 * across)
    sheet.box(mix(GROUND, colour, 0.3), 0.5, 0.5, 1 - 0.3 * across, 1 - 0.3 * along)
    left, top, wide, tall = 0.14 * across, 0.14 * along, 0.08 * across, 0.08 * along
    brace = [(left, top + tall), (left, top), (left + wide, top)]
    brace += [(1 - x, 1 - y) for x, y in brace]
    sheet.polygon(mix(GROUND, colour, 0.5), [(1 - x, y) for x, y in brace])
    sheet.polygon(mix(GROUND, colour, 0.62), brace)
    return sheet.finish()


@lru_cache(4)
def _saloon(size: tuple[int, int]) -> Surface:
    sheet = _Sheet(size, _TRIM)
    for x in 0.07, 0.93:
        sheet.wheel(x, 0.22, 0.13, 0.16)
        sheet.wheel(x, 0.78, 0.13, 0.16)
    sheet.box(_TRIM, 0.5, 0.375, 1, 0.03, 0.03)
    sheet.box(_TRIM, 0.5, 0.4, 0.9, 0.8, 0.3)
    sheet.box(_TRIM, 0.5, 0.7, 0.9, 0.6, 0.2)
    sheet.box(_BODY, 0.5, 0.495, 0.8, 0.96, 0.27)
    for x in 0.44, 0.56:
        sheet.box(BLUE, x, 0.495, 0.08, 0.96)
    sheet.mirrored(_GLASS, [(0.4, 0.283), (0.26, 0.297), (0.16, 0.33), (0.25, 0.46), (0.4, 0.448)])
    sheet.mirrored(_GLASS, [(0.26, 0.72), (0.21, 0.815), (0.3, 0.838), (0.42, 0.845)])
    for side in -1, 1:
        window = [(0.36, 0.37), (0.28, 0.48), (0.28, 0.69), (0.34, 0.775), (0.36, 0.7)]
        sheet.polygon(_GLASS, [(0.5 + side * x, y) for x, y in window])
        lamp = [(0.17, 0.02), (0.29, 0.04), (0.37, 0.1), (0.2, 0.065)]
        sheet.polygon(YELLOW, [(0.5 + side * x, y) for x, y in lamp])
        sheet.box(ORANGE, 0.5 + side * 0.25, 0.965, 0.22, 0.03, 0.03)
    return sheet.finish()


@lru_cache(32)
def _racer(size: tuple[int, int], wheelbase: float, steer: float) -> Surface:
    sheet, front, rear = _Sheet(size, _TRIM), 0.5 - wheelbase / 2, 0.5 + wheelbase / 2
    for axle, angle in (front, steer), (rear, 0):
        sheet.box(WALL, 0.5, axle, 0.8, 0.035)
        sheet.wheel(0.15, axle, 0.19, 0.2, angle)
        sheet.wheel(0.85, axle, 0.19, 0.2, angle)
    sheet.box(_TRIM, 0.5, 0.025, 0.66, 0.05, 0.04)
    sheet.mirrored(_BODY, [(0.42, 0), (0.33, 0.3), (0.1, 0.42), (0.1, 0.62), (0.3, 0.72), (0.32, 0.96)])
    sheet.box(BLUE, 0.5, 0.48, 0.1, 0.96)
    sheet.box(_GLASS, 0.5, 0.5, 0.36, 0.3, 0.16)
    sheet.box(ORANGE, 0.5, 0.97, 0.62, 0.06, 0.03)
    return sheet.finish()


@lru_cache(4)
def _rover(size: tuple[int, int]) -> Surface:
    sheet = _Sheet(size, _TRIM)
    sheet.disc(_TRIM, 0.5, 0.5, 0.5)
    sheet.disc(_BODY, 0.5, 0.5, 0.45)
    for x in 0.13, 0.87:
        sheet.box(_TYRE, x, 0.5, 0.15, 0.42, 0.05)
    sheet.mirrored(BLUE, [(0.5, 0.08), (0.3, 0.3), (0.5, 0.25)])
    sheet.disc(_GLASS, 0.5, 0.53, 0.19)
    sheet.disc(BLUE, 0.5, 0.53, 0.09)
    sheet.disc(PAGE, 0.5, 0.53, 0.05)
    sheet.box(ORANGE, 0.5, 0.86, 0.26, 0.06, 0.03)
    return sheet.finish()
