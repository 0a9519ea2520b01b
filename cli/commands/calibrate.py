import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from raydrive.sim.errors import InputError, command_line

from .. import keyboard
from .. import rig_options as rig
from ..options import Json
from ..output import note, print_json, print_table

if TYPE_CHECKING:
    from raydrive.hil.calibration.findings import Calibration

GUIDE = """\
Stand the robot on the floor, facing a flat wall 0.4 m away, in the middle of a clear space 1.5 m wide and deep.
It will shuffle, spin and drive to and fro for a few minutes. Hold its cable clear."""


def command(
    port: Annotated[str, Option(help="A serial port, a pyserial URL, or auto.")],
    out: Annotated[Path, Option(help="The robot's config. Only the measured keys change, or it is made anew.")],
    arm: Annotated[bool, Option("--arm", help="Let the motors move.")] = False,
    json: Json = False,
    baud: rig.Baud = None,
    dtr: rig.Dtr = True,
    rts: rig.Rts = True,
    timeout: rig.Timeout = 5.0,
) -> None:
    """Check a robot's wiring and measure its motors, in front of a wall."""
    if not arm:
        raise InputError(f"Calibrating drives the robot, so it needs --arm. {GUIDE}")

    from raydrive.hil import Ended, PortSettings, Remote
    from raydrive.hil.calibration.procedure import calibrate
    from raydrive.hil.calibration.saving import config_for, save
    from raydrive.hil.calibration.session import Halted
    from raydrive.hil.loop.remote import on_termination
    from raydrive.hil.sources.board import BoardSource
    from raydrive.hil.sources.opening import open_port
    from raydrive.sim.config import load_config
    from raydrive.sim.files import check_writable

    check_writable(out, force=True)
    if out.exists():
        load_config(out)
    note(GUIDE)
    if sys.stdin and sys.stdin.isatty():
        note("Press Enter to begin.")
        if not sys.stdin.readline():
            raise Exit(1)
    remote = Remote()
    with on_termination(remote.quit, interrupt=True), open_port(PortSettings(port, baud, dtr, rts, timeout)) as board:
        assert isinstance(board, BoardSource)
        config = config_for(out, board.info)
        keyboard.listen(remote)
        note("Enter or Ctrl-C stops the motors, and ends the calibration.")
        try:
            found = calibrate(board, config, remote, note)
        except Ended:
            raise Halted(f"The virtual robot's episode ended ({board.outcome}). Nothing was written.") from None
    for_training = save(out, board.info, found)
    if json:
        print_json(vars(found) | {"out": out, "vehicle": found.vehicle if for_training else {}})
    else:
        _show(found, out)
    for line in _advice(found, out, for_training):
        note(line)
    load_config(out)  # The robot that was measured may be one that cannot stop in time.
    if found.silent_encoders or ((found.reversed or found.misplaced) and not found.hardware):
        raise Exit(1)


def _show(found: "Calibration", out: Path) -> None:
    rows = [
        ["Top speed", f"{found.top_speed_m_s:.2f} m/s"],
        ["Speed for what is asked", f"{found.speed_factor:.2f} times"],
        ["Dead band", f"{found.dead_band_m_s:.3f} m/s"],
        ["Imbalance", f"{abs(found.imbalance_share):.1%}, pulling {'right' if found.imbalance_share > 0 else 'left'}"],
        ["Turn for what is asked", f"{found.turn_factor:.2f} times"],
        ["Lag", f"{found.lag_s:.2f} s"],
        *([f"hardware.{key}", str(value)] for key, value in found.hardware.items()),
    ]
    print_table(["Measured", ""], rows, f"The ranges fit these to within {1000 * found.misfit_m:.0f} mm")
    print(f"Wrote {out}.")


def _advice(found: "Calibration", out: Path, for_training: bool) -> Iterator[str]:
    mended = "The config now makes up for it." if found.hardware else "Mend that, and calibrate again."
    for part in found.reversed:
        yield f"The {part.replace('_', ' ')} is reversed. {mended}"
    if found.misplaced:
        moves = ", ".join(f"{channel} points where {slot} should" for channel, slot in found.misplaced.items())
        yield f"Sensors are swapped: {moves}. {mended}"
    if found.mirrored:
        yield "If the robot's first long spin was to the left, it is the motors that are swapped. Exchange those."
    for part in found.silent_encoders:
        yield f"The {part.replace('_', ' ')} gave no counts. Check its wires, and calibrate again."
    if "steer_lock_us" in found.hardware:
        yield "A car cannot spin, so the order of its sensors was not checked. Check it with `raydrive probe`."
    if not for_training:
        yield f'{out} describes no vehicle, so it has only the hardware. With extends = "home" it can be trained too.'
    if found.hardware:
        yield f"Next: load the firmware again, from {command_line('firmware', out, '--out', 'FOLDER')}"
    if found.hardware and found.rough:
        yield "The motors are far faster than the sketch believed, so these figures are rough. Then calibrate again."
    if for_training:
        yield f"To train for these motors: {command_line('train', out)}"
