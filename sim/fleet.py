"""Simulated cars, each behind the same pilot that a real one has."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .arrays import Array, Floats, Ints, Reduced, Shorts, load_state, rebuilt
from .config import Config
from .pilot import Choices, Pilot, Spec
from .rewards import Facts
from .world import Simulator
from .world.plans import OccupancyGrids

if TYPE_CHECKING:
    from .travel import Travel


class Fleet:
    """Actions in, observations out. A car whose episode has ended waits until it is restarted.

    `spec` is what the pilot takes the robot to be, which for a stored policy is what its file says.
    """

    pilot_kind = Pilot

    def __init__(
        self,
        config: Config,
        cars: int = 1,
        *,
        reflex: bool = True,
        spec: Spec | None = None,
        spare_slots: int = 0,
        plans: OccupancyGrids | None = None,
    ) -> None:
        self.config, self.spec, self._spare_slots = config, spec or Spec.of(config), spare_slots
        self.simulator = Simulator(config, cars, spare_slots=spare_slots, plans=plans)
        self.pilot = self.pilot_kind(self.spec, cars, reflex=reflex)
        self.obs = self.pilot.obs
        self.action: Ints = np.full(cars, self.spec.stop)  # As sent, after the reflex and the guard.
        self.previous_action = self.action.copy()
        # The commanded turn, the one before it, and the latest before it that was not zero.
        self._turns: Shorts = np.zeros((cars, 3), np.int16)
        self.facts = Facts(self.simulator, self.pilot, self.action, self.previous_action, self._turns)
        self.travel: Travel | None = None
        if config.goal:
            from . import travel

            self.travel = travel.Travel(self.simulator, self.pilot)
        self._prepare()

    def __len__(self) -> int:
        return len(self.action)

    def reset(self, seeds: Ints | list[int]) -> Floats:
        """Start an episode for every car."""
        everyone = np.arange(len(self))
        return self.step(self.action.copy(), everyone, np.asarray(seeds, np.int64))

    def step(self, choices: Choices, restarting: Ints | None = None, seeds: Ints | None = None) -> Floats:
        """Drive for one period, except for the cars `restarting`, which begin the episodes `seeds`.

        `choices` is an action for each car, or (cars, actions) scores that rank them.
        Returns the (cars, inputs) observation, which the next step overwrites.
        """
        self.previous_action[:] = self.action
        self.action[:], velocity = self._command(choices)
        if self.spec.steers:
            now, before, last = self._turns.T
            np.copyto(last, now, where=now != 0)
            before[:], now[:] = now, velocity[:, 2]
        if restarting is not None and seeds is not None:
            self.simulator.restart(restarting, seeds)
            self.pilot.restart(restarting)
            self.action[restarting], self._turns[restarting] = self.spec.stop, 0
            if self.travel:
                self.travel.restart(restarting)
        scan_m = self.simulator.step(velocity)
        if self.travel:
            self.travel.follow()
        self._observe(scan_m)
        if self.config.observation.passed:
            self.pilot.parts["passed"][:, 0] = self.simulator.passed / self.config.episode.passes
        return self.obs

    # A fleet whose cars decide some other way than by the pilot overrides these three.

    def _prepare(self) -> None:
        pass

    def _observe(self, scan_m: Floats) -> None:
        self.pilot.observe(scan_m)

    def _command(self, choices: Choices) -> tuple[Ints, Shorts]:
        return self.pilot.command(choices)

    def state(self) -> dict[str, Array]:
        """Live arrays with cars along the first axis. A copy of them is a snapshot that `restore` returns to."""
        return self.simulator.state() | self.pilot.state() | self._own_state()

    def _own_state(self) -> dict[str, Array]:
        return {"action": self.action, "turns": self._turns, **(self.travel.state if self.travel else {})}

    def restore(self, saved: dict[str, Array]) -> None:
        self.simulator.restore(saved)
        load_state(self.pilot.state() | self._own_state(), saved)
        self.pilot.restored()

    def take(self, cars: Ints) -> Self:
        """A new fleet with copies of these cars, which go on exactly as they would have here."""
        fleet = type(self)(self.config, len(cars), **self._options())
        fleet.restore({name: array[cars] for name, array in self.state().items()})
        return fleet

    def __reduce__(self) -> Reduced:
        return rebuilt(self, self.config, len(self), **self._options())

    def _options(self) -> dict[str, Any]:
        plans = self.simulator.plans
        return {"reflex": self.pilot.reflex, "spec": self.spec, "spare_slots": self._spare_slots, "plans": plans}
