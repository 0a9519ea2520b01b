"""Driving whole episodes, and keeping account of what each reward term pays."""

from collections.abc import Iterator

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.fleet import Fleet
from raydrive.sim.rewards import Reward

from ..judging import Driver


def payments(fleet: Fleet, driver: Driver, reward: Reward, seeds: Ints) -> Iterator[Floats]:
    """(terms, cars) for each decision, until every episode has ended.

    The terms are called once a decision and in order, as in training, so one that keeps state is paid rightly.
    """
    fleet.reset(seeds)
    reward.by_term(fleet.facts)
    while fleet.simulator.ended < len(fleet):
        fleet.step(driver(fleet))
        yield reward.by_term(fleet.facts)
