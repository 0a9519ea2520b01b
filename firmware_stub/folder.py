"""Writing the core, a port and their settings into one flat folder, as the Arduino IDE wants them."""

import re
from pathlib import Path

from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically
from raydrive.sim.pilot import Spec

from .choices import Target
from .settings import Limits, arduino_settings, header, host_settings

SOURCES = Path(__file__).parent
CONFIG_FILE = "rd_config.h"
SKETCH_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}(?<!\.)")
SETTINGS = {Target.ARDUINO: arduino_settings, Target.HOST: host_settings}


def write_firmware(
    spec: Spec, out: Path, target: Target = Target.ARDUINO, limits: Limits | None = None, force: bool = False
) -> list[Path]:
    """Returns the files written. With `force` they replace those of the same name; other files are left alone."""
    files = {CONFIG_FILE: header(SETTINGS[target](spec, limits or Limits())).encode()}
    for source in [*(SOURCES / "core").iterdir(), *(SOURCES / "ports" / target).iterdir()]:
        files[_sketch_file(out) if source.suffix == ".ino" else source.name] = source.read_bytes()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if out.exists() and any(out.iterdir()) and not force:
        raise InputError(f"{out} is not empty. Choose another folder, or give --force and lose any edits to its files.")
    for name, content in files.items():
        write_atomically(out / name, content)
    return sorted(out / name for name in files)


def _sketch_file(out: Path) -> str:
    name = out.resolve().name
    if not SKETCH_NAME.fullmatch(name):
        raise InputError(
            f"The Arduino IDE cannot open a sketch named {name!r}. "
            "Name the folder with up to 63 plain letters, digits, _, - and dots, starting with a letter or digit."
        )
    return f"{name}.ino"
