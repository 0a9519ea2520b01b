"""What each action asks of the motors."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Ints, Shorts
from ..config import Slider, Vehicle

ACTIONS = ("faster", "slower", "left", "right", "hold")
FASTER, SLOWER, LEFT, RIGHT, HOLD, STOP = range(6)


class CommandTable(NamedTuple):
    """Indexed by [gear, action or STOP]. A gear is one of a steering vehicle's speeds; a slider has only one."""

    next_gear: Ints
    velocity: Shorts  # Forward mm/s, rightward mm/s and clockwise mrad/s, exactly as on the wire.


def command_table(vehicle: Vehicle) -> CommandTable:
    gears = 1 if isinstance(vehicle, Slider) else len(vehicle.speeds_m_s)
    next_gear = np.zeros((gears, STOP + 1), np.int64)
    velocity = np.zeros((gears, STOP + 1, 3))
    if isinstance(vehicle, Slider):
        velocity[0, [FASTER, SLOWER], 0] = vehicle.forward_m_s, -vehicle.back_m_s
        velocity[0, [LEFT, RIGHT], 1] = -vehicle.sideways_m_s, vehicle.sideways_m_s
    else:
        next_gear[:, :STOP] = np.clip(np.arange(gears)[:, None] + [1, -1, 0, 0, 0], 0, gears - 1)
        velocity[:, :STOP, 0] = np.take(vehicle.speeds_m_s, next_gear[:, :STOP])
        velocity[:, [LEFT, RIGHT], 2] = np.outer([vehicle.turn_rad_s(speed) for speed in vehicle.speeds_m_s], [-1, 1])
    return CommandTable(next_gear, np.rint(1000 * velocity).astype(np.int16))


_OPPOSITE = np.array([SLOWER, FASTER, RIGHT, LEFT, -1, -1])


def is_reversal(before: Ints, after: Ints) -> Bools:
    reversal: Bools = _OPPOSITE.take(before) == after
    return reversal
