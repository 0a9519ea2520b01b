"""Vehicles, their motors, and what they can be told to do."""

import math
from typing import Annotated

from msgspec import Meta

from .fields import Rate, Size, Span, Speed, TableOfKind, demand

MAX_GEARS = 40
MAX_ACTIONS = 200
MOTOR_SPANS = ("lag_s", "dead_band_m_s", "imbalance_share", "sag_share", "slip_share")

SignedShare = Annotated[float, Meta(ge=-1, le=1)]
ActionShares = Annotated[tuple[tuple[SignedShare, SignedShare], ...], Meta(max_length=MAX_ACTIONS)]


class _Vehicle(TableOfKind, frozen=True):
    accel_m_s2: Rate | None = None  # Unset, speed changes at once.
    delay_s: Span = 0.0  # From a command to its effect, rounded to whole periods.
    speed_factor: Span = 1.0  # True speed over commanded speed.

    def __post_init__(self) -> None:
        self.check_spans(["delay_s", "speed_factor"])

    @property
    def size_m(self) -> tuple[float, float]:
        """The width and the length of the body."""
        raise NotImplementedError

    @property
    def round(self) -> bool:
        return False

    @property
    def reach_m(self) -> float:
        """From the centre to the furthest point of the body."""
        return self.size_m[0] / 2 if self.round else math.hypot(*self.size_m) / 2


class Slider(_Vehicle, frozen=True, tag="slider"):
    """The paper's car: it never turns, and moves only while an action pushes it."""

    width_m: Size = 0.6
    length_m: Size = 1.2
    forward_m_s: Speed = 4.2
    back_m_s: Speed = 1.8
    sideways_m_s: Speed = 6.0

    @property
    def size_m(self) -> tuple[float, float]:
        return self.width_m, self.length_m


class _Steering(_Vehicle, frozen=True):
    min_speed_m_s: Speed = 0.1
    max_speed_m_s: Speed = 0.6
    speed_step_m_s: Size = 0.1
    # [speed, clockwise turn] for each action, as shares of the top speed and of the sharpest turn.
    # With none, the actions are faster, slower, left, right and hold.
    actions: ActionShares = ()

    lag_s: Span = 0.0  # The time constant with which the speed follows a command.
    dead_band_m_s: Span = 0.0  # What friction takes from each wheel's speed.
    imbalance_share: Span = 0.0  # By how much one side, the left or the right, is stronger than the other.
    sag_share: Span = 0.0  # The speed that the battery has lost after five minutes.
    slip_share: Span = 0.0  # Each wheel loses up to this much of its speed, drawn anew twice a second.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_spans(MOTOR_SPANS)
        demand(self.min_speed_m_s <= self.max_speed_m_s, "min_speed_m_s is above max_speed_m_s")
        demand(len(self.speeds_m_s) <= MAX_GEARS, f"speed_step_m_s gives more than {MAX_GEARS} speeds")
        demand(not self.actions or any(speed > 0 for speed, _ in self.actions), "actions needs one that goes forward")
        demand(len(set(self.actions)) == len(self.actions), "actions lists the same one twice")

    @property
    def speeds_m_s(self) -> list[float]:
        """The speeds that faster and slower step through."""
        steps = math.ceil((self.max_speed_m_s - self.min_speed_m_s) / self.speed_step_m_s - 1e-6)
        return [min(self.min_speed_m_s + k * self.speed_step_m_s, self.max_speed_m_s) for k in range(steps + 1)]


class Differential(_Steering, frozen=True, tag="differential"):
    """A robot with two driven wheels, level with its centre. It is round unless it is given a width and a length."""

    radius_m: Size = 0.12
    width_m: Size | None = None
    length_m: Size | None = None
    turn_deg_s: Annotated[float, Meta(gt=0, le=1800)] = 85.944
    turn_accel_deg_s2: Rate | None = None
    turn_factor: Span = 1.0  # True turn over commanded turn, beyond `speed_factor`. Skid steering is far from 1.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_spans(["turn_factor"])
        demand((self.width_m is None) == (self.length_m is None), "a rectangle needs both width_m and length_m")

    @property
    def size_m(self) -> tuple[float, float]:
        return self.width_m or 2 * self.radius_m, self.length_m or 2 * self.radius_m

    @property
    def round(self) -> bool:
        return self.width_m is None

    @property
    def track_m(self) -> float:
        """Between the driven wheels, as the simulator takes it to be."""
        return 2 / 3 * self.size_m[0]

    def turn_rad_s(self, speed_m_s: float) -> float:
        return math.radians(self.turn_deg_s)


class Bicycle(_Steering, frozen=True, tag="bicycle"):
    """A car with steered front wheels. The axles lie evenly about its centre."""

    width_m: Size = 0.18
    length_m: Size = 0.3
    wheelbase_m: Size = 0.2
    steer_deg: Annotated[float, Meta(gt=0, le=60)] = 30.0
    steer_rate_deg_s: Rate | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        demand(self.turn_rad_s(self.max_speed_m_s) <= 32, "it would turn faster than 1,800 degrees a second")
        demand(all(speed or not turn for speed, turn in self.actions), "a bicycle cannot turn on the spot")

    @property
    def size_m(self) -> tuple[float, float]:
        return self.width_m, self.length_m

    def turn_rad_s(self, speed_m_s: float) -> float:
        return abs(speed_m_s) * math.tan(math.radians(self.steer_deg)) / self.wheelbase_m


Steering = Differential | Bicycle
Vehicle = Slider | Differential | Bicycle
