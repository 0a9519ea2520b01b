"""Writing the core, a port and their settings into one flat folder, as the Arduino IDE wants them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from raydrive.sim.config import Config
from raydrive.sim.config.hardware import Hardware
from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically
from raydrive.sim.pilot import Spec

from .boards import BOARDS, Board
from .choices import Mode, Target
from .policy import Budget
from .robot import Robot, motor_pins
from .settings import (
    Goals,
    Sections,
    board_settings,
    core_settings,
    header,
    processor_settings,
    route_settings,
    sketch_settings,
)
from .wiring import WIRING_FILE, wiring

SOURCES = Path(__file__).parent
CONFIG_FILE = "rd_config.h"
LONGEST_POLL_MS = 80  # Well within the chip's own watchdog.
SKETCH_BYTES, ENCODER_BYTES, LASER_BYTES = 5700, 2400, 5000  # The least flash that each takes on an AVR.
GOAL_BYTES = 8
MEASURING_BYTES = 900  # Of a goal policy's budget, what the linker drops when there are no encoders.
SKETCH_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}(?<!\.)")

_STANDALONE = ("core/*", "modes/*.h", "modes/standalone/*")
_PROCESSOR = ("core/rd_frame.*", "core/rd_messages.*", "core/rd_interlock.h", "core/rd_odometry.h", "core/rd_port.h")
_CHIPS = "ports/arduino/chips/*"
PARTS = {
    (Mode.SENSOR, Target.ARDUINO): ("core/*", "ports/arduino/*.*", _CHIPS),
    (Mode.SENSOR, Target.HOST): ("core/*", "ports/host/*"),
    (Mode.STANDALONE, Target.ARDUINO): (*_STANDALONE, "ports/arduino/*.*", _CHIPS),
    (Mode.STANDALONE, Target.HOST): (*_STANDALONE, "ports/host/*"),
    (Mode.PROCESSOR, Target.ARDUINO): (*_PROCESSOR, "modes/*.h", "modes/processor/*", _CHIPS),
    (Mode.PROCESSOR, Target.CORTEX_M): (*_PROCESSOR, "modes/*.h", "modes/processor/rd_*", "ports/cortex-m/*"),
}


@dataclass(frozen=True)
class Firmware:
    """Making one raises every refusal that the robot itself can earn."""

    mode: Mode
    target: Target
    sections: Sections
    board: Board | None = None  # For a sketch,
    robot: Robot | None = None  # and for one that drives.
    goals: int = 0  # How many a stand-alone board holds.

    @classmethod
    def of(
        cls,
        config: Config,
        mode: Mode = Mode.SENSOR,
        target: Target = Target.ARDUINO,
        spec: Spec | None = None,
        goals: Goals = (),
    ) -> Self:
        """`spec` is that of a policy that was trained with `config`."""
        if (mode, target) not in PARTS:
            modes = " or ".join(known for known, its_target in PARTS if its_target is target)
            raise InputError(f"--target {target} takes --mode {modes}.")
        spec, hardware = spec or Spec.of(config), config.hardware or Hardware()
        board, robot, route = None, None, route_settings(spec, mode, goals)
        if target is not Target.ARDUINO:
            sections = processor_settings(spec) if mode is Mode.PROCESSOR else core_settings(spec, hardware)
        elif mode is Mode.PROCESSOR:
            board = BOARDS[hardware.board or "uno"]
            held = ("MOTOR_PINS", motor_pins(spec, config, hardware, board), "Held low.")
            sections = processor_settings(spec) | {"The board": [*board_settings(board), held]}
        else:
            robot = Robot.of(spec, config, hardware, needs_button=mode is Mode.STANDALONE)
            board, sections = robot.board, sketch_settings(robot)
        if mode is not Mode.SENSOR:
            sections["The board holds a policy"] = [("MODE", f"RD_{mode.name}", "")]
        return cls(mode, target, sections | route, board, robot, len(goals))

    @property
    def counts_wheels(self) -> bool:
        return bool(self.robot and self.robot.hardware.encoders != "none")

    def check_room(self, budget: Budget) -> None:
        """Refuse a policy that is too large or too slow for an AVR. Its compiler has the last word on size."""
        if not (self.board and self.board.avr_flash_bytes):
            return
        advice = "Choose a larger board with --board, leave out --float32, or train a smaller learner.hidden."
        room = self.board.avr_flash_bytes
        if self.robot:
            room -= SKETCH_BYTES + ENCODER_BYTES * self.counts_wheels + GOAL_BYTES * self.goals
            room += MEASURING_BYTES * (self.goals > 0 and not self.counts_wheels)
            room -= LASER_BYTES * self.robot.sensor.on_bus
        if budget.flash_bytes > room:
            raise InputError(
                f"The policy needs {budget.flash_bytes:,} bytes of flash, and the {self.board.title} has "
                f"{room:,} left for it. {advice}"
            )
        if self.robot and budget.avr_decision_ms > (most_ms := min(800 * self.robot.spec.period_s, LONGEST_POLL_MS)):
            raise InputError(
                f"A decision would take the {self.board.title} about {budget.avr_decision_ms:.0f} ms, and it has "
                f"{most_ms:.0f}. {advice}"
            )

    def write(self, out: Path, force: bool = False, policy_files: Mapping[str, str] | None = None) -> list[Path]:
        """Returns the files written. With `force` they replace those of the same name; other files are left alone.

        A mode that holds a policy needs `policy_files`, from `c_export`.
        """
        files = self.lay_out(out, force) | {name: text.encode() for name, text in (policy_files or {}).items()}
        for name, content in files.items():
            write_atomically(out / name, content)
        return sorted(out / name for name in files)

    def lay_out(self, out: Path, force: bool) -> dict[str, bytes]:
        """The firmware's own files, if they may be written to `out`."""
        files = {CONFIG_FILE: header(self.sections).encode()}
        if self.robot:
            files[WIRING_FILE] = wiring(self.robot, self.mode is Mode.STANDALONE).encode()
        for source in _sources(PARTS[self.mode, self.target]):
            files[_sketch_file(out) if source.suffix == ".ino" else source.name] = source.read_bytes()
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Give --out a folder.")
        if out.exists() and any(out.iterdir()) and not force:
            raise InputError(
                f"{out} is not empty. Choose another folder, or give --force and lose any edits to its files."
            )
        compiled = {path.name for parts in PARTS.values() for path in _sources(parts) if path.suffix in (".c", ".cpp")}
        if strays := sorted(name for name in compiled - files.keys() if (out / name).exists()):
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
