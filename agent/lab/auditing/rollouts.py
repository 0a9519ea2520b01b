"""States that a competent driver reaches, and what each driver earns from them."""

import math
from typing import NamedTuple

import numpy as np

from raydrive.sim.arrays import Array, Bools, Doubles
from raydrive.sim.config import Config, Road, Slider
from raydrive.sim.fleet import Fleet
from raydrive.sim.pilot import Choices
from raydrive.sim.pilot.actions import FASTER, HOLD
from raydrive.sim.rewards import Reward
from raydrive.sim.seeds import checking_seeds

from ...judging.avoider import avoider
from ...judging.drivers import Driver, pursuer

WARM_UP_S = 30.0  # States are taken from up to this far into an episode,
MOST_WARM_UP = 600  # or this many decisions.
NEGLIGIBLE = 0.01  # A rollout ends when the discount falls to this,
LEAST_S, MOST_DECISIONS = 7.5, 2000  # but lasts long enough to show how well a driver drives, and not for ever.


class Rollout(NamedTuple):
    returns: Doubles  # (terms, states), discounted.
    passes: Doubles  # (states,)
    crashed: Bools


def competent(fleet: Fleet) -> Choices:
    """The script that pursues a goal, or else the avoider, kept to the scenario's cruising speed if it has one."""
    if fleet.config.goal:
        return pursuer(fleet)
    actions, vehicle, cruise_m_s = avoider(fleet), fleet.config.vehicle, fleet.config.episode.cruise_m_s
    if isinstance(vehicle, Slider) or vehicle.actions or not cruise_m_s:
        return actions
    top_gear = sum(speed <= cruise_m_s + 1e-9 for speed in vehicle.speeds_m_s) - 1
    return np.where((actions == FASTER) & (fleet.pilot.gear >= top_gear), HOLD, actions)


def horizon(config: Config) -> int:
    """The decisions in a rollout."""
    gamma = min(max(config.learner.gamma, 1e-9), 1 - 1e-9)
    return math.ceil(min(max(math.log(NEGLIGIBLE, gamma), LEAST_S / config.episode.period_s), MOST_DECISIONS))


def visited_states(config: Config, states: int, seed: int, driver: Driver = competent) -> Fleet:
    """A car in each state: one moment from each of as many episodes, short of its end."""
    generator, fleet = np.random.default_rng(seed), Fleet(config, states, reflex=config.learner.reflex)
    fleet.reset(checking_seeds(seed, states))
    steps = math.ceil(min(min(WARM_UP_S, config.episode.time_limit_s) / config.episode.period_s, MOST_WARM_UP))
    kept: dict[str, Array] = {name: array.copy() for name, array in fleet.state().items()}
    for step in range(steps):
        fleet.step(driver(fleet))
        # Reservoir sampling: each moment of an episode is equally likely to be the one kept.
        (chosen,) = np.nonzero((generator.random(states) * (step + 2) < 1) & ~fleet.simulator.done)
        for name, array in fleet.state().items():
            kept[name][chosen] = array[chosen]
    if isinstance(config.course, Road) and config.episode.passes:
        # A road looks the same after any number of passes, so the count can be spread over the whole episode.
        kept["cars"]["passed"] = np.arange(states) * config.episode.passes // states
    fleet.restore(kept)
    return fleet


def roll_out(start: Fleet, driver: Driver, reward: Reward) -> Rollout:
    fleet, gamma = start.take(np.arange(len(start))), start.config.learner.gamma
    simulator, returns = fleet.simulator, np.zeros((len(reward.names), len(fleet)))
    for step in range(horizon(fleet.config)):
        fleet.step(driver(fleet))
        returns += gamma**step * reward.by_term(fleet.facts)
        if simulator.ended == len(fleet):
            break
    return Rollout(returns, (simulator.passed - start.simulator.passed).astype(float), simulator.crashed)
