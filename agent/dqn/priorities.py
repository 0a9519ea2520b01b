"""Prioritised replay (Schaul et al., 2016). Crashes are rare in good driving, and this keeps them in the batches.

A step that is drawn is kept with a chance that grows with its last error, so no tree of sums is needed.
"""

import numpy as np

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.jit import part

EXPONENT = 0.6
LEAST_SHARE = 0.005  # Of the full error. It bounds the draws for a step that is kept, at about 24.
FIRST_CORRECTION = 0.4  # The exponent that undoes the bias rises from this to 1.


@part
def reweigh(slope: Floats, chances: Floats, drawn: Ints, full_error: float, progress: float, weights: Floats) -> None:
    """Note the errors of the steps `drawn`, and scale down the slopes of the likelier ones. `weights` is scratch."""
    size, correction, total = len(slope), np.float32(FIRST_CORRECTION + (1 - FIRST_CORRECTION) * progress), 0.0
    for row in range(size):
        weights[row] = chances[drawn[row]] ** -correction
        total += weights[row]
    for row in range(size):
        error = 0.0
        for option in range(slope.shape[1]):
            error += abs(slope[row, option]) * size
            slope[row, option] *= weights[row] * size / total
        chances[drawn[row]] = np.float32(min(error / full_error + LEAST_SHARE, 1.0)) ** np.float32(EXPONENT)
