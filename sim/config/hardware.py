"""The board, drivers, pins and motor constants of a real robot. Only `firmware` and `calibrate` read these."""

import re
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from ..errors import suggest
from .fields import Table, demand

CHOICES = {
    "board": ("uno", "nano", "mega", "uno-r4", "esp32", "pico"),
    "sensor": ("hc-sr04", "vl53l0x", "vl53l1x"),
    "motors": ("l298n", "tb6612", "drv8833", "esc"),
    "encoders": ("none", "single", "quadrature"),
}
_FULL_NAMES = {"mega2560": "mega", "r4": "uno-r4", "unor3": "uno", "tb6612fng": "tb6612"}

Pin = int | str  # A number, or a name as it is printed on the board: "D3", "A0", "GP2", "GPIO4".
Pins = Annotated[tuple[Pin, ...], Meta(max_length=64)]
Sides = float | tuple[float, float]  # One value for both wheels, or [left, right].
Part = Literal["left_motor", "right_motor", "left_encoder", "right_encoder", "throttle", "steering"]


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def choose(key: str, name: str) -> str:
    """The choice for `key` that a person means by `name`, such as "uno-r4" for "Uno R4"."""
    known = {_letters(choice): choice for choice in CHOICES[key]}
    letters = _letters(name).removeprefix("arduino")
    choice = known.get(_letters(_FULL_NAMES.get(letters, letters)))
    demand(choice is not None, f"{key} cannot be {name[:80]!r}. {suggest(name, CHOICES[key]).rstrip('.')}")
    return str(choice)


def both(sides: Sides) -> tuple[float, float]:
    return sides if isinstance(sides, tuple) else (sides, sides)


class Hardware(Table, frozen=True, omit_defaults=True):
    """Whatever is unset follows from the rest of the config."""

    board: str | None = None
    sensor: str | None = None
    motors: str | None = None
    encoders: str = "none"

    max_speed_m_s: Annotated[float, Meta(ge=0.001, le=30)] = 0.3
    max_turn_deg_s: Annotated[float, Meta(gt=0, le=1800)] | None = None
    watchdog_ms: Annotated[int, Meta(ge=20, le=30_000)] = 250

    # `calibrate` measures these.
    start_duty: Sides | None = None  # Of 1: where a wheel's speed, which is in proportion above it, comes to nothing.
    full_speed_m_s: Sides | None = None
    track_m: Annotated[float, Meta(ge=0.02, le=2)] | None = None
    lag_s: Annotated[float, Meta(ge=0, le=5)] = 0.2  # For the speed loop.
    counts_per_m: Annotated[float, Meta(ge=50, le=100_000)] | None = None
    steer_centre_us: Annotated[int, Meta(ge=1000, le=2000)] = 1500
    steer_lock_us: Annotated[int, Meta(ge=50, le=1000)] = 400  # From the centre to full lock.
    reversed: tuple[Part, ...] = ()
    sensor_order: tuple[int, ...] | None = None  # For each channel, the sensor of the wiring table that points its way.

    left_motor_pins: Pins | None = None
    right_motor_pins: Pins | None = None
    standby_pin: Pin | None = None
    throttle_pin: Pin | None = None
    steering_pin: Pin | None = None
    trigger_pins: Pins | None = None
    echo_pins: Pins | None = None
    select_pins: Pins | None = None
    xshut_pins: Pins | None = None
    left_encoder_pins: Pins | None = None
    right_encoder_pins: Pins | None = None
    button_pin: Pin | None = None

    def __post_init__(self) -> None:
        for key in CHOICES:
            if getattr(self, key) is not None:
                force_setattr(self, key, choose(key, getattr(self, key)))
        if self.start_duty is not None:
            within = all(0 <= duty <= 0.9 for duty in both(self.start_duty))
            demand(within, "start_duty is a share from 0 to 0.9, so 64 of 255 is 0.25")
        if self.full_speed_m_s is not None:
            within = all(0.05 <= speed <= 30 for speed in both(self.full_speed_m_s))
            demand(within, "full_speed_m_s must lie between 0.05 and 30")
        order = self.sensor_order or ()
        demand(sorted(order) == list(range(len(order))), "sensor_order must name each sensor once, counting from 0")

    @property
    def pins(self) -> dict[str, tuple[Pin, ...]]:
        """Those that are set, by key."""
        given = {key: getattr(self, key) for key in self.__struct_fields__ if key.endswith(("_pin", "_pins"))}
        return {key: pins if isinstance(pins, tuple) else (pins,) for key, pins in given.items() if pins is not None}
