"""Real Arduino binaries under simavr. Time on the chip moves only when a test moves it, so load changes nothing."""

import ctypes
import os
import select
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from math import inf
from pathlib import Path

from support.emulated import Emulated, Wiring
from support.tools import missing, require

ARDUINO = Path("/usr/share/arduino/hardware")
SIMAVR = Path("/usr/include/simavr")
RAM_END = 0x900
_PORTS = dict(zip("ABCDEFGHJKL", [*range(0x22, 0x35, 3), 0x102, 0x105, 0x108, 0x10B], strict=True))
_TIMERS = {"0": (0x44, 0x47, 1), "1": (0x80, 0x88, 2), "2": (0xB0, 0xB3, 1), "3": (0x90, 0x98, 2), "4": (0xA0, 0xA8, 2)}
_ICR1, _TCCR1B = 0x86, 0x81


def compile_sketch(folder, *flags, fqbn="uno", libraries=()):
    """Compile as the Arduino IDE does. Returns the ELF file, or None, and what the compiler said."""
    require("arduino-builder", "avr-gcc")
    build = Path(tempfile.mkdtemp(dir=scratch()))
    # Debian's Arduino core does not compile without this definition.
    extra = " ".join(["-DDECIMAL_DIG=__DECIMAL_DIG__", *flags])
    command = ["arduino-builder", "-hardware", ARDUINO, "-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin"]
    command += ["-fqbn", f"arduino:avr:{fqbn}", "-warnings", "all", "-prefs", f"compiler.cpp.extra_flags={extra}"]
    command += [word for path in libraries for word in ("-libraries", path)]
    command += ["-build-path", build, "-build-cache", scratch(), folder / f"{folder.name}.ino"]
    done = subprocess.run(command, capture_output=True, text=True)
    log = done.stdout + done.stderr
    if done.returncode:
        return None, log
    assert not [line for line in log.splitlines() if line.startswith((str(build), str(folder)))], log
    return build / f"{folder.name}.ino.elf", log


def build_sketch(folder, *flags, **options):
    """With no warnings from the sketch."""
    elf, log = compile_sketch(folder, *flags, **options)
    assert elf, log
    return elf


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


def scratch():
    return _scratch().name


@cache
def _library():
    require("gcc")
    if not SIMAVR.is_dir():
        missing("libsimavr-dev is not installed")
    path = Path(scratch()) / "uno.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-isystem", SIMAVR, source, "-lsimavr", "-o", path], check=True)
    library = ctypes.PyDLL(path)  # It keeps the GIL, so a test's thread never sees the chip in mid-step.
    library.uno_open.restype = library.uno_memory.restype = ctypes.c_void_p
    return library


class Uno(Emulated):
    FQBN, CHIP, RAM_END, INTERRUPT_LINES = "uno", b"atmega328p", RAM_END, 2
    PINS = "D0D1D2D3D4D5D6D7B0B1B2B3B4B5C0C1C2C3C4C5"
    OUTPUTS = "3:2B 5:0B 6:0A 9:1A 10:1B 11:2A"  # The timer and the channel behind each PWM pin.

    def __init__(self, elf, wiring=None):
        library, wiring = _library(), wiring or Wiring()
        chip = ctypes.c_void_p(library.uno_open(os.fsencode(elf), self.CHIP, self.PINS.encode(), self.INTERRUPT_LINES))
        assert chip, f"simavr cannot load {elf}"
        self.memory = (ctypes.c_uint8 * self.RAM_END).from_address(library.uno_memory(chip))
        self._outputs = {int(word[:-3]): (*_TIMERS[word[-2]], "ABC".index(word[-1])) for word in self.OUTPUTS.split()}
        for pin in {*(trigger for trigger, _, _ in wiring.sonars), *wiring.selects} - {-1}:
            library.uno_watch(chip, pin)
        super().__init__(library, chip, wiring)

    def level(self, pin):
        """From 0 to 255. simavr makes no edges for PWM, so this reads the timer."""
        if (compare := self._compare(pin)) is not None:
            return compare
        return 255 * (self.memory[_PORTS[self.PINS[2 * pin]]] >> int(self.PINS[2 * pin + 1]) & 1)

    def pulse_us(self, pin):
        if (compare := self._compare(pin)) is None:
            return 0
        assert (self._word(_ICR1), self.memory[0x80] & 3, self.memory[_TCCR1B]) == (39_999, 2, 0b11010), "not 50 Hz"
        return (compare + 1) / 2

    def _compare(self, pin):
        control, first, size, channel = self._outputs.get(pin, (0, 0, 0, 0))
        if not (control and self.memory[control] & 0x80 >> 2 * channel):
            return None
        return self._word(first + 2 * channel) if size == 2 else self.memory[first + channel]

    def _word(self, address):
        return self.memory[address] | self.memory[address + 1] << 8


class Mega(Uno):
    FQBN, CHIP, RAM_END, INTERRUPT_LINES = "mega:cpu=atmega2560", b"atmega2560", 0x2200, 8
    PINS = (
        "E0E1E4E5G5E3H3H4H5H6B4B5B6B7J1J0H1H0D3D2D1D0A0A1A2A3A4A5A6A7C7C6C5C4C3C2C1C0D7G2G1G0"
        "L7L6L5L4L3L2L1L0B3B2B1B0F0F1F2F3F4F5F6F7K0K1K2K3K4K5K6K7"
    )
    OUTPUTS = "2:3B 3:3C 4:0B 5:3A 6:4A 7:4B 8:4C 9:2B 10:2A 11:1A 12:1B"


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
        uno, heard_ms = self.uno, inf
        start_s = time.monotonic() - uno.now_ms / 1000
        while True:
            wait_s = start_s + uno.now_ms / 1000 - time.monotonic()
            if uno.now_ms - heard_ms > self.PATIENCE_MS:
                wait_s, heard_ms = self.PATIENCE_S, inf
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
