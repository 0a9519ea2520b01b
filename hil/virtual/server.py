"""A virtual board on a real port, with a clock and a cable that can fail."""

import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from raydrive.sim.config import ConfigSource, load_config

from ..loop.report import Report
from ..protocol import NO_SESSION, Outcome, State
from ..sources.opening import open_port
from .board import VirtualBoard
from .endpoints import Socket, Terminal
from .faults import JUMP_MM, Faults, Wire
from .wall import HiddenMotors, WallBoard

if TYPE_CHECKING:
    from raydrive.agent.policy import Policy

LONGEST_WAIT_S = 0.05  # So that a request to quit is seen soon.
_NEWS = {
    State.IDLE: "Waiting to be armed.",
    State.ARMED: "Armed.",
    State.TIMED_OUT: "The watchdog has stopped the motors.",
    State.DISARMED: "The host has stopped the motors.",
}


class BoardServer:
    """Open `port` with pyserial. `serve` blocks until `quit`; as a context manager it serves from a thread."""

    def __init__(
        self,
        config: ConfigSource = "classic",
        seed: int = 0,
        *,
        lockstep: bool = False,
        faults: Faults | None = None,
        watchdog_s: float | None = None,
        socket: bool = os.name != "posix",
        notify: Callable[[str], object] = lambda _: None,
        wall: HiddenMotors | None = None,
    ) -> None:
        self.faults = faults = faults or Faults()
        settings = load_config(config), seed, lockstep, faults, watchdog_s
        self.board = WallBoard(*settings, wall) if wall else VirtualBoard(*settings)
        self._endpoint = Socket() if socket else Terminal(stable=faults.unplug_s is not None)
        self.port, self._notify = self._endpoint.name, notify
        rng = np.random.default_rng(seed)
        self._inward, self._outward = Wire(faults, rng), Wire(faults, rng)
        self._quit = threading.Event()
        self._boots_at = math.inf if faults.boot_s or faults.banner else None  # inf: when the host first speaks.
        self._scan_at = math.inf if lockstep else 0.0
        self._stalled_until = -math.inf
        self._greeted_s: float | None = None
        events: list[tuple[float | None, Callable[[float], object]]] = [
            (faults.reset_at_s, self._reset),
            (faults.stall_at_s, self._stall),
            (faults.unplug_at_s, self._unplug),
            (faults.freeze_at_s, self._freeze),
            (faults.jam_at_s, self._jam),
            (faults.odometry_freeze_at_s, self._freeze_odometry),
            (faults.odometry_jump_at_s, self._jolt_odometry),
            (faults.odometry_end_at_s, self._end_odometry),
        ]
        self._events = sorted(((at, act) for at, act in events if at is not None), key=lambda event: event[0])
        self._told = (State.IDLE, Outcome.RUNNING)

    def serve(self) -> None:
        try:
            while not self._quit.is_set():
                due = min(self._inward.next_arrival, self._outward.next_arrival, self._boots_at or self._scan_at)
                self._turn(self._endpoint.read(min(max(due - time.monotonic(), 0), LONGEST_WAIT_S)), time.monotonic())
        finally:
            self._endpoint.close()

    def quit(self) -> None:
        self._quit.set()

    def __enter__(self) -> Self:
        self._thread = threading.Thread(target=self.serve, name="virtual board", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.quit()
        self._thread.join()

    def _turn(self, heard: bytes, now: float) -> None:
        if self._boots_at is not None:
            if heard and self._boots_at == math.inf:
                self._boots_at = now + self.faults.boot_s
            if now < self._boots_at:
                return
            self._boots_at = None
            self._outward.put(self.board.boot(), now)
        self._inward.put(heard, now)
        said = self.board.receive(self._inward.take(now), now)
        if now >= self._scan_at:
            period_s = self.board.info.period_s / self.faults.rate_factor
            self._scan_at = max(self._scan_at + period_s, now + period_s / 2)
            scan = self.board.step(now)
            if not self._outward.is_busy(now):  # A scan that had to queue would be old when it arrived.
                said += scan
        if now >= self._stalled_until:
            self._outward.put(said, now)
        if data := self._outward.take(now):
            self._endpoint.write(data)
        self._tell()
        if self._events:
            self._strike(now)

    def _strike(self, now: float) -> None:
        clock_s = self.board.clock_s(now)
        if self._greeted_s is None and self.board.interlock.session != NO_SESSION:
            self._greeted_s = clock_s
        if self._greeted_s is not None and clock_s - self._greeted_s >= self._events[0][0]:
            self._events.pop(0)[1](now)

    def _reset(self, now: float) -> None:
        self.board.boot()
        self._boots_at = now + self.faults.boot_s

    def _stall(self, now: float) -> None:
        self._stalled_until = now + self.faults.stall_s

    def _freeze(self, now: float) -> None:
        self._notify("The readings are frozen.")
        self.board.frozen_scan = self.board.robot.scan.copy()

    def _jam(self, now: float) -> None:
        self._notify("The wheels are jammed.")
        self.board.jammed = True

    def _freeze_odometry(self, now: float) -> None:
        self._notify("The odometry is frozen.")
        self.board.frozen_odometry = self.board.robot.odometry()

    def _jolt_odometry(self, now: float) -> None:
        self._notify("The odometry has jumped.")
        self.board.odometry_error_mm = JUMP_MM

    def _end_odometry(self, now: float) -> None:
        self._notify("The odometry has ended.")
        self.board.has_odometry = False

    def _unplug(self, now: float) -> None:
        self._notify("Unplugged.")
        self._endpoint.unplug()
        self._reset(now)
        if self.faults.unplug_s is None:
            self.quit()
        elif not self._quit.wait(self.faults.unplug_s):
            self._endpoint.plug_in()

    def _tell(self) -> None:
        state, outcome = self.board.interlock.state, self.board.robot.outcome
        if state != self._told[0]:
            self._notify(_NEWS[state])
        if outcome and outcome != self._told[1]:
            self._notify(f"Episode over ({self.board.robot.ending}), with {self.board.robot.passed} passed.")
        self._told = state, outcome


def drive_virtual(
    policy: "str | Path | Policy", seed: int = 0, *, lockstep: bool = True, faults: Faults | None = None, **options: Any
) -> Report:
    """Drive one episode of the policy's own scenario, armed, through pyserial. `options` are those of `drive`."""
    from raydrive.agent.policy import Policy  # A board alone needs no onnxruntime.

    from ..loop.driving import drive

    policy = Policy.load(policy)
    with BoardServer(policy.config, seed, lockstep=lockstep, faults=faults) as server:
        if (trips := server.board.robot.simulator.trips) and not options.get("goals"):
            goal = complex(trips.records["told_goal"][0])
            options["goals"] = [(goal.real, goal.imag)]
        return drive(policy, open_port(server.port), arm=True, **options)
