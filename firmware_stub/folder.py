"""Writing the core, a port and their settings into one flat folder, as the Arduino IDE wants them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically
from raydrive.sim.pilot import Spec

from .choices import Mode, Target
from .settings import Limits, header, settings_for

SOURCES = Path(__file__).parent
CONFIG_FILE = "rd_config.h"
SKETCH_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}(?<!\.)")

_STANDALONE = ("core/*", "modes/*.h", "modes/standalone/*")
_PROCESSOR = ("core/rd_frame.*", "core/rd_messages.*", "core/rd_interlock.h", "core/rd_port.h", "modes/*.h")
PARTS = {
    (Mode.SENSOR, Target.ARDUINO): ("core/*", "ports/arduino/*"),
    (Mode.SENSOR, Target.HOST): ("core/*", "ports/host/*"),
    (Mode.STANDALONE, Target.ARDUINO): (*_STANDALONE, "ports/arduino/*"),
    (Mode.STANDALONE, Target.HOST): (*_STANDALONE, "ports/host/*"),
    (Mode.PROCESSOR, Target.ARDUINO): (*_PROCESSOR, "modes/processor/*"),
    (Mode.PROCESSOR, Target.CORTEX_M): (*_PROCESSOR, "modes/processor/rd_*", "ports/cortex-m/*"),
}


def write_firmware(
    spec: Spec,
    out: Path,
    target: Target = Target.ARDUINO,
    limits: Limits | None = None,
    force: bool = False,
    mode: Mode = Mode.SENSOR,
    policy_files: Mapping[str, str] | None = None,
) -> list[Path]:
    """Returns the files written. With `force` they replace those of the same name; other files are left alone.

    A mode that holds a policy needs `policy_files`, from `c_export`.
    """
    files = lay_out(spec, out, target, limits or Limits(), force, mode)
    files |= {name: text.encode() for name, text in (policy_files or {}).items()}
    for name, content in files.items():
        write_atomically(out / name, content)
    return sorted(out / name for name in files)


def lay_out(spec: Spec, out: Path, target: Target, limits: Limits, force: bool, mode: Mode) -> dict[str, bytes]:
    """The firmware's own files, if they may be written to `out`."""
    if (mode, target) not in PARTS:
        modes = " or ".join(known for known, its_target in PARTS if its_target is target)
        raise InputError(f"--target {target} takes --mode {modes}.")
    files = {CONFIG_FILE: header(settings_for(spec, target, mode, limits)).encode()}
    for source in _sources(PARTS[mode, target]):
        files[_sketch_file(out) if source.suffix == ".ino" else source.name] = source.read_bytes()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if out.exists() and any(out.iterdir()) and not force:
        raise InputError(f"{out} is not empty. Choose another folder, or give --force and lose any edits to its files.")
    others = {source.name for parts in PARTS.values() for source in _sources(parts) if source.suffix in (".c", ".cpp")}
    if strays := sorted(name for name in others - files.keys() if (out / name).exists()):
        raise InputError(f"{out} holds {strays[0]}, from another mode or target. Choose another folder.")
    return files


def _sources(patterns: Iterable[str]) -> list[Path]:
    return [source for pattern in patterns for source in SOURCES.glob(pattern)]


def _sketch_file(out: Path) -> str:
    name = out.resolve().name
    if not SKETCH_NAME.fullmatch(name):
        raise InputError(
            f"The Arduino IDE cannot open a sketch named {name!r}. "
            "Name the folder with up to 63 plain letters, digits, _, - and dots, starting with a letter or digit."
        )
    return f"{name}.ino"
