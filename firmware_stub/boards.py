"""What each board's pins can do, and where things go on it unless the config says otherwise."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from raydrive.sim.config.hardware import Pin


class Use(StrEnum):
    """What a pin must be able to do."""

    PULSES = "give a servo's pulses"
    EDGES = "interrupt"
    PWM = "give PWM"
    OUTPUT = "be an output"
    INPUT = "be an input with a pull-up"


@dataclass(frozen=True)
class Board:
    title: str
    macro: str  # Its name in chip.h.
    ide: str  # What to choose in the Arduino IDE.
    able: Mapping[Use, Sequence[int]]  # In the order in which they are handed out.
    bus: tuple[int, int]  # SDA and SCL.
    led: int
    usual: Mapping[str, Sequence[int]]  # By the config's key.
    prefix: str = "D"
    analogue: range = field(default_factory=lambda: range(0))  # The numbers of A0 and on.
    five_volts: bool = True
    avr_flash_bytes: int | None = None  # Beside the bootloader.
    most_counts_s: int = 20_000  # From each encoder.

    def name(self, pin: int) -> str:
        return f"A{pin - self.analogue.start}" if pin in self.analogue else f"{self.prefix}{pin}"

    def number(self, pin: Pin) -> int | None:
        """None for a name that this board does not use."""
        if isinstance(pin, int):
            return pin
        found = re.fullmatch(r"([A-Z]*) ?([0-9]{1,3})", pin.strip().upper())
        if found and found[1] == "A":
            return self.analogue[int(found[2])] if int(found[2]) < len(self.analogue) else None
        # An ESP32's pins are printed as D4, G4, IO4 or GPIO4.
        prefixes = ("", "D") if self.analogue else ("", "D", "G", "GP", "IO", "GPIO")
        return int(found[2]) if found and found[1] in prefixes else None


def _able(pins: Sequence[int], **scarce: Sequence[int]) -> dict[Use, Sequence[int]]:
    return {use: scarce.get(use.name.lower(), pins) for use in Use}


_UNO = Board(
    "Arduino Uno",
    "UNO",
    "Arduino Uno",
    _able([*range(2, 13), *range(14, 20)], pwm=(9, 10, 3, 11, 5, 6), pulses=(9, 10)),
    bus=(18, 19),
    led=13,
    usual={
        "left_motor_pins": (9, 7, 8),
        "right_motor_pins": (10, 11, 12),
        "trigger_pins": (3, 4, 5, 6),
        "echo_pins": range(14, 20),
        "select_pins": (18, 19),
        "button_pin": (2,),
    },
    analogue=range(14, 20),
    avr_flash_bytes=32_256,
    most_counts_s=4000,
)

# The Mega's other pins, 14 to 17 among them, have no interrupt that the core knows of.
_MEGA_EDGES = (*range(62, 70), 50, 51, 52, 53, 10, 11, 12, 2, 3, 18, 19)

BOARDS = {
    "uno": _UNO,
    "nano": replace(_UNO, title="Arduino Nano", ide="Arduino Nano", avr_flash_bytes=30_720),
    "mega": Board(
        "Arduino Mega 2560",
        "MEGA",
        "Arduino Mega or Mega 2560",
        _able(
            [*range(22, 70), *range(2, 13), *range(14, 22)],
            pwm=(9, 8, 7, 6, 5, 4, 3, 2, 10, 11, 12, 44, 45, 46),
            pulses=(11, 12),
            edges=_MEGA_EDGES,
        ),
        bus=(20, 21),
        led=13,
        usual={
            "left_motor_pins": (9, 22, 23),
            "right_motor_pins": (8, 24, 25),
            "standby_pin": (26,),
            "button_pin": (27,),
            "trigger_pins": range(30, 34),
            "xshut_pins": range(30, 46),
            "left_encoder_pins": (18, 28),
            "right_encoder_pins": (19, 29),
        },
        analogue=range(54, 70),
        avr_flash_bytes=65_536,  # The policy's tables must lie where 16 bits reach.
        most_counts_s=4000,
    ),
    "uno-r4": Board(
        "Arduino Uno R4",
        "UNO_R4",
        "Arduino UNO R4 Minima or Arduino UNO R4 WiFi",
        # These seven have an interrupt line to themselves on both models.
        _able(_UNO.able[Use.OUTPUT], pwm=(9, 10, 5, 6), pulses=(9, 10, 5, 6), edges=(15, 16, 17, 2, 3, 8, 12)),
        bus=(18, 19),
        led=13,
        usual={"left_motor_pins": (9, 7, 4), "right_motor_pins": (10, 11, 14), "select_pins": (18, 19)},
        analogue=range(14, 20),
    ),
    "esp32": Board(
        "ESP32",
        "ESP32",
        "ESP32 Dev Module, from version 3 or later of esp32 by Espressif Systems",
        # 0, 2 and 12 decide how it boots, and 6 to 11 are its flash. 5, 14 and 15 twitch at boot, so they come last.
        _able(
            (25, 26, 27, 32, 33, 13, 4, 16, 17, 18, 19, 23, 21, 22, 5, 14, 15),
            pwm=(25, 26, 27, 32, 33, 13, 4, 16, 17, 18, 19, 23, 21, 22),
            pulses=(25, 26, 27, 32, 33, 13, 4, 16, 17, 18, 19, 23, 21, 22),
            edges=(34, 35, 36, 39, 16, 17, 18, 19, 23, 4, 21, 22, 13, 25, 26, 27, 32, 33, 5, 14, 15),
        ),
        bus=(21, 22),
        led=2,
        usual={"left_motor_pins": (25, 26, 27), "right_motor_pins": (32, 33, 13), "button_pin": (15,)},
        prefix="GPIO",
        five_volts=False,
    ),
    "pico": Board(
        "Raspberry Pi Pico",
        "PICO",
        "Raspberry Pi Pico, from Raspberry Pi Pico/RP2040/RP2350 by Earle F. Philhower",
        _able([*range(6, 23), 26, 27, 28, *range(6)]),
        bus=(4, 5),
        led=25,
        usual={"left_motor_pins": (6, 7, 8), "right_motor_pins": (10, 11, 12), "button_pin": (22,)},
        prefix="GP",
        five_volts=False,
    ),
}
