"""The range sensors, and all that goes wrong with them."""

import math
from typing import Annotated

from msgspec import Meta

from .fields import Angle, Distance, Offset, Span, Table, demand

MAX_CHANNELS = 512
MAX_RAYS = 4096
DEGREES_PER_RAY = 5.0


class Sensors(Table, frozen=True):
    count: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] = 16
    angles_deg: tuple[Angle, ...] | None = None  # Unset, they are spaced evenly from straight ahead,
    field_deg: Annotated[float, Meta(gt=0, le=360)] | None = None  # or across so much, with its middle straight ahead.
    mount_m: tuple[Offset, Offset] = (0.0, 0.0)  # [right, forward] from the vehicle's centre to theirs.
    mount_radius_m: Distance = 0.0  # Each starts this far out along its own direction, unless `mounts_m` is set.
    mounts_m: tuple[tuple[Offset, Offset], ...] | None = None  # [right, forward] from the vehicle's centre.
    range_m: Annotated[float, Meta(ge=0.01, le=60)] = 1.8
    min_range_m: Annotated[float, Meta(ge=0.001, le=60)] = 0.02
    beam_deg: Annotated[float, Meta(ge=0, le=90)] = 0.0

    noise_m: Span = 0.0  # Standard deviation, on a hit.
    malfunction_share: Span = 0.0  # Ticks on which every channel, hit or not, gets `malfunction_m` more noise.
    malfunction_m: Span = 0.0
    dropout_share: Span = 0.0  # Readings that are falsely clear.
    spike_share: Span = 0.0  # Readings that are uniformly random.
    unknown_share: Span = 0.0  # Readings that the sensor reports as failed.
    stuck_share: Span = 0.0  # Channels that repeat their first reading for the whole episode.
    dead_share: Span = 0.0  # Channels outside the guarded sector that are unknown for `dead_s`.
    dead_s: Span = 0.0  # How long until the dead channels are drawn again; 0 is the whole episode.
    dead: tuple[Annotated[int, Meta(ge=0)], ...] = ()  # Channels that are always unknown.
    echo_limit_deg: Span = 0.0  # A ray that grazes below this angle is lost.
    groups: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] = 1  # Channel k is in group k % groups; groups take turns.
    refresh_s: Span = 0.0  # The time for every group to have a turn.
    delay_s: Span = 0.0  # The age of a scan when it arrives, rounded to whole periods.

    def __post_init__(self) -> None:
        self.check_spans(SENSOR_SPANS)
        demand(self.min_range_m < self.range_m, "min_range_m must be below range_m")
        for name, values in ("angles_deg", self.angles_deg), ("mounts_m", self.mounts_m):
            given = self.count if values is None else len(values)
            demand(given == self.count, f"{name} has {given} entries, but count is {self.count}")
        demand(all(k < self.count for k in self.dead), f"dead counts channels from 0 to {self.count - 1}")
        demand(self.count * self.rays_per_beam <= MAX_RAYS, f"count and beam_deg need more than {MAX_RAYS} rays")

    @property
    def rays_per_beam(self) -> int:
        return 1 + 2 * math.ceil(self.beam_deg / 2 / DEGREES_PER_RAY)

    @property
    def directions_deg(self) -> tuple[float, ...]:
        field_deg, first = (self.field_deg, (1 - self.count) / 2) if self.field_deg else (360, 0)
        evenly = (field_deg * (first + k) / self.count for k in range(self.count))
        return tuple(angle % 360 for angle in self.angles_deg or evenly)

    @property
    def origins_m(self) -> tuple[tuple[float, float], ...]:
        radius, angles, (right, forward) = self.mount_radius_m, map(math.radians, self.directions_deg), self.mount_m
        ring = ((round(right + radius * math.sin(a), 9), round(forward + radius * math.cos(a), 9)) for a in angles)
        return self.mounts_m or tuple(ring)


SENSOR_SPANS = [name for name, kind in Sensors.__annotations__.items() if kind == Span]
