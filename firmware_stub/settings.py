"""rd_config.h: the one header that holds a board's layout, limits and pins."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from raydrive.hil.protocol.codec import centidegrees
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec

from .choices import Mode, Target

MAX_TURN_MRAD_S = 1500
SONAR_MIN_MM, SONAR_MAX_MM = 20, 4000
GROUP_MS = 33  # Long enough for one group's sound to die away before the next listens.

# An Uno's pins. A0 to A5 are 14 to 19.
TRIGGER_PINS = (3, 4, 5, 6)
ECHO_PINS = (14, 15, 16, 17, 18, 19)
SELECT_PINS = (18, 19)  # With multiplexers, which leave four echo pins.
BUTTON_PIN = 2
LEFT_MOTOR_PINS, RIGHT_MOTOR_PINS = (9, 7, 8), (10, 11, 12)
MAX_SONARS = len(TRIGGER_PINS) * (len(ECHO_PINS) - len(SELECT_PINS))

Setting = tuple[str, int | str | Sequence[int], str]  # A macro's name, its value and a comment.


@dataclass(frozen=True)
class Limits:
    max_speed_m_s: float = 0.3
    watchdog_ms: int = 250


def settings_for(spec: Spec, target: Target, mode: Mode, limits: Limits) -> dict[str, list[Setting]]:
    if mode is Mode.PROCESSOR:
        sections = processor_settings(spec, target)
    else:
        sections = (arduino_settings if target is Target.ARDUINO else host_settings)(spec, limits)
    if mode is Mode.STANDALONE and target is Target.ARDUINO:
        sections["Starting"] = [("BUTTON_PIN", BUTTON_PIN, "A push button to ground starts and stops the robot.")]
    if mode is not Mode.SENSOR:
        sections["The board holds a policy"] = [("MODE", f"RD_{mode.name}", "Leave this as it is.")]
    return sections


def header(sections: dict[str, list[Setting]]) -> str:
    lines = ["/* This board's settings. Edit them to match the robot. */", "#ifndef RD_CONFIG_H", "#define RD_CONFIG_H"]
    for title, settings in sections.items():
        lines += ["", f"/* {title} */"]
        for name, value, comment in settings:
            text = value if isinstance(value, int | str) else _braces(value)
            lines.append(f"#define RD_{name} {text}" + (f" /* {comment} */" if comment else ""))
    return "\n".join([*lines, "", "#endif", ""])


def _braces(values: Iterable[int]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def range_mm(spec: Spec) -> int:
    return math.ceil(round(1000 * spec.sensors.range_m, 3))


def core_settings(spec: Spec, limits: Limits, min_range_mm: int, refresh_ms: int | str) -> dict[str, list[Setting]]:
    period_us = round(1e6 * spec.period_s)
    if limits.watchdog_ms * 1000 < 2 * period_us:
        raise InputError(
            f"The policy decides every {period_us / 1000:g} ms, so a watchdog of {limits.watchdog_ms} ms would trip "
            f"between commands. Give --watchdog-ms {math.ceil(2.5 * period_us / 1000)}, or train with a shorter period."
        )
    if not 0.001 <= limits.max_speed_m_s <= 30:
        raise InputError(f"--max-speed is in metres a second, from 0.001 to 30 (got {limits.max_speed_m_s:g}).")
    return {
        "What the policy expects": [
            ("CHANNELS", spec.sensors.count, ""),
            ("ANGLES_CDEG", centidegrees(spec.sensors.angles_deg), "Hundredths of a degree, clockwise from ahead."),
            ("MAX_RANGE_MM", range_mm(spec), "Anything further is clear."),
            ("PERIOD_US", f"{period_us}UL", "The time between scans."),
        ],
        "The sensors": [
            ("MIN_RANGE_MM", min_range_mm, ""),
            ("REFRESH_MS", refresh_ms, "The time in which every channel is measured once."),
        ],
        "Safety: no command takes the robot past these": [
            ("VEHICLE", "RD_DIFFERENTIAL", ""),
            ("MAX_FORWARD_MM_S", round(1000 * limits.max_speed_m_s), ""),
            ("MAX_RIGHT_MM_S", 0, "Only a slider moves sideways."),
            ("MAX_TURN_MRAD_S", MAX_TURN_MRAD_S, ""),
            ("WATCHDOG_MS", limits.watchdog_ms, "The motors stop this long after the last valid command."),
        ],
    }


def host_settings(spec: Spec, limits: Limits) -> dict[str, list[Setting]]:
    return core_settings(spec, limits, round(1000 * spec.sensors.min_range_m), refresh_ms=0)


def processor_settings(spec: Spec, target: Target) -> dict[str, list[Setting]]:
    """There is no watchdog, and nothing moves, but every board describes itself in the same terms."""
    sections = host_settings(spec, Limits(watchdog_ms=math.ceil(2000 * spec.period_s)))
    *_, safety = sections
    del sections[safety]
    zeros: list[Setting] = [(f"MAX_{name}", 0, "") for name in ("FORWARD_MM_S", "RIGHT_MM_S", "TURN_MRAD_S")]
    sections["Only for the board's description: nothing moves"] = [
        ("VEHICLE", f"RD_{spec.vehicle.kind.upper()}", ""),
        *zeros,
        ("WATCHDOG_MS", Limits.watchdog_ms, ""),
    ]
    if target is Target.ARDUINO:
        sections["Pins"] = [("MOTOR_PINS", LEFT_MOTOR_PINS + RIGHT_MOTOR_PINS, "Held low."), ("BAUD", 115200, "")]
    return sections


def needs_multiplexers(spec: Spec) -> bool:
    return spec.sensors.count > len(ECHO_PINS)


def arduino_settings(spec: Spec, limits: Limits) -> dict[str, list[Setting]]:
    _check_sonars(spec)
    count = spec.sensors.count
    groups = min(count, len(TRIGGER_PINS))
    shared = needs_multiplexers(spec)
    sonars: list[Setting] = [
        ("GROUPS", groups, "Channel k is in group k % RD_GROUPS. The groups fire in turn."),
        ("GROUP_MS", GROUP_MS, ""),
        ("TRIGGER_PINS", TRIGGER_PINS[:groups], "One for each group."),
        ("ECHO_PINS", [ECHO_PINS[k // groups if shared else k] for k in range(count)], "One for each channel."),
        ("SOUND_M_S", 343, "In air at 20 C."),
    ]
    if shared:
        sonars.append(("SELECT_PINS", SELECT_PINS, "The group's number for the multiplexers, low bit first."))
    return core_settings(spec, limits, SONAR_MIN_MM, "(RD_GROUPS * RD_GROUP_MS)") | {
        "Sonars. Pins 14 to 19 are A0 to A5": sonars,
        "Motors": [
            ("LEFT_MOTOR_PINS", LEFT_MOTOR_PINS, "PWM, forward, back. Swap the last two if it runs backwards."),
            ("RIGHT_MOTOR_PINS", RIGHT_MOTOR_PINS, ""),
            ("TRACK_MM", 150, "Measure this: from the middle of one wheel to the middle of the other."),
            ("FULL_SPEED_MM_S", 800, "Measure this: the speed at full duty. The limits are only as true as it is."),
            ("START_DUTY", 0, "The duty, out of 255, at which the wheels begin to turn."),
        ],
        "The link": [("BAUD", 115200, "")],
    }


def _check_sonars(spec: Spec) -> None:
    port_it = "For other sensors, start from --target host."
    if spec.sensors.count > MAX_SONARS:
        raise InputError(
            f"The policy has {spec.sensors.count} channels, and an Uno has pins for {MAX_SONARS} sonars. "
            f"Train with --set sensors.count={MAX_SONARS}. {port_it}"
        )
    if not SONAR_MIN_MM < range_mm(spec) <= SONAR_MAX_MM:
        raise InputError(
            f"The policy sees {spec.sensors.range_m:g} m, and an HC-SR04 measures from {SONAR_MIN_MM / 1000:g} to "
            f"{SONAR_MAX_MM / 1000:g} m. Train with a sensors.range_m in that span. {port_it}"
        )
    if spec.period_s < 0.01:
        raise InputError(
            f"The policy decides every {1000 * spec.period_s:g} ms, and the sketch sends a scan at most every 10 ms. "
            "Train with a longer period."
        )
