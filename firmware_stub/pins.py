"""Giving each wire a pin: the config's own, then the board's usual one, then any that is free and able."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from raydrive.sim.config.hardware import Pin
from raydrive.sim.errors import InputError

from .boards import Board, Use

Pins = dict[str, tuple[int, ...]]  # By the config's key.


class Need(NamedTuple):
    key: str
    uses: tuple[Use, ...]  # One for each pin.
    optional: bool = False


class TooFewPins(InputError):
    """Another board, or another way of wiring, may do."""


class _Wire(NamedTuple):
    key: str
    place: int
    able: Sequence[int]


def allocate(board: Board, needs: Sequence[Need], given: Mapping[str, Sequence[Pin]], bus: bool) -> Pins:
    for key in sorted(given.keys() - {need.key for need in needs}):
        raise InputError(f"hardware.{key} is set, but this robot has no such wire. Take it out of the config.")
    taken = dict.fromkeys(board.bus if bus else (), _Wire("", 0, ()))
    for need in needs:
        for place, pin in enumerate(_checked(board, need, given[need.key]) if need.key in given else ()):
            if pin in taken:
                owner = f"hardware.{taken[pin].key}" if taken[pin].key else "the I2C bus"
                raise InputError(f"Pin {board.name(pin)} is taken twice: by {owner} and by hardware.{need.key}.")
            taken[pin] = _Wire(need.key, place, ())

    unset = [need for need in needs if need.key not in given]
    for optional in False, True:
        wires = [
            _Wire(need.key, place, board.able[use])
            for need in unset
            for place, use in enumerate(need.uses)
            if need.optional == optional
        ]
        for wire in wires:
            for pin in board.usual.get(wire.key, ())[wire.place :][:1]:
                if pin in wire.able:
                    taken.setdefault(pin, wire)
        for wire in sorted(wires, key=lambda wire: len(wire.able)):
            if wire not in taken.values() and not _make_room(wire, taken, set()) and not optional:
                raise TooFewPins(f"The {board.title} has too few pins for this robot: none is left for {wire.key}.")
    placed = sorted(taken, key=lambda pin: taken[pin].place)
    pins = {need.key: tuple(pin for pin in placed if taken[pin].key == need.key) for need in needs}
    return {key: numbers for key, numbers in pins.items() if numbers}


def _make_room(wire: _Wire, taken: dict[int, _Wire], tried: set[int]) -> bool:
    """Put the wire on a free pin, or on one whose own wire can move on. It fails only if no arrangement would do."""
    for pin in sorted(wire.able, key=taken.__contains__):
        if pin not in tried:
            tried.add(pin)
            if pin not in taken or _make_room(taken[pin], taken, tried):
                taken[pin] = wire
                return True
    return False


def _checked(board: Board, need: Need, pins: Sequence[Pin]) -> list[int]:
    if len(pins) != len(need.uses):
        raise InputError(f"hardware.{need.key} has {len(pins)} pins, and this robot needs {len(need.uses)}.")
    numbers = []
    for pin, use in zip(pins, need.uses, strict=True):
        number = board.number(pin)
        if number is None or number not in board.able[use]:
            able = ", ".join(map(board.name, sorted(board.able[use])))
            raise InputError(
                f"hardware.{need.key}: on the {board.title}, {str(pin)[:20]!r} is not a free pin that can {use}. "
                f"These are: {able}."
            )
        numbers.append(number)
    return numbers
