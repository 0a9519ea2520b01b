"""Tabular Q-learning, which needs no map: it learns each move's worth by making it."""

import numpy as np

from ..arrays import Bools, Doubles, Ints
from ..jit import inline, kernel
from ..world.kernels.chance import EXPLORATION, SLIP, key, share
from .grid import SIDEWAYS, Grid, Walk
from .methods import Method, Tuning
from .value_iteration import exact_returns

EPSILON = 0.2
FALLING, FALL = 0.0, 0.7  # In place of a learning rate: one over a move's tries, to this power.
STEPS_PER_CALL = 5_000_000  # Ctrl-C is heard between calls to the kernel.


class QTable(Method):
    """A value for each move from each cell, held as its lift above the floor, where it starts."""

    def __init__(self, grid: Grid, seed: int = 0, tuning: Tuning | None = None) -> None:
        super().__init__(grid, seed, tuning)
        self.lift: Doubles = np.zeros(grid.leads_to.shape)

    @property
    def values(self) -> Doubles:
        return np.where(self.grid.ends, self.grid.rewards, self.lift.max(axis=1) + self.grid.floor)

    @property
    def known(self) -> Bools:
        known: Bools = self.grid.ends | (self.lift.max(axis=1) != 0)
        return known

    def preferences(self, cells: int | Ints) -> Doubles:
        return self.lift[cells]

    def largest_error(self) -> float:
        return float(np.abs(self.values - exact_returns(self.grid)).max())


class QLearning(QTable):
    """Episodes start anywhere, so that every cell is learnt.

    Where moves are certain, the learning rate is 1. With slip it falls with a move's tries, to average out the luck.
    """

    title, stage = "Q-learning", 6
    about = "With no map, it tries moves from random starts. Each is worth its reward plus {gamma} times the best next."

    def __init__(self, grid: Grid, seed: int = 0, tuning: Tuning | None = None) -> None:
        super().__init__(grid, seed, tuning)
        self._rate = self.tuning.learning_rate or (FALLING if grid.slip else 1.0)
        self._epsilon = EPSILON if self.tuning.epsilon is None else self.tuning.epsilon
        self._tries = np.zeros(self.lift.shape if self._rate == FALLING else (0, 0))
        self._starts = np.flatnonzero(~grid.ends)
        self._path = np.zeros((grid.step_limit + 1, 2), np.int64)

    @property
    def settings(self) -> dict[str, float | str]:
        return super().settings | {"learning rate": self._rate or "falling", "epsilon": self._epsilon}

    def improve(self) -> Walk:
        return self.grid.record(self._path[: self._practise(1) + 1, 0].copy())

    def learn(self, rounds: int | None = None) -> None:
        last = self.rounds + (min(100 * self.grid.size, 50_000 + self.grid.size) if rounds is None else rounds)
        while self.rounds < last:
            self._practise(min(last - self.rounds, STEPS_PER_CALL // self.grid.step_limit))

    def _practise(self, episodes: int) -> int:
        grid, totals = self.grid, np.zeros(episodes)
        starts, seed = self.generator.choice(self._starts, episodes), int(self.generator.integers(2**62))
        rules = float(grid.gamma), grid.floor, float(grid.slip), float(self._rate), float(self._epsilon)
        steps = _episodes(
            self.lift, self._tries, grid.leads_to, grid.rewards, grid.ends, rules, starts, seed, totals, self._path
        )
        self.rounds += episodes
        self.rewards += totals.tolist()
        return steps


@kernel
def _episodes(
    lift: Doubles,
    tries: Doubles,
    leads_to: Ints,
    rewards: Doubles,
    ends: Bools,
    rules: tuple[float, ...],
    starts: Ints,
    seed: int,
    totals: Doubles,
    path: Ints,
) -> int:
    """Play and learn from an episode for each start. The last one's (cell, move) rows are left in `path`.

    Returns its number of steps.
    """
    gamma, floor, slip, rate, epsilon = rules
    steps = 0
    for episode in range(len(starts)):
        source, cell, steps = key(seed, EXPLORATION, episode), starts[episode], 0
        while steps + 1 < len(path) and not ends[cell]:
            move = int(4 * share(source, 2 * steps))
            if share(source, 2 * steps + 1) >= epsilon:
                move = _best_move(lift, cell, move)
            path[steps, 0], path[steps, 1] = cell, move
            luck = share(key(seed, SLIP, episode), steps) if slip else 1.0
            if luck < slip:
                move = SIDEWAYS[move][1 if luck < slip / 2 else 0]
            cell, steps = leads_to[cell, move], steps + 1
            totals[episode] += rewards[cell]
        path[steps, 0] = cell
        # Learning from the last step first carries the news of the goal down the whole path at once.
        for step in range(steps - 1, -1, -1):
            cell, move, after = path[step, 0], path[step, 1], path[step + 1, 0]
            ahead = gamma * max(lift[after, 0], lift[after, 1], lift[after, 2], lift[after, 3])
            target, weight = rewards[after] - floor if ends[after] else ahead, rate
            if rate == FALLING:
                tries[cell, move] += 1
                weight = tries[cell, move] ** -FALL
            lift[cell, move] = (1 - weight) * lift[cell, move] + weight * target
    return steps


@inline
def _best_move(lift: Doubles, cell: int, best: int) -> int:
    """The move `best` keeps its place in a tie."""
    for move in range(4):
        best = move if lift[cell, move] > lift[cell, best] else best
    return best
