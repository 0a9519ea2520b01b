"""Whether the motors may move: one table of states, and the one object that sends them anything."""

from contextlib import suppress
from enum import StrEnum, auto

from raydrive.sim.errors import LinkError

from ..devices import DISARMED, PAUSED, TOO_SLOW, Motors, Setpoint
from ..protocol import Velocity
from .remote import Remote

LATCH_S = 0.25  # As on a board of our own, a stop that lasts this long waits for a person.


class Phase(StrEnum):
    IDLE = auto()  # Not armed. A run that was started without `arm` gets no further.
    READY = auto()  # Armed, and yet to move, so no watchdog is running.
    MOVING = auto()  # The only phase in which a velocity goes out.
    PAUSED = auto()  # Stopped by the guard or for want of a scan. It clears by itself, if it does so soon.
    LATCHED = auto()  # Stopped until a person says otherwise.
    RELEASED = auto()  # A person has said so, and the motors have yet to be told.
    OFFLINE = auto()  # The link is lost.


class Event(StrEnum):
    ENABLE = auto()  # The run may move, and its scans have been seen to come fast enough.
    MOVE = auto()  # The controller chose a velocity.
    PAUSE = auto()  # It chose to stop.
    STOP = auto()  # A person said stop.
    TRIP = auto()  # A watchdog fired, on the board or here, or the guard found a fault.
    ARM = auto()  # A person said arm.
    RESTART = auto()  # The motors have cleared their own latch.
    LOSE_LINK = auto()
    REGAIN_LINK = auto()


_INTERRUPTS = {Event.STOP: Phase.LATCHED, Event.TRIP: Phase.LATCHED, Event.LOSE_LINK: Phase.OFFLINE}

# An event that is not in a phase's row changes nothing, and is not remembered: an early "arm" cannot undo a later stop.
TRANSITIONS: dict[Phase, dict[Event, Phase]] = {
    Phase.IDLE: {Event.ENABLE: Phase.READY, **_INTERRUPTS},
    Phase.READY: {Event.MOVE: Phase.MOVING, **_INTERRUPTS},
    Phase.MOVING: {Event.PAUSE: Phase.PAUSED, **_INTERRUPTS},
    Phase.PAUSED: {Event.MOVE: Phase.MOVING, **_INTERRUPTS},
    Phase.LATCHED: {Event.ARM: Phase.RELEASED, Event.LOSE_LINK: Phase.OFFLINE},
    # A board goes on reporting its old trip until the restart, so that is no news here.
    Phase.RELEASED: {Event.RESTART: Phase.IDLE, Event.STOP: Phase.LATCHED, Event.LOSE_LINK: Phase.OFFLINE},
    Phase.OFFLINE: {Event.REGAIN_LINK: Phase.LATCHED},
}
_HELD = {Phase.LATCHED, Phase.RELEASED, Phase.OFFLINE}
_WATCHED = {Phase.MOVING, Phase.PAUSED}
_ARMED = {Phase.READY, *_WATCHED}


class Supervisor:
    """Turns what the person, the motors and the controller say into events, and obeys the table. It is told the time.

    `cause` names what is holding the motors until a person arms them again, and is otherwise empty.
    """

    def __init__(self, motors: Motors, remote: Remote, *, arm: bool, period_s: float) -> None:
        self.phase, self.cause = Phase.IDLE, ""
        self._motors, self._remote, self._arm = motors, remote, arm
        self._arm_requests = remote.arm_requests
        self._keeps_watchdog = motors.needs_arming and not motors.latches_itself
        self._longest_gap_s = max(LATCH_S, TOO_SLOW * period_s)
        self._now_s = self._sent_s = self._moved_until_s = 0.0

    def watch(self, now_s: float, proven: bool) -> None:
        """Take in all that bears on the next setpoint. `proven` says that scans come fast enough to drive by."""
        self._now_s = now_s
        self._hear_person()
        if self._motors.tripped:
            self._on(Event.TRIP, self._motors.tripped)
        elif self._keeps_watchdog and self.phase in _WATCHED:
            if now_s - self._sent_s > self._longest_gap_s:  # The device's own has fired, and it cannot say so.
                self._on(Event.TRIP, "a gap between commands")
            elif self.phase is Phase.PAUSED and now_s - self._moved_until_s >= LATCH_S:
                self._on(Event.TRIP, f"a stop of more than {LATCH_S:g} s")
        if self.phase not in _ARMED and proven and self._arm:
            self._on(Event.ENABLE)

    def send(self, velocity: Velocity, action: int | None, waiting: bool = False) -> Setpoint:
        """Pass a decision on to the motors, or a stop in its place. An action of None is a stop. Returns what went.

        `waiting` for an obstacle never latches, even on a wire that has no way but a stop to say it.
        """
        if moving := self.phase is Phase.MOVING:
            self._moved_until_s = self._now_s
        if action is None or not moving:
            self._on(Event.PAUSE if action is None else Event.MOVE)
            moving = self.phase is Phase.MOVING
        if waiting and not self._motors.takes_velocity:
            moving = False
        stop = PAUSED if self.phase in _ARMED else DISARMED
        setpoint = Setpoint(velocity, action, True) if moving else stop
        self._sent_s = self._now_s
        self._motors.send(setpoint)
        return setpoint

    def distrust(self) -> None:
        """The guard has found a fault that standing still would only hide, so real motors latch at once."""
        if self._motors.needs_arming:
            self._on(Event.TRIP, "the guard")

    def restart(self) -> bool:
        """Clear the latch if a person has asked for that. Returns whether it did."""
        self._hear_person()
        if self.phase is not Phase.RELEASED:
            return False
        self._motors.rearm()
        self._on(Event.RESTART)
        return True

    def lose_link(self) -> None:
        self._on(Event.LOSE_LINK, "a lost link")
        self.disarm()  # The motors may be on another port, which still works.

    def regain_link(self) -> None:
        self._on(Event.REGAIN_LINK)

    def disarm(self) -> None:
        """Send a last stop, if the link can still carry one."""
        with suppress(LinkError):
            self._motors.send(DISARMED)

    def _hear_person(self) -> None:
        heard, self._arm_requests = self._arm_requests, self._remote.arm_requests
        if self._remote.stopped:
            self._on(Event.STOP, "the user")
        elif heard != self._arm_requests:
            self._on(Event.ARM)

    def _on(self, event: Event, cause: str = "") -> None:
        if phase := TRANSITIONS[self.phase].get(event):
            self.phase, self.cause = phase, (self.cause or cause) if phase in _HELD else ""
            if phase is Phase.LATCHED:
                self._arm_requests = self._remote.arm_requests  # A wish to arm from before the stop does not count.
