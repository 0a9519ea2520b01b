"""Simulated cars, each behind the same observer and guard that a real one has."""

from typing import Self

import numpy as np

from .arrays import Array, Floats, Ints
from .config import Config
from .pilot import STOP, Pilot, Spec
from .rewards import Facts
from .world import Simulator
from .world.plans import OccupancyGrids


class Fleet:
    """Actions in, observations out. A car whose episode has ended waits until it is restarted."""

    def __init__(
        self,
        config: Config,
        cars: int = 1,
        *,
        reflex: bool = False,
        spare_slots: int = 0,
        plans: OccupancyGrids | None = None,
    ) -> None:
        self.config, self.spec = config, Spec.of(config)
        self.simulator = Simulator(config, cars, spare_slots=spare_slots, plans=plans)
        self.pilot = Pilot(self.spec, cars, reflex=reflex)
        self.obs = self.pilot.obs
        self.action: Ints = np.full(cars, STOP)  # As sent, after the guard.
        self.previous_action = self.action.copy()
        self.facts = Facts(self)
        self._reflex, self._spare_slots = reflex, spare_slots

    def __len__(self) -> int:
        return len(self.action)

    def reset(self, seeds: Ints | list[int]) -> Floats:
        """Start an episode for every car."""
        everyone = np.arange(len(self))
        return self.step(self.action.copy(), everyone, np.asarray(seeds, np.int64))

    def step(self, actions: Ints, restarting: Ints | None = None, seeds: Ints | None = None) -> Floats:
        """Drive for one period, except for the cars `restarting`, which begin the episodes `seeds`.

        Returns the (cars, inputs) observation, which the next step overwrites.
        """
        self.previous_action[:] = self.action
        self.action[:], velocity = self.pilot.command(actions)
        if restarting is not None and seeds is not None:
            self.simulator.restart(restarting, seeds)
            self.pilot.restart(restarting)
            self.action[restarting] = STOP
        self.pilot.observe(self.simulator.step(velocity))
        if self.config.observation.passed:
            self.pilot.passed_input[:, 0] = self.simulator.passed / self.config.episode.passes
        return self.obs

    def state(self) -> dict[str, Array]:
        """Live arrays with cars along the first axis. A copy of them is a snapshot that `restore` returns to."""
        return self.simulator.state() | self.pilot.state() | {"action": self.action}

    def restore(self, saved: dict[str, Array]) -> None:
        self.simulator.restore(saved)
        self.pilot.restore(saved)
        self.action[:] = saved["action"]

    def take(self, cars: Ints) -> Self:
        """A new fleet with copies of these cars, which go on exactly as they would have here."""
        plans = self.simulator.plans
        fleet = type(self)(self.config, len(cars), reflex=self._reflex, spare_slots=self._spare_slots, plans=plans)
        fleet.restore({name: array[cars] for name, array in self.state().items()})
        return fleet
