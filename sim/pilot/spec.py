"""What a policy expects of the robot. It travels in the ONNX file."""

from typing import Annotated, Self

from msgspec import Meta, Struct

from ..config import Config, Guard, Observation, Vehicle
from ..config.fields import Angle, Offset, Size, demand
from ..config.sensors import MAX_CHANNELS
from .commands import ACTIONS


class Layout(Struct, frozen=True):
    angles_deg: Annotated[tuple[Angle, ...], Meta(min_length=1, max_length=MAX_CHANNELS)]  # Clockwise from ahead.
    mounts_m: tuple[tuple[Offset, Offset], ...]  # [right, forward] from the vehicle's centre.
    range_m: Size
    min_range_m: Size

    def __post_init__(self) -> None:
        demand(len(self.mounts_m) == self.count, "there must be a mount for each angle")

    @property
    def count(self) -> int:
        return len(self.angles_deg)


class Spec(Struct, frozen=True):
    period_s: Annotated[float, Meta(ge=0.001, le=1000)]
    sensors: Layout
    observation: Observation
    guard: Guard
    vehicle: Vehicle

    @classmethod
    def of(cls, config: Config) -> Self:
        sensors = config.sensors
        layout = Layout(sensors.directions_deg, sensors.origins_m, sensors.range_m, sensors.min_range_m)
        return cls(config.episode.period_s, layout, config.observation, config.guard, config.vehicle)

    @property
    def parts(self) -> dict[str, slice]:
        """Where each part of the observation lies. A part that is left out is an empty slice."""
        sizes = {
            "proximities": self.observation.frames * self.sensors.count,
            "commands": self.observation.commands * len(ACTIONS),
            "speed": int(self.observation.speed),
            "passed": int(self.observation.passed),
        }
        parts, start = {}, 0
        for name, size in sizes.items():
            parts[name] = slice(start, start + size)
            start += size
        return parts

    @property
    def inputs(self) -> int:
        return int(self.parts["passed"].stop)

    @property
    def hold_scans(self) -> int:
        """For how many scans in a row an unknown channel keeps its last value."""
        return int(self.guard.hold_s / self.period_s + 0.5 + 1e-6)

    @property
    def guarded(self) -> list[bool]:
        """The channels that the vehicle must not drive without."""
        return [abs((angle + 180) % 360 - 180) <= self.guard.sector_deg + 1e-6 for angle in self.sensors.angles_deg]
