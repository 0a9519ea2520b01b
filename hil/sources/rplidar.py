"""An RPLIDAR on a port. It sends nothing until it is asked, and goes on scanning until it is told to stop."""

import struct
import time
from contextlib import suppress
from functools import reduce
from operator import xor
from time import perf_counter

from raydrive.sim.errors import LinkError

from ..devices import Sample
from ..formats import guess_format
from ..formats.parser import Parser
from ..link.port import Port
from .stream import StreamSource

STOP, SCAN, RESET, INFO, HEALTH, SET_MOTOR, ACCESSORY = 0x25, 0x20, 0x40, 0x50, 0x52, 0xF0, 0xFF
_ANSWERS = {INFO: (20, 0x04), HEALTH: (3, 0x06), ACCESSORY: (4, 0xFF)}  # The length and the type of each.
BAUDS = (115_200, 460_800)  # An A1's and a C1's.
ANSWER_S, SETTLE_S = 0.2, 0.02
PROTECTION_STOP = 2
FIRST_WITH_ACCESSORY = 0x20  # An earlier model's motor is switched by DTR alone.
USUAL_DUTY = 600  # Of 1023.


def request(command: int, payload: bytes = b"") -> bytes:
    if not payload:
        return bytes([0xA5, command])
    body = bytes([0xA5, command, len(payload)]) + payload
    return body + bytes([reduce(xor, body)])


class RplidarSource(StreamSource):
    """It finds the baud rate, unless the port's settings give one."""

    def __init__(self, port: Port, parser: Parser, commands: Port | None, velocity_lines: bool = False) -> None:
        super().__init__(port, parser, commands, velocity_lines)
        self._scanning = self._takes_duty = False
        self._greet()

    def read(self, timeout_s: float) -> list[Sample]:
        if not self._scanning:  # Only now, so that no turns grow old while the policy loads.
            self._scanning, self._heard, self.port.sample = True, perf_counter(), b""
            self._spin(True)
            self.port.write(request(SCAN))
        return super().read(timeout_s)

    def reconnect(self) -> None:
        super().reconnect()
        self._greet()

    def close(self) -> None:
        if self._scanning:
            self._scanning = False
            with suppress(LinkError):
                self._halt()
                self._spin(False)
        super().close()

    def _greet(self) -> None:
        deadline = perf_counter() + self.port.settings.timeout_s
        model = self._find(deadline)
        if self._error_code() is not None:
            self.port.write(request(RESET))
            self._find(perf_counter() + self.port.settings.timeout_s)
            if (code := self._error_code()) is not None:
                raise LinkError(
                    f"The RPLIDAR on {self.name} has stopped to protect itself (error {code:#06x}), and a reset did "
                    "not clear that. Check that it can turn freely, and that its supply is strong enough."
                )
        accessory = self._ask(ACCESSORY, bytes(4)) if model >= FIRST_WITH_ACCESSORY else None
        self._takes_duty = bool(accessory and accessory[0] & 1)

    def _find(self, deadline: float) -> int:
        """Returns the number of its model."""
        port = self.port
        bauds = [port.settings.baud] if port.settings.baud else sorted(BAUDS, key=port.baud.__ne__)
        heard: list[bytes] = []
        while not heard or perf_counter() < deadline:
            for baud in bauds:
                if baud != port.baud:
                    port.close()
                    port.baud = baud
                    port.open()
                self._halt()  # A run that was killed has left it scanning.
                if info := self._ask(INFO):
                    return info[0]
                heard.append(port.sample)
        other = next((name for name in map(guess_format, heard[:2]) if name not in (None, "rplidar")), None)
        cure = f"It seems to speak another format. Try --format {other}." if other else "Check the port and its supply."
        raise LinkError(f"No RPLIDAR answered on {self.name} at {' or '.join(map(str, bauds))} baud. {cure}")

    def _error_code(self) -> int | None:
        status, code = struct.unpack("<BH", self._ask(HEALTH) or bytes(3))
        return code if status == PROTECTION_STOP else None

    def _halt(self) -> None:
        self.port.write(request(STOP))
        time.sleep(SETTLE_S)
        self.port.read(0)

    def _spin(self, on: bool) -> None:
        if self._takes_duty:
            self.port.write(request(SET_MOTOR, struct.pack("<H", USUAL_DUTY * on)))
            time.sleep(SETTLE_S)
        self.port.hold_dtr(not on)

    def _ask(self, command: int, payload: bytes = b"") -> bytes | None:
        length, kind = _ANSWERS[command]
        descriptor = b"\xa5\x5a" + struct.pack("<IB", length, kind)
        self.port.write(request(command, payload))
        heard, deadline = b"", perf_counter() + ANSWER_S
        while len(answer := heard.partition(descriptor)[2]) < length:
            if (left_s := deadline - perf_counter()) <= 0:
                return None
            heard += self.port.read(left_s)
        return answer[:length]

    def _explain(self) -> str:
        if self.frames:
            return super()._explain()
        return (
            f"The RPLIDAR on {self.name} answers, but sends no samples. It does so only when it spins steadily: "
            "check its belt and its supply, and on a bare A1 that MOTOCTL is high."
        )
