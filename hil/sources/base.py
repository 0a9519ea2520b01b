"""What the loop asks of any source."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from time import perf_counter
from typing import NamedTuple, Self

from raydrive.sim.arrays import Floats
from raydrive.sim.pilot import Spec

from ..advice import USUAL_RECIPE
from ..protocol import Info, Velocity


class Rig(NamedTuple):
    """What is known of the sensors."""

    channels: int
    angles_deg: tuple[float, ...] | None  # None if the user has not said.
    min_range_m: float
    beam_deg: float = 0.0

    @classmethod
    def of(cls, info: Info) -> Self:
        # A reading of 0 m is no distance, whatever minimum the board declares.
        return cls(len(info.angles_deg), info.angles_deg, max(info.min_range_mm, 1) / 1000)


class Ended(Exception):
    """The episode or the file is over."""


class Source(ABC):
    """A context manager. Leaving it, in any way, stops the motors."""

    name = ""
    rig: Rig | None = None  # Known at the latest when the first scan has been read.
    live = False  # Scans come by the wall clock, whether or not they are answered.
    motors = False  # Commands can move something, so they need arming.
    bare = False  # A command carries the action only, with no velocity.
    frames = bad_frames = 0
    problem = ""  # What was wrong with a bad frame.
    time_s: float | None = None  # Of the newest scan, on the source's own clock, if it has one.
    arrived = answered = 0.0  # `perf_counter` when the newest scan's bytes came in, and when the answer's were ready.
    latch = ""  # Why the source holds its motors stopped until it is armed again.
    recorded: int | None = None  # The action that was taken on this scan, if it comes from a recording.
    reflex = True  # A recording says whether its run had the reflex on.
    progress: float | None = None  # The paper's 17th input, which only the simulator has.
    passed: int | None = None
    outcome: str | None = None  # How a simulated episode ended: crashed, finished or out_of_time.

    @abstractmethod
    def read(self, timeout_s: float) -> list[Floats]:
        """The (channels,) scans since the last call, oldest first, or none if none came in time. Raises `Ended`."""

    def check(self, spec: Spec, recipe: str = USUAL_RECIPE) -> None:  # noqa: B027
        """Refuse a policy that this source cannot serve. `recipe` is the config to suggest training from."""

    def explain_unknown(self, channels: Iterable[int]) -> str:
        """The likely reason that these channels are unknown, and its cure, if the source has an idea."""
        return ""

    def send(self, action: int, velocity: Velocity, armed: bool) -> None:
        """Answer the newest scan. Unless `armed`, what goes out is a stop."""
        self.answered = perf_counter()

    def rearm(self) -> None:
        self.latch = ""

    def reconnect(self) -> None:
        """Make one attempt to restore a lost link."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Stop the motors and let go of the port or file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
