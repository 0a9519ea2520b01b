"""A virtual robot that faces a wall, with motors and wires that are not as its board believes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from raydrive.sim.arrays import Doubles
from raydrive.sim.config import Bicycle, Config, Episode, Room, Slider
from raydrive.sim.config.vehicles import MOTOR_SPANS
from raydrive.sim.errors import InputError

from ..protocol import AGE_STEP_S, AskDrive, Drive, Message, Odometry, Velocity, encode
from ..sources.simulated import SimulatedRobot
from .board import VirtualBoard
from .faults import Faults

FLOOR_M, GAP_M = 1.5, 0.4  # The side of its square room, and what lies between it and the wall ahead.
TICKS = 3  # In a period.
COUNTS_PER_M = 200  # As the board believes.


@dataclass(frozen=True)
class HiddenMotors:
    """The truth. A car has the first of each pair."""

    start_duties: tuple[float, float] = (0.25, 0.25)
    full_speeds_m_s: tuple[float, float] = (0.8, 0.8)
    track_m: float = 0.15
    lag_s: float = 0.3
    signs: tuple[int, int] = (1, 1)  # -1 is a motor, or a car's steering, that is wired backwards.
    swapped: tuple[int, int] = (0, 0)  # Two sensors.
    counts_per_m: tuple[float, float] | None = None  # Below 0, an encoder is wired backwards.
    steer_centre_us: float = 1500
    steer_lock_us: float = 400

    @classmethod
    def drawn(cls, seed: int, car: bool = False) -> Self:
        uniform = np.random.default_rng(seed).uniform
        start, full_m_s = (uniform(0.07, 0.11), uniform(4, 6)) if car else (uniform(0.18, 0.28), uniform(0.65, 1.0))
        lead = math.copysign(uniform(0.06, 0.15), uniform(-1, 1)) / 2 * (not car)
        steering = {"steer_centre_us": uniform(1470, 1530), "steer_lock_us": uniform(330, 480)}
        speeds = full_m_s * (1 + lead), full_m_s * (1 - lead)
        return cls((start, start), speeds, uniform(0.13, 0.19), uniform(0.2, 0.4), **steering)  # type: ignore[arg-type]


class WallRobot(SimulatedRobot):
    """The simulator gives the ranges. The motors, and the turns that the sensors take, are worked out here."""

    def __init__(self, config: Config, seed: int, hidden: HiddenMotors, drive: Drive) -> None:
        self.hidden, self.drive, self.vehicle, self._groups = hidden, drive, config.vehicle, config.sensors.groups
        self._tick_s, self._wired = config.episode.period_s / TICKS, np.arange(config.sensors.count)
        self._wired[list(hidden.swapped)] = hidden.swapped[::-1]
        ideal = dict.fromkeys(("delay_s", *MOTOR_SPANS), 0.0) | {"speed_factor": 1.0, "accel_m_s2": None}
        world = replace(
            config,
            episode=Episode(self._tick_s, 1, passes=0, time_limit_s=1e6),
            vehicle=replace(config.vehicle, **ideal),
            course=Room(width_m=FLOOR_M, length_m=FLOOR_M, furniture_per_m2=0),
            sensors=replace(config.sensors, groups=1, refresh_s=0.0),
            practice={},
            goal=None,
        )
        super().__init__(world, seed)

    def restart(self) -> None:
        super().restart()
        car, y_m = self.simulator.cars, FLOOR_M - GAP_M - self.vehicle.size_m[1] / 2
        car["x"], car["y"], car["heading"], car["sin"], car["cos"] = FLOOR_M / 2, y_m, 0, 0, 1
        self.scan = self.simulator.step(np.zeros((1, 3), np.int16))[0][self._wired]
        self.ages_s, self._ticks = np.zeros(len(self.scan)), 0
        self.speeds_m_s: Doubles = np.zeros(2)
        self.place_m, self.yaw_rad, self._curvature = 0j, 0.0, 0.0  # The first two are by the encoders.

    def step(self, velocity: Velocity) -> None:
        """As the sketch does it, by the constants that it believes."""
        forward, turn, drive = velocity[0], velocity[2], self.drive
        swing = 0 if isinstance(self.vehicle, Bicycle) else turn * drive.span_mm / 2000
        asked, start = np.array([forward + swing, forward - swing]), np.array(drive.start_duties) / 1000
        if isinstance(self.vehicle, Bicycle) and forward:
            pulse_us = drive.steer_centre_us + drive.steer_lock_us * np.clip(
                turn * drive.span_mm / forward / 1000, -1, 1
            )
            lock = self.hidden.signs[1] * (pulse_us - self.hidden.steer_centre_us) / self.hidden.steer_lock_us
            self._curvature = lock * self.vehicle.turn_rad_s(1)
        for _ in range(TICKS):
            self.tick(np.sign(asked) * (start + (1 - start) * np.abs(asked) / drive.full_speeds_mm_s))

    def odometry(self, session: int = 0, seq: int = 0) -> Odometry | None:
        pose = self.place_m.real, self.place_m.imag, self.yaw_rad
        return Odometry.of(session, seq, pose, (0, 0)) if self.drive.encoders else None

    def tick(self, duties: Doubles) -> None:
        hidden, start = self.hidden, np.array(self.hidden.start_duties)
        above = np.maximum(np.abs(duties) - start, 0) / (1 - start)
        settled = np.sign(duties) * hidden.signs * above * hidden.full_speeds_m_s
        change = (settled - self.speeds_m_s) * -math.expm1(-self._tick_s / hidden.lag_s)
        left, right = mean = settled - change * hidden.lag_s / self._tick_s
        self.speeds_m_s += change
        steered = isinstance(self.vehicle, Bicycle)
        forward, turn = (
            (left, left * self._curvature) if steered else ((left + right) / 2, (left - right) / hidden.track_m)
        )
        scan = self.simulator.step(np.rint([[1000 * forward, 0, 1000 * turn]]).astype(np.int16))[0][self._wired]
        self._ticks += 1
        self.ages_s += self._tick_s
        turn_of = slice(self._ticks % self._groups, None, self._groups)
        self.scan[turn_of], self.ages_s[turn_of] = scan[turn_of], 0
        left, right = mean * self._tick_s * np.array(hidden.counts_per_m or 0) / COUNTS_PER_M
        turned = (right - left) / (self.drive.span_mm / 1000)
        self.place_m += (left + right) / 2 * np.exp(1j * (self.yaw_rad + turned / 2))
        self.yaw_rad += turned


class WallBoard(VirtualBoard):
    """It believes what a new sketch does."""

    robot: WallRobot

    def __init__(
        self, config: Config, seed: int, lockstep: bool, faults: Faults, watchdog_s: float | None, hidden: HiddenMotors
    ) -> None:
        vehicle = config.vehicle
        if isinstance(vehicle, Slider):
            raise InputError("--wall needs a robot with wheels, such as home or car.")
        super().__init__(config, seed, lockstep, faults, watchdog_s)
        car, counts = isinstance(vehicle, Bicycle), hidden.counts_per_m is not None
        drive = Drive(
            session=0,
            encoders=2 * counts,
            um_per_256_counts=256_000_000 // COUNTS_PER_M * counts,
            span_mm=round(1000 / vehicle.turn_rad_s(1)) if car else 150,
            steer_centre_us=1500 * car,
            steer_lock_us=400 * car,
            start_duties=(100, 100) if car else (250, 250),
            full_speeds_mm_s=(5000, 5000) if car else (800, 800),
            sensor_order=tuple(range(config.sensors.count)),
        )
        self.robot = WallRobot(config, seed, hidden, drive)

    def _answer(self, message: Message) -> bytes:
        if isinstance(message, AskDrive):
            return encode(replace(self.robot.drive, session=self.interlock.session))
        return super()._answer(message)

    def _ages(self) -> bytes:
        return np.rint(self.robot.ages_s / AGE_STEP_S).astype(np.uint8).tobytes()
