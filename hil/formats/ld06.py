"""The LD06 and LD19 lidars: 47-byte packets of 12 points, gathered into one scan for each turn."""

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from ..devices import Rig
from .options import Reading
from .parser import Parser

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
CHANNELS = 360  # One for each degree.
MIN_RANGE_M = 0.05  # Nearer returns are usually the robot's own frame.
MAX_PACKETS_A_TURN = 400  # Ten times the usual number: the motor has stalled.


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


class Ld06Parser(Parser):
    """`frames` and `bad_frames` count packets. `period_s` is the lidar's own measure of its latest turn."""

    baud = 230_400

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        reading.refuse_unused("a lidar", "mask", "min_range_m", "max_range_m", "angles")
        self.frames = self.bad_frames = 0
        self.problem = ""
        self.min_range_m = reading.min_range_m or MIN_RANGE_M
        self._reach_m = reading.max_range_m or np.inf
        if reading.angles and reading.angles.partition(":")[2].strip() not in ("1", "-1"):
            raise InputError(
                "For a lidar, --angles is FIRST:1, where its zero points, or FIRST:-1 if it is upside down."
            )
        self.angles_deg = reading.angles_for(CHANNELS) or tuple(map(float, range(CHANNELS)))
        self._masked = np.zeros(CHANNELS, bool)
        for start, end in reading.masked_spans:
            self._masked |= np.subtract(self.angles_deg, start) % 360 <= (end - start) % 360
        self._tail = b""
        self._skipped = 0  # Bytes since the last good packet.
        self._turn: list[bytes] = []
        self._whole = False  # The turn in hand was seen from its start.
        self._angle = 0

    @staticmethod
    def recognises(data: bytes) -> bool:
        lidar = Ld06Parser(Reading())
        lidar.feed(data)
        # One byte of checksum passes by chance now and then, so packets must make up a fair share of the data.
        return lidar.frames > len(data) / 200

    def describe(self, channels: int) -> Rig:
        return Rig(channels, self.angles_deg, self.min_range_m)

    def feed(self, chunk: bytes) -> list[Floats]:
        data, at, scans = self._tail + chunk, 0, []
        while at + SIZE <= len(data):
            packet = data[at : at + SIZE]
            if packet.startswith(HEADER) and crc8(packet) == 0:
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
        if angle < self._angle:
            scans = [self._scan()] if self._whole else []
            self._turn, self._whole = [], True
        elif len(self._turn) >= MAX_PACKETS_A_TURN:
            self._turn, self._whole = [], False
        self._angle = angle
        self._turn.append(packet)
        return scans

    def _scan(self) -> Floats:
        packets = np.frombuffer(b"".join(self._turn), PACKET)
        self.period_s = 360 / max(int(packets["speed_deg_s"][-1]), 1)
        start = packets["start"].astype(np.int64)[:, None]
        hundredths = start + (packets["end"][:, None] - start) % 36_000 * np.arange(12) // 11
        metres = packets["points"]["mm"] * np.float32(0.001)
        valid = metres >= np.float32(self.min_range_m - 1e-6)
        scan = np.full(CHANNELS, np.nan, np.float32)
        np.fmin.at(scan, (hundredths[valid] + 50) // 100 % CHANNELS, metres[valid])
        scan[scan >= self._reach_m] = np.inf
        scan[self._masked] = np.nan
        return scan
