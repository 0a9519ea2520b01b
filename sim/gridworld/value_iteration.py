"""Stages 4 and 5: V = -0.1 + gamma * (the best neighbour's V), with the goal fixed at 1 and pits at -1."""

from functools import reduce

import numpy as np

from ..arrays import Doubles, Ints
from .grid import Grid
from .methods import Method, Tuning

SETTLED = 1e-12  # With slip, values only near their limits. A change by less than this share is none.


class ValueIteration(Method):
    title = "Value iteration"
    about = "Each sweep sets a cell to -0.1 plus {gamma} times its best neighbour, so news spreads a step a sweep."
    unit = "sweep"

    def __init__(self, grid: Grid, seed: int = 0, tuning: Tuning | None = None) -> None:
        super().__init__(grid, seed, tuning)
        self.stage = 5 if grid.pits else 4
        self.lift: Doubles = np.where(grid.ends, grid.rewards, 0) - grid.floor

    @property
    def values(self) -> Doubles:
        return self.lift + self.grid.floor

    def preferences(self, cells: int | Ints) -> Doubles:
        return self._look_around(self.lift, cells)

    def improve(self) -> None:
        """One sweep, in which every cell looks at its neighbours' old values."""
        self._back_up(np.flatnonzero(~self.grid.ends))
        self.rounds += 1

    def learn(self, rounds: int | None = None) -> None:
        """Sweep this many times, or until nothing changes."""
        if rounds is not None:
            return super().learn(rounds)
        # Where the sweeps end up does not depend on where they start. From the floor, only the cells beside
        # the last changes can change, so each sweep visits a thin front and not the whole grid.
        grid, changed = self.grid, np.flatnonzero(self.grid.ends)
        self.lift[~grid.ends], self.rounds = 0, 0
        while True:
            beside = np.unique(grid.leads_to[changed])
            changed = self._back_up(beside[~grid.ends[beside]])
            if not len(changed):
                return None
            self.rounds += 1

    def _back_up(self, cells: Ints) -> Ints:
        """Returns the cells whose values changed."""
        lift = self.grid.gamma * reduce(np.maximum, self.grid.ahead(self.lift, cells).T)
        changed: Ints = cells[np.abs(lift - self.lift[cells]) > SETTLED * np.abs(lift)]
        self.lift[cells] = lift
        return changed


def exact_returns(grid: Grid) -> Doubles:
    """The best discounted return from each cell, which is what Q-learning and DQN estimate.

    V charges 0.1 for the step onto the goal and an episode does not, so this is the V of the best neighbour.
    """
    solved = ValueIteration(grid)
    solved.learn()
    return np.where(grid.ends, grid.rewards, grid.ahead(solved.lift, np.arange(grid.size)).max(axis=1) + grid.floor)
