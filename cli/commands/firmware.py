from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from raydrive.firmware_stub.choices import Mode, Target
from raydrive.sim.errors import InputError, command_line

from ..exporting import Float32, judged_c
from ..goal_options import parse_goals
from ..options import BatchSeed, Episodes, Force, Json
from ..output import note, print_json

if TYPE_CHECKING:
    from raydrive.agent.policy import Policy
    from raydrive.firmware_stub.folder import Firmware
    from raydrive.sim.config import Config, Vehicle
    from raydrive.sim.pilot import Spec

TRIAL_EPISODES = 64


def command(
    out: Annotated[Path, Option(help="The folder to write.")],
    policy: Annotated[
        str | None,
        Argument(
            metavar="POLICY",
            help="An .onnx file, a run's folder, or a shipped policy. For --mode sensor, a config will do.",
            show_default="classic; rover-sonar for a stand-alone board, or goto with --goal",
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
        Target, Option(case_sensitive=False, help="An Arduino sketch, this computer, or a bare Cortex-M.")
    ] = Target.ARDUINO,
    board: Annotated[
        str | None, Option(help="uno, nano, mega, uno-r4, esp32 or pico.", show_default="uno, or mega for more pins")
    ] = None,
    config: Annotated[
        str | None, Option(help="The robot's config, for its hardware table.", show_default="the policy's own")
    ] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as hardware.motors=tb6612.")
    ] = None,
    max_speed: Annotated[float | None, Option(help="The board's own speed limit, in m/s.", show_default="0.3")] = None,
    watchdog_ms: Annotated[
        int | None, Option(min=20, max=30_000, help="Stop this long after the last command.", show_default="250")
    ] = None,
    goal: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="For a stand-alone board: metres ahead and left of its start. Repeat for a route."),
    ] = None,
    float32: Float32 = False,
    episodes: Episodes = 1000,
    seed: BatchSeed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a board's firmware and its wiring table, for a policy and the robot's hardware."""
    from raydrive.agent.runs import FAILED_BELOW, FIT_FROM
    from raydrive.firmware_stub.folder import Firmware
    from raydrive.firmware_stub.robot import reach_of
    from raydrive.hil.controller import require_rig_inputs
    from raydrive.sim.config import Hardware, Slider

    holds_policy = mode is not Mode.SENSOR
    if float32 and not holds_policy:
        raise InputError("--float32 is for a board that holds the policy. Add --mode standalone or --mode processor.")
    if board and target is not Target.ARDUINO:
        raise InputError(f"--board is for an Arduino sketch, so it does not go with --target {target}.")
    loaded, described, spec = _load(policy or (_default_policy(mode, bool(goal))), holds_policy)
    described = _with_options(_with_hardware_of(config, described), overrides or [], board, max_speed, watchdog_ms)
    hardware = described.hardware or Hardware()
    if loaded and holds_policy:
        require_rig_inputs(loaded)
    if mode is Mode.STANDALONE and target is Target.ARDUINO and isinstance(spec.vehicle, Slider):
        raise InputError(
            "This policy slides sideways and has no reflex, so nothing would stop a stand-alone robot at a wall. "
            "Use one that steers, such as rover-sonar, or try this one on a bare board with --mode processor."
        )
    firmware = Firmware.of(described, mode, target, spec, parse_goals(goal) or ())
    result: dict[str, object] = {"out": out, "mode": mode, "channels": spec.sensors.count} | _parts(firmware)
    policy_files = success_rate = None
    if loaded and holds_policy:
        firmware.lay_out(out, force)  # Judging takes seconds, so any refusal comes first.
        judged = judged_c(
            loaded, float32, episodes, seed, reach_of(spec, hardware) if mode is Mode.STANDALONE else None
        )
        firmware.check_room(judged.export.budget)
        policy_files, result = judged.export.files, result | judged.facts()
        success_rate = judged.verdict.exported.success_rate
        if not json:
            judged.show()
    elif loaded:
        success_rate = _success_rate(loaded, seed)
    unfit = success_rate is not None and success_rate < FIT_FROM
    files = firmware.write(out, force, policy_files)
    if mode is not Mode.PROCESSOR:
        _note_limits(spec.vehicle, hardware.max_speed_m_s)
    if firmware.goals and not firmware.counts_wheels:
        note(
            "With no encoders, the board finds its goals by dead reckoning from its commands. That is worth little: "
            "it may stop metres from a goal, and take itself to have arrived. The scores here are with odometry. "
            "Fit encoders, and set hardware.encoders."
        )
    if json:
        print_json(result | {"files": [file.name for file in files], "unfit": unfit})
    else:
        print(f"Wrote {out}: {spec.sensors.count} channels, a scan every {1000 * spec.period_s:.4g} ms.")
        if parts := _parts(firmware):
            print("It is for the " + "; ".join(f"{part} {name}" for part, name in parts.items()) + ".")
        print(f"Next: {'train a better policy.' if unfit else _next_step(mode, target)}")
    if unfit and success_rate is not None:
        note(f"This policy succeeds in {success_rate:.0%} of simulated episodes, so it is not fit to drive a robot.")
        if mode is Mode.STANDALONE and success_rate < FAILED_BELOW:
            raise Exit(1)


def _default_policy(mode: Mode, has_goals: bool) -> str:
    return "goto" if has_goals else "rover-sonar" if mode is Mode.STANDALONE else "classic"


def _load(name: str, holds_policy: bool) -> "tuple[Policy | None, Config, Spec]":
    """A board that only senses can be written, and calibrated, before anything has been trained."""
    from raydrive.agent.policy import Policy
    from raydrive.sim.config import load_config
    from raydrive.sim.pilot import Spec

    if name.lower().endswith(".toml") and not holds_policy:
        config = load_config(name)
        return None, config, Spec.of(config)
    policy = Policy.load(name)
    return policy, policy.config, policy.spec


def _with_hardware_of(name: str | None, trained: "Config") -> "Config":
    from msgspec.structs import replace

    from raydrive.sim.config import load_config

    if name is None:
        return trained
    robot, unsaid = load_config(name), load_config("classic")
    builds = [(config.vehicle.kind, sorted(config.sensors.directions_deg)) for config in (robot, trained)]
    if (robot.vehicle, robot.sensors) != (unsaid.vehicle, unsaid.sensors):
        if builds[0] != builds[1]:
            raise InputError(
                f"{name} describes another kind of vehicle, or sensors at other angles, than the policy was trained "
                f"for. Train one for it: {command_line('train', name)}"
            )
        if robot.sensors.directions_deg != trained.sensors.directions_deg:
            raise InputError(f"{name} lists its sensors in another order than the policy. Give them the policy's.")
    return replace(trained, hardware=robot.hardware)


def _with_options(
    config: "Config", overrides: list[str], board: str | None, max_speed: float | None, watchdog_ms: int | None
) -> "Config":
    from raydrive.firmware_stub.boards import BOARDS
    from raydrive.sim.config import with_overrides

    if not all(text.strip().startswith("hardware.") for text in overrides):
        raise InputError("Here --set takes only keys of hardware. For any other, train a policy with it.")
    if max_speed is not None and not 0.001 <= max_speed <= 30:
        raise InputError(f"--max-speed is in metres a second, from 0.001 to 30 (got {max_speed:g}).")
    options = {"hardware.board": board, "hardware.max_speed_m_s": max_speed, "hardware.watchdog_ms": watchdog_ms}
    wired = config.hardware
    config = with_overrides(config, {key: value for key, value in options.items() if value is not None})
    config = with_overrides(config, overrides)
    if wired and wired.pins and wired.board and config.hardware and config.hardware.board:
        before, after = BOARDS[wired.board], BOARDS[config.hardware.board]
        if before.macro != after.macro:
            raise InputError(
                f"The config's pins are for the {before.title}. For the {after.title}, change hardware.board and them."
            )
    return config


def _parts(firmware: "Firmware") -> dict[str, object]:
    robot = firmware.robot
    drivers = {"sensors": robot.sensor.title, "motors": robot.motors.upper()} if robot else {}
    return {"board": firmware.board.title, **drivers} if firmware.board else {}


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
    return f"wire it as WIRING.md there says, upload with the Arduino IDE, and {then}."
