"""A multilayer perceptron with ReLUs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError
from raydrive.sim.jit import kernel, part

MAX_PARAMETERS = 20_000_000
Layers = tuple[Floats, ...]  # An array for each layer.
ZERO, NO_FLOOR = np.float32(0), np.float32(-np.inf)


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
        self.weights, self.biases = zip(*self.layers, strict=True)

    @classmethod
    def random(cls, sizes: Sequence[int], generator: np.random.Generator) -> Self:
        network = cls(sizes)
        for weights, _ in network.layers:
            weights[:] = generator.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))
        return network

    def copy(self) -> Self:
        return type(self)(self.sizes, self.parameters)

    def buffers(self, rows: int) -> Layers:
        """Room for each layer's output."""
        return tuple(aligned(rows * size).reshape(rows, size) for size in self.sizes[1:])

    def q_values(self, obs: Floats, outputs: Layers | None = None) -> Floats:
        """(rows, inputs) in, (rows, actions) out. Each layer's output is left in `outputs`."""
        outputs = outputs or tuple(np.empty((len(obs), size), np.float32) for size in self.sizes[1:])
        for (weights, bias), output in zip(self.layers, outputs, strict=True):
            obs = obs.dot(weights, output)
            _add_bias(output, bias, NO_FLOOR if output is outputs[-1] else ZERO)
        return obs


def aligned(size: int) -> Floats:
    """Zeros that start on a cache line, which wide vector loads need to run at full speed."""
    room = np.zeros(size + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + size]


@part
def add_bias(output: Floats, bias: Floats, floor: np.float32) -> None:
    for row in range(len(output)):
        for column in range(len(bias)):
            value = output[row, column] + bias[column]
            output[row, column] = floor if value < floor else value  # Unlike max, this lets a nan through.


_add_bias = kernel(add_bias)
