"""The 8-bit network, over a batch. firmware_stub/policy/runtime/rdp_network.c gives the same numbers."""

from dataclasses import dataclass

import numpy as np

from raydrive.sim.arrays import Doubles, Floats

FULL = 255  # Inputs and hidden units are levels from 0 to this.
MAX_WEIGHT = 127
MAX_SUM = 2**23 - 1  # An AVR adds in 24 bits.
GAIN_BITS = 14


@dataclass(frozen=True)
class InputScale:
    """How the chip turns a distance into a level: as a 16-bit share of the range, raised to `power`."""

    range_mm: int
    power: int = 1

    @property
    def gain(self) -> int:
        return (0xFFFF << 16) // self.range_mm

    def levels(self, obs: Floats) -> Floats:
        """Inputs from 0 to 1 as levels. They go back to whole millimetres first, so that each rounds as on the chip."""
        squarings = range(self.power // 2)
        for _ in squarings:
            obs = np.sqrt(obs)
        share = np.rint(obs * np.float32(self.range_mm)).astype(np.uint32) * np.uint32(self.gain) >> 16
        for _ in squarings:
            share = share * share >> 16
        levels: Floats = (share * FULL + 0x8000 >> 16).astype(np.float32)
        return levels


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
