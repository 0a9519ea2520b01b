"""A board written only from version 1 of docs/protocol.md, with none of raydrive's codec. It must drive for good."""

import binascii
import struct
import time

import pytest

from raydrive.hil import drive, open_port
from support.rigs import Talker, needs_pty

pytestmark = needs_pty
IDLE, ARMED, LATCHED_BY_WATCHDOG, LATCHED_BY_HOST = range(4)
PERIOD_US, WATCHDOG_MS, LIMITS, CHANNELS = 100_000, 5000, (250, 0, 1000), 16


def frame(contents):
    contents += struct.pack(">H", binascii.crc_hqx(contents, 0xFFFF))
    return (
        b"\0" + b"".join(bytes([len(run) + 1]) + run for run in contents.split(b"\0")) + b"\0"
    )  # Runs are short here.


def unframe(piece):
    runs = []
    while piece:
        runs.append(piece[1 : piece[0]])
        piece = piece[piece[0] :]
    contents = b"\0".join(runs)
    return contents[:-2] if binascii.crc_hqx(contents, 0xFFFF) == 0 else b""


class Board(Talker):
    """Two motors, and a ring of sensors that see nothing. Its `seq` wraps during a run."""

    def __init__(self):
        super().__init__(self._period, PERIOD_US / 1e6)
        self.session, self.seq, self.answered = 0, 0xFFFB, 0xFFFB
        self.state, self.action, self.velocity, self.fed = IDLE, 5, (0, 0, 0), 0.0
        self.velocities, self.dropped = [], []
        self._taken = 0

    def _period(self):
        said = self.listen()
        if self.state == ARMED and time.monotonic() - self.fed > WATCHDOG_MS / 1000:
            self._stop(LATCHED_BY_WATCHDOG)
        self.seq = (self.seq + 1) % 0x10000
        scan = struct.pack("<BHHBBBH", 0x82, self.session, self.seq, self.state, self.action, 0, 0)
        return said + frame(scan + b"\xfe\xff" * CHANNELS + bytes(CHANNELS))

    def listen(self):
        said, whole = b"", self.heard.rfind(b"\0") + 1
        for message in map(unframe, filter(None, self.heard[self._taken : whole].split(b"\0"))):
            match message[:1], len(message):
                case b"\x01", 4:
                    said += self._hello(*struct.unpack("<xBH", message))
                case b"\x02", 13:
                    self._command(*struct.unpack("<xHHBB3h", message))
                case _:
                    self.dropped.append(message[:1])
        self._taken = whole
        return said

    def _hello(self, version, session):
        if version == 1 and session not in (0, self.session):
            self.session = session
            self._stop(IDLE)
        fields = 0x81, 1, self.session, 1, 0, PERIOD_US, 0, WATCHDOG_MS, *LIMITS, 20, 4000, CHANNELS
        return frame(struct.pack(f"<BBHBBI8H{CHANNELS}H", *fields, *range(0, 36_000, 36_000 // CHANNELS)))

    def _command(self, session, seq, arm, action, *velocity):
        behind = (self.seq - seq) % 0x10000
        recent = behind < (self.seq - self.answered) % 0x10000 and behind <= WATCHDOG_MS * 1000 // (2 * PERIOD_US)
        if timely := session == self.session != 0 and recent:
            self.answered = seq
        if arm not in (0, 0xA5) or action > 5:
            self.dropped.append(b"\x02")
        elif arm == 0:
            self._stop(LATCHED_BY_HOST if self.state == ARMED else self.state)
        elif action == 5:
            self.fed = time.monotonic() if timely and self.action != 5 else self.fed
            self._stop(self.state)
        elif timely and self.state in (IDLE, ARMED):
            self.state, self.action, self.fed = ARMED, action, time.monotonic()
            self.velocity = tuple(max(-limit, min(part, limit)) for part, limit in zip(velocity, LIMITS, strict=True))
            self.velocities.append(self.velocity)

    def _stop(self, state):
        self.state, self.action, self.velocity = state, 5, (0, 0, 0)


def test_its_framing_gives_the_pages_example():
    assert frame(bytes.fromhex("03 01 00")) == bytes.fromhex("00 03 03 01 03 a6 fd 00")


@pytest.mark.parametrize(("arm", "state"), [(True, LATCHED_BY_HOST), (False, IDLE)])
def test_it_drives_when_armed_and_is_left_stopped(arm, state):
    with Board() as board:
        report = drive("rover", open_port(board.port), arm=arm, steps=12)
    board.listen()
    assert (report.steps, report.bad_frames, board.seq < 0xFFFB) == (12, 0, True)
    assert set(board.dropped) == {b"\x05"}  # The request for odometry, which it does not know.
    assert (board.state, board.velocity) == (state, (0, 0, 0))
    assert (len(board.velocities) >= 6) == bool(board.velocities) == arm
    assert max((forward for forward, _, _ in board.velocities), default=0) == LIMITS[0] * arm
