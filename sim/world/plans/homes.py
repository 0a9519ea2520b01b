"""Generated homes, as awkward as real ones. Nothing is kept clear but the doorways, so parts may be out of reach.

A point is a complex number, in metres from the middle of the house.
"""

import cmath
import math
from collections.abc import Iterator
from itertools import product
from random import Random
from typing import NamedTuple

import numpy as np

from ...arrays import Bools
from ...config import Room, Vehicle
from .furnishing import shape_of

# Each pair is the least and the most. The first four grow for a vehicle that needs more than the least door.
DOOR_M, HALL_M, AISLE_M, LONGEST_SIDE_M = (0.6, 1.0), (0.85, 1.4), (0.55, 0.9), (3.2, 6.0)
WALL_M, LEG_M, SHELF_M, SPECK_M = (0.04, 0.15), (0.02, 0.06), (0.3, 1.2), (0.02, 0.07)
SHORTEST_SIDE_M, DOORSTEP_M = 1.3, 0.45
HALL_SHARE, AISLES_SHARE, ALCOVE_SHARE, SECOND_DOOR_SHARE = 0.45, 0.15, 0.25, 0.25
TURNED_SHARE, SCANNED_SHARE = 0.65, 0.5
SCAN_CELL_M, RAGGED_SHARE, SPECKS_PER_M2 = 0.05, (0.03, 0.2), (0.0, 0.6)
ATTEMPTS, THINNING = 8, 0.8  # Each further attempt at a home has this much of the last one's furniture.

_SQUARE = [1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]


class Box(NamedTuple):
    centre: complex
    size: complex  # Along and across its heading.
    heading: complex = 1
    sides: int = 4  # With more, it is the oval that the box would hold.


class Area(NamedTuple):
    """A room or a hallway, between the centre lines of its walls."""

    low: complex
    high: complex
    is_hall: bool = False

    @property
    def size(self) -> complex:
        return self.high - self.low

    @property
    def centre(self) -> complex:
        return (self.low + self.high) / 2


def homes(room: Room, vehicle: Vehicle, generator: np.random.Generator) -> Iterator[Bools]:
    """Attempts at a home, until the caller has one that is connected enough: (row, column), true for floor."""
    cell_m = room.generated_cell_m
    # The grid takes the vehicle for a square, whose diagonal must pass a slanted door with ragged sides.
    scale = max(1, (2 * math.sqrt(2) * vehicle.reach_m + 4 * cell_m + 0.1) / DOOR_M[0])
    luck = Random(int(generator.integers(2**63)))  # It is ten times as quick as NumPy for one number at a time.
    for attempt in range(ATTEMPTS):
        turn = cmath.rect(1, luck.uniform(-math.pi / 4, math.pi / 4) * (luck.random() < TURNED_SHARE))
        house = House(_size_when_turned(complex(room.width_m, room.length_m), turn), scale, luck)
        for area in house.areas:
            house.furnish(area, room.furniture_per_m2 * THINNING**attempt)
        if scanned := luck.random() < SCANNED_SHARE:
            house.add_specks()
        floor = _draw(house, turn, shape_of(room), cell_m)
        yield _ragged(floor, cell_m, generator) if scanned else floor


