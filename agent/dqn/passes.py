"""A network's forward and backward passes inside a kernel. BLAS does the products; Numba fuses what lies between."""

from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from raydrive.sim.arrays import Floats
from raydrive.sim.jit import part

from .network import NO_FLOOR, ZERO, Layers, add_bias

_PLAIN, _TRANSPOSED = np.uint8(ord("N")), np.uint8(ord("T"))

# Numba's own np.dot needs the reference counts that kernels do without.
llvmlite.binding.add_symbol("raydrive_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))
_sgemm: Any = types.ExternalFunction("raydrive_sgemm", types.void(*[types.voidptr] * 13))


def _address(_: Any, value: Any) -> Any:
    """The address of a copy, since BLAS takes every number by reference."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return types.voidptr(value), emit


_at: Any = intrinsic(_address)


@part
def _product(a: Floats, a_is: np.uint8, b: Floats, b_is: np.uint8, out: Floats) -> None:
    """BLAS goes by columns, so it is asked for the transpose of `a` times `b`."""
    rows, columns = np.int32(len(out)), np.int32(out.shape[1])
    inner = np.int32(a.shape[1] if a_is == _PLAIN else len(a))
    a_width, b_width, one = np.int32(a.shape[1]), np.int32(b.shape[1]), np.float32(1)
    _sgemm(
        _at(b_is), _at(a_is), _at(columns), _at(rows), _at(inner),
        _at(one), b.ctypes, _at(b_width), a.ctypes, _at(a_width),
        _at(ZERO), out.ctypes, _at(columns),
    )  # fmt: skip


@part
def forward(obs: Floats, weights: Layers, biases: Layers, outputs: Layers) -> None:
    for layer in range(len(weights)):
        _product(outputs[layer - 1] if layer else obs, _PLAIN, weights[layer], _PLAIN, outputs[layer])
        add_bias(outputs[layer], biases[layer], ZERO if layer < len(weights) - 1 else NO_FLOOR)


@part
def backward(
    obs: Floats, weights: Layers, outputs: Layers, slopes: Layers, weight_gradients: Layers, bias_gradients: Layers
) -> None:
    """Fill the gradients, given the loss's slope at the Q-values in `slopes[-1]`. The other slopes are scratch."""
    for layer in range(len(weights) - 1, -1, -1):
        slope, floor = slopes[layer], ZERO if layer < len(weights) - 1 else NO_FLOOR
        _gate_and_sum(slope, outputs[layer], floor, bias_gradients[layer])
        _product(outputs[layer - 1] if layer else obs, _TRANSPOSED, slope, _PLAIN, weight_gradients[layer])
        if layer:
            _product(slope, _PLAIN, weights[layer], _TRANSPOSED, slopes[layer - 1])


@part
def _gate_and_sum(slope: Floats, output: Floats, floor: np.float32, total: Floats) -> None:
    """Take `slope` back through the ReLU, and sum it over the rows."""
    for column in range(len(total)):
        total[column] = 0
    for row in range(len(slope)):
        for column in range(len(total)):
            ungated = slope[row, column]
            gated = ungated if output[row, column] > floor else ZERO
            slope[row, column] = gated
            total[column] += gated
