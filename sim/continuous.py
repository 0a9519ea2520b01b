"""Steering by any speed and turn, for learners that want continuous actions."""

from functools import cached_property

import numpy as np

from .arrays import Array, Doubles, Floats, Ints, Shorts
from .config import Slider
from .errors import InputError
from .fleet import Fleet
from .pilot import Choices, Spec
from .pilot.tables import moves_of


class Stick:
    """A speed and a turn, each from -1 to 1.

    The speed runs from the slowest that an action has to the fastest, and the turn from hard left to hard right.
    """

    def __init__(self, spec: Spec) -> None:
        if isinstance(spec.vehicle, Slider):
            raise InputError("Continuous actions need a steering vehicle, as in `rover`. A slider has only its five.")
        velocity = spec.table.velocity[:, :-1]
        slowest, fastest = int(velocity[..., 0].min()), int(velocity[..., 0].max())
        self._middle, self._swing = (fastest + slowest) / 2, (fastest - slowest) / 2
        # A bicycle's sharpest turn grows with its speed, and a differential robot's is the same at any.
        self._on_the_spot = 1000 * spec.vehicle.turn_rad_s(0)
        self._by_speed = spec.vehicle.turn_rad_s(1) - spec.vehicle.turn_rad_s(0)
        speeds = (velocity[..., 0] - self._middle) / (self._swing or 1)
        turns = velocity[..., 2] / np.maximum(self._sharpest(velocity[..., 0]), 1)
        self.actions: Floats = np.stack([speeds, turns], axis=-1).astype(np.float32)  # (gear, action, 2)

    def velocity(self, sticks: Array) -> Shorts:
        forward = self._middle + self._swing * sticks[:, 0]
        return np.rint(np.column_stack([forward, 0 * forward, self._sharpest(forward) * sticks[:, 1]])).astype(np.int16)

    def _sharpest(self, forward: Array) -> Doubles:
        return np.asarray(self._on_the_spot + self._by_speed * np.abs(forward))


class ContinuousFleet(Fleet):
    """Its choices are (cars, 2) sticks. The reflex, the guard and the input `commands` go by the nearest action."""

    @cached_property
    def _stick(self) -> Stick:
        return Stick(self.spec)

    def _command(self, choices: Choices) -> tuple[Ints, Shorts]:
        if choices.ndim == 1:
            return super()._command(choices)
        pilot, sticks = self.pilot, choices.clip(-1, 1).astype(np.float32)
        actions, velocity = super()._command(-np.square(self._stick.actions[pilot.gear] - sticks[:, None]).sum(axis=2))
        free = (pilot.did == 0) & (actions != self.spec.stop)
        velocity[free] = self._stick.velocity(sticks[free])
        # The nearby points and the inputs must follow what was really sent.
        pilot.state()["moves"][free, 0] = moves_of(self.spec, velocity[free])
        if self.spec.observation.speed:
            pilot.parts["speed"][free, 0] = velocity[free, 0] / np.abs(pilot.table.velocity[..., 0]).max()
        return actions, velocity
