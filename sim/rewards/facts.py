"""What a reward term may look at."""

from typing import Any

import numpy as np

from ..arrays import Array, Bools, Floats, Ints, Shorts
from ..pilot import Pilot
from ..world import Simulator
from ..world.state import FACTS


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
    action: Ints  # (cars,): what was sent, after the reflex and the guard. Stop comes after the last.
    previous_action: Ints  # (cars,)

    def __init__(self, simulator: Simulator, pilot: Pilot, action: Ints, previous_action: Ints, turns: Shorts) -> None:
        config, self._undoes, self._did = simulator.config, pilot.table.undoes, pilot.did
        self._turns = turns
        arrays: dict[str, Any] = dict(zip(FACTS, simulator.facts, strict=True)) | {
            "ranges_m": simulator.ranges_m.transpose(0, 2, 1),
            "action": action,
            "previous_action": previous_action,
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
    def reversed(self) -> Bools:
        """(cars,): whether the action undoes the one before it."""
        undoes: Bools = self._undoes[self.previous_action, self.action]
        return undoes

    @property
    def swerved(self) -> Bools:
        """(cars,): whether the command turns to the other side than the last turn did."""
        swerved: Bools = np.sign(self._turns[:, 0]) * self._turns[:, 2] < 0
        return swerved

    @property
    def turn_change_deg_s(self) -> Array:
        """(cars,): the commanded rate of turn, less the one before it."""
        change: Array = (self._turns[:, 0] * 1.0 - self._turns[:, 1]) * np.degrees(0.001)
        return change

    @property
    def filtered(self) -> Bools:
        """(cars,): whether the reflex overruled the policy."""
        return self._did > 0

    @property
    def readings(self) -> Floats:
        """(ticks, cars, channels): the paper's sensor values, from 0 for clear to 1 for touching."""
        return np.maximum(1 - self.ranges_m / self.range_m, 0)