class House:
    """A rectangle, divided again and again by a wall or a hallway, with a door through each."""

    def __init__(self, size: complex, scale: float, luck: Random) -> None:
        self.size, self._scale, self._luck = size, scale, luck
        self.walls: list[Box] = []
        self.solids: list[Box] = []
        self.doorways: list[Box] = []
        self.areas = self._divide(Area(-size / 2, size / 2))

    def _divide(self, area: Area) -> list[Area]:
        luck, shortest = self._luck, SHORTEST_SIDE_M * self._scale
        way = 1 if area.size.real * luck.uniform(0.8, 1.25) > area.size.imag else 1j
        length = _along(area.size, way)
        if length < self._scaled(LONGEST_SIDE_M):
            return [area]
        hall = self._scaled(HALL_M) if length > 4.5 * shortest and luck.random() < HALL_SHARE else 0
        cut = luck.triangular(shortest, length - hall - shortest)
        first = Area(area.low, area.high - (length - cut) * way)
        second = Area(area.low + (cut + hall) * way, area.high)
        before, after = self._divide(first), self._divide(second)
        if not hall:
            self._wall(first, before, after, way)
            return before + after
        between = Area(area.low + cut * way, first.high + hall * way, is_hall=True)
        self._wall(first, before, [between], way)
        self._wall(between, [between], after, way)
        return [*before, between, *after]

    def _wall(self, behind: Area, before: list[Area], after: list[Area], way: complex) -> None:
        """Close the far side of `behind`, but for one or more doors from an area `before` it to one `after` it."""
        luck, side = self._luck, 1j / way
        line, thickness = _along(behind.high, way), luck.uniform(*WALL_M)
        centre = line * way + _along(behind.centre, side) * side
        self.walls.append(Box(centre, complex(thickness, _along(behind.size, side)), way))
        near = [area for area in before if _along(area.high, way) > line - 1e-6]
        far = [area for area in after if _along(area.low, way) < line + 1e-6]
        shared = []
        for pair in product(near, far):
            start = max(_along(area.low, side) for area in pair) + WALL_M[1] / 2
            span = min(_along(area.high, side) for area in pair) - WALL_M[1] / 2 - start
            if span >= DOOR_M[0] * self._scale:
                shared.append((start, span, any(area.is_hall for area in pair)))
        luck.shuffle(shared)
        for number, (start, span, to_hall) in enumerate(shared):
            if number == 0 or luck.random() < (1 - SECOND_DOOR_SHARE if to_hall else SECOND_DOOR_SHARE):
                width = min(self._scaled(DOOR_M), span)
                centre = line * way + (start + width / 2 + luck.uniform(0, span - width)) * side
                self.doorways.append(Box(centre, complex(thickness + 2 * DOORSTEP_M * self._scale, width), way))

    def furnish(self, area: Area, per_m2: float) -> None:
        if area.is_hall:
            per_m2 /= 3
        elif (kind := self._luck.random()) < AISLES_SHARE:
            self._aisles(area)
            per_m2 /= 5
        elif kind < AISLES_SHARE + ALCOVE_SHARE:
            self._alcove(area)
        pieces = [self._against_wall, self._clutter, self._table, self._chair]
        count = int(per_m2 * area.size.real * area.size.imag + self._luck.random())
        for piece in self._luck.choices(pieces, [0, 1, 0, 1] if area.is_hall else [5, 5, 2, 3], k=count):
            piece(area)

    def add_specks(self) -> None:
        """What a scan keeps of cables, feet and false returns."""
        whole = Area(-self.size / 2, self.size / 2)
        for _ in range(round(self._luck.uniform(*SPECKS_PER_M2) * self.size.real * self.size.imag)):
            self.solids.append(Box(self._anywhere(whole), self._sized(SPECK_M, SPECK_M)))

    def _aisles(self, area: Area) -> None:
        """Rows of shelves. Where they reach the wall, the aisles between them are dead ends."""
        way, length, width = self._facing(area)
        aisle, shelf = self._scaled(AISLE_M) + WALL_M[1] / 2, self._luck.uniform(*SHELF_M)
        rows = int((width - aisle) / (aisle + shelf))
        shelf = (width - aisle) / max(rows, 1) - aisle
        for row in range(rows):
            far_gap = self._luck.choice([0, aisle])
            place = complex((aisle - far_gap) / 2, aisle + shelf / 2 + row * (aisle + shelf) - width / 2)
            self.solids.append(Box(area.centre + place * way, complex(length - aisle - far_gap, shelf), way))

    def _alcove(self, area: Area) -> None:
        """A stub of wall beside another, which makes a narrow dead end."""
        way, length, width = self._facing(area)
        depth, gap = self._luck.uniform(0.25, 0.6) * length, min(self._scaled(AISLE_M) + WALL_M[1], width / 2)
        place = complex(length - depth, width - 2 * gap) / 2
        self.solids.append(Box(area.centre + place * way, complex(depth, self._luck.uniform(*WALL_M)), way))

    def _against_wall(self, area: Area) -> None:
        """A cupboard, a sofa or a bed, at times with a crack behind it."""
        way, length, width = self._facing(area)
        size = self._sized((0.3, min(1.2, length / 3)), (0.4, min(2.2, 0.7 * width)))
        crack = self._luck.choice([0, 0, self._luck.uniform(0.1, 0.4)])
        place = complex((length - size.real) / 2 - crack, self._luck.uniform(-0.5, 0.5) * (width - size.imag))
        self.solids.append(Box(area.centre + place * way, size, way))

    def _clutter(self, area: Area) -> None:
        size = self._sized((0.1, 0.4 if area.is_hall else 0.9), (0.05, 0.5))
        self.solids.append(Box(self._anywhere(area), size, self._any_way(), self._luck.choice([4, 4, 12])))

    def _table(self, area: Area) -> None:
        luck, size = self._luck, self._sized((0.7, 1.6), (0.55, 0.9))
        centre, way = (self._anywhere(area) + area.centre) / 2, luck.choice([1, 1j, self._any_way()])
        self._legs(centre, size, way)
        for along, side in product((-0.25, 0.25) if size.real > 1.1 else (0,), (-1, 1)):
            if luck.random() < 0.7:
                place = complex(along * size.real, side * (size.imag / 2 + luck.uniform(-0.05, 0.4)))
                self._seat(centre + place * way, way * cmath.rect(1, luck.uniform(-0.4, 0.4)))

    def _chair(self, area: Area) -> None:
        self._seat(self._anywhere(area), self._any_way())

    def _seat(self, centre: complex, way: complex) -> None:
        self._legs(centre, self._sized((0.35, 0.48), (0.35, 0.48)), way)

    def _legs(self, centre: complex, size: complex, way: complex) -> None:
        leg = self._luck.uniform(*LEG_M) * (1 + 1j)
        self.solids += [Box(corner, leg, way) for corner in _outline(Box(centre, size, way), 0)]

    def _facing(self, area: Area) -> tuple[complex, float, float]:
        """The way to one of its four walls, and its length that way and across."""
        way = self._luck.choice([1, 1j, -1, -1j])
        return way, abs(_along(area.size, way)), abs(_along(area.size, way * 1j))

    def _anywhere(self, area: Area) -> complex:
        return area.low + self._sized((0, area.size.real), (0, area.size.imag))

    def _any_way(self) -> complex:
        return cmath.rect(1, self._luck.uniform(0, math.tau))

    def _sized(self, along: tuple[float, float], across: tuple[float, float]) -> complex:
        return complex(self._luck.uniform(*along), self._luck.uniform(*across))

    def _scaled(self, metres: tuple[float, float]) -> float:
        return self._luck.uniform(*metres) * self._scale


