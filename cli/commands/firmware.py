from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from raydrive.firmware_stub.choices import Mode, Target
from raydrive.sim.errors import InputError

from ..exporting import Float32, judged_c
from ..options import BatchSeed, Episodes, Force, Json, PolicyName
from ..output import note, print_json

if TYPE_CHECKING:
    from raydrive.sim.config import Vehicle


def command(
    out: Annotated[Path, Option(help="The folder to write.")],
    policy: PolicyName = "classic",
    mode: Annotated[
        Mode,
        Option(
            case_sensitive=False,
            help="sensor: a host decides. standalone: the board does. processor: it decides for a host's simulator.",
        ),
    ] = Mode.SENSOR,
    target: Annotated[
        Target, Option(case_sensitive=False, help="A sketch for an Uno or Nano, this computer, or a bare Cortex-M.")
    ] = Target.ARDUINO,
    max_speed: Annotated[float, Option(help="The board's own speed limit, in m/s.")] = 0.3,
    watchdog_ms: Annotated[int, Option(min=20, max=30_000, help="Stop this long after the last command.")] = 250,
    float32: Float32 = False,
    episodes: Episodes = 1000,
    seed: BatchSeed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a board's firmware, laid out to match a policy."""
    from raydrive.agent.policy import Policy
    from raydrive.firmware_stub.folder import lay_out, write_firmware
    from raydrive.firmware_stub.settings import Limits, needs_multiplexers
    from raydrive.hil.controller import require_rig_inputs

    loaded = Policy.load(policy)
    spec, limits, holds_policy = loaded.spec, Limits(max_speed, watchdog_ms), mode is not Mode.SENSOR
    if float32 and not holds_policy:
        raise InputError("--float32 is for a board that holds the policy. Add --mode standalone or --mode processor.")
    result: dict[str, object] = {"out": out, "mode": mode, "channels": spec.sensors.count}
    policy_files = None
    if holds_policy:
        require_rig_inputs(loaded)
        lay_out(spec, out, target, limits, force, mode)  # Judging takes seconds, so any refusal comes first.
        judged = judged_c(loaded, float32, episodes, seed)
        policy_files, result = judged.export.files, result | judged.facts()
        if not json:
            judged.show()
    files = write_firmware(spec, out, target, limits, force, mode, policy_files)
    if mode is not Mode.PROCESSOR:
        _note_limits(spec.vehicle, max_speed)
    if json:
        print_json(result | {"files": [file.name for file in files]})
        return
    print(f"Wrote {out}: {spec.sensors.count} channels, a scan every {1000 * spec.period_s:.4g} ms.")
    if target is Target.ARDUINO and mode is not Mode.PROCESSOR and needs_multiplexers(spec):
        print("The echoes share pins, through two 74HC4052 multiplexers.")
    print(f"Next: {_next_step(mode, target)}")


def _note_limits(vehicle: "Vehicle", max_speed: float) -> None:
    from raydrive.sim.config import Slider

    if isinstance(vehicle, Slider):
        note("This policy slides sideways. On two motors it turns instead: good for a bench test, not for driving.")
    elif vehicle.max_speed_m_s > max_speed:
        note(f"The policy asks for up to {vehicle.max_speed_m_s:g} m/s. --max-speed holds it to {max_speed:g}.")


def _next_step(mode: Mode, target: Target) -> str:
    if target is Target.HOST:
        return "run `make` there, then `./board`."
    if mode is Mode.PROCESSOR:
        load = "upload it with the Arduino IDE" if target is Target.ARDUINO else "run `make` or `make qemu` there"
        return f"{load}, then `raydrive eval POLICY --port PORT`."
    then = "press the button" if mode is Mode.STANDALONE else "run `raydrive probe --port auto`"
    return f"check the pins in rd_config.h, upload with the Arduino IDE, and {then}."
