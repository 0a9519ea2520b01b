"""A person's hold on a running loop, from another thread or a signal."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from raydrive.sim.arrays import Bools, Doubles, Floats
from raydrive.sim.pilot import Fault, Reflex
from raydrive.sim.pilot.actions import ActionTable
from raydrive.sim.pilot.assist import LET_GO, Wish, wish_of
from raydrive.sim.view.way import Way

from ..devices import Goal
from ..protocol import Pose, Twist, Velocity
from ..recording import NO_POINTS

WISH_S = 0.3  # A wish that is not renewed in this time counts as letting go.
RESTING = "yours to steer"  # The status while a person asks for nothing.


class State(NamedTuple):
    """One moment of a run or a probe. Its arrays are never changed afterwards."""

    time_s: float
    step: int
    angles_deg: tuple[float, ...]
    ranges_m: Floats  # inf is clear, and nan is unknown.
    dead: Bools
    q: Floats | None  # None in a probe.
    action: int  # A row of `table`, or its stop.
    velocity: Velocity
    armed: bool
    status: str
    range_m: float
    latency_s: float = math.nan  # From the scan's arrival to its answer.
    table: ActionTable | None = None  # What the actions are, unless it is a probe.
    mounts_m: tuple[tuple[float, float], ...] = ()  # Where the policy's sensors sit, as [right, forward].
    points_m: Doubles = NO_POINTS  # The nearby points, as [ahead, right].
    reflex: Reflex = Reflex.FOLLOWED
    fault: Fault = Fault.SOUND
    pose: Pose | None = None
    measured: Twist | None = None
    wish: Wish | None = None  # Only in an assisted run.
    way: Way | None = None  # Only in a run to goals.


class Remote:
    """A set of buttons, which the loop only reads. Each returns at once, and the loop never waits for a reader.

    With `gives_goals`, a run that has no goal waits for `go_to`, and stays for the next when it has arrived.
    """

    def __init__(self, *, gives_goals: bool = False) -> None:
        self.gives_goals = gives_goals
        self.watched = False  # Someone draws `newest`, which then has the route and the grid.
        self.goal: Goal | None = None
        self.newest: State | None = None
        self.stopped = self.quitting = False
        self.arm_requests = 0
        self._wished = LET_GO, -math.inf

    def go_to(self, x_m: float, y_m: float) -> None:
        """Make for this place, in the frame of the run's goals, in place of any others."""
        self.goal = float(x_m), float(y_m)

    def steer(self, forward: float, turn: float) -> None:
        """In an assisted run, ask for a speed and a clockwise turn, from -1 to 1. Keep asking, or the robot stops."""
        self._wished = wish_of(forward, turn), time.monotonic()

    @property
    def wish(self) -> Wish:
        wish, at_s = self._wished
        return wish if time.monotonic() - at_s < WISH_S else LET_GO

    def stop(self) -> None:
        """Stop the motors with the next command, and keep them stopped until `arm`."""
        self.stopped = True

    def arm(self) -> None:
        """Go on after a stop that has latched. This cannot arm a run that was started unarmed."""
        self.stopped = False
        self.arm_requests += 1

    def quit(self) -> None:
        """Stop the motors and end the run."""
        self.quitting = True


@contextmanager
def on_termination(act: Callable[[], object], *, interrupt: bool = False) -> Iterator[None]:
    """Call `act` on the signals that would end the process with no clean-up, and with `interrupt` on Ctrl-C too."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    numbers += [signal.SIGINT] * interrupt
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, lambda *_: act()) for number in numbers if in_main_thread}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
