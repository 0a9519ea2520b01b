"""Turning a preset's name or a TOML file, and overrides, into a `Config`."""

import copy
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ..errors import InputError, check_version, suggest
from .courses import Room
from .explaining import Tables, explain
from .root import FORMAT_VERSION, Config
from .stopping import Stopping
from .vehicles import Slider

PRESETS = Path(__file__).parent / "presets"
MAX_BYTES = 1_000_000
MAX_DEPTH = 16

# When one of these changes, the settings beside it are no longer inherited. A road's narrow guard is unsafe elsewhere.
_SIZES = (
    "vehicle.width_m",
    "vehicle.length_m",
    "course.radius_m",
    "course.width_m",
    "course.along",
)
_GOES_WITH: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_SIZES, ("practice.course.spacing_m",)),
    "vehicle.radius_m": ("practice.course.spacing_m", "vehicle.width_m", "vehicle.length_m"),
    "sensors.count": ("sensors.angles_deg", "sensors.mounts_m"),
    "vehicle.kind": ("practice.vehicle", "guard.sector_deg"),
    "course.map": ("course.floor_shade",),
    "course.kind": ("practice.course", "guard.sector_deg"),
}

ConfigSource = Config | str | Path
Overrides = Iterable[str] | Mapping[str, object] | None


def load_config(source: ConfigSource = "classic", overrides: Overrides = None) -> Config:
    """Read a preset or a file. Overrides are `"sensors.noise_m=0.02"` strings, or a mapping of such keys."""
    if isinstance(source, Config):
        return _able_to_stop(with_overrides(source, overrides), source.name) if overrides else source
    tables = _read(_locate(str(source), Path(), PRESETS))
    return _able_to_stop(config_from_dict(_override(tables, overrides), str(source)), str(source))


def _able_to_stop(config: Config, origin: str) -> Config:
    """Not a check of `Config` itself, since a stored policy must open whatever it was trained with."""
    vehicle = config.vehicle
    if not isinstance(vehicle, Slider):
        reason = Stopping(vehicle, config.sensors, config.episode.period_s).why_impossible()
        if reason:
            raise InputError(f"{origin}: {reason}")
    return config


def with_overrides(config: Config, overrides: Overrides) -> Config:
    return config_from_dict(_override(_as_tables(config), overrides), config.name) if overrides else config


def with_map_in(config: Config, folder: Path) -> Config:
    """With its map, if it has one, looked for in `folder`. `Path()` leaves only the file's name."""
    course = config.course
    if not (isinstance(course, Room) and course.map):
        return config
    return replace(config, course=replace(course, map=str(folder / Path(course.map).name)))


def for_practice(config: Config) -> Config:
    """The scenario as the training cars meet it."""
    tables = _as_tables(config)
    practice = tables.pop("practice")
    if config.goal:  # `guided_share` stands in for the planner, which is far slower.
        tables["goal"]["plan"] = False
    return config_from_dict(_merge(tables, practice), f"{config.name}, with its practice settings")


def config_from_dict(tables: Tables, origin: str) -> Config:
    check_version(origin, tables.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    try:
        config = msgspec.convert(tables, Config)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {explain(str(error), tables)}") from None
    if config.practice:
        for_practice(config)
    return config


def to_toml(config: Config) -> str:
    """Every setting, in a file that extends nothing and so means the same under any later presets."""
    return msgspec.toml.encode({"extends": ""} | _as_tables(config)).decode()


def preset_names(folder: Path = PRESETS) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.toml"))


def preset_text(name: str) -> str:
    if name.lower() not in preset_names():
        raise InputError(f"There is no preset {name!r}. {suggest(name, preset_names())}")
    return (PRESETS / f"{name.lower()}.toml").read_text(encoding="utf-8")


def _locate(name: str, beside: Path, presets: Path) -> Path:
    if name.lower() in preset_names(presets):
        return presets / f"{name.lower()}.toml"
    if os.path.isfile(beside / name):  # noqa: PTH113 (Path.is_file raises if the name is too long)
        return beside / name
    raise InputError(f"{name!r} is neither a config file nor a preset. {suggest(name, preset_names(presets))}")


def _parse(path: Path) -> Tables:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large for a config (the limit is {MAX_BYTES:,} bytes).")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. `raydrive presets classic` prints one.") from None
    if not tables:
        raise InputError(f"{path} has no settings in it. `raydrive presets classic` prints a config to start from.")
    return dict(plain(tables))


