from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from raydrive.firmware_stub.choices import Mode, Target
from raydrive.sim.errors import InputError

from ..exporting import Float32, judged_c
from ..options import BatchSeed, Episodes, Force, Json
from ..output import note, print_json

if TYPE_CHECKING:
    from raydrive.agent.policy import Policy
    from raydrive.sim.config import Vehicle

TRIAL_EPISODES = 64


def command(
    out: Annotated[Path, Option(help="The folder to write.")],
    policy: Annotated[
        str | None,
        Argument(
            metavar="POLICY",
            help="An .onnx file, a run's folder, or a shipped policy.",
            show_default="classic; rover-sonar for a stand-alone board",
        ),
    ] = None,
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
    from raydrive.agent.runs import FAILED_BELOW, FIT_FROM
    from raydrive.firmware_stub.folder import lay_out, write_firmware
    from raydrive.firmware_stub.settings import Limits, needs_multiplexers
    from raydrive.hil.controller import require_rig_inputs
    from raydrive.sim.config import Slider

    loaded = Policy.load(policy or ("rover-sonar" if mode is Mode.STANDALONE else "classic"))
    spec, limits, holds_policy = loaded.spec, Limits(max_speed, watchdog_ms), mode is not Mode.SENSOR
    if float32 and not holds_policy:
        raise InputError("--float32 is for a board that holds the policy. Add --mode standalone or --mode processor.")
    result: dict[str, object] = {"out": out, "mode": mode, "channels": spec.sensors.count}
    policy_files = None
    if holds_policy:
        require_rig_inputs(loaded)
        if mode is Mode.STANDALONE and target is Target.ARDUINO and isinstance(spec.vehicle, Slider):
            raise InputError(
                "This policy slides sideways and has no reflex, so nothing would stop a stand-alone robot at a wall. "
                "Use one that steers, such as rover-sonar, or try this one on a bare board with --mode processor."
            )
        lay_out(spec, out, target, limits, force, mode)  # Judging takes seconds, so any refusal comes first.
        judged = judged_c(loaded, float32, episodes, seed)
        policy_files, result = judged.export.files, result | judged.facts()
        if not json:
            judged.show()
    success_rate = judged.verdict.exported.success_rate if holds_policy else _success_rate(loaded, seed)
    unfit = success_rate is not None and success_rate < FIT_FROM
    files = write_firmware(spec, out, target, limits, force, mode, policy_files)
    if mode is not Mode.PROCESSOR:
        _note_limits(spec.vehicle, max_speed)
    if json:
        print_json(result | {"files": [file.name for file in files], "unfit": unfit})
    else:
        print(f"Wrote {out}: {spec.sensors.count} channels, a scan every {1000 * spec.period_s:.4g} ms.")
        if target is Target.ARDUINO and mode is not Mode.PROCESSOR and needs_multiplexers(spec):
            print("The echoes share pins, through two 74HC4052 multiplexers.")
        print(f"Next: {'train a better policy.' if unfit else _next_step(mode, target)}")
    if unfit and success_rate is not None:
        note(f"This policy succeeds in {success_rate:.0%} of simulated episodes, so it is not fit to drive a robot.")
        if mode is Mode.STANDALONE and success_rate < FAILED_BELOW:
            raise Exit(1)


def _success_rate(policy: "Policy", seed: int) -> float | None:
    """None for a shipped policy, whose score is published, and for one that has been parted from its map."""
    from raydrive.agent.policy import SHIPPED

    if policy.path.parent == SHIPPED:
        return None
    from raydrive.agent.judging import evaluate

    try:
        return evaluate(policy, TRIAL_EPISODES, seed).score.success_rate
    except InputError as error:
        note(f"The policy could not be tried in the simulator. {error}")
        return None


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
