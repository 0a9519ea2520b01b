"""One car that a person can meddle with: kill its sensors, drop things in its way, and turn back time."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array, Floats
from ..config import Config
from ..errors import InputError
from ..pilot import Choices, Reflex, Spec
from ..rewards import Terms
from ..task import Task
from ..world import Outcome
from .cards import Choice
from .moment import Moment

QValues = Callable[[Floats], Floats]

MEMORY_S, MOST_REMEMBERED = 15, 1000
DROPPED_AT_ONCE = 16


class Episode:
    """`now` holds the choice that the next `step` carries out, so the picture shows a reading beside its answer."""

    now: Moment
    before: Moment

    def __init__(
        self,
        config: Config,
        q_values: QValues,
        seed: int = 0,
        epsilon: float = 0,
        terms: Terms | None = None,
        spec: Spec | None = None,
    ) -> None:
        self.task = Task(config, 1, terms, reflex=True, spec=spec, spare_slots=DROPPED_AT_ONCE)
        self.config, self.q_values, self.epsilon = config, q_values, epsilon
        self.period_s, self._terms = config.episode.period_s, terms
        self.killed = set(config.sensors.dead)
        remembered = min(math.ceil(MEMORY_S / self.period_s), MOST_REMEMBERED)
        self._past: deque[tuple[dict[str, Array], Moment]] = deque(maxlen=remembered)
        self.restart(seed)

    @property
    def over(self) -> bool:
        return self.now.outcome != Outcome.DRIVING

    def restart(self, seed: int) -> None:
        self._past.clear()
        self.task.reset(np.array([seed]))
        self.before = self.now = Moment.of(self.task, 0, self._choose())

    def step(self, by_hand: int | None = None) -> None:
        """Carry out the pending choice, or a person's in its place."""
        if self.over:
            return
        self._past.append(({name: array.copy() for name, array in self.task.state().items()}, self.now))
        self.task.step(self._choices(by_hand)[0])
        self.before, self.now = self.now, Moment.of(self.task, 0, self._choose(by_hand), self.now)
        if self.over:  # Nothing more will be chosen; what matters is the choice that led here.
            self.now = replace(self.now, choice=self.now.choice if by_hand is not None else self.before.choice)

    def rewind(self, seconds: float) -> None:
        """Go back this far, or as far as is remembered. Left alone, the car then does exactly the same again."""
        for _ in range(min(max(1, round(seconds / self.period_s)), len(self._past))):
            state, self.now = self._past.pop()
            self.task.restore(state)
        self.before = self.now

    def seek(self, seconds: float) -> None:
        """Drive on to this time, or if it is negative, to that long before the episode's end."""
        while not self.over and not 0 <= seconds <= self.now.seconds + 1e-9:
            self.step()
        if seconds < 0:
            self.rewind(-seconds)
        self.before = self.now

    def left_to_policy(self) -> Moment:
        """How this seed ends when the policy drives, and nobody meddles."""
        task = Task(self.config, 1, self._terms, reflex=True, spec=self.task.fleet.spec)
        obs = task.reset(np.array([self.now.seed]))
        while not task.fleet.simulator.ended:
            obs = task.step(self.q_values(obs)).obs
        return Moment.of(task, 0, Choice(int(task.fleet.action[0]), "policy"))

    def toggle_sensor(self, channel: int) -> None:
        self.killed ^= {channel}
        self.task.fleet.simulator.set_dead(channel, channel in self.killed)

    def drop_obstacle(self, x_m: float, y_m: float) -> None:
        simulator = self.task.fleet.simulator
        simulator.drop_obstacle(0, x_m, y_m, 0.6 * self.config.vehicle.size_m[0])
        self.before = self.now = replace(self.now, obstacles=simulator.obstacles[0].copy())

    def go_to(self, goal_m: complex) -> None:
        """Set out on a new trip from here, with the clock at nothing, even if the last is over."""
        fleet, simulator = self.task.fleet, self.task.fleet.simulator
        assert fleet.travel and simulator.trips
        if simulator.crashed[0]:
            raise InputError("It has crashed")
        if trouble := simulator.why_not_floor(0, goal_m):
            raise InputError(f"That is {trouble}")
        fleet.travel.go_to(np.arange(1), np.array([simulator.trips.move_goal(0, goal_m)]))
        simulator.cars[["outcome", "tick", "passed", "stuck"]], simulator.ended = 0, 0
        self._past.clear()  # The planner could not be taken back to the old goal.
        self.before = self.now = Moment.of(self.task, 0, self._choose())

    def _choices(self, by_hand: int | None) -> tuple[Choices, str]:
        """What goes to the pilot, and from whom. A person drives with no reflex, or there would be no game in it."""
        fleet, car = self.task.fleet, self.task.fleet.simulator.cars[0]
        fleet.pilot.reflex = fleet.spec.steers and by_hand is None
        if self.epsilon:
            # Keyed on the step, so that a rewound episode meets the same luck.
            luck = np.random.default_rng([car["seed"], car["step"]])
            if luck.random() < self.epsilon:
                return luck.integers(fleet.spec.stop, size=1), "random"
        return (self.q_values(fleet.obs), "policy") if by_hand is None else (fleet.pilot.like_usual[[by_hand]], "you")

    def _choose(self, by_hand: int | None = None) -> Choice:
        fleet, (choices, by) = self.task.fleet, self._choices(by_hand)
        (action,), (did,) = fleet.pilot.preview(choices)
        by = "reflex" if did else "guard" if action == fleet.spec.stop else by
        if by == "guard" and fleet.pilot.guide and fleet.pilot.guide.halted[0]:
            by = "trip"
        return Choice(int(action), by, self.q_values(fleet.obs)[0].copy(), self.epsilon, Reflex(did))