def _read(path: Path, depth: int = 0) -> Tables:
    """A file's tables, laid over those of what it extends: `classic` unless it says otherwise."""
    if depth > MAX_DEPTH:
        raise InputError(f"{path}: `extends` goes round in a circle.")
    tables = {"name": path.stem, "description": ""} | _resolve(_parse(path), path.parent)
    base = tables.pop("extends", "classic")
    return _lay_over(_read(_locate(str(base), path.parent, PRESETS), depth + 1), tables) if base else tables


def _resolve(tables: Tables, beside: Path) -> Tables:
    """Fill in what a layer of settings implies: a sensor preset, a count, and where its map is."""
    sensors, course = tables.get("sensors"), tables.get("course")
    if isinstance(sensors, dict):
        base = _parse(_locate(str(sensors.pop("extends")), beside, PRESETS / "sensors")) if "extends" in sensors else {}
        for layer in base, sensors:
            if isinstance(layer.get("angles_deg"), list | tuple):
                layer.setdefault("count", len(layer["angles_deg"]))
        tables["sensors"] = base | sensors
    if isinstance(course, dict) and isinstance(course.get("map"), str):
        course["map"] = str((beside / course["map"]).resolve())
        course.setdefault("map_sha256", None)
    return tables


def _lay_over(base: Tables, layer: Tables) -> Tables:
    """Merge, less those settings of `base` that were made for something that `layer` changes."""
    base, old, new = copy.deepcopy(base), _dotted(base), _dotted(layer)
    changed = [key for key, value in new.items() if old.get(key) != value]
    outdated = {f"practice.{key}" for key in changed}.union(*(_GOES_WITH.get(key, ()) for key in changed))
    for key in outdated:
        *path, last = key.split(".")
        table = base
        for part in path:
            table = table[part] if isinstance(table.get(part), dict) else {}
        table.pop(last, None)
    return _merge(base, layer)


def _dotted(tables: Tables) -> Tables:
    """The settings of each table, as `"sensors.count"` and so on."""
    inner = {name: table for name, table in tables.items() if isinstance(table, dict)}
    return {f"{name}.{key}": value for name, table in inner.items() for key, value in table.items()}


def _merge(base: Tables, layer: Tables) -> Tables:
    merged = dict(base)
    for key, value in layer.items():
        old = base.get(key)
        # Another kind of vehicle or course has other keys, so it starts afresh.
        alike = isinstance(old, dict) and isinstance(value, dict) and value.get("kind") in (None, old.get("kind"))
        merged[key] = _merge(base[key], value) if alike else value
    return merged


def _override(tables: Tables, overrides: Overrides) -> Tables:
    pairs = overrides.items() if isinstance(overrides, Mapping) else map(_parse_override, overrides or ())
    layer: Tables = {}
    for key, value in pairs:
        *path, last = str(key).split(".")
        table = layer
        for part in path:
            table = table.setdefault(part, {})
            if not isinstance(table, dict):
                raise InputError(f"{key} cannot be set, since {part} was given a value of its own.")
        table[last] = plain(value, str(key))
    return _lay_over(tables, _resolve(plain(layer), Path()))


def plain(value: object, key: str = "", depth: int = 0) -> Any:
    """A copy in TOML's own types, from NumPy's and from tuples and paths. What no setting could hold is refused."""
    value = value.tolist() if hasattr(value, "tolist") else str(value) if isinstance(value, Path) else value
    if depth > MAX_DEPTH:
        raise InputError(f"The setting {key[:80]!r} is nested too deeply.")
    if isinstance(value, Mapping):
        return {plain(str(k), key): plain(v, f"{key}.{k}".lstrip("."), depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, key, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > 63:
        raise InputError(f"The number given for {key} is too large.")
    if isinstance(value, str) and re.search(r"[\0\ud800-\udfff]", value):
        raise InputError(f"The setting {key!r} holds {value[:80]!r}, which is not text in UTF-8.")
    return value


def _parse_override(text: str) -> tuple[str, object]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes KEY=VALUE, such as learner.updates=10000, not {text!r}.")
    literal = value.lower() if value.lower() in ("true", "false") else value
    if re.fullmatch(r"[-+\d.eE,\s\[\]]+", literal):  # TOML wants a digit on each side of a point, unlike .5 and 5.
        literal = re.sub(r"(?<=\d)\.(?!\d)", ".0", re.sub(r"(?<!\d)\.(?=\d)", "0.", literal))
    try:
        return key, tomllib.loads(f"value = {literal}")["value"]
    except (ValueError, RecursionError):
        return key, value  # A shell strips the quotes from a word.


def _as_tables(config: Config) -> Tables:
    """Plain dicts, without the unset keys that TOML has no way to write."""

    def without_unset(tables: Tables) -> Tables:
        return {k: without_unset(v) if isinstance(v, dict) else v for k, v in tables.items() if v is not None}

    return without_unset(msgspec.to_builtins(config))
