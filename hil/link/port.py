"""A serial port on which every wait has a deadline, and every failure is a `LinkError`."""

import contextlib
import os
import select
import socket
import time
from dataclasses import dataclass

import serial

from raydrive.sim.errors import InputError, LinkError

from .diagnosis import explain_open, find_port, stable_name

try:
    from termios import error as SettingsError  # pyserial lets this one through, and it is no OSError.
except ImportError:
    SettingsError = OSError  # type: ignore[assignment, misc]

USUAL_BAUD = 115_200
CHUNK_BYTES = 16_384
MAX_DRAIN_BYTES = 2**20
WRITE_TIMEOUT_S = 0.25
POLL_S = 0.01  # The longest single wait on a port that `select` cannot watch.
_MAYBE_MORE = 512  # A read this long may have left bytes behind: a terminal hands over 4 kB at most.


@dataclass(frozen=True)
class PortSettings:
    name: str  # A device, a pyserial URL, or "auto".
    baud: int | None = None  # Unset, the format's usual rate.
    dtr: bool = True  # A Pico sends nothing without it.
    rts: bool = True
    timeout_s: float = 5.0  # For the handshake, and for silence afterwards.

    def __post_init__(self) -> None:
        if not 0 < self.timeout_s <= 3600:
            raise InputError("--timeout must be above 0, and at most 3600 seconds.")


class Port:
    def __init__(self, settings: PortSettings, usual_baud: int = USUAL_BAUD) -> None:
        self.settings, self.baud = settings, settings.baud or usual_baud
        self.name = find_port() if settings.name.lower() == "auto" else settings.name
        self._path = self.name
        self.open()
        self._path = stable_name(self.name)  # After an unplug, ttyACM0 may come back as ttyACM1.

    def open(self) -> None:
        try:
            self._serial = link = serial.serial_for_url(self._path, self.baud, timeout=POLL_S, do_not_open=True)
            # These are set before opening, so that a board's reset and boot pins see no other state.
            link.dtr, link.rts, link.exclusive = self.settings.dtr, self.settings.rts, True
            if not self._path.startswith("rfc2217:"):  # It refuses any write timeout.
                link.write_timeout = WRITE_TIMEOUT_S
            link.open()
        except (ValueError, OverflowError) as error:
            raise InputError(f"Cannot open {self.name}: {error}. Check --port and --baud.") from None
        except OSError as error:
            raise LinkError(explain_open(self.name, error)) from None
        except SettingsError as error:
            raise LinkError(
                f"{self.name} refused its settings ({error.args[-1]}). Check --baud and the cable."
            ) from None
        with contextlib.suppress(AttributeError, NotImplementedError, ValueError):
            link.set_low_latency_mode(True)  # An FTDI chip otherwise holds bytes back for 16 ms.
        if tcp := getattr(link, "_socket", None):
            tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # pyserial cannot wait for "any bytes, and then all of them", so its descriptor is used where it has one.
        direct = os.name == "posix" and (type(link) is serial.Serial or self._path.startswith("socket:"))
        self._fd = link.fileno() if direct else None
        self.opened_s = time.monotonic()
        self.sample = b""  # The first bytes heard, for a diagnosis.

    def read(self, timeout_s: float) -> bytes:
        """All that has arrived, as soon as anything has. Empty if nothing came in time."""
        try:
            data = chunk = self._read_once(timeout_s)
            while len(chunk) >= _MAYBE_MORE and len(data) < MAX_DRAIN_BYTES:
                data += (chunk := self._read_once(0))
        except OSError as error:
            raise self._lost(error) from None
        if len(self.sample) < 1024:
            self.sample += data[:1024]
        return data

    def write(self, data: bytes) -> None:
        try:
            if self._fd is not None:
                try:
                    data = data[os.write(self._fd, data) :]
                except BlockingIOError:
                    self._await_room(self._fd)
            if data:
                self._serial.write(data)
        except serial.SerialTimeoutException:
            raise LinkError(f"The board on {self.name} has stopped reading its commands. Reset it.") from None
        except OSError as error:
            raise self._lost(error) from None

    def hold_dtr(self, on: bool) -> None:
        """Set DTR, and leave it so after the port is closed. A port that has no such wire is left as it is."""
        with contextlib.suppress(OSError, SettingsError):
            self._serial.dtr = on
            if self._fd is not None:
                import termios

                settings = termios.tcgetattr(self._fd)
                settings[2] &= ~termios.HUPCL
                termios.tcsetattr(self._fd, termios.TCSANOW, settings)

    def close(self) -> None:
        self._fd = None
        with contextlib.suppress(OSError):
            self._serial.close()

    @staticmethod
    def _await_room(fd: int) -> None:
        """pyserial would spin until its timeout."""
        if not select.select((), (fd,), (), WRITE_TIMEOUT_S)[1]:
            raise serial.SerialTimeoutException

    def _read_once(self, timeout_s: float) -> bytes:
        if self._fd is None:
            deadline = time.monotonic() + timeout_s
            first = b""
            while not (first or self._serial.in_waiting) and time.monotonic() < deadline:
                first = self._serial.read(1)
            while (waiting := self._serial.in_waiting) and len(first) < CHUNK_BYTES:
                first += self._serial.read(waiting)
            return first
        if not select.select((self._fd,), (), (), max(timeout_s, 0))[0]:
            return b""
        if data := os.read(self._fd, CHUNK_BYTES):
            return data
        raise OSError("it reported data and gave none")

    def _lost(self, error: OSError) -> LinkError:
        # Windows says "PermissionError" for a device that has dropped off, so no cause is taken from the error.
        self.close()
        return LinkError(
            f"Lost the link to {self.name} ({error.strerror or error}). The board was unplugged or lost power, "
            "or another program is reading the port. If this happens under load, give the motors their own supply."
        )
