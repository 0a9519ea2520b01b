"""Choosing the sensors' and the motors' drivers, and refusing those that cannot serve a policy."""

import math
from typing import NamedTuple

from raydrive.sim.config import Bicycle, Config, Sensors, load_config
from raydrive.sim.config.hardware import Hardware
from raydrive.sim.config.sensors import SENSOR_SPANS
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec

MAX_SENSORS = 16
TURN_MS = 33  # A laser's time for one reading, and long enough for one group's sound to die away.
MAX_GROUPS = 4
_TELLING = ("min_range_m", "beam_deg", "groups", *SENSOR_SPANS)
_PORT_IT = "For other sensors, start from --target host."


class SensorModel(NamedTuple):
    title: str
    min_mm: int
    max_mm: int
    stall_ms: int = 0  # The longest that one turn can take if the bus freezes: its transfers, times their timeout.
    ram_bytes: int = 2  # For each sensor, on an AVR.

    @property
    def on_bus(self) -> bool:
        return self.stall_ms > 0


SENSORS = {
    "hc-sr04": SensorModel("HC-SR04", 20, 4000),
    "vl53l0x": SensorModel("VL53L0X", 30, 1200, stall_ms=8, ram_bytes=20),
    "vl53l1x": SensorModel("VL53L1X", 40, 3600, stall_ms=32, ram_bytes=48),
}


def range_mm(spec: Spec) -> int:
    return math.ceil(round(1000 * spec.sensors.range_m, 3))


def choose_sensor(spec: Spec, trained: Config, hardware: Hardware) -> str:
    name, count = hardware.sensor or _sensor_like(trained.sensors, range_mm(spec)), spec.sensors.count
    model = SENSORS[name]
    if count > MAX_SENSORS:
        raise InputError(
            f"The policy has {count} channels, and the sketch has pins for {MAX_SENSORS} sensors. "
            f"Train with --set sensors.count={MAX_SENSORS}. {_PORT_IT}"
        )
    # A host drives by sensors that see half as far as the policy's, but nobody is given them unasked.
    if not model.min_mm < range_mm(spec) <= model.max_mm * (2 if hardware.sensor else 1):
        raise InputError(
            f"The policy sees {spec.sensors.range_m:g} m, and the {model.title} measures from {model.min_mm / 1000:g} "
            f"to {model.max_mm / 1000:g} m. Train with a sensors.range_m in that span. {_PORT_IT}"
        )
    refresh_s = TURN_MS / 1000 * (1 if model.on_bus else min(count, MAX_GROUPS))
    if 0 < spec.sensors.refresh_s < refresh_s / 2 and _preset_like(trained.sensors) != "hc-sr04":
        raise InputError(
            f"The policy expects every channel anew in {spec.sensors.refresh_s:g} s, and with the {model.title} that "
            f'takes {refresh_s:g} s. Change hardware.sensor, or train with those sensors (sensors.extends = "hc-sr04").'
        )
    if spec.period_s < 0.01:
        raise InputError(
            f"The policy decides every {1000 * spec.period_s:g} ms, and the sketch sends a scan at most every 10 ms. "
            "Train with a longer period."
        )
    return name


def choose_motors(spec: Spec, hardware: Hardware) -> str:
    steered = isinstance(spec.vehicle, Bicycle)
    name = hardware.motors or ("esc" if steered else "l298n")
    if steered != (name == "esc"):
        wanted = 'a servo and an ESC ("esc")' if steered else 'two motors ("l298n", "tb6612" or "drv8833")'
        raise InputError(f"hardware.motors is {name!r}, but the policy's {spec.vehicle.kind} needs {wanted}.")
    if hardware.encoders != "none" and steered:
        raise InputError(
            "The sketch reads encoders only on a robot with two driven wheels. Take out hardware.encoders."
        )
    if hardware.encoders != "none" and hardware.counts_per_m is None:
        raise InputError(
            "Encoders need hardware.counts_per_m: twice the pulses of one channel in a turn of the wheel, over the "
            "wheel's circumference. A disc of 20 slots on a wheel of 66 mm gives 193. `raydrive calibrate` refines it."
        )
    return name


def _sensor_like(sensors: Sensors, range_mm: int) -> str:
    preset = _preset_like(sensors)
    if preset == "ld06":
        raise InputError(
            "This policy is for a lidar, which goes on a port of its own: see `raydrive run --format ld06`. "
            "To drive it by other sensors, name them in hardware.sensor."
        )
    return "hc-sr04" if preset != "tof" else "vl53l0x" if range_mm <= SENSORS["vl53l0x"].max_mm else "vl53l1x"


def _preset_like(sensors: Sensors) -> str | None:
    """The sensor preset whose own settings these share most. None for plain rays, which stand for any sensor."""
    plain, shared = Sensors(), {}
    for name in "hc-sr04", "tof", "ld06":
        preset = load_config("classic", {"sensors.extends": name}).sensors
        shared[name] = sum(getattr(sensors, key) == getattr(preset, key) != getattr(plain, key) for key in _TELLING)
    best = max(shared, key=shared.__getitem__)
    return best if shared[best] >= 2 else None
