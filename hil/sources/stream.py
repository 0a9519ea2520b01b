"""Devices with no protocol: a sketch that prints lines or a lidar, and motors that take a line for each command."""

import time
from collections.abc import Iterable
from time import perf_counter
from typing import TYPE_CHECKING

from raydrive.sim.errors import LinkError

from ..devices import Fields, Motors, NoMotors, Sample, Sensors, Setpoint
from ..formats import guess_format
from ..formats.parser import Parser
from ..link.diagnosis import explain_silence
from ..link.port import Port
from ..protocol import Velocity

if TYPE_CHECKING:  # A probe needs no onnxruntime.
    from raydrive.agent.policy import Policy

MID_LINE_S = 0.05  # Bytes that come this soon after the port opens may be the end of a line.
_LETTERS = bytes.maketrans(b"0123456789", b"abcdefghij")


def velocity_line(velocity: Velocity) -> bytes:
    """Its digits are written as letters, because a sketch that knows only 0 to 4 obeys those wherever they stand."""
    return (b"V%+06d%+06d%+06d\n" % velocity).translate(_LETTERS)


class LineMotors(Motors):
    """With `shared`, the port is also the sensors', and they read it."""

    def __init__(self, port: Port, shared: bool, takes_velocity: bool) -> None:
        self.port, self.name, self._shared, self.takes_velocity = port, port.name, shared, takes_velocity

    def check(self, policy: "Policy") -> str | None:
        if self.takes_velocity:
            return None
        if not policy.spec.table.usual:
            self.takes_velocity = True
            return (
                f"This policy's actions are not the usual five, so {self.name} is sent velocity lines. "
                "A sketch that knows only 0 to 4 and S will stand still."
            )
        if policy.spec.vehicle.kind == "bicycle":
            return "With 0 to 4 and S a car cannot back out. If its sketch reads velocity lines, add --velocity-lines."
        return None

    def send(self, setpoint: Setpoint) -> None:
        if setpoint.action is None:
            line = b"S\n"
        else:
            line = velocity_line(setpoint.velocity) if self.takes_velocity else b"%d\n" % setpoint.action
        self.encoded = perf_counter()
        self.port.write(line)
        if not self._shared:
            self.port.read(0)  # What it prints must not back up, and this notices an unplug.


class StreamSource(Sensors):
    """`commands` is the port that drives the motors, which may be `port` itself."""

    def __init__(self, port: Port, parser: Parser, commands: Port | None, velocity_lines: bool = False) -> None:
        self.port, self.name, self._parser = port, port.name, parser
        self._motors = (
            LineMotors(commands, commands is port, velocity_lines) if commands else NoMotors(parser.takes_velocity)
        )
        self._ports = [port, commands] if commands and commands is not port else [port]
        if listed := parser.reading.listed_angles:
            self.rig = parser.describe(len(listed))
        self._heard = perf_counter()
        self._joining, self._scanned = True, False

    @property
    def motors(self) -> Motors:
        return self._motors

    @property
    def fields(self) -> Fields | None:
        return self._parser.fields

    def explain_unknown(self, channels: Iterable[int]) -> str:
        return self._parser.explain_unknown(channels)

    def read(self, timeout_s: float) -> list[Sample]:
        parser = self._parser
        data = self.port.read(timeout_s)
        arrived = perf_counter()
        if self._joining and data:
            self._joining = False
            if time.monotonic() - self.port.opened_s < MID_LINE_S:
                parser.skip_line()
        scans = parser.feed(data)
        self.frames, self.bad_frames, self.problem = parser.frames, parser.bad_frames, parser.problem
        if scans:
            self.rig = self.rig or parser.describe(len(scans[0]))
            self._heard, self._scanned = arrived, True
            return [Sample(scan, arrived=arrived) for scan in scans]
        if arrived - self._heard > self.port.settings.timeout_s:
            if guess_format(self.port.sample) == parser.reading.format:
                parser.refuse_unread()
            raise LinkError(self._explain())
        return []

    def reconnect(self) -> None:
        self.close()
        for port in reversed(self._ports):
            port.open()
        self._joining, self._heard = True, perf_counter()

    def close(self) -> None:
        for port in self._ports:
            port.close()

    def _explain(self) -> str:
        expected = str(self._parser.reading.format)
        if self._scanned:
            dropped = f" A line was dropped: {self.problem}." if self.problem else ""
            return f"{self.name} has sent no scan for {self.port.settings.timeout_s:g} s. Check its wiring.{dropped}"
        return explain_silence(self.name, self.port.baud, self.port.sample, expected)
