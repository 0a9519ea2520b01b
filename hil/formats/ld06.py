"""The LD06 and LD19 lidars: 47-byte packets of 12 points, gathered into one scan for each turn."""

import re
from collections import deque

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from .lidar import CHANNELS, LidarParser, nearest_by_channel
from .options import Reading

HEADER = b"\x54\x2c"
PACKET = np.dtype(
    [
        ("header", "<u2"),
        ("speed_deg_s", "<u2"),
        ("start", "<u2"),  # Hundredths of a degree, clockwise.
        ("points", [("mm", "<u2"), ("intensity", "u1")], 12),
        ("end", "<u2"),
        ("ms", "<u2"),
        ("crc", "u1"),
    ]
)
SIZE = PACKET.itemsize
MAX_PACKETS_A_TURN = 400  # Ten times the usual number: the motor has stalled.
REMEMBERED_TURNS = 4
CLOCK_WRAPS_MS = 30_000
GAP_MS = 250  # Packets come every 3 ms. Those on each side of such a gap belong to different turns.
_AS_HEX = re.compile(rb"54(?:[\s,:]*|,?\s*0x|\\x)2c(?:(?:[\s,:]*|,?\s*0x|\\x)[0-9a-f]{1,2}+){45}", re.IGNORECASE)


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = ((crc << 1) ^ (0x4D if crc & 0x80 else 0)) & 0xFF
    return crc


_CRC = [_crc_of_byte(byte) for byte in range(256)]


def crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = _CRC[crc ^ byte]
    return crc


def _spans_a_few_degrees(packet: bytes) -> bool:
    """One in 256 stretches that begin like a packet also passes the checksum."""
    start, end = packet[4] | packet[5] << 8, packet[42] | packet[43] << 8
    return start <= 36_000 and (end - start) % 36_000 <= 3000


def _gap_s(before_ms: int | None, after_ms: int) -> float:
    """0 if there is none. A clock that steps back a little has not wrapped: a turn has come again."""
    gap_ms = 0 if before_ms is None else (after_ms - before_ms) % CLOCK_WRAPS_MS
    return gap_ms / 1000 if GAP_MS < gap_ms < CLOCK_WRAPS_MS - 1000 else 0.0


class Ld06Parser(LidarParser):
    """`frames` and `bad_frames` count packets. `period_s` is the lidar's own measure of its latest turn and any gap."""

    baud = 230_400

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._tail = b""
        self._skipped = 0  # Bytes since the last good packet.
        self._turn: list[bytes] = []
        self._whole = False  # The turn in hand was seen from its start.
        self._angle = 0
        self._turns: deque[bytes] = deque(maxlen=REMEMBERED_TURNS)
        self._clock_ms: int | None = None
        self._scanned_ms: int | None = None
        self._head = b""  # The first bytes, until a packet has come.

    @staticmethod
    def recognises(data: bytes) -> bool:
        if _AS_HEX.search(data):
            return True  # So that it is refused as that, and not as lines of ranges.
        lidar = Ld06Parser(Reading())
        lidar.feed(data)
        # One byte of checksum passes by chance now and then, so packets must make up a fair share of the data.
        return lidar.frames > len(data) / 200

    def feed(self, chunk: bytes) -> list[Floats]:
        if not self.frames:
            self._head = (self._head + chunk[:1024])[-2048:]
            if _AS_HEX.search(self._head):
                raise InputError(
                    "These are a lidar's packets written as hex text. raydrive reads the raw bytes: "
                    "capture those, or convert the text, as `xxd -r -p` does."
                )
        data, at, scans = self._tail + chunk, 0, []
        while at + SIZE <= len(data):
            packet, in_step = data[at : at + SIZE], self.frames and not self._skipped
            if packet.startswith(HEADER) and crc8(packet) == 0 and (in_step or _spans_a_few_degrees(packet)):
                # Before the first packet, a part of one is only the place at which the stream was joined.
                self._count_bad(self._skipped > SIZE // 2 if self.frames else 0)
                self.frames, self._skipped = self.frames + 1, 0
                scans += self._gather(packet)
                at += SIZE
                continue
            # The header also occurs inside packets, so damage is measured by its length, not by misses.
            resume = data.find(HEADER, at + 1) % len(data)
            lost, self._skipped = divmod(self._skipped + resume - at, SIZE)
            self._count_bad(lost)
            at = resume
        self._tail = data[at:]
        return scans

    def _count_bad(self, packets: int) -> None:
        if packets:
            self.bad_frames += packets
            self.problem = "a packet failed its checksum"

    def _gather(self, packet: bytes) -> list[Floats]:
        angle, scans = packet[4] | packet[5] << 8, []
        before_ms, self._clock_ms = self._clock_ms, packet[44] | packet[45] << 8
        if _gap_s(before_ms, self._clock_ms):
            self._turn, self._whole = [], False
        elif angle < self._angle:
            scans = [self._scan()] if self._whole else []
            self._turn, self._whole = [], True
        elif len(self._turn) >= MAX_PACKETS_A_TURN:
            self._turn, self._whole = [], False
        self._angle = angle
        self._turn.append(packet)
        return scans

    def _scan(self) -> Floats:
        packets = np.frombuffer(turn := b"".join(self._turn), PACKET)
        before_ms, self._scanned_ms = self._scanned_ms, int(packets["ms"][-1])
        self.period_s = _gap_s(before_ms, self._scanned_ms) or 360 / max(int(packets["speed_deg_s"][-1]), 1)
        repeated = turn in self._turns  # Each packet holds the lidar's clock, so no living turn is like another.
        self._turns.append(turn)
        if repeated:
            self._blind = "The lidar repeats the same turn, timestamps and all, so its data is stale. Restart it."
            return np.full(CHANNELS, np.nan, np.float32)
        start, points = packets["start"].astype(np.int64)[:, None], packets["points"].ravel()
        hundredths = start + (packets["end"][:, None] - start) % 36_000 * np.arange(12) // 11
        channels = (hundredths.ravel() + 50) // 100 % CHANNELS
        metres = points["mm"] * np.float32(0.001)
        return nearest_by_channel(channels, self._ranges(channels, metres, points["intensity"]))