def _along(point: complex, way: complex) -> float:
    return (point / way).real


def _size_when_turned(plan: complex, turn: complex) -> complex:
    """Half way between the plan's size and one that would fit inside it, so its edge cuts the house's corners off."""
    cos, sin = turn.real, abs(turn.imag)
    fits = min(plan.real / (plan.real * cos + plan.imag * sin), plan.imag / (plan.real * sin + plan.imag * cos))
    return plan * (1 + fits) / 2


def _outline(box: Box, inset_m: float) -> list[complex]:
    along, across = max(box.size.real / 2 - inset_m, 0), max(box.size.imag / 2 - inset_m, 0)
    corners = _SQUARE if box.sides == 4 else [cmath.rect(1, math.tau * n / box.sides) for n in range(box.sides)]
    return [box.centre + complex(along * corner.real, across * corner.imag) * box.heading for corner in corners]


def _draw(house: House, turn: complex, shape: tuple[int, int], cell_m: float) -> Bools:
    from PIL import Image, ImageDraw

    picture, middle = Image.new("L", shape[::-1]), complex(*shape[::-1]) / 2
    pen = ImageDraw.Draw(picture)
    # Walls overlap where they meet, so that rounding leaves no crack.
    walls = [wall._replace(size=wall.size + 3j * cell_m) for wall in house.walls]
    for boxes, is_floor in ([Box(0, house.size)], 1), (walls + house.solids, 0), (house.doorways, 1):
        for box in boxes:
            # The outline is half a cell inside. It is drawn too, or a thin slanted wall would have holes.
            points = [middle + point * turn / cell_m for point in _outline(box, cell_m / 2)]
            corners = [(point.real, point.imag) for point in points]
            pen.polygon(corners, is_floor)
            pen.line([*corners, corners[0]], is_floor)
    return np.array(picture).view(bool)


def _ragged(floor: Bools, cell_m: float, generator: np.random.Generator) -> Bools:
    """Add bumps, each one cell of a scanned map, along every edge."""
    bump = max(round(SCAN_CELL_M / cell_m), 1)
    coarse = floor[::bump, ::bump]
    edges = (coarse[1:, 1:] != coarse[:-1, 1:]) | (coarse[1:, 1:] != coarse[1:, :-1])
    places = np.argwhere(edges)
    rows, columns = (
        bump * places[generator.random(len(places)) < generator.uniform(*RAGGED_SHARE)] + (bump + 1) // 2
    ).T
    for up, across in product(range(bump), repeat=2):
        floor[(rows + up).clip(max=len(floor) - 1), (columns + across).clip(max=floor.shape[1] - 1)] = False
    return floor
