"""Sensors that only talk: a sketch that prints lines, or a lidar. Commands go out as one character a line."""

import contextlib
import time
from collections.abc import Iterable
from time import perf_counter

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import LinkError
from raydrive.sim.pilot import STOP, Spec

from ..advice import USUAL_RECIPE
from ..formats import ld06
from ..formats.options import Reading
from ..formats.text import TextParser
from ..link.diagnosis import explain_silence, guess_format
from ..link.port import Port
from ..loop.pace import TOO_SLOW
from ..protocol import AT_REST, Velocity
from .base import Rig, Source

MIN_RANGE_M = 0.02  # That of an HC-SR04, and about that of the ToF sensors.
LATCH_S = 0.25  # As on a board of our own, a stop that lasts this long waits for a person.
MID_LINE_S = 0.05  # Bytes that come this soon after the port opens may be the end of a line.
LINES = (b"0\n", b"1\n", b"2\n", b"3\n", b"4\n", b"S\n")

Parser = TextParser | ld06.Ld06Parser


def make_parser(reading: Reading, format: str | None) -> Parser:
    return ld06.Ld06Parser(reading) if format == "ld06" else TextParser(reading)


def describe(parser: Parser, reading: Reading, count: int) -> Rig:
    if isinstance(parser, ld06.Ld06Parser):
        return Rig(count, parser.angles_deg, parser.min_range_m)
    return Rig(count, reading.angles_for(count), reading.min_range_m or MIN_RANGE_M, reading.beam_deg)


class StreamSource(Source):
    """`commands` is the port that drives the motors, which may be `port` itself."""

    live = bare = True

    def __init__(self, port: Port, parser: Parser, reading: Reading, commands: Port | None) -> None:
        self.port, self.name, self.motors = port, port.name, commands is not None
        self._parser, self._reading, self._commands = parser, reading, commands
        self._ports = [port] if commands in (None, port) else [port, commands or port]
        if isinstance(parser, TextParser) and reading.listed_angles:
            self.rig = describe(parser, reading, len(reading.listed_angles))
        self._heard = perf_counter()
        self._joining = True
        self._longest_gap_s = LATCH_S
        self._spoken = self._moved = False
        self._stopped_at: float | None = None

    def check(self, spec: Spec, recipe: str = USUAL_RECIPE) -> None:
        self._longest_gap_s = max(LATCH_S, TOO_SLOW * spec.period_s)

    def explain_unknown(self, channels: Iterable[int]) -> str:
        return self._parser.explain_unknown(channels) if isinstance(self._parser, TextParser) else ""

    def read(self, timeout_s: float) -> list[Floats]:
        parser = self._parser
        data = self.port.read(timeout_s)
        self.arrived = perf_counter()
        if self._joining and data:
            self._joining = False
            if isinstance(parser, TextParser) and time.monotonic() - self.port.opened_s < MID_LINE_S:
                parser.skip_line()
        scans = parser.feed(data)
        self.frames, self.bad_frames, self.problem = parser.frames, parser.bad_frames, parser.problem
        if scans:
            self.rig = self.rig or describe(parser, self._reading, len(scans[0]))
            self.time_s = self._heard = self.arrived
            return scans
        overdue = self.arrived - self._heard > self.port.settings.timeout_s
        if isinstance(parser, TextParser):
            parser.refuse_miscount(at_last=overdue)
        if overdue:
            raise LinkError(self._explain())
        return []

    def send(self, action: int, velocity: Velocity, armed: bool) -> None:
        now = perf_counter()
        if self._moved and now - self.answered > self._longest_gap_s:
            self.latch = "a gap between commands"  # The sketch's watchdog will have fired, and it cannot say so.
        self.answered = now
        if self._stopped_at is not None and now - self._stopped_at >= LATCH_S:
            self.latch = self.latch or f"a stop of more than {LATCH_S:g} s"
        if self.latch or not armed or action == STOP:
            action = STOP
            self._stopped_at = self._stopped_at or (now if self._moved else None)
        else:
            self._moved, self._stopped_at = True, None
        if self._commands:
            self._spoken = True
            self._commands.write(LINES[action])
            if self._commands is not self.port:
                self._commands.read(0)  # What it prints must not back up, and this notices an unplug.

    def rearm(self) -> None:
        self.latch, self._moved, self._stopped_at = "", False, None

    def reconnect(self) -> None:
        self.close()
        for port in reversed(self._ports):
            port.open()
        self._joining, self._heard = True, perf_counter()

    def close(self) -> None:
        if self._spoken:
            with contextlib.suppress(LinkError):
                self.send(STOP, AT_REST, armed=False)
        for port in self._ports:
            port.close()

    def _explain(self) -> str:
        if self.time_s is not None:
            dropped = f" A line was dropped: {self.problem}." if self.problem else ""
            return f"{self.name} has sent no scan for {self.port.settings.timeout_s:g} s. Check its wiring.{dropped}"
        if self.problem and self._reading.format == guess_format(self.port.sample) == "text":
            return f"No line from {self.name} was a scan. For example, {self.problem}."
        return explain_silence(self.name, self.port.baud, self.port.sample, str(self._reading.format))
