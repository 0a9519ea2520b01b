"""What the runs of a comparison add up to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from raydrive.sim.arrays import Doubles
from raydrive.sim.config import Config

from ...judging.habits import NAMED_FROM
from .statistics import LEAST_FOR_INTERVAL, NO_INTERVAL, Interval, chance_of_beating, iqm, iqm_interval, p_values
from .trial import HABITS, Trial

LEAST_SEEDS = 5  # For a verdict.
SIGNIFICANT = 0.04  # Tied scores make the test only approximate, and this keeps false verdicts under 5% even so.
LEARNT_SHARE = 0.9  # A run has learnt when a check reaches this share of the best config's passes.


class Entry(NamedTuple):
    """One config, and those of its runs that finished."""

    name: str
    config: Config
    trials: list[Trial]
    swept: Mapping[str, str] = {}  # Its value of each setting that is varied.


def by_episodes(entries: Sequence[Entry]) -> bool:
    """Whether every run is like the paper's: one car, whose episodes follow each other until there are enough."""
    return all(entry.config.learner.episodes and entry.config.learner.cars == 1 for entry in entries)


@dataclass(frozen=True)
class Result:
    """Passes on unseen episodes, and means over the runs. What cannot be worked out from so few runs is nan."""

    name: str
    iqm: float
    ci: Interval
    success_rate: float
    seeds: list[int]
    passes: list[float]  # The mean for each seed.
    outcomes: dict[str, float]
    stuck_rate: float = math.nan
    filtered_share: float = math.nan
    speed_mean: float = math.nan
    reversals_per_s: float = math.nan
    habits: list[str] = field(default_factory=list)
    updates_to_learn: float = math.nan  # This and the next are medians. They are inf if most runs never learnt.
    seconds_to_learn: float = field(default=math.nan, compare=False)

    @classmethod
    def of(cls, entry: Entry, learnt_passes: float = math.inf) -> Self:
        if not (trials := entry.trials):
            return cls(entry.name, math.nan, NO_INTERVAL, math.nan, [], [], {})

        def mean(name: str) -> float:
            return float(np.mean([trial.measures.get(name, math.nan) for trial in trials]))

        passes = np.array([trial.passed_mean for trial in trials])
        updates, seconds = np.quantile([trial.time_to(learnt_passes) for trial in trials], 0.5, 0, method="lower")
        return cls(
            *(entry.name, float(iqm(passes)), iqm_interval(passes), mean("success_rate")),
            seeds=[trial.seed for trial in trials],
            passes=passes.tolist(),
            outcomes={end: mean(end) for end in trials[0].outcomes},
            stuck_rate=mean("stuck_rate"),
            filtered_share=mean("filtered_share"),
            speed_mean=mean("speed_mean"),
            reversals_per_s=mean("reversals_per_s"),
            habits=[habit for habit in HABITS if mean(habit) >= NAMED_FROM],
            updates_to_learn=float(updates),
            seconds_to_learn=float(seconds),
        )

    @property
    def cells(self) -> list[str]:
        """For a table under `HEADER`."""
        if not self.seeds:
            return [self.name, "0", *[""] * (len(HEADER) - 2)]
        form = ".2f" if max(self.passes) <= 1 else ".1f"  # With a goal, the one pass is the arrival.
        runs = f"{min(self.passes):{form}} to {max(self.passes):{form}}"
        figures = f"{self.iqm:{form}}", _span(self.ci, form), runs, f"{self.success_rate:.1%}"
        return [self.name, str(len(self.seeds)), *figures]

    @property
    def driving_cells(self) -> list[str]:
        """For a table under `DRIVING_HEADER`."""
        learnt = f"{self.updates_to_learn:,.0f} ({self.seconds_to_learn:.1f} s)"
        shares = (f"{share:.1%}" for share in (self.stuck_rate, self.filtered_share))
        habits, speed = ", ".join(self.habits) or "none", f"{self.speed_mean:.2f}"
        return [self.name, habits, speed, *shares, "never" if math.isinf(self.updates_to_learn) else learnt]


HEADER = ["Config", "Runs", "Passes (IQM)", "95% interval", "Worst to best run", "Success"]
DRIVING_HEADER = ["Config", "Habits", "m/s", "Stuck", "Reflex", "Updates to learn"]


def learnt_passes(entries: Sequence[Entry]) -> float:
    scores = (np.array([trial.passed_mean for trial in entry.trials]) for entry in entries if entry.trials)
    return LEARNT_SHARE * max(float(iqm(passes)) for passes in scores)


def remarks(results: Sequence[Result], learnt: float) -> list[str]:
    """What a reader of the tables needs to be told."""
    lines = [f"A run has learnt when a check reaches {learnt:.3g} passes, which is {LEARNT_SHARE:.0%} of the best IQM."]
    if any(0 < len(result.seeds) < LEAST_FOR_INTERVAL for result in results):
        lines.append(f"An interval needs {LEAST_FOR_INTERVAL} runs: with fewer, it would miss far more often than 5%.")
    return lines


@dataclass(frozen=True)
class Pair:
    better: str  # By IQM.
    worse: str
    probability: float  # That a run of `better` beats a run of `worse`.
    ci: Interval
    p_value: float  # Corrected for the number of pairs.
    separated: bool  # There are enough seeds, and chance is no explanation for the difference.
    verdict: str

    @classmethod
    def among(cls, results: Sequence[Result]) -> list[Self]:
        """Each pair, on the seeds that both have."""
        names: list[tuple[str, str]] = []
        scores: list[tuple[Doubles, Doubles]] = []
        for two in combinations(results, 2):
            better, worse = sorted(two, key=lambda result: -result.iqm)
            shared, ours, theirs = np.intersect1d(better.seeds, worse.seeds, return_indices=True)
            if len(shared):
                names.append((better.name, worse.name))
                scores.append((np.take(better.passes, ours), np.take(worse.passes, theirs)))
        return [cls._of(*two, *both, p) for two, both, p in zip(names, scores, p_values(scores), strict=True)]

    @classmethod
    def _of(cls, better: str, worse: str, ours: Doubles, theirs: Doubles, p_value: float) -> Self:
        probability, ci = chance_of_beating(ours, theirs)
        separated = len(ours) >= LEAST_SEEDS and p_value < SIGNIFICANT and probability > 0.5
        if len(ours) < LEAST_SEEDS:
            verdict = f"Unclear with under {LEAST_SEEDS} seeds"
        else:
            verdict = f"{'Yes' if separated else 'Unclear'}: p = {p_value:.2g}"
        return cls(better, worse, probability, ci, p_value, separated, verdict)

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
