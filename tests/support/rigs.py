"""Stand-ins for sketches, lidars and boards, on real pseudo-terminals."""

import os
import struct
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from raydrive.hil.virtual.endpoints import Terminal

from .tools import COMMAND

needs_pty = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


def wait_for(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


class Talker:
    """Writes `data` once a period, unless it is None, and keeps what it hears. `data` may be changed meanwhile."""

    def __init__(self, data=None, period_s=0.05):
        self.data, self.heard, self._period_s = data, b"", period_s
        self._endpoint, self._done = Terminal(), False
        self.port = self._endpoint.name

    @property
    def answers(self):
        return self.heard.decode().split()

    def __enter__(self):
        self._thread = threading.Thread(target=self._talk)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done = True
        self._thread.join()
        while last := self._endpoint.read(0.05):
            self.heard += last
        self._endpoint.close()

    def _talk(self):
        due = time.monotonic()
        while not self._done:
            self.heard += self._endpoint.read(max(due - time.monotonic(), 0))
            if time.monotonic() >= due:
                due = time.monotonic() + self._period_s
                if data := self.data:
                    self._endpoint.write(data() if callable(data) else data)


@contextmanager
def started(*args, **streams):
    """The command in the background, with pipes."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    with subprocess.Popen([*COMMAND, *map(str, args)], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def ld06_turn(point_at, turn=0):
    """One turn at 10 Hz: 40 packets, with a point every 0.75 degrees. The checksum is worked out bit by bit.

    A point is millimetres and an intensity, or millimetres alone for a bright one.
    """
    packets = b""
    for start in range(0, 36000, 900):
        seen = (point_at((start + 75 * k) / 100) for k in range(12))
        points = b"".join(struct.pack("<HB", *(it if isinstance(it, tuple) else (it, 200))) for it in seen)
        clock_ms = (100 * turn + start // 360) % 30_000
        body = struct.pack("<BBHH", 0x54, 0x2C, 3600, start) + points + struct.pack("<HH", start + 825, clock_ms)
        remainder = int.from_bytes(body) << 8
        while remainder >> 8:
            remainder ^= 0x14D << (remainder.bit_length() - 9)
        packets += body + bytes([remainder])
    return packets
