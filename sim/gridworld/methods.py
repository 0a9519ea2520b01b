"""What every method offers, and the three that learn only from a random walker's totals."""

import numpy as np

from ..arrays import Doubles, Ints
from .grid import GAMMA, MOVES, Grid, Walk

_INDIFFERENT = np.zeros(len(MOVES))


class Method:
    """A way to put a value on each cell, a round at a time. A round is an episode, unless `unit` says otherwise."""

    title: str
    about: str
    unit = "episode"

    def __init__(self, grid: Grid, seed: int = 0) -> None:
        self.grid, self.generator = grid, np.random.default_rng(seed)
        self.rounds = 0
        self.rewards: list[float] = []  # Of each episode that it has learnt from.

    @property
    def values(self) -> Doubles:
        """(cells,)."""
        return np.zeros(self.grid.size)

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
        neighbours = self.grid.leads_to[cells]
        return np.where(neighbours == np.asarray(cells)[..., None], -np.inf, values[neighbours])


class RandomWalker(Method):
    title = "Random walker"
    about = "Every move is left to chance, and nothing is learnt. A step costs 0.1, and the step onto the goal pays 1."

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
    title = "Mean reward"
    about = "Each cell holds the mean total reward of the random episodes that crossed it. A greedy walker gets stuck."
    discount = 1.0

    def __init__(self, grid: Grid, seed: int = 0) -> None:
        super().__init__(grid, seed)
        self._means, self._crossings = np.zeros(grid.size), np.zeros(grid.size)

    @property
    def values(self) -> Doubles:
        return self._means

    preferences = Method.preferences

    def remember(self, walk: Walk) -> None:
        # A cell that was crossed twice counts once, by its last crossing.
        cells, steps_before_end = np.unique(walk.cells[::-1], return_index=True)
        self._crossings[cells] += 1
        credit = walk.reward * self.discount**steps_before_end
        self._means[cells] += (credit - self._means[cells]) / self._crossings[cells]


class DiscountedMeans(Means):
    title = "Discounted mean"
    about = "A cell's share of an episode's total shrinks by 0.9 for each step before the end. The walker still sticks."
    discount = GAMMA
