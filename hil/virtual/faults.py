"""What can be made to go wrong with a virtual board."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from raydrive.sim.config.fields import Share
from raydrive.sim.errors import InputError, suggest

Seconds = Annotated[float, Meta(ge=0, le=86_400)]
Channels = tuple[Annotated[int, Meta(ge=0)], ...]

BANNER = b"\xff\x00\xfeets Jun  8 2016 00:22:57\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n16\r\nSensors ready\r\n"
TRANSMIT_BUFFER_BYTES = 4096
BITS_A_BYTE = 10
JUMP_MM = 3000


class Faults(Struct, frozen=True, forbid_unknown_fields=True):
    """Times "at" count from the host's first hello, on the board's own clock."""

    baud: Annotated[int, Meta(ge=50, le=10**8)] | None = None  # Bytes take their time on the wire.
    delay_s: Annotated[float, Meta(ge=0, le=10)] = 0.0  # Each way.
    drop_share: Share = 0.0  # Of bytes, each way.
    flip_share: Share = 0.0
    banner: bool = False  # Junk and text at each boot.
    boot_s: Seconds = 0.0  # The board is deaf and silent for this long after the host's first byte, and after a reset.
    reset_at_s: Seconds | None = None
    stall_at_s: Seconds | None = None  # It sends no scans for `stall_s`. Its watchdog still runs.
    stall_s: Seconds = 1.0
    unplug_at_s: Seconds | None = None
    unplug_s: Seconds | None = None  # It is plugged in again after this long, or never.
    freeze_at_s: Seconds | None = None  # From then on it sends the same scan, as if fresh, while the robot drives on.
    jam_at_s: Seconds | None = None  # From then on the wheels do not turn.
    no_odometry: bool = False  # As on a board with no encoders.
    odometry_freeze_at_s: Seconds | None = None  # From then on it sends the same pose.
    odometry_jump_at_s: Seconds | None = None  # From then on the pose is JUMP_MM out.
    odometry_end_at_s: Seconds | None = None  # From then on it sends none.
    dead: Channels = ()  # Always unknown.
    zero: Channels = ()  # Always 0 m, like a sonar that has locked up.
    stuck: Channels = ()  # They repeat their first reading, which grows older.
    rate_factor: Annotated[float, Meta(ge=0.01, le=100)] = 1.0  # In real time, scans come this many times too often.

    @classmethod
    def parse(cls, settings: Iterable[str]) -> Self:
        """From strings such as "delay_s=0.02", "dead=3,4" and "banner"."""
        values: dict[str, object] = {}
        for setting in settings:
            key, equals, value = (part.strip() for part in setting.lower().partition("="))
            if key not in cls.__struct_fields__:
                raise InputError(f"There is no fault {key!r}. {suggest(key, cls.__struct_fields__)}")
            listed = cls.__annotations__[key] == Channels
            values[key] = value.strip("[]").replace(",", " ").split() if listed else value if equals else True
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"--fault: {str(error).replace('$.', '')}.") from None


class Wire:
    """One direction of a faulty cable. It is told the time."""

    def __init__(self, faults: Faults, rng: np.random.Generator) -> None:
        self._faults, self._rng = faults, rng
        self._byte_s = BITS_A_BYTE / faults.baud if faults.baud else 0.0
        self._busy_until = -math.inf
        self._on_the_way: deque[tuple[float, bytes]] = deque()

    @property
    def next_arrival(self) -> float:
        return self._on_the_way[0][0] if self._on_the_way else math.inf

    def is_busy(self, now: float) -> bool:
        return self._busy_until > now

    def put(self, data: bytes, now: float) -> None:
        if not data or self._busy_until - now > TRANSMIT_BUFFER_BYTES * self._byte_s:
            return
        self._busy_until = max(self._busy_until, now) + len(data) * self._byte_s
        self._on_the_way.append((self._busy_until + self._faults.delay_s, self._damage(data)))

    def take(self, now: float) -> bytes:
        data = b""
        while self.next_arrival <= now:
            data += self._on_the_way.popleft()[1]
        return data

    def _damage(self, data: bytes) -> bytes:
        faults, size = self._faults, len(data)
        if not (faults.flip_share or faults.drop_share):
            return data
        flips = (self._rng.random(size) < faults.flip_share) << self._rng.integers(8, size=size)
        damaged = np.frombuffer(data, np.uint8) ^ flips.astype(np.uint8)
        return bytes(damaged[self._rng.random(size) >= faults.drop_share])
