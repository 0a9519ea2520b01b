"""Restating msgspec's complaints in the terms of the user's file."""

import re
import reprlib
from types import NoneType
from typing import Any, get_args

import msgspec

from ..errors import suggest
from .root import Config

Tables = dict[str, Any]

PRESET_OF_KIND = {
    "slider": "classic",
    "differential": "rover",
    "bicycle": "car",
    "road": "classic",
    "corridor": "rover",
    "room": "room",
}


def explain(message: str, tables: Tables) -> str:
    problem, _, place = message.partition(" - at `$.")
    place = place.rstrip("`")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        return _unknown_key(place, unknown[1], tables)
    table, _, key = place.partition(".")
    if key == "kind" or problem.endswith("field `kind`"):
        return f"{table}.kind must be one of: {', '.join(_kinds(table))}."
    if place in ("reward[...]", "practice[...]"):  # msgspec does not say which entry of a dict it means.
        table = place.removesuffix("[...]")
        key = next(key for key, value in tables[table].items() if not _fits(table, {key: value}))
    if isinstance(tables.get(table), dict) and key in tables[table]:
        return f"{table}.{key}: {problem} (given {reprlib.repr(tables[table][key])})."
    return f"{place}: {problem}." if place else f"{problem}."


def _unknown_key(table: str, name: str, tables: Tables) -> str:
    key = f"{table}.{name}".lstrip(".")
    owners = [kind for kind, names in _kinds(table).items() if name in names]
    if not owners:
        return f"there is no setting {key!r}. {suggest(key, _keys(tables), list_all=False)}"
    return (
        f"{key} is a setting for {table}.kind = {' or '.join(map(repr, owners))}, "
        f"but here the kind is {tables[table]['kind']!r}. Start from a preset of that kind: "
        f'put extends = "{PRESET_OF_KIND[owners[0]]}" at the top of the config.'
    )


def _fits(table: str, settings: Tables) -> bool:
    try:
        msgspec.convert(settings, Config.__annotations__[table])
    except msgspec.ValidationError:
        return False
    return True


def _kinds(table: str) -> dict[str, tuple[str, ...]]:
    """The keys of each kind of vehicle or course. Other tables have no kinds."""
    options = get_args(Config.__annotations__.get(table))
    return {option.__struct_config__.tag: option.__struct_fields__ for option in options if NoneType not in options}


def _keys(tables: Tables) -> list[str]:
    """Every dotted key that a config with these kinds of vehicle and course may have."""
    keys = ["extends", "sensors.extends"]
    for entry in msgspec.structs.fields(Config):
        keys.append(entry.name)
        table = tables.get(entry.name)
        kind = table.get("kind") if isinstance(table, dict) else None
        for option in get_args(entry.type) or [entry.type]:
            if hasattr(option, "__struct_fields__") and option.__struct_config__.tag == kind:
                keys += [f"{entry.name}.{name}" for name in option.__struct_fields__]
    return keys
