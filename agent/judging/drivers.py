"""A driver picks or ranks the actions for each car of a fleet. It keeps no state of its own: the fleet has it all."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.fleet import Fleet
from raydrive.sim.pilot import Choices
from raydrive.sim.pilot.actions import HOLD
from raydrive.sim.world.kernels.chance import episode_shares

from ..pursuit import pursuit

Driver = Callable[[Fleet], Choices]


class QFunction(Protocol):
    def q_values(self, obs: Floats) -> Floats: ...


def greedy(policy: QFunction) -> Driver:
    return lambda fleet: policy.q_values(fleet.obs)


def pursuer(fleet: Fleet) -> Floats:
    return pursuit(fleet.pilot)


def idle(fleet: Fleet) -> Ints:
    return np.full(len(fleet), fleet.pilot.like_usual[HOLD])


def random(fleet: Fleet) -> Ints:
    cars = fleet.simulator.cars
    draw = cars["step"].astype(np.int64) + 1000  # Clear of the settings' numbers.
    shares: Floats = episode_shares(cars["seed"], draw)
    return (shares * fleet.spec.stop).astype(np.int64)
