"""Real Arduino binaries under simavr. Time on the chip moves only when a test moves it, so load changes nothing."""

import ctypes
import math
import os
import select
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from support.tools import missing, require

ARDUINO = Path("/usr/share/arduino/hardware")
SIMAVR = Path("/usr/include/simavr")
CYCLES_PER_MS = 16_000
RAM_END = 0x900
NO_ECHO_US = 38_000  # How long a module holds its pin high when it hears nothing.
SILENT, UNPLUGGED = 0, -1  # Faults, in place of an echo's length.
PORTB, PORTD, TCCR1A, OCR1A, OCR1B = 0x25, 0x2B, 0x80, 0x88, 0x8A


def build_sketch(folder, *flags):
    """Compile as the Arduino IDE does for an Uno, with no warnings from the sketch. Returns the ELF file."""
    require("arduino-builder", "avr-gcc")
    build = Path(tempfile.mkdtemp(dir=_scratch().name))
    # Debian's Arduino core does not compile without this definition.
    extra = " ".join(["-DDECIMAL_DIG=__DECIMAL_DIG__", *flags])
    command = ["arduino-builder", "-hardware", ARDUINO, "-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin"]
    command += ["-fqbn", "arduino:avr:uno", "-warnings", "all", "-prefs", f"compiler.cpp.extra_flags={extra}"]
    command += ["-build-path", build, "-build-cache", _scratch().name, folder / f"{folder.name}.ino"]
    done = subprocess.run(command, capture_output=True, text=True)
    log = done.stdout + done.stderr
    assert done.returncode == 0, log
    assert not [line for line in log.splitlines() if line.startswith((str(build), str(folder)))], log
    return build / f"{folder.name}.ino.elf"


def ring_wiring(count):
    """(trigger pin, echo pin, multiplexer address) for each sonar, as docs/firmware.md gives them."""
    return [(3 + k % 4, 14 + k // 4, k % 4) if count > 6 else (3 + k % 4, 14 + k, -1) for k in range(count)]


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


@cache
def _library():
    require("gcc")
    if not SIMAVR.is_dir():
        missing("libsimavr-dev is not installed")
    path = Path(_scratch().name) / "uno.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-isystem", SIMAVR, source, "-lsimavr", "-o", path], check=True)
    library = ctypes.PyDLL(path)  # It keeps the GIL, so a test's thread never sees the chip in mid-step.
    library.uno_open.restype = library.uno_output.restype = library.uno_memory.restype = ctypes.c_void_p
    library.uno_cycle.restype = ctypes.c_uint64
    return library


class Uno:
    def __init__(self, elf, wiring=()):
        self._lib = _library()
        self._chip = ctypes.c_void_p(self._lib.uno_open(os.fsencode(elf)))
        assert self._chip, f"simavr cannot load {elf}"
        self.memory = (ctypes.c_uint8 * RAM_END).from_address(self._lib.uno_memory(self._chip))
        for sonar in wiring:
            self._lib.uno_wire_sonar(self._chip, *sonar)
        self.set_ranges([math.inf] * len(wiring))

    @property
    def now_ms(self):
        return self._lib.uno_cycle(self._chip) / CYCLES_PER_MS

    @property
    def duties(self):
        """The left and the right motor's, from -255 to 255."""
        pins = self.memory[PORTD] | self.memory[PORTB] << 8

        def duty(pwm, forward, back, compare, connected):
            size = self.memory[compare] if self.memory[TCCR1A] & connected else 255 * (pins >> pwm & 1)
            return size * ((pins >> forward & 1) - (pins >> back & 1))

        return duty(9, 7, 8, OCR1A, 0x80), duty(10, 11, 12, OCR1B, 0x20)

    def set_ranges(self, ranges_m):
        """What each sonar will hear when it next fires. inf gives no echo, and nan no pulse at all."""
        for channel, metres in enumerate(ranges_m):
            self.set_echo(channel, SILENT if math.isnan(metres) else round(min(2e6 * metres / 343, NO_ECHO_US)) or 1)

    def set_echo(self, channel, echo_us):
        self._lib.uno_set_echo(self._chip, channel, echo_us)

    def hang(self):
        """Send the program into an endless loop."""
        self._lib.uno_hang(self._chip)

    def set_pin(self, pin, high):
        self._lib.uno_set_pin(self._chip, pin, int(high))

    def send(self, data):
        self._lib.uno_send(self._chip, data, len(data))

    def run(self, ms):
        """Move the chip's time on. Returns what it sent meanwhile."""
        count = self._lib.uno_run_until(self._chip, ctypes.c_uint64(round((self.now_ms + ms) * CYCLES_PER_MS)))
        assert count >= 0, "the firmware crashed"
        return ctypes.string_at(self._lib.uno_output(self._chip), count)


class UnoOnPort:
    """Runs an Uno behind a pseudo-terminal, no faster than real time.

    `log` gets (the chip's ms, bytes from the host, duties) whenever the host writes or a duty changes.
    The chip's time stands still for a host that is slow to answer, as on a loaded machine.
    """

    PATIENCE_MS, PATIENCE_S = 120, 1.0

    def __init__(self, uno):
        import tty

        self.uno, self.log = uno, [(uno.now_ms, b"", uno.duties)]
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)
        self._done, self._stepping = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        os.close(self._near)
        os.close(self._far)

    def pause_if(self, condition):
        """Ask `condition` between two of the chip's steps, and if it holds, take the chip off the line."""
        with self._stepping:
            if condition():
                self._done.set()
        return self._done.is_set()

    def _serve(self):
        uno, heard_ms = self.uno, math.inf
        start_s = time.monotonic() - uno.now_ms / 1000
        while True:
            wait_s = start_s + uno.now_ms / 1000 - time.monotonic()
            if uno.now_ms - heard_ms > self.PATIENCE_MS:
                wait_s, heard_ms = self.PATIENCE_S, math.inf
            data = os.read(self._near, 4096) if select.select([self._near], [], [], max(wait_s, 0))[0] else b""
            heard_ms = uno.now_ms if data else heard_ms
            with self._stepping:
                if self._done.is_set():
                    return
                self._step(data)

    def _step(self, data):
        uno = self.uno
        if data or uno.duties != self.log[-1][2]:
            self.log.append((uno.now_ms, data, uno.duties))
        uno.send(data)
        with suppress(BlockingIOError):  # Nobody is reading.
            os.write(self._near, uno.run(1))
