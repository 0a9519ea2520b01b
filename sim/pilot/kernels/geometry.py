"""Turning and moving in whole numbers, and how the motors follow a command."""

from collections.abc import Callable
from typing import cast

import numpy as np

from ...arrays import Record
from ...jit import inline
from ..records import ONE_BITS, SINES, TURN

i32 = cast(Callable[[float], int], np.int32)
_HALF, _BITS = i32(1 << ONE_BITS - 1), i32(ONE_BITS)


@inline
def sine(angle: int) -> int:
    step, part = (angle & TURN - 1) >> 8, angle & 255
    return int(SINES[step] + ((SINES[step + 1] - SINES[step]) * part + 128 >> 8))


@inline
def cosine(angle: int) -> int:
    return sine(angle + TURN // 4)


@inline
def along(x: int, y: int, cos: int, sin: int) -> int:
    """The part of (x, y) in a direction. The casts let a loop over points run in 32-bit lanes."""
    return i32(i32(i32(x) * i32(cos) + i32(y) * i32(sin) + _HALF) >> _BITS)


@inline
def aside(x: int, y: int, cos: int, sin: int) -> int:
    """The part of (x, y) to the right of a direction."""
    return along(y, x, cos, -sin)


@inline
def _approach(value: int, target: int, blend: int, most: int) -> int:
    step = min(abs(target - value) * blend + 255 >> 8, most)
    return value + step if target > value else value - step


@inline
def follow(rules: Record, forward: int, turn: int, move: Record) -> tuple[int, int]:
    """The motors' speed and turn after a period of `move`."""
    forward = _approach(forward, move.forward, rules.blend, rules.accel)
    if not rules.bicycle:
        return forward, _approach(turn, move.turn, rules.blend, rules.turn_accel)
    # Steered wheels stay as they are while the vehicle brakes.
    return forward, _approach(turn, move.turn if move.forward else turn, 256, rules.turn_accel)


@inline
def yaw_of(rules: Record, forward: int, turn: int) -> int:
    return forward * turn + 128 >> 8 if rules.bicycle else turn


@inline
def advance(rules: Record, x: int, y: int, heading: int, forward: int, turn: int) -> tuple[int, int, int]:
    """The pose a period later. An arc ends along its chord, and a bicycle's centre swings about its rear axle."""
    yaw = yaw_of(rules, forward, turn)
    cos, sin, sideways = cosine(heading + (yaw >> 1)), sine(heading + (yaw >> 1)), yaw * rules.pivot + 32768 >> 16
    return x + along(forward, sideways, cos, -sin), y + along(forward, sideways, sin, cos), heading + yaw
