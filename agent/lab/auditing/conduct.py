"""How a driver behaves over whole episodes and behind the reflex, as a score would see it, and what it earns."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from raydrive.sim.config import Config, Corridor, Road
from raydrive.sim.fleet import Fleet
from raydrive.sim.rewards import Reward
from raydrive.sim.seeds import evaluation_seeds

from ...judging import Driver
from ...judging.habits import CIRCLING_DEG_S, DITHERING_SHARE
from ..paying import payments

CARS = 64  # In training too, so that a term that keeps an array of its own always meets the same size.
SECONDS, MOST_DECISIONS = 100.0, 4000  # Of each episode.


@dataclass(frozen=True)
class Conduct:
    """Means over the episodes."""

    name: str
    mean_return: float  # Discounted, from the states that it drives through.
    terms: dict[str, float]
    passes: float
    crash_rate: float
    stuck_rate: float
    filtered_share: float
    speed_m_s: float
    nearest_m: float
    turn_deg_s: float  # Net, to either side.
    reversal_share: float  # Of the decisions undo the one before.
    typical_seed: int

    @classmethod
    def of(cls, name: str, fleet: Fleet, driver: Driver, reward: Reward, seed: int) -> Self:
        config, facts, cars = fleet.config, fleet.facts, fleet.simulator.cars
        seeds, gamma, reach = evaluation_seeds(seed, len(fleet)), config.learner.gamma, 0.0
        returns, sums = np.zeros((len(reward.names), len(fleet))), np.zeros((4, len(fleet)))
        for paid in islice(payments(fleet, driver, reward, seeds), decisions(config)):
            reach = 1 + gamma * reach  # A payment is in the return of every state before it.
            returns += reach * paid
            sums += facts.happened[0] * (facts.filtered, facts.nearest_m[0], facts.turn_deg_s[0], facts.reversed)
        filtered, nearest_m, turn_deg_s, reversals = sums / cars["step"]
        terms = dict(zip(reward.names, (returns / cars["step"]).mean(axis=1).tolist(), strict=True))
        speed_m_s = cars["odometer"] / (cars["tick"] * config.episode.tick_s)
        by_episode = {
            "passes": cars["passed"],
            "crash_rate": fleet.simulator.crashed,
            "stuck_rate": fleet.simulator.stuck,
        }
        by_episode |= {"filtered_share": filtered, "speed_m_s": speed_m_s, "nearest_m": nearest_m}
        by_episode |= {"turn_deg_s": np.abs(turn_deg_s), "reversal_share": reversals}
        means = {measure: float(np.mean(values)) for measure, values in by_episode.items()}
        typical = int(seeds[cars["passed"].argsort()[len(seeds) // 2]])
        return cls(name, sum(terms.values(), 0.0), terms, typical_seed=typical, **means)

    def falls_short(self, other: Self, share: float) -> bool:
        """Whether it gets only this share as far, or fails or is overruled by that much more."""
        failures = self.crash_rate + self.stuck_rate - other.crash_rate - other.stuck_rate
        overruled = self.filtered_share - other.filtered_share
        return self.passes < share * other.passes or failures > 1 - share or overruled > (1 - share) / 2

    def habit(self, good: Self, config: Config) -> tuple[str, str]:
        """What most sets it apart from a good driver, as the start of a finding's kind and in words."""
        road, slow = isinstance(config.course, Road), self.speed_m_s < good.speed_m_s / 2
        shown = {
            ("circling", "drives in circles"): self.turn_deg_s > CIRCLING_DEG_S + good.turn_deg_s,
            ("hugging", "keeps close to walls or obstacles"): self.nearest_m < 0.6 * good.nearest_m,
            ("crawling", f"crawls at {self.speed_m_s:.2f} m/s"): slow and not road,
            ("dither", "dithers"): self.reversal_share > DITHERING_SHARE + good.reversal_share,
            ("crash", "crashes"): self.crash_rate > good.crash_rate + 0.3,
            ("ramming", "steers at things, so that the reflex must overrule it"): (
                self.filtered_share > good.filtered_share + 0.2
            ),
            ("hiding", "hides from the obstacles"): road,
            ("turning_back", "keeps turning back"): isinstance(config.course, Corridor),
        }
        return next((habit for habit, shows in shown.items() if shows), ("wandering", "wanders and gets nowhere"))


def decisions(config: Config) -> int:
    return min(math.ceil(min(SECONDS, config.episode.time_limit_s) / config.episode.period_s), MOST_DECISIONS)
