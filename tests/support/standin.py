"""The sketch, built for this computer against the stand-in for Arduino's API in arduino/."""

import ctypes
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support.emulated import Emulated, Wiring
from support.tools import require
from support.uno import scratch

HEADERS = Path(__file__).parent / "arduino"
CORES = {
    "uno": ["ARDUINO_ARCH_AVR", "__AVR_ATmega328P__"],
    "mega": ["ARDUINO_ARCH_AVR", "__AVR_ATmega2560__"],
    "uno-r4": ["ARDUINO_UNOWIFIR4", "NO_USB"],
    "esp32": ["CONFIG_IDF_TARGET_ESP32"],
    "pico": ["ARDUINO_RASPBERRY_PI_PICO"],
}
# The range and the status with which each model reports a distance, nothing in range, and a failure.
CODES = {"VL53L0X": (11, (8190, 4), (3, 2)), "VL53L1X": (0, (37, 2), (0, 5))}


def compile_standin(folder, core, *flags):
    require("g++")
    sources = [*folder.glob("*.c"), *folder.glob("*.cpp"), HEADERS / "world.cpp", "-x", "c++", *folder.glob("*.ino")]
    options = ["-Wall", "-Wextra", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover"]
    command = ["gcc", *options, "-shared", "-fPIC", "-pipe", "-I", HEADERS, *(f"-D{name}" for name in CORES[core])]
    return subprocess.run([*command, *flags, *sources, "-o", folder / "sketch.so"], capture_output=True, text=True)


def build_standin(folder, core):
    done = compile_standin(folder, core, "-fno-gnu-unique", "-fno-exceptions")
    assert done.returncode == 0, done.stderr[:2000]
    return folder


class StandIn(Emulated):
    """Its clock starts two seconds before both `millis` and `micros` wrap. After a reset it stays dead."""

    def __init__(self, folder):
        # A sketch's state is global, so each board is a copy of the library.
        library = ctypes.PyDLL(shutil.copy(folder / "sketch.so", tempfile.mkdtemp(dir=scratch())))
        library.open_board.restype, library.pulse_us.restype = ctypes.c_void_p, ctypes.c_double
        wiring = Wiring.of(folder) if (folder / "WIRING.md").exists() else Wiring()
        self.level, self.pulse_us = library.level_of, library.pulse_us
        self.plug_laser, self.jam_bus, self.has_reset = library.plug_laser, library.jam_bus, library.has_reset
        self._codes = next((codes for name, codes in CODES.items() if f"RD_{name}" in _header(folder)), None)
        for pin in wiring.xshuts:
            library.wire_laser(pin)
        super().__init__(library, ctypes.c_void_p(library.open_board(ctypes.c_double(1000 * (2**32 - 2000)))), wiring)
        self.set_ranges([np.inf] * len(wiring.xshuts))

    def set_ranges(self, ranges_m):
        if not self._codes:
            return super().set_ranges(ranges_m)
        valid, clear, failed = self._codes
        for k, metres in enumerate(ranges_m):
            self._lib.set_laser(
                k, *failed if np.isnan(metres) else clear if np.isinf(metres) else (round(1000 * metres), valid)
            )
        return None


def _header(folder):
    return (folder / "rd_config.h").read_text()


def lasers_for_avr(folder):
    """A folder of libraries for a real AVR build, in which the stand-in for the VL53L0X calls the real Wire."""
    library = folder / "VL53L0X"
    library.mkdir(parents=True)
    for name in "VL53L0X.h", "laser.h":
        shutil.copy(HEADERS / name, library)
    (library / "bus.cpp").write_text(
        '#include "laser.h"\n'
        "world::Laser *world::transfer(uint8_t address, int) {\n"
        "    Wire.requestFrom(address, (uint8_t)1);\n"
        "    return nullptr;\n"
        "}\n"
    )
    return folder
