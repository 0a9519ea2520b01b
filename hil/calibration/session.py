"""Driving by hand-picked velocities, under the supervisor, and keeping all that was sent and seen."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import NamedTuple, TypeVar

import numpy as np

from raydrive.sim.arrays import Bools, Doubles
from raydrive.sim.errors import RaydriveError
from raydrive.sim.pilot.actions import usual_action

from ..loop.pace import LivePace, Pace
from ..loop.remote import Remote
from ..loop.supervisor import Phase, Supervisor
from ..protocol import AGE_STEP_S, AT_REST, Velocity
from ..sources.board import BoardSource

CLOSEST_M = 0.08  # Nothing is driven at, and nothing is turned beside, that is nearer than this.
BLIND_S, LISTEN_S, REST_S = 0.5, 0.7, 0.9
Result = TypeVar("Result")


class Halted(RaydriveError):
    """The calibration could not go on. The motors are stopped, and nothing is written."""


class Log(NamedTuple):
    """A row for each of the board's periods. A row's command was given once its scan had been seen."""

    period_s: float
    commands: Doubles  # (rows, [forward m/s, clockwise rad/s])
    ranges_m: Doubles  # (rows, channels)
    ages_s: Doubles
    poses: Doubles  # (rows, 3), by the encoders, or nan.

    @property
    def times_s(self) -> Doubles:
        """When each range was measured."""
        return self.period_s * np.arange(len(self.commands))[:, None] - self.ages_s


class Session:
    def __init__(self, board: BoardSource, remote: Remote) -> None:
        self.board, self.period_s, self._remote = board, board.info.period_s, remote
        self._supervisor = Supervisor(board, remote, arm=True, period_s=self.period_s)
        self._pace = (LivePace if board.live else Pace)(board, self.period_s)
        self._rows: list[Doubles] = []
        self._channels, self._seq = len(board.info.angles_deg), 0
        self._fresh = max(
            math.ceil(board.info.refresh_ms / 1000 / self.period_s), 1
        )  # The scans that may share a reading.

    def __len__(self) -> int:
        return len(self._rows)

    def ticks(self, seconds: float) -> int:
        return max(round(seconds / self.period_s), 1)

    def log(self, start: int = 0) -> Log:
        commands, poses, ranges_m, ages_s = np.split(np.array(self._rows[start:]), [2, 5, 5 + self._channels], axis=1)
        return Log(self.period_s, commands, ranges_m, ages_s, poses)

    def recent_m(self, span_s: float = 0.0) -> Doubles:
        """Each channel's median over its last few readings, so that no spike counts. Unknown counts as clear."""
        ranges_m = self.log(-max(2 * self._fresh + 1, self.ticks(span_s))).ranges_m
        return np.asarray(np.median(np.where(np.isnan(ranges_m), np.inf, ranges_m), axis=0))

    def seen_m(self, channels: Bools, span_s: float = 0.0) -> float:
        """The distance to something that these channels are known to face, so that a lost echo need not count."""
        ranges_m = self.log(-max(2 * self._fresh + 1, self.ticks(span_s))).ranges_m[:, channels]
        nearest_m = np.fmin.reduce(ranges_m, axis=1)
        heard_m = nearest_m[np.isfinite(nearest_m)]
        return float(np.median(heard_m)) if len(heard_m) else math.inf

    def begin(self) -> None:
        """Wait, with the motors off, until scans are known to come in time and the board could have answered."""
        while self._supervisor.phase is not Phase.READY or len(self) < self.ticks(LISTEN_S) + 3 * self._fresh:
            if self.board.drive is None:
                self.board.ask_drive()
            self.step(AT_REST, stopped=True)

    def step(self, velocity: Velocity, stopped: bool = False) -> None:
        """Answer the next scan. A rest is no stop, which would latch; any stop that does ends the calibration."""
        sample = self._pace.next_sample()
        self._supervisor.watch(perf_counter(), self._pace.proven)
        if cause := "the user" if self._remote.quitting else self._supervisor.cause:
            raise Halted(f"Stopped by {cause}. Nothing was written.")
        if sample.scan_m is None:
            if self._supervisor.phase is Phase.IDLE:
                return
            raise Halted("The scans stopped coming, so the motors were stopped. Nothing was written.")
        scan, command = self.board.scan, np.array(velocity[::2]) / 1000
        missed = (scan.seq - self._seq - 1) & 0xFFFF if self._rows else 0
        for _ in range(min(missed, self.ticks(REST_S))):
            self._rows.append(
                np.concatenate([self._rows[-1][:2], np.full(3 + self._channels, np.nan), [0] * self._channels])
            )
        ages_s = np.frombuffer(scan.ages, np.uint8) * AGE_STEP_S
        self._seq = scan.seq
        self._rows.append(np.concatenate([command, sample.pose or [np.nan] * 3, sample.scan_m, ages_s]))
        if any(velocity):
            self._check_sight()
        self._supervisor.send(velocity, None if stopped else usual_action(velocity[0], velocity[2]))

    def hold(self, velocity: Velocity, ticks: int) -> None:
        for _ in range(ticks):
            self.step(velocity)

    def rest(self) -> None:
        self.hold(AT_REST, self.ticks(REST_S))

    def think(self, work: Callable[[], Result]) -> Result:
        """Do something slow while the robot rests. A board in real time must be answered meanwhile."""
        if not self.board.live:
            return work()
        with ThreadPoolExecutor(1) as worker:
            result = worker.submit(work)
            while not result.done():
                self.step(AT_REST)
            return result.result()

    def end(self) -> None:
        self._supervisor.disarm()

    def _check_sight(self) -> None:
        unknown = np.isnan(self.log(-self.ticks(BLIND_S) - self._fresh).ranges_m).all(axis=0)
        if unknown.any():  # Any sensor may yet turn out to be the one that looks ahead.
            raise Halted(
                f"Sensor {unknown.argmax()} gives no reading, so the motors were stopped. Try `raydrive probe`."
            )
        if (nearest_m := self.recent_m().min()) < CLOSEST_M:
            raise Halted(f"Something is only {nearest_m:.2f} m away, so the motors were stopped. Make more room.")
