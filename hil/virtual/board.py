"""The virtual board's firmware. It touches no port, and is told the time."""

import math

import numpy as np
from msgspec.structs import replace

from raydrive.sim.arrays import Floats
from raydrive.sim.config import Config
from raydrive.sim.config.fields import bounds
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Pilot, Spec

from ..protocol import (
    AGE_STEP_S,
    AT_REST,
    NO_SESSION,
    AskOdometry,
    Command,
    Decoder,
    Hello,
    Info,
    Interlock,
    Message,
    Odometry,
    Outcome,
    Ping,
    Pong,
    Scan,
    State,
    VehicleKind,
    encode,
)
from ..sources.simulated import SimulatedRobot
from .faults import BANNER, Faults

WATCHDOG_S = 0.25


def describe(config: Config, lockstep: bool, watchdog_s: float | None) -> Info:
    period_s, sensors = config.episode.period_s, config.sensors
    watchdog_s = max(WATCHDOG_S, 2.5 * period_s) if watchdog_s is None else watchdog_s
    if not period_s < watchdog_s <= 65:
        raise InputError(f"The watchdog's time must be longer than the period ({period_s:g} s), and at most 65 s.")
    return Info(
        vehicle=VehicleKind[config.vehicle.kind.upper()],
        lockstep=lockstep,
        period_us=round(1e6 * period_s),
        refresh_ms=min(round(1000 * bounds(sensors.refresh_s)[1]), 0xFFFF),
        watchdog_ms=round(1000 * watchdog_s),
        limits=tuple(np.abs(Pilot(Spec.of(config)).velocities).max(axis=0).tolist()),
        min_range_mm=round(1000 * sensors.min_range_m),
        max_range_mm=math.ceil(1000 * sensors.range_m) + 1,
        angles_deg=sensors.directions_deg,
    )


class VirtualBoard:
    """Each method returns the bytes that the board sends. In lockstep its clock is the simulated time."""

    def __init__(self, config: Config, seed: int, lockstep: bool, faults: Faults, watchdog_s: float | None) -> None:
        self.info, self.faults = describe(config, lockstep, watchdog_s), faults
        if max((*faults.dead, *faults.zero, *faults.stuck), default=0) >= config.sensors.count:
            raise InputError(f"--fault counts channels from 0 to {config.sensors.count - 1}.")
        self.robot = SimulatedRobot(config, seed)
        self.steps = 0
        self._first_scan = self.robot.scan.copy()
        self.frozen_scan: Floats | None = None
        self._driven = self.jammed = False
        self.has_odometry, self.odometry_error_mm = not faults.no_odometry, 0
        self.frozen_odometry: Odometry | None = None
        self.boot()

    def boot(self) -> bytes:
        self._odometry_for = -1  # The session that has asked for it.
        if trips := self.robot.simulator.trips:  # A board counts from where it stood at boot.
            trips.records["odometry"] = trips.records["odometry_yaw"] = trips.poses[:] = 0
        self.interlock, self._decoder = Interlock(self.info), Decoder()
        self.interlock.next_scan()
        return BANNER * self.faults.banner + encode(self.info)

    def clock_s(self, now: float) -> float:
        return self.steps * self.info.period_s if self.info.lockstep else now

    def receive(self, data: bytes, now: float) -> bytes:
        answers = []
        for message in self._decoder.feed(data):
            if isinstance(message, Command):
                timely = self.interlock.obey(message, 1000 * self.clock_s(now))
                self._driven |= self.interlock.state is State.ARMED
                if self.info.lockstep:
                    answers.append(self.step(now) if timely else self._scan())
            elif isinstance(message, Hello):
                answers.append(self._greet(message))
            else:
                answers.append(self._answer(message))
        return b"".join(answers)

    def _answer(self, message: Message) -> bytes:
        if isinstance(message, AskOdometry):
            self._odometry_for = message.session
        return encode(Pong(message.token)) if isinstance(message, Ping) else b""

    def _ages(self) -> bytes:
        return b""

    def step(self, now: float) -> bytes:
        """Let one period pass, and scan."""
        self.interlock.watch(1000 * self.clock_s(now))
        self.robot.step(AT_REST if self.jammed else self.interlock.velocity)
        self.steps += 1
        # The road does not wait for a host to turn up.
        if self.robot.outcome and not self._driven:
            self.robot.restart()
        self.interlock.next_scan()
        return self._scan()

    def _greet(self, hello: Hello) -> bytes:
        session = self.interlock.session
        self.interlock.greet(hello)
        if self.interlock.session != session:
            # In real time, arming again after a stop goes on from the same place.
            if self.info.lockstep or not self._driven or self.robot.outcome is not Outcome.RUNNING:
                self.robot.restart()
                self._driven = False
            self.interlock.next_scan()
        return encode(replace(self.info, session=self.interlock.session)) + self._scan() * self.info.lockstep

    def _scan(self) -> bytes:
        lock, faults, ranges_m, ages = self.interlock, self.faults, self.robot.scan, self._ages()
        if self.frozen_scan is not None:
            ranges_m = self.frozen_scan
        if faults.dead or faults.zero or faults.stuck:
            ranges_m, stuck = ranges_m.copy(), list(faults.stuck)
            ranges_m[stuck] = self._first_scan[stuck]
            ranges_m[list(faults.dead)], ranges_m[list(faults.zero)] = np.nan, 0
            age = min(round(self.steps * self.info.period_s / AGE_STEP_S), 255)
            ages = bytes(age * (channel in stuck) for channel in range(len(ranges_m)))
        outcome, passed = self.robot.outcome, self.robot.passed
        scan = Scan(lock.session, lock.seq, lock.state, lock.action, outcome, passed, ranges_m, ages)
        return self._odometry() + encode(scan)

    def _odometry(self) -> bytes:
        lock = self.interlock
        asked = self.has_odometry and self._odometry_for == lock.session != NO_SESSION
        if not (asked and (odometry := self.frozen_odometry or self.robot.odometry())):
            return b""
        return encode(
            replace(odometry, session=lock.session, seq=lock.seq, x_mm=odometry.x_mm + self.odometry_error_mm)
        )
