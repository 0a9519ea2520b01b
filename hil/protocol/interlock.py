"""A board's rules for its motors. firmware_stub/core/rd_interlock.c is the same thing in C."""

from raydrive.sim.pilot import STOP

from .messages import AT_REST, NO_SESSION, VERSION, Command, Hello, Info, State, VehicleKind, Velocity


class Interlock:
    """Decides what the motors may do. It is told the time, which in lockstep is the simulated time."""

    def __init__(self, info: Info) -> None:
        self.info = info
        self.session = NO_SESSION
        self.seq = 0  # Of the newest scan.
        self.state = State.IDLE
        self.action = STOP
        self.velocity = AT_REST
        self._answerable = 0  # How many of the newest scans may still be answered.
        self._fed_ms = 0.0

    def next_scan(self) -> int:
        """The number for a new scan."""
        self.seq = (self.seq + 1) & 0xFFFF
        self._answerable = 1 if self.info.lockstep else min(self._answerable, self.info.max_lag) + 1
        return self.seq

    def greet(self, hello: Hello) -> None:
        """Only a new session clears a latch, so nothing that an old one left in a buffer can."""
        if hello.version == VERSION and hello.session not in (NO_SESSION, self.session):
            self.session = hello.session
            self._halt(State.IDLE)

    def watch(self, now_ms: float) -> None:
        if self.state is State.ARMED and now_ms - self._fed_ms >= self.info.watchdog_ms:
            self._halt(State.TIMED_OUT)

    def obey(self, command: Command, now_ms: float) -> bool:
        """Returns whether the command was timely: the first answer, in this session, to a recent scan."""
        self.watch(now_ms)
        lag = (self.seq - command.seq) & 0xFFFF
        timely = command.session == self.session != NO_SESSION and lag < self._answerable
        if timely:
            self._answerable = lag
        if not command.arm:
            self._halt(State.DISARMED if self.state is State.ARMED else self.state)
        elif command.action == STOP:
            # Only the first stop feeds the watchdog, so one that outlasts it latches.
            if timely and self.action != STOP:
                self._fed_ms = now_ms
            self._halt(self.state)
        elif timely and self.state in (State.IDLE, State.ARMED):
            self.state, self.action, self._fed_ms = State.ARMED, command.action, now_ms
            self.velocity = self._limited(*command.velocity)
        return timely

    def _halt(self, state: State) -> None:
        self.state, self.action, self.velocity = state, STOP, AT_REST

    def _limited(self, forward: int, right: int, turn: int) -> Velocity:
        if right and self.info.vehicle is VehicleKind.DIFFERENTIAL:
            right, turn = 0, 0x7FFF if right > 0 else -0x7FFF  # The bench mapping: it turns, as it cannot slide.
        forward, right, turn = (
            max(-limit, min(value, limit))
            for value, limit in zip((forward, right, turn), self.info.limits, strict=True)
        )
        return forward, right, turn
