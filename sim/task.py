"""A fleet as a learning task: rewards, restarts, and a record of each episode."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from .arrays import Array, Bools, Doubles, Floats, Ints
from .config import Config
from .fleet import Fleet
from .pilot import Choices, Inputs, Spec
from .pilot.inputs import Mirror
from .rewards import Reward, Terms
from .rewards.facts import final_outcomes
from .seeds import next_seeds


class Step(NamedTuple):
    """One step of a batch. After a step that ends a car's episode, the next only restarts that car."""

    obs: Floats
    reward: Floats
    terminated: Bools
    truncated: Bools
    ended: Doubles | None  # A row of the task's `columns` for each episode that ended, if any did.


def mirror_for(config: Config, terms: Terms | None) -> Mirror | None:
    """None if the sensors are not symmetric, or a user's term is paid, since that may tell left from right."""
    return None if any(config.reward.get(name) for name in terms or ()) else Inputs(Spec.of(config)).mirror


def without_mirror(config: Config) -> Config:
    return replace(config, learner=replace(config.learner, mirror=False))


class Task:
    """`reflex` is as the config trains, unless it is given."""

    def __init__(
        self,
        config: Config,
        cars: int = 1,
        terms: Terms | None = None,
        *,
        reflex: bool | None = None,
        spec: Spec | None = None,
        spare_slots: int = 0,
    ) -> None:
        reflex = config.learner.reflex if reflex is None else reflex
        self.fleet = Fleet(config, cars, reflex=reflex, spec=spec, spare_slots=spare_slots)
        self.reward = Reward(config.reward, terms)
        self.cars, self.inputs, self.actions = cars, self.fleet.pilot.inputs.size, self.fleet.spec.stop
        self.mirror = mirror_for(config, terms)
        self.columns = ["passes", "ticks", "outcome", "score", *(f"reward.{name}" for name in self.reward.names)]
        self.paid: Floats = np.zeros((len(self.reward.names), cars), np.float32)  # On the latest step, by term.
        self.totals = np.zeros(self.paid.shape)  # In the episode so far.
        self._nobody = np.zeros(cars, bool)
        self._is_final = final_outcomes(config)

    def reset(self, seeds: Ints) -> Floats:
        self.totals.fill(0)
        return self.fleet.reset(seeds)

    def step(self, actions: Choices) -> Step:
        fleet, simulator = self.fleet, self.fleet.simulator
        if simulator.ended:
            (restarting,) = simulator.outcome.nonzero()
            self.totals[:, restarting] = 0
            obs = fleet.step(actions, restarting, next_seeds(simulator.cars["seed"][restarting]))
        else:
            obs = fleet.step(actions)
        self.paid = self.reward.by_term(fleet.facts)
        self.totals += self.paid
        reward = np.add.reduce(self.paid, 0)
        if not simulator.ended:
            return Step(obs, reward, self._nobody, self._nobody, None)
        done, terminated = simulator.done, self._is_final.take(simulator.outcome)
        cars, totals = simulator.cars[done], self.totals[:, done]
        ended = np.array([cars["passed"], cars["tick"], cars["outcome"], totals.sum(axis=0), *totals]).T
        return Step(obs, reward, terminated, done ^ terminated, ended)

    def state(self) -> dict[str, Array]:
        return self.fleet.state() | {"totals": self.totals}

    def restore(self, saved: dict[str, Array]) -> None:
        self.fleet.restore(saved)
        self.totals[:] = saved["totals"]
