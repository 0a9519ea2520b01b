"""What a host and a board say to each other. docs/protocol.md gives the bytes."""

import math
from enum import IntEnum
from typing import Self

from msgspec import Struct

from raydrive.sim.arrays import Floats
from raydrive.sim.pilot import STOP

VERSION = 1
NO_SESSION = 0  # What a board reports from boot until a host greets it.
AGE_STEP_S = 0.01

Velocity = tuple[int, int, int]  # Forward mm/s, rightward mm/s, clockwise mrad/s.
AT_REST: Velocity = (0, 0, 0)

# These two follow ROS (REP 103): x is ahead, y is to the left, and yaw is anticlockwise.
Pose = tuple[float, float, float]  # x_m, y_m, yaw_rad.
Twist = tuple[float, float]  # forward_m_s, yaw_rad_s.
YAW_STEP_RAD = math.tau / 0x10000


class VehicleKind(IntEnum):
    SLIDER = 0
    DIFFERENTIAL = 1
    BICYCLE = 2


class State(IntEnum):
    IDLE = 0  # Not yet armed in this session.
    ARMED = 1
    TIMED_OUT = 2  # Latched by the watchdog.
    DISARMED = 3  # Latched by the host.


class Outcome(IntEnum):
    """How a virtual board's episode stands. A real board is always RUNNING."""

    RUNNING = 0
    CRASHED = 1
    FINISHED = 2
    OUT_OF_TIME = 3


class Mode(IntEnum):
    """How a board that holds a policy uses it."""

    STANDALONE = 1
    PROCESSOR = 2


class Resident(Struct, frozen=True):
    """The policy that a board holds."""

    mode: Mode
    sound: bool  # It passed its self-check.
    float32: bool
    policy_id: int
    weights_id: int


class Hello(Struct, frozen=True):
    """Asks for `Info`, and opens `session` unless that is NO_SESSION."""

    session: int
    version: int = VERSION


class Command(Struct, frozen=True):
    session: int
    seq: int  # Of the scan that it answers.
    arm: bool  # Held for as long as a person wants the motors live.
    action: int = STOP
    velocity: Velocity = AT_REST


class Ping(Struct, frozen=True):
    token: int


class Pong(Struct, frozen=True):
    token: int


class Info(Struct, frozen=True, kw_only=True):
    """A board's description of itself."""

    session: int = NO_SESSION
    vehicle: VehicleKind
    lockstep: bool = False
    period_us: int
    refresh_ms: int = 0  # The time in which every channel is measured once; 0 if each scan is wholly new.
    watchdog_ms: int = 250
    limits: Velocity  # Magnitudes.
    min_range_mm: int
    max_range_mm: int
    angles_deg: tuple[float, ...]  # Clockwise from ahead. The wire keeps hundredths.
    resident: Resident | None = None

    @property
    def period_s(self) -> float:
        return self.period_us / 1e6

    @property
    def max_lag(self) -> int:
        """By how many scans a command may trail the newest before it is late."""
        return min(max(self.watchdog_ms * 500 // self.period_us, 1), 250)


class OtherVersion(Struct, frozen=True):
    """Stands for an `Info` in a version of the protocol that this release does not speak."""

    version: int


class Scan(Struct, gc=False, eq=False):
    session: int
    seq: int
    state: State
    action: int  # The one that the motors are obeying, or STOP.
    outcome: Outcome
    passed: int
    ranges_m: Floats  # (channels,): inf is clear, nan is unknown.
    ages: bytes = b""  # One for each channel, in steps of AGE_STEP_S up to 255. Left empty, all are sent as 0.


class AskOdometry(Struct, frozen=True):
    """Asks for `Odometry` whenever `session` is the open one. A board that has none drops this."""

    session: int


class Odometry(Struct, frozen=True, gc=False):
    """Goes just before the scan with the same session and seq. y is to the left, and yaw is anticlockwise."""

    session: int
    seq: int
    x_mm: int
    y_mm: int
    yaw: int  # In steps of YAW_STEP_RAD, from -32,768 to 32,767.
    forward_mm_s: int
    yaw_mrad_s: int

    @classmethod
    def of(cls, session: int, seq: int, pose: Pose, measured: Twist) -> Self:
        """Rounded as on the wire."""
        x_m, y_m, yaw_rad = pose
        yaw = (round(yaw_rad / YAW_STEP_RAD) + 0x8000) % 0x10000 - 0x8000
        forward, turn = (max(-0x7FFF, min(round(1000 * rate), 0x7FFF)) for rate in measured)
        return cls(session, seq, round(1000 * x_m), round(1000 * y_m), yaw, forward, turn)

    @property
    def pose(self) -> Pose:
        return self.x_mm / 1000, self.y_mm / 1000, self.yaw * YAW_STEP_RAD

    @property
    def measured(self) -> Twist:
        return self.forward_mm_s / 1000, self.yaw_mrad_s / 1000


class AskDrive(Struct, frozen=True):
    """Asks for `Drive`, and turns the speed loop off whenever `session` is the open one."""

    session: int


class Drive(Struct, frozen=True, kw_only=True):
    """The constants by which a board turns a velocity into duties."""

    session: int
    reversed: int = 0  # Bits from 0: the left motor or throttle, the right motor or steering, then the two encoders.
    encoders: int = 0  # The channels of each.
    um_per_256_counts: int = 0
    span_mm: int  # The track, or the radius of a car's tightest turn.
    steer_centre_us: int = 0
    steer_lock_us: int = 0
    start_duties: tuple[int, int]  # In thousandths.
    full_speeds_mm_s: tuple[int, int]
    sensor_order: tuple[int, ...]


class Query(Struct, frozen=True):
    """Asks a processor in the loop for a decision."""

    session: int
    seq: int
    fresh: bool  # The scan is an episode's first.
    ranges_mm: tuple[int, ...]


class Answer(Struct, frozen=True):
    session: int
    seq: int
    action: int
    velocity: Velocity
    decision_us: int


Message = (
    Hello
    | Command
    | Ping
    | Pong
    | Info
    | OtherVersion
    | Scan
    | AskOdometry
    | Odometry
    | AskDrive
    | Drive
    | Query
    | Answer
)
