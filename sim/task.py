"""A fleet as a learning task: rewards, restarts, and a record of each episode."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from .arrays import Array, Bools, Doubles, Floats, Ints
from .config import Config
from .continuous import ContinuousFleet
from .fleet import Fleet
from .pilot import Choices, Inputs, Spec
from .pilot.inputs import Mirror
from .probing import sided_terms
from .rewards import Reward, Terms
from .rewards.facts import final_outcomes
from .seeds import next_seeds
from .world import Outcome
from .world.plans import OccupancyGrids


class Step(NamedTuple):
    """One step of a batch. After a step that ends a car's episode, the next only restarts that car."""

    obs: Floats
    reward: Floats
    terminated: Bools
    truncated: Bools
    ended: Doubles | None  # A row of the task's `columns` for each episode that ended, if any did.


def why_no_mirror(config: Config, terms: Terms | None) -> str | None:
    """Why a step seen in a mirror would be a false lesson, if it would."""
    if Inputs(Spec.of(config)).mirror is None:
        return "its sensors or its actions are not symmetric"
    sided = sided_terms(config, terms)
    return f"the reward term {sided[0]!r} may tell left from right" if sided else None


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
        continuous: bool = False,
        plans: OccupancyGrids | None = None,
    ) -> None:
        reflex = config.learner.reflex if reflex is None else reflex
        self.fleet = (ContinuousFleet if continuous else Fleet)(
            config, cars, reflex=reflex, spec=spec, spare_slots=spare_slots, plans=plans
        )
        self.reward = Reward(config.reward, terms)
        self.cars, self.inputs, self.actions = cars, self.fleet.pilot.inputs.size, self.fleet.spec.stop
        self._terms = terms
        self.columns = ["passes", "ticks", "outcome", "score", *(f"reward.{name}" for name in self.reward.names)]
        self.paid: Floats = np.zeros((len(self.reward.names), cars), np.float32)  # On the latest step, by term.
        self.totals = np.zeros(self.paid.shape)  # In the episode so far.
        self._nobody = np.zeros(cars, bool)
        self._is_final = final_outcomes(config)

    @cached_property
    def mirror(self) -> Mirror | None:
        config = self.fleet.config
        return (
            self.fleet.pilot.inputs.mirror if config.learner.mirror and not why_no_mirror(config, self._terms) else None
        )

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

    def cut_short(self, cars: Bools) -> None:
        """End these cars' episodes as the time limit would."""
        simulator = self.fleet.simulator
        simulator.outcome[cars & ~simulator.done] = Outcome.TIME
        simulator.ended = int(simulator.done.sum())

    def restart(self, cars: Bools, seeds: Ints) -> Floats:
        """Begin the episodes `seeds[cars]` at once, while no time passes for the other cars."""
        self._starter.reset(seeds)
        started, state = self._starter.state(), self.fleet.state()
        for name, array in state.items():
            array[cars] = started[name][cars]
        self.fleet.restore(state)
        self.totals[:, cars] = 0
        return self.fleet.obs

    @cached_property
    def _starter(self) -> Fleet:
        return self.fleet.take(np.arange(self.cars))

    def state(self) -> dict[str, Array]:
        return self.fleet.state() | {"totals": self.totals}

    def restore(self, saved: dict[str, Array]) -> None:
        self.fleet.restore(saved)
        self.totals[:] = saved["totals"]
