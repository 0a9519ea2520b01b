"""Whether quantising has hurt a policy. Only driving can tell: many actions are nearly tied, and change harmlessly."""

from dataclasses import dataclass

import numpy as np

from raydrive.sim.arrays import Array
from raydrive.sim.config import with_overrides
from raydrive.sim.seeds import evaluation_seeds

from ..judging import Episodes, Score, drive, greedy
from ..judging.drivers import QFunction
from ..judging.evaluation import Z_95
from ..policy import Policy

PASSES_TOLERANCE = 0.02  # Of the float policy's. In a room, passes are the ground covered.
SUCCESS_TOLERANCE = 0.05  # Of all episodes.


@dataclass(frozen=True)
class Verdict:
    original: Score
    exported: Score
    damage: str | None  # What is clearly worse, if anything is.


def judge(policy: Policy, exported: QFunction, episodes: int = 1000, seed: int = 0) -> Verdict:
    """Let both drive the same unseen episodes. A chip has no planner, so neither has one here."""
    config, seeds = policy.config, evaluation_seeds(seed, episodes)
    if config.goal:
        config = with_overrides(config, {"goal.plan": False})
    before, after = (drive(config, greedy(driver), seeds, spec=policy.spec) for driver in (policy, exported))
    return Verdict(Score.of(before, config), Score.of(after, config), find_damage(before, after))


def find_damage(before: Episodes, after: Episodes) -> str | None:
    if _surely_lost(before["passes"], after["passes"]) > PASSES_TOLERANCE * before["passes"].mean():
        return f"passes fell from {before['passes'].mean():.1f} to {after['passes'].mean():.1f}"
    if _surely_lost(before["succeeded"], after["succeeded"]) > SUCCESS_TOLERANCE:
        return f"success fell from {before['succeeded'].mean():.1%} to {after['succeeded'].mean():.1%}"
    return None


def _surely_lost(before: Array, after: Array) -> float:
    """The lower end of the 95% interval for the mean loss, over paired episodes."""
    loss = before.astype(np.float64) - after
    return float(loss.mean() - Z_95 * loss.std() / np.sqrt(len(loss)))
