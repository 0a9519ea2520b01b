"""What a port and a file ask of any format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from raydrive.sim.arrays import Floats

from ..devices import Fields, Rig
from .options import Reading

MIN_RANGE_M = 0.02  # That of an HC-SR04, and about that of the ToF sensors.
PIECE_BYTES = 512  # Less than a lidar's turn.


class Parser(ABC):
    baud: int | None = None  # The device's own rate, if it is not the usual one.
    takes_commands = False  # The port that sends this format also drives the motors.
    takes_velocity = False  # The commands that answer this format carry a velocity.
    frames = bad_frames = 0
    problem = ""  # What was wrong with a bad frame.
    period_s: float | None = None  # The time that the latest scan took, if the bytes say.

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    @staticmethod
    @abstractmethod
    def recognises(data: bytes) -> bool:
        """Whether the first bytes of a port or a file are in this format."""

    @abstractmethod
    def feed(self, chunk: bytes) -> list[Floats]:
        """The scans that these bytes complete, in metres."""

    def feed_file(self, chunks: Iterable[bytes]) -> Iterator[list[Floats]]:
        """Feed a whole file, in small pieces so that each scan gets its own count and time."""
        for chunk in chunks:
            yield from (self.feed(chunk[at : at + PIECE_BYTES]) for at in range(0, len(chunk), PIECE_BYTES))

    def describe(self, channels: int) -> Rig:
        """The rig that scans of this length come from."""
        reading = self.reading
        return Rig(channels, reading.angles_for(channels), reading.min_range_m or MIN_RANGE_M, reading.beam_deg)

    @property
    def fields(self) -> Fields | None:
        """Where each channel stands in a line, for a format in which that can be mistaken."""
        return None

    def skip_line(self) -> None:  # noqa: B027
        """The port was joined at an unknown place. A format with a checksum need do nothing."""

    def refuse_unread(self) -> None:  # noqa: B027
        """The wait for a scan is over. Raise if what came instead, or the options, are to blame."""

    def explain_unknown(self, channels: Iterable[int]) -> str:
        """The likely reason that these channels are unknown, and its cure."""
        return ""
