"""Finding ports, and naming the likely cause when one will not open, is silent or gives garbage."""

import errno
import os
from pathlib import Path
from typing import NamedTuple

from raydrive.sim.errors import InputError, LinkError

from ..formats import guess_format

STABLE_FOLDERS = (Path("/dev/serial/by-id"), Path("/dev/serial/by-path"))  # A CH340 may have only the second.
NO_BOARD = (
    "No USB serial port was found. Check that the cable carries data. On Linux, a port that appears and then "
    "vanishes has been claimed by brltty: uninstall that. `raydrive board` starts a virtual one."
)


class PortInfo(NamedTuple):
    port: str
    description: str
    usb: bool


def list_ports() -> list[PortInfo]:
    from serial.tools.list_ports import comports

    return sorted(PortInfo(port.device, port.description, port.vid is not None) for port in comports())


def find_port() -> str:
    """The one attached board."""
    boards = [info.port for info in list_ports() if info.usb]
    if not boards:
        raise LinkError(NO_BOARD)
    if len(boards) > 1:
        raise InputError(f"Several boards are attached ({', '.join(boards)}). Name one with --port.")
    return boards[0]


def stable_name(name: str) -> str:
    """A name for the same device that outlives an unplug, if the system keeps one."""
    links = (link for folder in STABLE_FOLDERS for link in sorted(folder.glob("*")))
    return next((str(link) for link in links if link.resolve() == Path(name).resolve()), name)


def explain_open(name: str, error: OSError) -> str:
    # On Windows pyserial gives no errno, only the text of one; there, a port in use is "access denied".
    if error.errno in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
        return f"{name} is in use. Close the serial monitor or the other raydrive, or stop ModemManager."
    if error.errno == errno.EACCES:
        group = _group_of(name)
        return (
            f"Permission denied for {name}, which belongs to the group {group}. "
            f"Run `sudo usermod -aG {group} $USER`, then log out and in again: it takes a new login."
        )
    if error.errno == errno.ENOENT or "FileNotFoundError" in str(error):
        boards = [info.port for info in list_ports() if info.usb]
        return f"The port {name} does not exist. " + (f"Attached: {', '.join(boards)}." if boards else NO_BOARD)
    if os.path.isfile(name):  # noqa: PTH113 (a URL may be too long for a path)
        return f"{name} is a file, not a serial port. Read it with --replay."
    return f"Cannot open {name}: {error}. `raydrive probe` lists the ports."


def explain_silence(name: str, baud: int, heard: bytes, expected: str) -> str:
    """Why no scan in the `expected` format came, given the first bytes that did."""
    if not heard:
        return (
            f"Nothing came from {name}. Check that the sketch is loaded and running, that this is its port, and that "
            f"it uses {baud} baud (--baud). A Pico needs DTR on; an ESP board may need --no-dtr --no-rts."
        )
    if b"waiting for download" in heard:
        return f"The ESP board on {name} is waiting in its boot loader. Add --no-dtr --no-rts, and reset it."
    actual = guess_format(heard)
    if actual == "text" and expected != "text":
        line = max(heard.decode(errors="replace").splitlines()[:20], key=len)[:60]
        return f"{name} prints text, such as {line!r}. Read it with --format text, --unit and --angles."
    if actual == "text":
        return f"{name} prints text, but no whole line of ranges. Each scan must end with a newline."
    if actual == expected == "native":
        return f"The board on {name} sends frames, but does not answer as it should. Check the wire to its RX pin."
    if actual == expected:
        return f"The lidar on {name} sends packets, but no whole turn. Check that it spins."
    if actual:
        return f"{name} seems to speak another format. Try --format {actual}."
    return (
        f"{name} sends bytes that make no sense at {baud} baud, such as {heard[:8].hex(' ')}. "
        "Check --baud against the sketch (an LD06 uses 230400), and that the grounds are joined."
    )


def _group_of(name: str) -> str:
    try:
        return Path(name).group()
    except (OSError, KeyError, NotImplementedError):
        return "dialout"
