"""Courses. x runs to the right and y runs ahead. Each refuses settings under which it could be impassable."""

import math
from typing import Annotated, Literal

from msgspec import Meta

from .fields import Distance, Share, Size, Speed, TableOfKind, demand
from .vehicles import Slider, Vehicle


class Road(TableOfKind, frozen=True, tag="road"):
    """A walled field down which boxes fall. The defaults are the paper's."""

    width_m: Size = 8.0
    length_m: Size = 6.0
    start_m: tuple[Distance, Distance] = (4.3, 1.6)  # The vehicle's centre.
    speed_m_s: Annotated[float, Meta(gt=0, le=30)] = 2.4
    size_m: tuple[Size, Size] = (0.6, 1.2)  # The least and the greatest side of a box.
    aim_m: Size = 2.7  # A row's first box appears within this of the vehicle.
    lead_m: Distance = 2.0  # How far beyond the field a box appears.
    abreast: Annotated[int, Meta(ge=1, le=16)] = 1
    row_spacing_m: Size | None = None  # Unset, a box appears when the one before it leaves.
    crossing_share: Share = 0.0
    crossing_m_s: Speed = 0.0

    @property
    def rows(self) -> int:
        return 1 if self.row_spacing_m is None else math.ceil((self.length_m + self.lead_m) / self.row_spacing_m) + 1

    def check_passable(self, vehicle: Vehicle) -> None:
        demand(isinstance(vehicle, Slider), "a road needs vehicle.kind = 'slider'; steering vehicles take a corridor")
        assert isinstance(vehicle, Slider)
        (x, y), (least, largest) = self.start_m, self.size_m
        demand(0.01 <= least <= largest, "course.size_m must be [least, greatest], from 0.01")
        inside = vehicle.width_m < 2 * min(x, self.width_m - x) and vehicle.length_m < 2 * min(y, self.length_m - y)
        demand(inside, "course.start_m puts the vehicle in a wall")
        demand(self.lead_m >= largest, "course.lead_m must be at least the greatest course.size_m")
        demand(self.abreast == 1 or self.row_spacing_m is not None, "course.abreast needs course.row_spacing_m")
        # The widest gap in a row is at least the mean one, less what crossing boxes close while the row goes by.
        closing_m = 2 * self.crossing_m_s * (largest + vehicle.length_m) / self.speed_m_s * (self.crossing_share > 0)
        gap_m = (self.width_m - self.abreast * largest) / (self.abreast + 1) - closing_m
        demand(gap_m > vehicle.width_m, "a row could block the road: widen it, or use fewer, smaller or slower boxes")
        clear_m = (self.row_spacing_m or self.length_m + self.lead_m) - largest - vehicle.length_m
        reach_m = vehicle.sideways_m_s * clear_m / self.speed_m_s
        needed_m = self.abreast * (largest + vehicle.width_m + closing_m)
        demand(reach_m >= needed_m, "rows come too close together to reach a gap: raise course.row_spacing_m")


class Corridor(TableOfKind, frozen=True, tag="corridor"):
    """A corridor, closed behind and endless ahead, with one post or box in each stretch after the first."""

    width_m: Size = 2.0
    spacing_m: Size = 1.0
    along: tuple[Share, Share] = (0.3, 0.7)  # Where in its stretch an obstacle stands.
    radius_m: tuple[Size, Size] = (0.1, 0.25)  # For a box, half of a side.
    box_share: Share = 0.0
    one_way: bool = False  # Turning back counts as hitting a wall. It is meant for practice.

    def check_passable(self, vehicle: Vehicle) -> None:
        largest, (first, last) = max(self.radius_m), sorted(self.along)
        demand(self.spacing_m >= vehicle.size_m[1] / 2 + largest, "course.spacing_m leaves no room to start")
        # Obstacles chain into a barrier where the vehicle cannot fit between them; three must never chain.
        link_m = 2 * largest + vehicle.size_m[0]
        demand(self.spacing_m > link_m, "obstacles could chain into a barrier: raise course.spacing_m")
        chained = 1 if (1 - last + first) * self.spacing_m > link_m else 2
        enough = self.width_m > chained * link_m + vehicle.size_m[0]
        demand(enough, "obstacles could block the corridor: raise course.width_m, or lower course.radius_m")


class Room(TableOfKind, frozen=True, tag="room"):
    """A floor plan, generated or read from `map`. Each tile entered for the first time counts as a pass."""

    map: str | None = None  # A PNG, or a ROS map_server YAML.
    map_sha256: str | None = None
    cell_m: Annotated[float, Meta(ge=0.001, le=1)] | None = None  # The side of a pixel. A PNG needs it.
    inside_m: tuple[Distance, Distance] | None = None  # A point on the floor to drive on, if a map has several.
    floor_shade: Annotated[int, Meta(ge=1, le=255)] | None = None  # The darkest grey that is floor, in a picture.
    layout: Literal["open", "home", "clutter"] = "open"  # A room with space to spare, an awkward home, or a field.
    width_m: Annotated[float, Meta(ge=2, le=200)] = 8.0
    length_m: Annotated[float, Meta(ge=2, le=200)] = 8.0
    furniture_per_m2: Annotated[float, Meta(ge=0, le=2)] = 0.15
    tile_m: Annotated[float, Meta(ge=0.1, le=100)] = 0.5

    @property
    def generated_cell_m(self) -> float:
        return self.cell_m or (0.05 if self.layout == "open" else 0.025)

    def check_passable(self, vehicle: Vehicle) -> None:
        """A plan is checked when it is made or read."""
        demand(self.inside_m is None or self.map is not None, "course.inside_m needs course.map")


Course = Road | Corridor | Room
