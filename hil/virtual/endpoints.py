"""The board's end of a port: a pseudo-terminal, or a loopback socket where there are none."""

import contextlib
import os
import select
import socket
import tempfile
from pathlib import Path

READ_BYTES = 4096


class Terminal:
    """With `stable`, `name` is a link that outlives an unplug, like those in /dev/serial/by-id."""

    def __init__(self, stable: bool = False) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="raydrive-") if stable else None
        self.plug_in()

    def plug_in(self) -> None:
        import tty

        # The host's end is held open too, or this one would fail whenever no host has it.
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.name = os.ttyname(self._ends[1])
        self._plugged = True
        if self._folder:
            link = Path(self._folder.name, "port")
            link.symlink_to(self.name)
            self.name = str(link)

    def read(self, timeout_s: float) -> bytes:
        return os.read(self._ends[0], READ_BYTES) if select.select(self._ends[:1], (), (), timeout_s)[0] else b""

    def write(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError):  # As from a UART, what nobody reads is lost.
            os.write(self._ends[0], data)

    def unplug(self) -> None:
        if self._plugged:
            self._plugged = False
            if self._folder:
                Path(self.name).unlink()
            for end in self._ends:
                os.close(end)

    def close(self) -> None:
        self.unplug()
        if self._folder:
            self._folder.cleanup()


class Socket:
    """Serves one host at a time."""

    def __init__(self) -> None:
        self._address = ("127.0.0.1", 0)
        self._host: socket.socket | None = None
        self.plug_in()

    def plug_in(self) -> None:
        self._listener = socket.create_server(self._address)
        self._address = self._listener.getsockname()
        self.name = f"socket://127.0.0.1:{self._address[1]}"

    def read(self, timeout_s: float) -> bytes:
        if not select.select([self._host or self._listener], (), (), timeout_s)[0]:
            return b""
        with contextlib.suppress(OSError):
            if self._host is None:
                self._host = self._listener.accept()[0]
                self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._host.setblocking(False)
                return b""
            if data := self._host.recv(READ_BYTES):
                return data
        self._hang_up()
        return b""

    def write(self, data: bytes) -> None:
        if self._host:
            with contextlib.suppress(OSError):
                self._host.send(data)

    def unplug(self) -> None:
        self._hang_up()
        self._listener.close()

    close = unplug

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
        self._host = None
