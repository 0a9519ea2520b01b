"""WIRING.md: what goes where on one robot."""

import math
from collections.abc import Iterator

from .robot import Robot

WIRING_FILE = "WIRING.md"
_BRIDGE_INPUTS = {
    "l298n": (("ENA", "IN1", "IN2"), ("ENB", "IN3", "IN4")),
    "tb6612": (("PWMA", "AIN1", "AIN2"), ("PWMB", "BIN1", "BIN2")),
    "drv8833": (("AIN1", "AIN2"), ("BIN1", "BIN2")),
}
_AWAKE = {"tb6612": "STBY", "drv8833": "nSLEEP (also marked SLP, EEP or STBY)"}
_MOTOR_NOTES = {
    "l298n": "Take the jumpers off ENA and ENB, and put 10 kΩ from each to ground: the pins float during a reset.",
    "esc": "The ESC must take 1.5 ms as neutral. Switch it on after the board, and wait for its beeps before you arm.",
}

Row = tuple[int, str]


def wiring(robot: Robot, standalone: bool) -> str:
    board, rows = robot.board, [*_sensors(robot), *_motors(robot)]
    if standalone:
        rows.append((robot.pins["button_pin"][0], "A push button to ground, which starts and stops the robot"))
    rows.append((board.led, "The built-in LED, lit while armed"))
    library = f" Install {robot.sensor.title} by Pololu in its Library Manager." if robot.sensor.on_bus else ""
    lines = [
        f"# Wiring for the {board.title}",
        "",
        "`raydrive firmware` wrote this from the robot's config. To move a wire, set its pin under `[hardware]` there.",
        "",
        f"In the Arduino IDE, choose {board.ide}.{library}",
        "",
        "| Pin | Goes to |",
        "|---|---|",
        *(f"| {board.name(pin)} | {text} |" for pin, text in rows),
        "",
        "| Sensor | Points |",
        "|---|---|",
        *(
            f"| {k} | {_direction(angle)} |"
            for k, angle in sorted(zip(robot.order, robot.spec.sensors.angles_deg, strict=True))
        ),
        "",
        *(f"- {note}" for note in _notes(robot)),
    ]
    return "\n".join([*lines, ""])


def _direction(clockwise_deg: float) -> str:
    right_deg = round(math.remainder(clockwise_deg, 360), 2)
    aside = f"{abs(right_deg):g}° to the {'right' if right_deg > 0 else 'left'} of ahead"
    return {0.0: "Straight ahead", 180.0: "Straight back"}.get(abs(right_deg), aside)


def _sonars(numbers: range) -> str:
    return ("sensors " if len(numbers) > 1 else "sensor ") + ", ".join(map(str, numbers))


def _sensors(robot: Robot) -> Iterator[Row]:
    pins, sensors = robot.pins, range(robot.spec.sensors.count)
    if robot.sensor.on_bus:
        yield from zip(robot.board.bus, ("SDA of every sensor", "SCL of every sensor"), strict=True)
        yield from ((pin, f"XSHUT of sensor {k}") for k, pin in enumerate(pins["xshut_pins"]))
        return
    groups = robot.groups
    yield from ((pin, f"TRIG of {_sonars(sensors[k::groups])}") for k, pin in enumerate(pins["trigger_pins"]))
    for k, pin in enumerate(pins["echo_pins"]):
        switch = f"{k % 2 + 1}Z of multiplexer {k // 2 + 1}, whose inputs from {k % 2 + 1}Y0 on are ECHO of"
        shared = "select_pins" in pins
        yield pin, f"{switch} {_sonars(sensors[k * groups :][:groups])}" if shared else f"ECHO of sensor {k}"
    yield from ((pin, f"S{k} of each multiplexer") for k, pin in enumerate(pins.get("select_pins", ())))


def _motors(robot: Robot) -> Iterator[Row]:
    pins, chip = robot.pins, robot.motors.upper()
    if robot.motors == "esc":
        yield pins["throttle_pin"][0], "The signal wire of the ESC"
        yield pins["steering_pin"][0], "The signal wire of the steering servo"
        return
    for side, inputs in zip(("left", "right"), _BRIDGE_INPUTS[robot.motors], strict=True):
        for pin, name in zip(pins[f"{side}_motor_pins"], inputs, strict=True):
            yield pin, f"{name} of the {chip}, for the {side} motor"
    yield from ((pin, f"{_AWAKE[robot.motors]} of the {chip}") for pin in pins.get("standby_pin", ()))
    for side in "left", "right":
        for pin, channel in zip(pins.get(f"{side}_encoder_pins", ()), "AB", strict=False):
            yield pin, f"Channel {channel} of the {side} encoder"


def _notes(robot: Robot) -> Iterator[str]:
    pins, board = robot.pins, robot.board
    yield "Give the motors their own supply, with a common ground and a switch within reach."
    if robot.motors in _MOTOR_NOTES:
        yield _MOTOR_NOTES[robot.motors]
    if robot.motors in _AWAKE and "standby_pin" not in pins:
        yield f"No pin is left for {_AWAKE[robot.motors]}, so tie it to the logic supply. The motors need it high."
    if "select_pins" in pins:
        yield "Each multiplexer is a 74HC4052. Tie its enable and VEE pins to ground. Diodes cannot replace it."
    if robot.sensor.on_bus:
        yield "Use modules with a regulator and a pull-up on XSHUT. Keep the bus short: it runs at 400 kHz."
    elif not board.five_volts:
        yield (
            "**This board does not take 5 V.** Power the sonars from 5 V, and bring each ECHO to its pin through 1 kΩ, "
            "with 2 kΩ from the pin to ground."
        )
    if "left_encoder_pins" in pins and not board.five_volts:
        yield "Power the encoders from 3.3 V, and give any that lack one a pull-up of 10 kΩ."
