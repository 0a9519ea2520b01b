"""The 8-bit network, over a batch. firmware_stub/policy/runtime/rdp_network.c gives the same numbers."""

from dataclasses import dataclass

import numpy as np

from raydrive.sim.arrays import Doubles, Floats

FULL = 255  # Inputs and hidden units are levels from 0 to this.
MAX_WEIGHT = 127
MAX_SUM = 2**23 - 1  # An AVR adds in 24 bits.
GAIN_BITS = 14
INPUT_BITS = 16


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
    range_mm: int
    layers: tuple[IntegerLayer, ...]

    def q_values(self, obs: Floats) -> Floats:
        """Whole-number scores that rank the actions. Their mean, the state's own value, has been left out."""
        levels = input_levels(obs, self.range_mm)
        for layer in self.layers[:-1]:
            levels = layer.levels(levels)
        return self.layers[-1].sums(levels)


def input_gain(range_mm: int) -> int:
    return round((FULL << INPUT_BITS) / range_mm)


def input_levels(obs: Floats, range_mm: int) -> Floats:
    """Inputs from 0 to 1 as levels. They go by way of whole millimetres, as on the chip, so that ties round alike."""
    scaled = np.rint(obs * np.float32(range_mm)).astype(np.int32) * input_gain(range_mm)
    levels: Floats = ((scaled + (1 << INPUT_BITS - 1)) >> INPUT_BITS).astype(np.float32)
    return levels
