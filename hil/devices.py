"""What the loop asks of sensors and of motors. One device may be both."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple, Self

from msgspec import Struct, field

from raydrive.sim.arrays import Floats

from .protocol import AT_REST, Info, Pose, Twist, Velocity

if TYPE_CHECKING:  # A probe needs no onnxruntime.
    from raydrive.agent.policy import Policy

MAX_BEAMS = 8192  # Of a lidar. A policy has fewer channels, and reads the nearest beam in each.
TOO_SLOW = 2.5  # A device whose period is over so many of the policy's cannot be driven by it.

Goal = tuple[float, float]  # (x_m, y_m)


class Rig(NamedTuple):
    """What is known of the sensors."""

    channels: int
    angles_deg: tuple[float, ...] | None  # None if the user has not said.
    min_range_m: float
    beam_deg: float = 0.0
    # Where a lidar stands, as (x_m ahead, y_m left) from the robot's centre. Unset, its sensors are the policy's.
    mount_m: tuple[float, float] | None = None
    refresh_s: float = 0.0  # The time in which every channel is measured once, if it is known.

    @classmethod
    def of(cls, info: Info) -> Self:
        # A reading of 0 m is no distance, whatever minimum the board declares.
        min_range_m, refresh_s = max(info.min_range_mm, 1) / 1000, max(info.refresh_ms / 1000, info.period_s)
        return cls(len(info.angles_deg), info.angles_deg, min_range_m, refresh_s=refresh_s)

    @property
    def is_lidar(self) -> bool:
        """An early recording of a lidar has no mount, but a channel for each degree."""
        return self.mount_m is not None or self.channels == 360


class Fields(NamedTuple):
    """Where things stand in a line of text. Each is a field's number, as --columns counts, and any name that it has."""

    channels: list[str]
    others: list[str]  # Those that are not ranges.


class Recorded(NamedTuple):
    """What a recorded run did with a scan."""

    action: int
    velocity: Velocity
    armed: bool  # The motors were given that velocity.
    latched: bool
    restarted: bool  # The run had just been armed again, and had forgotten its past.
    wish: tuple[float, float] | None = None  # What the person asked for, if the run was assisted.
    goals: list[Goal] | None = None  # The route that it had just been given. Empty if it had dropped its goals.


class Sample(Struct, gc=False):
    """What the sensors knew at one moment."""

    scan_m: Floats | None  # (channels,): inf is clear and nan is unknown. None marks a scan that never came.
    time_s: float | None = None  # On the clock of sensors that are not live, if they have one.
    arrived: float = field(default_factory=perf_counter)  # When its bytes came in.
    progress: float | None = None  # The paper's 17th input.
    pose: Pose | None = None  # (x_m, y_m, yaw_rad) by odometry: y is to the left, and yaw is anticlockwise.
    measured: Twist | None = None  # The velocity by odometry, as (forward_m_s, yaw_rad_s).
    goal: Goal | None = None  # The latest that was sent to the robot, in the frame of `pose`.
    recorded: Recorded | None = None


class Setpoint(Struct, frozen=True, gc=False):
    """What the motors are to do. Unless it is `armed` and has an action, its velocity is zero."""

    velocity: Velocity
    action: int | None  # The policy's name for that velocity, for a wire that carries it. None is a stop.
    armed: bool


PAUSED = Setpoint(AT_REST, None, armed=True)
DISARMED = Setpoint(AT_REST, None, armed=False)


class Device:
    """A context manager, which closes the device."""

    name = "the device"

    def check(self, policy: "Policy") -> str | None:
        """Refuse a policy that this device cannot serve. Returns anything else that a person should know."""
        return None

    def reconnect(self) -> None:
        """Make one attempt to restore a lost link. Raises `LinkError` if it is still lost."""

    def close(self) -> None:
        """Let go of the port or the file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Motors(Device, ABC):
    """Anything that takes a velocity. The defaults are the cautious ones, so a subclass need only define `send`."""

    needs_arming = True  # False only if nothing real can move.
    takes_velocity = True  # False if the wire carries the action alone.
    limits: Velocity | None = None  # What the device clamps each part of a velocity to, if it does.
    latches_itself = False  # True if it keeps the protocol's watchdog, and reports that in `tripped`.
    tripped = ""  # What the device says is holding its motors stopped.
    encoded = 0.0  # `perf_counter` when the last setpoint's bytes were ready, if the device notes it.

    @abstractmethod
    def send(self, setpoint: Setpoint) -> None:
        """Answer the newest sample."""

    def enable(self) -> None:
        """Get ready, because the run is armed. Raise to refuse that."""

    def rearm(self) -> None:
        """Clear `tripped`, because a person has said so."""


class NoMotors(Motors):
    """Stands in beside sensors that move nothing, such as a file."""

    needs_arming = False

    def __init__(self, takes_velocity: bool = True, limits: Velocity | None = None) -> None:
        self.takes_velocity, self.limits = takes_velocity, limits

    def send(self, setpoint: Setpoint) -> None:
        pass


class Sensors(Device, ABC):
    """Anything that gives scans. A subclass defines `read`, and sets `rig` by the time that it gives the first."""

    rig: Rig | None = None
    live = True  # Scans come by the wall clock, and go stale. False if each waits for the last to be answered.
    haste_periods = 0.0  # A stop for want of a scan is sent so much sooner, to allow for its way to the motors.
    gives_progress = False  # Only the simulator has the paper's 17th input.
    gives_goals = False  # Its samples may bring a goal.
    whole_mm = False  # Its ranges are already rounded as on the wire.
    frames = bad_frames = 0
    problem = ""  # What was wrong with a bad frame.
    passed: int | None = None  # In a simulated world, the obstacles passed,
    outcome: str | None = None  # and how the episode ended: crashed, finished, stuck or out_of_time.

    @abstractmethod
    def read(self, timeout_s: float) -> list[Sample]:
        """The samples since the last call, oldest first, or none if none came in time. Raises `Ended`."""

    @property
    def motors(self) -> Motors:
        """The motors that came with these sensors, and are closed with them."""
        return self if isinstance(self, Motors) else NoMotors()

    @property
    def fields(self) -> Fields | None:
        """None unless the scans come as text."""
        return None

    @property
    def true_pose(self) -> Pose | None:
        """Where the robot really is from its start, which only the simulator knows."""
        return None

    def why_unreachable(self, x_m: float, y_m: float) -> str | None:
        """What is wrong with a goal so far ahead and left of the start, if the true plan is known."""
        return None

    def time_of(self, sample: Sample) -> float | None:
        return sample.arrived if self.live else sample.time_s

    def take_notices(self) -> list[str]:
        """What a person should hear, and has not yet."""
        return []

    def explain_unknown(self, channels: Iterable[int]) -> str:
        """The likely reason that these channels are unknown, and its cure, if the device has an idea."""
        return ""


class Ended(Exception):
    """The episode or the file is over."""
