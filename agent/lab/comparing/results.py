"""What the runs of a comparison add up to."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from raydrive.sim.config import Config

from .statistics import NO_INTERVAL, Interval, chance_of_beating, iqm, iqm_interval
from .trial import Trial

LEAST_SEEDS = 5  # With fewer, a bootstrap interval is too narrow to rest a verdict on.


class Entry(NamedTuple):
    """One config, and those of its runs that finished."""

    name: str
    config: Config
    trials: list[Trial]


@dataclass(frozen=True)
class Result:
    """Passes on unseen episodes. What cannot be worked out from so few runs is nan."""

    name: str
    iqm: float
    ci: Interval
    success_rate: float
    seeds: list[int]
    passes: list[float]  # The mean for each seed.
    outcomes: dict[str, float]
    stuck_rate: float = math.nan
    filtered_share: float = math.nan

    @classmethod
    def of(cls, entry: Entry) -> Self:
        if not (trials := entry.trials):
            return cls(entry.name, math.nan, NO_INTERVAL, math.nan, [], [], {})
        passes = np.array([trial.passed_mean for trial in trials])
        success = float(np.mean([trial.success_rate for trial in trials]))
        outcomes = {end: float(np.mean([trial.outcomes[end] for trial in trials])) for end in trials[0].outcomes}
        seeds = [trial.seed for trial in trials]
        stuck, filtered = (
            np.array([(trial.stuck_rate, trial.filtered_share) for trial in trials], float).mean(axis=0).tolist()
        )
        return cls(
            entry.name,
            float(iqm(passes)),
            iqm_interval(passes),
            success,
            seeds,
            passes.tolist(),
            outcomes,
            stuck,
            filtered,
        )

    @property
    def cells(self) -> list[str]:
        """For a table under `HEADER`."""
        if not self.seeds:
            return [self.name, "0", *[""] * (len(HEADER) - 2)]
        shares = (
            "" if math.isnan(share) else f"{share:.1%}"
            for share in (self.success_rate, self.stuck_rate, self.filtered_share)
        )
        interval = _span(self.ci, ".1f")
        return [self.name, str(len(self.seeds)), f"{self.iqm:.1f}", interval, *shares]


HEADER = ["Config", "Runs", "Passes (IQM)", "95% interval", "Success", "Stuck", "Reflex"]


@dataclass(frozen=True)
class Pair:
    better: str  # By IQM.
    worse: str
    probability: float  # That a run of `better` beats a run of `worse`.
    ci: Interval
    separated: bool  # There are enough seeds, and the intervals of the two IQMs do not overlap.
    verdict: str

    @classmethod
    def of(cls, one: Result, other: Result) -> Self | None:
        better, worse = (one, other) if one.iqm >= other.iqm else (other, one)
        shared, ours, theirs = np.intersect1d(better.seeds, worse.seeds, return_indices=True)
        if not len(shared):
            return None
        probability, ci = chance_of_beating(np.take(better.passes, ours), np.take(worse.passes, theirs))
        separated = len(shared) >= LEAST_SEEDS and better.ci[0] > worse.ci[1]
        if len(shared) < LEAST_SEEDS:
            verdict = f"Unclear with under {LEAST_SEEDS} seeds"
        else:
            verdict = "Yes: the intervals do not overlap" if separated else "Unclear: the intervals overlap"
        return cls(better.name, worse.name, probability, ci, separated, verdict)

    @property
    def cells(self) -> list[str]:
        """For a table under `PAIR_HEADER`."""
        return [self.better, self.worse, self.verdict, f"{self.probability:.2f} {_span(self.ci, '.2f')}"]


PAIR_HEADER = ["A", "B", "Is A better?", "P(A beats B)"]


@dataclass(frozen=True)
class Failure:
    name: str
    seed: int
    error: str


def _span(interval: Interval, form: str) -> str:
    return "" if math.isnan(interval[0]) else f"[{interval[0]:{form}}, {interval[1]:{form}}]"
