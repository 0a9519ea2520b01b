"""Stopping and arming a running loop from the terminal."""

import contextlib
import os
import signal
import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raydrive.hil import Remote

HINT = "Enter stops the motors, typing `arm` and Enter goes on after any stop, and Ctrl-C ends the run."


def listen(remote: "Remote") -> None:
    if sys.stdin is None:  # Descriptor 0 may then be the port.
        return
    if hasattr(signal, "SIGTTIN"):  # A job in the background would be suspended for reading the terminal.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    threading.Thread(target=_obey, args=(remote,), daemon=True).start()


def _obey(remote: "Remote") -> None:
    # sys.stdin holds a lock while it waits, which would hang the interpreter's exit.
    with contextlib.suppress(OSError):
        while typed := os.read(0, 1024):
            word = typed.strip().lower()
            if word == b"arm":
                remote.arm()
            elif word == b"stop" or os.isatty(0):
                remote.stop()
