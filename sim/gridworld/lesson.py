"""A method taken a step at a time, for someone who is watching."""

from collections.abc import Iterator

import numpy as np

from .grid import Grid, Walk
from .methods import DiscountedMeans, Means, Method, RandomWalker
from .q_learning import QLearning
from .value_iteration import ValueIteration

STAGES: list[type[Method]] = [RandomWalker, Means, DiscountedMeans, ValueIteration, ValueIteration, QLearning]
PIT_STAGE = 5
TOURED_ROUNDS = 12


class Lesson:
    """`values` and `preferences` are what to show: an episode's effect on them appears only when its walk ends."""

    walk: Walk | None
    steps: int  # How far along it the walker is.

    def __init__(self, method: Method, seed: int = 0) -> None:
        self._seed, self._own_pits = seed, method.grid.pits
        self._begin(method)

    def _begin(self, method: Method) -> None:
        self.method, self.grid = method, method.grid
        self.greedy = not self.can_explore
        self.history: list[float] = []  # The reward of each episode so far.
        self._drop_walk()

    @property
    def can_explore(self) -> bool:
        return self.method.unit == "episode"

    @property
    def arrived(self) -> bool:
        return self.walk is not None and self.steps == self.walk.steps

    @property
    def trail(self) -> list[int]:
        cells: list[int] = self.walk.cells[: self.steps + 1].tolist() if self.walk else [self.grid.start]
        return cells

    def step(self, steps: int = 1) -> None:
        """Move the walker on, or start its next episode."""
        if self.walk is None or self.arrived:
            first = self.walk is None
            self.walk, self.steps = self.method.greedy_walk() if self.greedy else self.method.improve(), 0
            if not first:
                return  # Show where it starts.
        assert self.walk is not None
        self.steps = min(self.steps + steps, self.walk.steps)
        if self.arrived:
            self.history.append(self.walk.reward)
            if not self.greedy:
                self._refresh()

    def learn(self, rounds: int | None) -> None:
        """Learn with no walk to watch: for some rounds, or for as long as the method takes."""
        before = len(self.method.rewards) - bool(self.walk and not (self.greedy or self.arrived))
        self.method.learn(rounds)
        self.history += self.method.rewards[before:]
        self._drop_walk()

    def switch_walker(self) -> None:
        self.greedy = not (self.greedy and self.can_explore)
        self._drop_walk()

    def restart(self, kind: type[Method] | None = None, pits: bool | None = None) -> None:
        grid = self.grid
        if pits is not None:
            wanted = self._own_pits or min(grid.width, grid.height) >= 3
            grid = Grid(grid.width, grid.height, pits and wanted, grid.step_limit, grid.gamma, grid.slip)
        self._begin((kind or type(self.method))(grid, self._seed, self.method.tuning))

    def go_to_stage(self, stage: int) -> None:
        self.restart(STAGES[stage - 1], None if stage > PIT_STAGE else stage == PIT_STAGE)

    def tour(self, rounds: int | None = None) -> Iterator[None]:
        """Teach by itself, with a pause for each thing to see: some rounds, the rest at once, then a greedy walk."""
        shown = TOURED_ROUNDS if rounds is None else min(rounds, TOURED_ROUNDS)
        for _ in range(0 if self.method.unit == "update" else shown):
            yield
            self.learn(1)
        self.learn(None if rounds is None else rounds - self.method.rounds)
        self.greedy = True
        while not self.arrived:
            yield
            self.step(1 + self.grid.step_limit // 200)
        yield from [None] * 5

    def _drop_walk(self) -> None:
        self.walk, self.steps = None, 0
        self._refresh()

    def _refresh(self) -> None:
        self.values, self.known, self.rounds = self.method.values.copy(), self.method.known, self.method.rounds
        self.preferences = self.method.preferences(np.arange(self.grid.size))
