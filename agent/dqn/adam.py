"""Adam, and the running average of the weights, in one pass over them."""

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.jit import part

f32 = np.float32
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
# A dead unit's moments decay into denormal floats, which are many times slower, so they are cut off above those.
_NEGLIGIBLE = f32(1e-30)


@part
def adam_step(
    parameters: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    average: Floats,
    step: int,
    rate: float,
    keep: float,
) -> None:
    """`step` counts from 1. `average` keeps the share `keep` of itself."""
    size, unbias, blend = f32(rate / (1 - BETA_1 ** float(step))), f32(1 / (1 - BETA_2 ** float(step))), f32(1 - keep)
    for i in range(len(parameters)):
        slope = gradient[i]
        m = f32(BETA_1) * mean[i] + f32(1 - BETA_1) * slope
        v = f32(BETA_2) * square[i] + f32(1 - BETA_2) * slope * slope
        mean[i] = f32(0) if abs(m) < _NEGLIGIBLE else m
        square[i] = f32(0) if v < _NEGLIGIBLE else v
        updated = parameters[i] - size * m / (np.sqrt(v * unbias) + f32(EPSILON))
        parameters[i] = updated
        average[i] += blend * (updated - average[i])
