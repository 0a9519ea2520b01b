"""Statistics for a handful of runs, after Agarwal et al. (2021). An interval that is given covers 95% or so."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from raydrive.sim.arrays import Doubles

Interval = tuple[float, float]
RESAMPLES = 5000
NO_INTERVAL = (math.nan, math.nan)
# The IQM feels a way of failing once a quarter of all runs fail so. Nine runs miss that altogether 7.5% of the time,
# and no interval can allow for what its runs do not show.
LEAST_FOR_INTERVAL = 10


def iqm(values: Doubles, axis: int = -1) -> Doubles:
    """The interquartile mean: the mean without the lowest and the highest quarter."""
    return np.asarray(stats.trim_mean(values, 0.25, axis))


def iqm_interval(values: Doubles) -> Interval:
    """A percentile bootstrap. That is too narrow for few runs, so it is widened as Student's t widens a mean's, and
    aimed at 97.5% so that it still holds when some runs fail outright."""
    if (runs := len(values)) < LEAST_FOR_INTERVAL:
        return NO_INTERVAL
    tail = stats.norm.sf(math.sqrt(runs / (runs - 1)) * stats.t.isf(0.0125, runs - 1))
    low, high = stats.bootstrap(
        [values], iqm, n_resamples=RESAMPLES, confidence_level=1 - 2 * tail, method="percentile", random_state=0
    ).confidence_interval
    return round(float(low), 9), round(float(high), 9)


def chance_of_beating(ours: Doubles, theirs: Doubles) -> tuple[float, Interval]:
    """The probability that a run of ours beats a run of theirs, a tie counting as half.

    Whatever the scores are like, this varies no more than the share of wins in one match for each seed would. So its
    interval is Clopper and Pearson's for that many matches.
    """
    chance, matches = float(np.mean(np.sign(ours[:, None] - theirs) + 1) / 2), len(ours)
    if matches < 2:
        return chance, NO_INTERVAL
    wins, losses = chance * matches, (1 - chance) * matches
    low = stats.beta.ppf(0.025, wins, losses + 1) if wins else 0
    high = stats.beta.ppf(0.975, wins + 1, losses) if losses else 1
    return chance, (float(low), float(high))


def p_values(pairs: Sequence[tuple[Doubles, Doubles]]) -> list[float]:
    """Mann and Whitney's test of each pair, with Holm's correction for having asked about them all."""
    alone = np.nan_to_num([stats.mannwhitneyu(*pair).pvalue for pair in pairs], nan=1)
    order, corrected = np.argsort(alone), np.empty(len(pairs))
    corrected[order] = np.maximum.accumulate(alone[order] * np.arange(len(pairs), 0, -1))
    return [min(float(value), 1.0) for value in corrected]
