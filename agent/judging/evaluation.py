"""Scores, with 95% confidence intervals."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from raydrive.sim.arrays import Array
from raydrive.sim.config import Config, with_overrides
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec
from raydrive.sim.seeds import evaluation_seeds

from ..policy import Policy
from . import drivers
from .avoider import avoider
from .rollout import Episodes, drive, mean_speed

Interval = tuple[float, float]
Z_95 = 1.959964
AVOIDER_EPISODES = 100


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

    @classmethod
    def of(cls, played: Episodes, goal: int) -> Self:
        passes, success, crashes = played["passes"], float(played["succeeded"].mean()), float(played["crashed"].mean())
        return cls(
            episodes=len(played),
            passed_mean=float(passes.mean()),
            passed_ci=mean_interval(passes, goal or math.inf),
            success_rate=success,
            success_ci=wilson_interval(success, len(played)),
            crash_rate=crashes,
            crash_ci=wilson_interval(crashes, len(played)),
            speed_mean=mean_speed(played),
        )


@dataclass(frozen=True)
class Evaluation:
    config: Config
    score: Score
    played: Episodes


def evaluate(
    policy: Policy | str | Path, episodes: int = 1000, seed: int = 0, overrides: Overrides = None
) -> Evaluation:
    """Score a policy from its ONNX file, in the scenario that trained it, on episodes that training never uses."""
    policy = Policy.load(policy)
    config = scenario_for(policy, overrides)
    played = drive(config, drivers.greedy(policy), evaluation_seeds(seed, episodes))
    return Evaluation(config, Score.of(played, config.episode.passes), played)


def scenario_for(policy: Policy, overrides: Overrides = None) -> Config:
    """The policy's own config with `overrides`, if its inputs still mean the same."""
    config = with_overrides(policy.config, overrides)
    spec = Spec.of(config)
    if spec.observation != policy.spec.observation or spec.sensors.count != policy.spec.sensors.count:
        raise InputError("These settings change the policy's inputs. Train a policy with them instead.")
    if spec.sensors.range_m != policy.spec.sensors.range_m:
        raise InputError(
            f"The policy's inputs are scaled to sensors.range_m = {policy.spec.sensors.range_m:g}, on any rig. "
            "For another range, train a policy with it."
        )
    return config


def baselines(config: Config, episodes: int = 1000, seed: int = 0) -> dict[str, Score]:
    """Drivers that have learnt nothing. The random one chooses anew on each tick.

    The avoider's episodes are as long as a policy's, so it drives only the first few.
    """
    seeds, each_tick = evaluation_seeds(seed, episodes), with_overrides(config, {"episode.ticks_per_decision": 1})
    played = {
        "avoider": drive(config, avoider, seeds[:AVOIDER_EPISODES]),
        "idle": drive(config, drivers.idle, seeds),
        "random": drive(each_tick, drivers.random, seeds),
    }
    return {name: Score.of(records, config.episode.passes) for name, records in played.items()}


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
