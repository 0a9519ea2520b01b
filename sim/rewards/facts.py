"""What a reward term may look at."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, Ints
from ..world.state import FACTS

if TYPE_CHECKING:
    from ..fleet import Fleet


class Facts:
    """The ticks of the latest decision. Arrays are read-only, and float32 (ticks, cars) unless they say otherwise."""

    happened: Floats  # 0 for the ticks after an episode's end.
    crashed: Floats  # 1 on the tick of a crash.
    passed: Floats  # Passes made on this tick.
    passes: Floats  # Passes so far, this tick's included.
    progress_m: Floats  # Along the course; in a room, along the vehicle's heading.
    speed_m_s: Floats  # Forward, over the ground.
    turn_deg_s: Floats  # Clockwise.
    hits: Floats  # How many sensors have something in range.
    nearest_m: Floats  # The shortest ray, free of noise and faults; `range_m` if none hits.
    ranges_m: Floats  # (ticks, cars, channels), with noise; inf is nothing in range.
    action: Ints  # (cars,): what was sent, after the guard. 5 is stop.
    previous_action: Ints  # (cars,)

    def __init__(self, fleet: "Fleet") -> None:

        simulator, config = fleet.simulator, fleet.config
        arrays: dict[str, Any] = dict(zip(FACTS, simulator.facts, strict=True)) | {
            "ranges_m": simulator.ranges_m.transpose(0, 2, 1),
            "action": fleet.action,
            "previous_action": fleet.previous_action,
        }
        for name, array in arrays.items():
            view = array.view()
            view.flags.writeable = False
            setattr(self, name, view)
        self.range_m, self.tick_s = config.sensors.range_m, config.episode.tick_s
        self.cruise_m_s = config.episode.cruise_m_s
        self.goal = config.episode.passes or np.inf

    @property
    def alive(self) -> Floats:
        """1 on each tick that happened without a crash."""
        return self.happened - self.crashed

    @property
    def readings(self) -> Floats:
        """(ticks, cars, channels): the paper's sensor values, from 0 for clear to 1 for touching."""
        return np.maximum(1 - self.ranges_m / self.range_m, 0)
