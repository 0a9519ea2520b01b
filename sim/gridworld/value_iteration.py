"""Stages 4 and 5: V = -0.1 + 0.9 * (the best neighbour's V), with the goal fixed at 1 and pits at -1."""

import numpy as np

from ..arrays import Doubles, Ints
from .grid import FLOOR, GAMMA, Grid
from .methods import Method


class ValueIteration(Method):
    title = "Value iteration"
    about = (
        "Each sweep sets a cell to -0.1 plus 0.9 times its best neighbour, so news of the goal spreads a step a sweep."
    )
    unit = "sweep"

    def __init__(self, grid: Grid, seed: int = 0) -> None:
        super().__init__(grid, seed)
        self.lift: Doubles = np.where(grid.ends, grid.rewards, 0) - FLOOR

    @property
    def values(self) -> Doubles:
        return self.lift + FLOOR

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
        grid, changed = self.grid, np.array([self.grid.goal])
        self.lift[~grid.ends], self.rounds = 0, 0
        while True:
            beside = np.unique(grid.leads_to[changed])
            changed = self._back_up(beside[~grid.ends[beside]])
            if not len(changed):
                return None
            self.rounds += 1

    def _back_up(self, cells: Ints) -> Ints:
        """Returns the cells whose values changed."""
        lift = GAMMA * self.lift[self.grid.leads_to[cells].T].max(axis=0)
        changed: Ints = cells[lift != self.lift[cells]]
        self.lift[cells] = lift
        return changed


def exact_returns(grid: Grid) -> Doubles:
    """The best discounted return from each cell, which is what Q-learning and DQN estimate.

    V charges 0.1 for the step onto the goal and an episode does not, so this is the V of the best neighbour.
    """
    solved = ValueIteration(grid)
    solved.learn()
    return np.where(grid.ends, grid.rewards, solved.lift / GAMMA + FLOOR)
