"""The 8-bit network, over a batch. firmware_stub/policy/runtime/rdp_network.c gives the same numbers."""

from dataclasses import dataclass

import numpy as np

from raydrive.sim.arrays import Array, Doubles, Floats
from raydrive.sim.pilot import Inputs, Spec
from raydrive.sim.pilot.records import FULL, SIGNED_FULL

MAX_WEIGHT = 127
MAX_SUM = 2**23 - 1  # An AVR adds in 24 bits.
GAIN_BITS = 14


class InputScale:
    """How the chip holds each input as a level. One that may be negative has its zero in the middle."""

    def __init__(self, spec: Spec) -> None:
        inputs = Inputs(spec)
        self.range_mm, self.power = round(1000 * spec.sensors.range_m), spec.observation.power
        self.full: Floats = np.where(inputs.low < 0, SIGNED_FULL, FULL).astype(np.float32)
        self._zero, self._proximities = (inputs.low < 0) * np.float32(SIGNED_FULL + 1), inputs.places["proximities"]

    @property
    def gain(self) -> int:
        return (0xFFFF << 16) // self.range_mm

    def levels(self, obs: Floats) -> Floats:
        levels: Floats = np.rint(obs * self.full) + self._zero
        levels[:, self._proximities] = self._proximity_levels(obs[:, self._proximities])
        return levels

    def _proximity_levels(self, proximities: Floats) -> Array:
        """By way of whole millimetres and 16-bit shares of the range, so that each rounds as on the chip."""
        squarings = range(self.power // 2)
        for _ in squarings:
            proximities = np.sqrt(proximities)
        share = np.rint(proximities * np.float32(self.range_mm)).astype(np.uint32) * np.uint32(self.gain) >> 16
        for _ in squarings:
            share = share * share >> 16
        return np.asarray(share * FULL + 0x8000 >> 16)


@dataclass(frozen=True)
class IntegerLayer:
    """The first three arrays hold whole numbers. float32 is exact below 2**24, and lets BLAS do the products."""

    weights: Floats  # (inputs, outputs)
    bias: Floats
    gain: Floats  # A hidden unit's level is (sum * gain) >> GAIN_BITS. All 0 in the last layer.
    unit: Doubles  # What 1 in each sum is worth in the float network.

    @property
    def level_worth(self) -> Doubles:
        """What one level of each hidden unit is worth in the float network."""
        worth: Doubles = self.unit * 2**GAIN_BITS / self.gain
        return worth

    def sums(self, levels: Floats) -> Floats:
        sums = levels @ self.weights
        sums += self.bias
        return sums

    def levels(self, levels: Floats) -> Floats:
        sums = self.sums(levels)
        sums *= self.gain / 2**GAIN_BITS  # Inexact only far above FULL.
        return np.floor(sums.clip(0, FULL, out=sums), out=sums)


@dataclass(frozen=True)
class IntegerNetwork:
    inputs: InputScale
    layers: tuple[IntegerLayer, ...]

    def q_values(self, obs: Floats) -> Floats:
        """Whole-number scores that rank the actions. Their mean, the state's own value, has been left out."""
        levels = self.inputs.levels(obs)
        for layer in self.layers[:-1]:
            levels = layer.levels(levels)
        return self.layers[-1].sums(levels)
