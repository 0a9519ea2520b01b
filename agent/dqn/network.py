"""A multilayer perceptron with ReLUs, and its backward pass. BLAS does the products; Numba fuses what lies between."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError
from raydrive.sim.jit import kernel

MAX_PARAMETERS = 20_000_000
_ZERO, _NO_FLOOR = np.float32(0), np.float32(-np.inf)


class Network:
    """`layers` are (weights, bias) views of the one flat array `parameters`. Weights are (inputs, outputs)."""

    def __init__(self, sizes: Sequence[int], parameters: Floats | None = None) -> None:
        self.sizes = tuple(sizes)
        total = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        if total > MAX_PARAMETERS:
            raise InputError(
                f"The network has {total:,} weights; the limit is {MAX_PARAMETERS:,}. Lower learner.hidden."
            )
        self.parameters = aligned(total)
        if parameters is not None:
            self.parameters[:] = parameters
        self.layers: list[tuple[Floats, Floats]] = []
        rest = self.parameters
        for inputs, outputs in pairwise(sizes):
            weights, bias, rest = np.split(rest, [inputs * outputs, (inputs + 1) * outputs])
            self.layers.append((weights.reshape(inputs, outputs), bias))

    @classmethod
    def random(cls, sizes: Sequence[int], generator: np.random.Generator) -> Self:
        network = cls(sizes)
        for weights, _ in network.layers:
            weights[:] = generator.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))
        return network

    def copy(self) -> Self:
        return type(self)(self.sizes, self.parameters)

    def buffers(self, rows: int) -> list[Floats]:
        """Room for each layer's output."""
        return [aligned(rows * size).reshape(rows, size) for size in self.sizes[1:]]

    def q_values(self, obs: Floats, outputs: list[Floats] | None = None) -> Floats:
        """(rows, inputs) in, (rows, actions) out. Each layer's output is left in `outputs`."""
        outputs = outputs or self.buffers(len(obs))
        for (weights, bias), output in zip(self.layers, outputs, strict=True):
            obs = obs.dot(weights, output)
            _add_bias(output, bias, _NO_FLOOR if output is outputs[-1] else _ZERO)
        return obs

    def backward(self, obs: Floats, outputs: list[Floats], slopes: list[Floats], gradient: "Network") -> None:
        """Fill `gradient`, given the loss's slope at the Q-values in `slopes[-1]`. The other slopes are scratch."""
        for index in reversed(range(len(self.layers))):
            slope, (weights_gradient, bias_gradient) = slopes[index], gradient.layers[index]
            _gate_and_sum(slope, outputs[index], _NO_FLOOR if slope is slopes[-1] else _ZERO, bias_gradient)
            (outputs[index - 1] if index else obs).T.dot(slope, weights_gradient)
            if index:
                slope.dot(self.layers[index][0].T, slopes[index - 1])


def aligned(size: int) -> Floats:
    """Zeros that start on a cache line, which wide vector loads need to run at full speed."""
    room = np.zeros(size + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + size]


@kernel
def _add_bias(output: Floats, bias: Floats, floor: np.float32) -> None:
    for row in range(len(output)):
        for column in range(len(bias)):
            value = output[row, column] + bias[column]
            output[row, column] = floor if value < floor else value  # Unlike max, this lets a nan through.


@kernel
def _gate_and_sum(slope: Floats, output: Floats, floor: np.float32, total: Floats) -> None:
    """Take `slope` back through the ReLU, and sum it over the rows."""
    for column in range(len(total)):
        total[column] = 0
    for row in range(len(slope)):
        for column in range(len(total)):
            ungated = slope[row, column]
            gated = ungated if output[row, column] > floor else _ZERO
            slope[row, column] = gated
            total[column] += gated
