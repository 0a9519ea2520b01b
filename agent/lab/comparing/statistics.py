"""Statistics for a handful of runs, after Agarwal et al. (2021), with 95% percentile-bootstrap intervals."""

import math
from functools import lru_cache

import numpy as np

from raydrive.sim.arrays import Doubles

Interval = tuple[float, float]
RESAMPLES = 5000
NO_INTERVAL = (math.nan, math.nan)


def iqm(values: Doubles) -> Doubles:
    """The interquartile mean along the last axis: the mean without the lowest and the highest quarter."""
    count = values.shape[-1]
    return np.asarray(np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1))


def iqm_interval(values: Doubles) -> Interval:
    if len(values) < 2:
        return NO_INTERVAL
    return _middle(iqm(np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))))


def chance_of_beating(ours: Doubles, theirs: Doubles) -> tuple[float, Interval]:
    """The probability that a run of ours beats a run of theirs, a tie counting as half.

    The two are paired by seed, so the bootstrap draws seeds and not runs.
    """
    beats = (np.sign(ours[:, None] - theirs) + 1) / 2
    if len(ours) < 2:
        return float(beats.mean()), NO_INTERVAL
    weights = _seed_weights(len(ours))
    return float(beats.mean()), _middle(((weights @ beats) * weights).sum(axis=1))


@lru_cache(maxsize=4)
def _seed_weights(seeds: int) -> Doubles:
    return np.random.default_rng(0).multinomial(seeds, np.full(seeds, 1 / seeds), RESAMPLES) / seeds


def _middle(estimates: Doubles) -> Interval:
    low, high = np.quantile(estimates, [0.025, 0.975]).round(9)
    return float(low), float(high)
