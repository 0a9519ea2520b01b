"""Scores, with 95% confidence intervals."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from raydrive.sim.arrays import Array
from raydrive.sim.config import Config, with_overrides
from raydrive.sim.config.loading import Overrides
from raydrive.sim.pilot import Spec
from raydrive.sim.seeds import evaluation_seeds
from raydrive.sim.world import Outcome

from ..policy import Policy
from . import drivers
from .avoider import avoider
from .rollout import Episodes, drive, filtered_share, mean_speed, merit, plans_of
from .sketch import Thresholds, bump_and_turn

Interval = tuple[float, float]
Z_95 = 1.959964
SCRIPT_EPISODES, AIMLESS_EPISODES = 100, 20


@dataclass(frozen=True)
class Trips:
    """The last two are of the episodes that arrived, and None if none did."""

    missed_rate: float  # It took itself to be at the goal, and was not.
    arrival_s: float | None  # The mean time.
    path_ratio: float | None  # The way driven over the shortest. It stops short of the goal, so this can be under 1.

    @classmethod
    def of(cls, played: Episodes) -> Self:
        arrived, missed_rate = played[played["succeeded"]], float(np.mean(played["outcome"] == Outcome.MISSED))
        if not len(arrived):
            return cls(missed_rate, None, None)
        path_ratio = arrived["distance_m"].sum() / arrived["shortest_m"].sum()
        return cls(missed_rate, float(arrived["seconds"].mean()), float(path_ratio))


@dataclass(frozen=True)
class Score:
    episodes: int
    passed_mean: float
    passed_ci: Interval
    success_rate: float
    success_ci: Interval
    crash_rate: float
    crash_ci: Interval
    speed_mean: float  # Metres a second, over all the time driven.
    seconds_mean: float
    stuck_rate: float
    filtered_share: float  # Of the decisions, in which the reflex overruled the driver.
    trips: Trips | None = None  # With a goal.

    @classmethod
    def of(cls, played: Episodes, config: Config) -> Self:
        passes, success, crashes = played["passes"], float(played["succeeded"].mean()), float(played["crashed"].mean())
        return cls(
            episodes=len(played),
            passed_mean=float(passes.mean()),
            passed_ci=mean_interval(passes, config.episode.passes or math.inf),
            success_rate=success,
            success_ci=wilson_interval(success, len(played)),
            crash_rate=crashes,
            crash_ci=wilson_interval(crashes, len(played)),
            speed_mean=mean_speed(played),
            seconds_mean=float(played["seconds"].mean()),
            stuck_rate=float(played["stuck"].mean()),
            filtered_share=filtered_share(played),
            trips=Trips.of(played) if config.goal else None,
        )


@dataclass(frozen=True)
class Evaluation:
    config: Config
    score: Score
    played: Episodes


def evaluate(
    policy: Policy | str | Path,
    episodes: int = 1000,
    seed: int = 0,
    overrides: Overrides = None,
    *,
    reflex: bool = True,
) -> Evaluation:
    """Score a policy as it is deployed, in the scenario that trained it, on episodes that training never uses."""
    policy = Policy.load(policy).with_settings(overrides)
    config, seeds = policy.config, evaluation_seeds(seed, episodes)
    played = drive(config, drivers.greedy(policy), seeds, spec=policy.spec, reflex=reflex)
    return Evaluation(config, Score.of(played, config), played)


def baselines(
    config: Config, episodes: int = 1000, seed: int = 0, *, reflex: bool = True, thresholds: Thresholds | None = None
) -> dict[str, Score]:
    """Drivers that have learnt nothing, behind the same reflex. The random one chooses anew on each tick.

    Those whose episodes are as long as a policy's drive only the first few. With `thresholds`, the sketch drives too.
    With a goal, there is only the pursuit rule: behind the planner, and making straight for the goal.
    """
    seeds, each_tick = evaluation_seeds(seed, episodes), with_overrides(config, {"episode.ticks_per_decision": 1})
    if config.goal:
        scripts = {"planner": True, "beeline": False}
        return {
            name: Score.of(
                drive(
                    with_overrides(config, {"goal.plan": planning}),
                    drivers.pursuer,
                    seeds[:SCRIPT_EPISODES],
                    reflex=reflex,
                ),
                config,
            )
            for name, planning in scripts.items()
        }
    few = seeds[:AIMLESS_EPISODES] if reflex and Spec.of(config).steers else seeds
    plans = plans_of(config)
    played = {
        "avoider": drive(config, avoider, seeds[:SCRIPT_EPISODES], reflex=reflex, plans=plans),
        "idle": drive(config, drivers.idle, few, reflex=reflex, plans=plans),
        "random": drive(each_tick, drivers.random, few, reflex=reflex, plans=plans),
    }
    if thresholds:
        played = {"sketch": bump_and_turn(config, thresholds, seeds[:SCRIPT_EPISODES])} | played
    return {name: Score.of(records, config) for name, records in played.items()}


def winning_script(result: Evaluation, others: dict[str, Score]) -> str | None:
    """The best script, if it beats the policy on the episodes that both drove. Of two that tie, the quicker wins."""

    def worth(score: Score) -> tuple[float, float]:
        if score.trips:
            return score.success_rate, -(score.trips.arrival_s or 0)
        return round(merit(score.passed_mean, score.success_rate, result.config)), -score.seconds_mean

    name, best = max(others.items(), key=lambda named: worth(named[1]))
    return name if worth(best) > worth(Score.of(result.played[: best.episodes], result.config)) else None


def mean_interval(values: Array, most: float) -> Interval:
    """Student's interval for the mean of values between 0 and `most`."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return 0.0, most
    mean, half = values.mean(), stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(max(mean - half, 0)), float(min(mean + half, most))


def wilson_interval(rate: float, trials: int) -> Interval:
    pull = Z_95**2 / trials
    centre, half = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return max((centre - half) / (1 + pull), 0.0), min((centre + half) / (1 + pull), 1.0)
