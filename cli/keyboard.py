"""Stopping and arming a running loop from the terminal."""

import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raydrive.hil import Remote

HINT = "Enter stops the motors, typing `arm` and Enter goes on after any stop, and Ctrl-C ends the run."
RETRY_S = 0.1


def listen(remote: "Remote") -> None:
    if sys.stdin is None:  # Descriptor 0 may then be the port.
        return
    if hasattr(signal, "SIGTTIN"):  # A job in the background would be suspended for reading the terminal.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    threading.Thread(target=_obey, args=(remote,), daemon=True).start()


def _obey(remote: "Remote") -> None:
    # A terminal has more to give after Ctrl-D, and after a job in the background returns to the front.
    terminal = os.isatty(0)
    while (typed := _read()) or terminal:
        if {line.strip() for line in (typed or b"").lower().splitlines()} == {b"arm"}:
            remote.arm()
        elif typed is not None:
            remote.stop()
        if not typed:
            time.sleep(RETRY_S)


def _read() -> bytes | None:
    """None if standard input cannot be read just now."""
    try:
        return os.read(0, 1024)  # sys.stdin holds a lock while it waits, which would hang the interpreter's exit.
    except OSError:
        return None
