"""What every method offers, and the three that learn only from a random walker's totals."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Doubles, Ints
from ..errors import InputError
from .grid import MOVES, Grid, Walk

_INDIFFERENT = np.zeros(len(MOVES))


@dataclass(frozen=True)
class Tuning:
    """For the methods that learn the worth of moves. What is None is left to the method."""

    learning_rate: float | None = None
    epsilon: float | None = None

    def __post_init__(self) -> None:
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise InputError(f"The learning rate must be above 0 and at most 1, not {self.learning_rate}.")
        if self.epsilon is not None and not 0 <= self.epsilon <= 1:
            raise InputError(f"epsilon must be from 0 to 1, not {self.epsilon}.")


class Method:
    """A way to put a value on each cell, a round at a time. A round is an episode, unless `unit` says otherwise."""

    title: str
    about: str  # With a place for {gamma}.
    stage: int | None = None  # Of the lesson.
    unit, discounts = "episode", True

    def __init__(self, grid: Grid, seed: int = 0, tuning: Tuning | None = None) -> None:
        self.grid, self.tuning, self.generator = grid, tuning or Tuning(), np.random.default_rng(seed)
        self.rounds = 0
        self.rewards: list[float] = []  # Of each episode that it has learnt from.

    @property
    def values(self) -> Doubles:
        """(cells,)."""
        return np.zeros(self.grid.size)

    @property
    def known(self) -> Bools:
        """(cells,): where the value has been learnt, and is not just the one that it started with."""
        return np.ones(self.grid.size, bool)

    @property
    def settings(self) -> dict[str, float | str]:
        """Those that bear on this method."""
        gamma: dict[str, float | str] = {"gamma": self.grid.gamma} if self.discounts else {}
        return gamma | ({"slip": self.grid.slip} if self.grid.slip else {})

    @property
    def heading(self) -> str:
        name = f"Stage {self.stage}: {self.title}" if self.stage else self.title
        return ", ".join([name, *(f"{setting} {value}" for setting, value in self.settings.items())])

    def preferences(self, cells: int | Ints) -> Doubles:
        """(..., moves): the greedy walker makes the move with the highest."""
        return self._look_around(self.values, cells)

    def improve(self) -> Walk | None:
        """Learn for one round. Returns the episode, if the round was one."""
        raise NotImplementedError

    def learn(self, rounds: int | None = None) -> None:
        """Learn for this many rounds, or for as long as the method usually takes."""
        for _ in range(50 if rounds is None else rounds):
            self.improve()

    def greedy_walk(self) -> Walk:
        return self.grid.walk(self.preferences, self.generator)

    def largest_error(self) -> float | None:
        """How far the values are from the exact returns, if that is what they estimate."""
        return None

    def _look_around(self, values: Doubles, cells: int | Ints) -> Doubles:
        """Walking into an edge is pointless, unless it is a way to slip safely."""
        pointless = (self.grid.leads_to[cells] == np.asarray(cells)[..., None]) & (not self.grid.slip)
        return np.where(pointless, -np.inf, self.grid.ahead(values, cells))


class RandomWalker(Method):
    title, stage = "Random walker", 1
    about = "Every move is left to chance, and nothing is learnt. A step costs 0.1, and the step onto the goal pays 1."
    discounts = False

    def preferences(self, cells: int | Ints) -> Doubles:
        return np.zeros((*np.shape(cells), len(MOVES)))

    def improve(self) -> Walk:
        walk = self.grid.walk(lambda _: _INDIFFERENT, self.generator)
        self.rounds += 1
        self.rewards.append(walk.reward)
        self.remember(walk)
        return walk

    def remember(self, walk: Walk) -> None:
        pass


class Means(RandomWalker):
    title, stage = "Mean reward", 2
    about = "Each cell holds the mean total reward of the random episodes that crossed it. A greedy walker gets stuck."

    def __init__(self, grid: Grid, seed: int = 0, tuning: Tuning | None = None) -> None:
        super().__init__(grid, seed, tuning)
        self._means, self._crossings = np.zeros(grid.size), np.zeros(grid.size)

    @property
    def values(self) -> Doubles:
        return self._means

    @property
    def known(self) -> Bools:
        return self._crossings > 0

    preferences = Method.preferences

    def remember(self, walk: Walk) -> None:
        # A cell that was crossed twice counts once, by its last crossing.
        cells, steps_before_end = np.unique(walk.cells[::-1], return_index=True)
        self._crossings[cells] += 1
        credit = walk.reward * (self.grid.gamma if self.discounts else 1) ** steps_before_end
        self._means[cells] += (credit - self._means[cells]) / self._crossings[cells]


class DiscountedMeans(Means):
    title, stage = "Discounted mean", 3
    about = "A cell's share of an episode's total shrinks by {gamma} for each step before the end. It still gets stuck."
    discounts = True
