"""What a policy expects of the robot, and what it can ask of it. It travels in the ONNX file."""

from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from ..config import Config, Goal, Guard, Observation, Slider, Vehicle
from ..config.fields import Angle, Distance, Offset, Seconds, Size, bounds, demand
from ..config.sensors import MAX_CHANNELS
from ..config.vehicles import MAX_ACTIONS
from .actions import ActionTable, Commands, commands_of

ActionName = Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_]{0,39}\Z")]


class Layout(Struct, frozen=True):
    angles_deg: Annotated[tuple[Angle, ...], Meta(min_length=1, max_length=MAX_CHANNELS)]  # Clockwise from ahead.
    mounts_m: tuple[tuple[Offset, Offset], ...]  # [right, forward] from the vehicle's centre.
    range_m: Size
    min_range_m: Size
    beam_deg: Annotated[float, Meta(ge=0, le=90)] = 0.0
    noise_m: Distance = 0.0  # This and the next two are the greatest that the config allows.
    refresh_s: Seconds = 0.0
    delay_s: Seconds = 0.0

    def __post_init__(self) -> None:
        demand(len(self.mounts_m) == self.count, "there must be a mount for each angle")

    @property
    def count(self) -> int:
        return len(self.angles_deg)

    @property
    def directions_deg(self) -> tuple[float, ...]:
        return self.angles_deg

    @property
    def origins_m(self) -> tuple[tuple[float, float], ...]:
        return self.mounts_m


class Spec(Struct, frozen=True):
    period_s: Annotated[float, Meta(ge=0.001, le=1000)]
    sensors: Layout
    observation: Observation
    guard: Guard
    vehicle: Vehicle
    actions: Annotated[tuple[ActionName, ...], Meta(min_length=1, max_length=MAX_ACTIONS)]
    commands: Commands
    goal: Goal | None = None

    def __post_init__(self) -> None:
        self.commands.check(len(self.actions))

    @classmethod
    def of(cls, config: Config) -> Self:
        sensors = config.sensors
        layout = Layout(
            *(sensors.directions_deg, sensors.origins_m, sensors.range_m, sensors.min_range_m, sensors.beam_deg),
            *(bounds(span)[1] for span in (sensors.noise_m, sensors.refresh_s, sensors.delay_s)),
        )
        tables = config.observation, config.guard, config.vehicle
        return cls(config.episode.period_s, layout, *tables, *commands_of(config.vehicle), config.goal)

    @property
    def table(self) -> ActionTable:
        return ActionTable(self.actions, np.array(self.commands.next_gear), np.array(self.commands.velocity, np.int16))

    @property
    def stop(self) -> int:
        """The number that stands for a stop."""
        return len(self.actions)

    @property
    def steers(self) -> bool:
        return not isinstance(self.vehicle, Slider)

    @property
    def hold_scans(self) -> int:
        """For how many scans in a row an unknown channel keeps its last value."""
        return int(self.guard.hold_s / self.period_s + 0.5 + 1e-6)

    @property
    def guarded(self) -> list[bool]:
        """The channels that the vehicle must not drive without."""
        return [abs((angle + 180) % 360 - 180) <= self.guard.sector_deg + 1e-6 for angle in self.sensors.angles_deg]
