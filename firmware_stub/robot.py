"""A policy's robot with nothing left unsaid: its board, its drivers, its pins and its limits."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from raydrive.sim.config import Bicycle, Config, Differential, Slider
from raydrive.sim.config.hardware import Hardware, both
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec

from .boards import BOARDS, Board, Use
from .parts import MAX_GROUPS, SENSORS, SensorModel, choose_motors, choose_sensor
from .pins import Need, Pins, TooFewPins, allocate

BENCH_TURN_MRAD_S = 1500  # For a policy that asks for no turn of its own.
TRACK_SHARE = 0.625  # Of the body's width, until it is measured.
BENCH_TRACK_M = 0.15
# Until they are measured: geared hobby motors stall below a quarter of their duty, and a model car is fast.
START_DUTY, FULL_SPEED_M_S = 0.25, 0.8
ESC_START_DUTY, ESC_FULL_SPEED_M_S = 0.1, 5.0
_MOTOR_KEYS = ("left_motor_pins", "right_motor_pins", "throttle_pin", "steering_pin")


def limits_of(spec: Spec, hardware: Hardware) -> tuple[int, int, int]:
    """What the board clamps each part of a velocity to."""
    asked = int(np.abs(spec.table.velocity[..., 2]).max()) or BENCH_TURN_MRAD_S
    if isinstance(spec.vehicle, Differential):  # The reflex may turn on the spot, whatever the actions are.
        asked = max(asked, round(1000 * spec.vehicle.turn_rad_s(0)))
    turn = asked if hardware.max_turn_deg_s is None else max(round(1000 * math.radians(hardware.max_turn_deg_s)), 1)
    return round(1000 * hardware.max_speed_m_s), 0, turn


def reach_of(spec: Spec, hardware: Hardware) -> tuple[int, int, int]:
    """The most that the robot will then do. A car that is held to a lower speed also turns more slowly."""
    forward, right, turn = limits_of(spec, hardware)
    if isinstance(spec.vehicle, Bicycle):
        turn = min(turn, round(spec.vehicle.turn_rad_s(forward)))
    return forward, right, turn


@dataclass(frozen=True)
class Robot:
    spec: Spec
    hardware: Hardware
    board: Board
    sensor: SensorModel
    motors: str
    pins: Pins

    @classmethod
    def of(cls, spec: Spec, trained: Config, hardware: Hardware, needs_button: bool = False) -> Self:
        """With no board named, it is an Uno, or a Mega if an Uno has too few pins."""
        sensor, motors = SENSORS[choose_sensor(spec, trained, hardware)], choose_motors(spec, hardware)
        count, order = spec.sensors.count, hardware.sensor_order
        if order is not None and len(order) != count:
            raise InputError(f"hardware.sensor_order names {len(order)} sensors, and the policy has {count}.")
        own = {"throttle", "steering"}
        for part in sorted(part for part in hardware.reversed if (part in own) != (motors == "esc")):
            raise InputError(f"hardware.reversed names {part!r}, which this robot does not have.")
        rest = [*_drive_needs(motors, hardware), Need("button_pin", (Use.INPUT,))]
        # The button has a pin in every mode that can spare one, so that changing the mode moves no wire.
        drives = [rest] if needs_button or hardware.button_pin is not None else [rest, rest[:-1]]
        for name in [hardware.board] if hardware.board else ["uno"] if hardware.pins else ["uno", "mega"]:
            for driving, sensing in product(drives, _sensor_needs(sensor, count, hardware, BOARDS[name])):
                try:
                    pins = allocate(BOARDS[name], [*driving, *sensing], hardware.pins, sensor.on_bus)
                except TooFewPins as error:
                    lack = error
                else:
                    return cls(spec, hardware, BOARDS[name], sensor, motors, pins)._checked()
        more = "Use fewer sensors" if hardware.board == "mega" else "Use fewer sensors, or --board mega"
        raise InputError(f"{lack} {more}.")

    @property
    def groups(self) -> int:
        """Of sonars."""
        return len(self.pins["trigger_pins"])

    @property
    def order(self) -> tuple[int, ...]:
        return self.hardware.sensor_order or tuple(range(self.spec.sensors.count))

    @property
    def track_m(self) -> float:
        vehicle = self.spec.vehicle
        usual = BENCH_TRACK_M if isinstance(vehicle, Slider) else TRACK_SHARE * vehicle.size_m[0]
        return self.hardware.track_m or min(max(usual, 0.02), 2)

    @property
    def start_duties(self) -> tuple[float, float]:
        given = self.hardware.start_duty
        return both((ESC_START_DUTY if self.motors == "esc" else START_DUTY) if given is None else given)

    @property
    def full_speeds_m_s(self) -> tuple[float, float]:
        return both(self.hardware.full_speed_m_s or (ESC_FULL_SPEED_M_S if self.motors == "esc" else FULL_SPEED_M_S))

    def _checked(self) -> Self:
        forward, _, turn = limits_of(self.spec, self.hardware)
        counts_s = (self.hardware.counts_per_m or 0) * (forward + turn * self.track_m / 2) / 1000
        if self.hardware.encoders != "none" and counts_s > self.board.most_counts_s:
            raise InputError(
                f"At its limits this robot's encoders give {counts_s:,.0f} counts a second, and the {self.board.title} "
                f"keeps up with {self.board.most_counts_s:,}. Use coarser encoders, a lower speed or a faster board."
            )
        if self.board.macro == "PICO":
            _check_pwm_slices(self.pins, self.motors)
        return self


def motor_pins(spec: Spec, trained: Config, hardware: Hardware, board: Board) -> list[int]:
    """Where motors may be wired to a board that only decides. It needs no sensors, so those are no reason to refuse."""
    try:
        robot = Robot.of(spec, trained, hardware)
        pins = robot.pins if robot.board is board else {}
    except InputError:
        if hardware.pins:
            raise
        pins = {}
    wired = [pin for key in _MOTOR_KEYS for pin in pins.get(key, ())]
    return wired or [pin for key in _MOTOR_KEYS for pin in board.usual.get(key, ())]


def _drive_needs(motors: str, hardware: Hardware) -> list[Need]:
    if motors == "esc":
        return [Need("throttle_pin", (Use.PULSES,)), Need("steering_pin", (Use.PULSES,))]
    bridge = (Use.PWM, Use.PWM) if motors == "drv8833" else (Use.PWM, Use.OUTPUT, Use.OUTPUT)
    encoder = {"none": (), "single": (Use.EDGES,), "quadrature": (Use.EDGES, Use.INPUT)}[hardware.encoders]
    needs = [Need(f"{side}_motor_pins", bridge) for side in ("left", "right")]
    needs += [Need(f"{side}_encoder_pins", encoder) for side in ("left", "right") if encoder]
    return needs + [Need("standby_pin", (Use.OUTPUT,), optional=True)] * (motors in ("tb6612", "drv8833"))


def _sensor_needs(sensor: SensorModel, count: int, hardware: Hardware, board: Board) -> list[list[Need]]:
    """Each way to wire the sensors, the simplest first."""
    if sensor.on_bus:
        return [[Need("xshut_pins", (Use.OUTPUT,) * count)]]
    triggers = Need("trigger_pins", (Use.OUTPUT,) * min(count, MAX_GROUPS))
    direct = [triggers, Need("echo_pins", (Use.EDGES,) * count)]
    lines = math.ceil(count / MAX_GROUPS)
    shared = [triggers, Need("select_pins", (Use.OUTPUT,) * 2), Need("echo_pins", (Use.EDGES,) * lines)]
    if count <= MAX_GROUPS:
        return [direct]
    if hardware.select_pins or (hardware.echo_pins and len(hardware.echo_pins) == lines):
        return [shared]
    if hardware.echo_pins:
        return [direct]
    # A seventh echo on an Uno would have to take the button's pin.
    return [shared] if count > len(board.usual.get("echo_pins", range(count))) else [direct, shared]


def _check_pwm_slices(pins: Pins, motors: str) -> None:
    """Pins 16 apart on a Pico are one PWM output."""
    driven = 2 if motors == "drv8833" else 1
    modulated = [pin for key in _MOTOR_KEYS for pin in pins.get(key, ())[:driven]]
    for pin in modulated:
        if pin + 16 in modulated:
            raise InputError(f"On a Pico, GP{pin} and GP{pin + 16} share one PWM output. Move one of them.")
