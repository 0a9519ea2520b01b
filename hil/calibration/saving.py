"""The config that a calibration belongs to: finding it, and changing only the measured keys in it."""

from pathlib import Path
from typing import Any

import tomlkit

from raydrive.sim.config import Config, Slider, load_config
from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically

from ..protocol import Info, VehicleKind
from .findings import Calibration

USUAL_TOP_M_S = 0.3
LASER_MIN_MM = 30  # A sonar measures from nearer than this.


def config_for(path: Path, info: Info) -> Config:
    """The robot that the file describes, if it is the one on the board. A new file starts from the board's word."""
    if path.exists() and not isinstance((config := load_config(path)).vehicle, Slider):
        kind, angles = info.vehicle.name.lower(), [round(angle, 2) % 360 for angle in config.sensors.directions_deg]
        if config.vehicle.kind != kind or angles != list(info.angles_deg):
            raise InputError(
                f"{path} describes another robot than the board, which is a {kind} with {len(info.angles_deg)} sensors "
                f"at {', '.join(f'{angle:g}' for angle in info.angles_deg)} degrees. Name another file with --out."
            )
        return config
    tables = _new_tables(info)
    return load_config(tables.pop("extends"), tables)


def save(path: Path, info: Info, found: Calibration) -> bool:
    """Returns whether the file describes a vehicle, and so has taken the keys for training too."""
    exists = path.exists()
    text = path.read_bytes().decode("utf-8-sig") if exists else tomlkit.dumps(_new_tables(info))
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    steers = not (exists and isinstance(load_config(path).vehicle, Slider))
    tables: dict[tuple[str, ...], dict[str, Any]] = {("hardware",): found.hardware}
    if steers:
        tables = {("vehicle",): found.vehicle, ("practice", "vehicle"): found.practice, **tables}
    for names, settings in tables.items():
        for key, value in settings.items():
            table: Any = document
            for name in names:
                if name not in table:
                    inline = isinstance(table, tomlkit.items.InlineTable)
                    table[name] = tomlkit.inline_table() if inline else tomlkit.table(name != names[-1])
                table = table[name]
            table[key] = value
    write_atomically(path.resolve(), tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n"))
    return steers


def _new_tables(info: Info) -> dict[str, Any]:
    sensors = {
        "extends": "tof" if info.min_range_mm >= LASER_MIN_MM else "hc-sr04",
        "angles_deg": [angle - 360 * (angle > 180) for angle in info.angles_deg],
        "range_m": min(round(info.max_range_mm / 1000, 2), 60),
    }
    base = "car" if info.vehicle is VehicleKind.BICYCLE else "home"
    top_m_s = min(info.limits[0] / 1000, USUAL_TOP_M_S)
    vehicle = {"min_speed_m_s": min(top_m_s, 0.1), "max_speed_m_s": top_m_s}
    return {"extends": base, "vehicle": vehicle, "sensors": sensors}
