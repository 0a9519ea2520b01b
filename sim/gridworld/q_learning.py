"""Tabular Q-learning, which needs no map: it learns each move's worth by making it."""

import numpy as np

from ..arrays import Bools, Doubles, Ints
from ..jit import inline, kernel
from ..world.kernels.chance import EXPLORATION, key, share
from .grid import FLOOR, GAMMA, Grid, Walk
from .methods import Method
from .value_iteration import exact_returns

EPSILON = 0.2
STEPS_PER_CALL = 5_000_000  # Ctrl-C is heard between calls to the kernel.


class QTable(Method):
    """A value for each move from each cell, held as its lift above the floor, where it starts."""

    def __init__(self, grid: Grid, seed: int = 0) -> None:
        super().__init__(grid, seed)
        self.lift: Doubles = np.zeros(grid.leads_to.shape)

    @property
    def values(self) -> Doubles:
        return np.where(self.grid.ends, self.grid.rewards, self.lift.max(axis=1) + FLOOR)

    def preferences(self, cells: int | Ints) -> Doubles:
        return self.lift[cells]

    def largest_error(self) -> float:
        return float(np.abs(self.values - exact_returns(self.grid)).max())


class QLearning(QTable):
    """Episodes start anywhere, so that every cell is learnt. Moves are certain, so the learning rate is 1."""

    title = "Q-learning"
    about = (
        "With no map, it tries moves from random starts. Each is worth its reward plus 0.9 times the best next move."
    )

    def __init__(self, grid: Grid, seed: int = 0) -> None:
        super().__init__(grid, seed)
        self._starts = np.flatnonzero(~grid.ends)
        self._path = np.zeros((grid.step_limit + 1, 2), np.int64)

    def improve(self) -> Walk:
        return self.grid.record(self._path[: self._practise(1) + 1, 0].copy())

    def learn(self, rounds: int | None = None) -> None:
        last = self.rounds + (min(100 * self.grid.size, 50_000 + self.grid.size) if rounds is None else rounds)
        while self.rounds < last:
            self._practise(min(last - self.rounds, STEPS_PER_CALL // self.grid.step_limit))

    def _practise(self, episodes: int) -> int:
        grid, totals = self.grid, np.zeros(episodes)
        starts, seed = self.generator.choice(self._starts, episodes), int(self.generator.integers(2**62))
        steps = _episodes(self.lift, grid.leads_to, grid.rewards, grid.ends, starts, seed, totals, self._path)
        self.rounds += episodes
        self.rewards += totals.tolist()
        return steps


@kernel
def _episodes(
    lift: Doubles, leads_to: Ints, rewards: Doubles, ends: Bools, starts: Ints, seed: int, totals: Doubles, path: Ints
) -> int:
    """Play and learn from an episode for each start. The last one's (cell, move) rows are left in `path`.

    Returns its number of steps.
    """
    steps = 0
    for episode in range(len(starts)):
        source, cell, steps = key(seed, EXPLORATION, episode), starts[episode], 0
        while steps + 1 < len(path) and not ends[cell]:
            move = int(4 * share(source, 2 * steps))
            if share(source, 2 * steps + 1) >= EPSILON:
                move = _best_move(lift, cell, move)
            path[steps, 0], path[steps, 1] = cell, move
            cell, steps = leads_to[cell, move], steps + 1
            totals[episode] += rewards[cell]
        path[steps, 0] = cell
        # Learning from the last step first carries the news of the goal down the whole path at once.
        for step in range(steps - 1, -1, -1):
            cell, move, after = path[step, 0], path[step, 1], path[step + 1, 0]
            ahead = GAMMA * max(lift[after, 0], lift[after, 1], lift[after, 2], lift[after, 3])
            lift[cell, move] = rewards[after] - FLOOR if ends[after] else ahead
    return steps


@inline
def _best_move(lift: Doubles, cell: int, best: int) -> int:
    """The move `best` keeps its place in a tie."""
    for move in range(4):
        best = move if lift[cell, move] > lift[cell, best] else best
    return best
