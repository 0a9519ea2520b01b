"""The grid and its rules. Cell (x, y) is number `y * width + x`, with y growing downward."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Bools, Doubles, Ints
from ..errors import InputError

MOVES = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
SIDEWAYS = ((2, 3), (2, 3), (0, 1), (0, 1))  # Of each move.
STEP_REWARD, GOAL_REWARD, PIT_REWARD = -0.1, 1.0, -1.0
GAMMA = 0.9
MAX_SIDE, MAX_SLIPPERY_CELLS = 2000, 40_000
MAX_STEP_LIMIT = 1_000_000

Cell = tuple[int, int]


class Walk(NamedTuple):
    cells: Ints  # The start, then the cell after each step.
    reward: float
    end: Literal["goal", "pit", "limit"]

    @property
    def steps(self) -> int:
        return len(self.cells) - 1


class Grid:
    """The start is the top left cell and the goal is the bottom right one. With `pits=True`, the pits run
    diagonally from the bottom edge to the middle. `slip` is the share of moves that go sideways."""

    start = 0

    def __init__(
        self,
        width: int = 6,
        height: int = 6,
        pits: bool | Iterable[Cell] = False,
        step_limit: int | None = None,
        gamma: float = GAMMA,
        slip: float = 0.0,
    ) -> None:
        if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE and width * height > 1):
            raise InputError(f"A grid needs at least two cells, and sides of up to {MAX_SIDE}, not {width} x {height}.")
        self.width, self.height, self.size = width, height, width * height
        if not 0 <= gamma <= 0.9999:
            raise InputError(f"gamma must be from 0 to 0.9999, not {gamma}. At 1, walking for ever has no value.")
        if not 0 <= slip <= 1:
            raise InputError(f"slip must be from 0 to 1, not {slip}.")
        if slip and self.size > MAX_SLIPPERY_CELLS:
            raise InputError(f"A grid with slip can have up to {MAX_SLIPPERY_CELLS:,} cells, not {self.size:,}.")
        self.gamma, self.slip = gamma, slip
        # The value of walking for ever. Far from the goal, values differ from it by less than a float can show, so
        # the solvers hold each value's "lift" above this floor. A step then only multiplies the lift by gamma.
        self.floor = round(STEP_REWARD / (1 - gamma), 12)
        self.goal = self.size - 1
        self.step_limit = 5 * (width + height) if step_limit is None else step_limit
        if not 1 <= self.step_limit <= MAX_STEP_LIMIT:
            raise InputError(f"The step limit must be from 1 to {MAX_STEP_LIMIT:,}, not {step_limit}.")
        if isinstance(pits, bool):
            pits = diagonal_pits(width, height) if pits else []
        self.pits = sorted({(x, y) for x, y in pits})
        self.rewards: Doubles = np.full(self.size, STEP_REWARD)  # For a step onto each cell.
        for x, y in self.pits:
            if not (0 <= x < width and 0 <= y < height) or y * width + x in (self.start, self.goal):
                raise InputError(f"A pit must be inside the grid, and not on the start or the goal: ({x}, {y}) is not.")
            self.rewards[y * width + x] = PIT_REWARD
        self.rewards[self.goal] = GOAL_REWARD
        self.ends: Bools = self.rewards != STEP_REWARD
        rows, columns = np.ogrid[:height, :width]
        moved = [
            (rows + dy).clip(0, height - 1) * width + (columns + dx).clip(0, width - 1) for dx, dy in MOVES.values()
        ]
        self.leads_to: Ints = np.stack(moved, axis=2).reshape(self.size, len(MOVES))  # An edge leaves you in place.

    def ahead(self, values: Doubles, cells: int | Ints) -> Doubles:
        """(..., moves): the value of the cell that each move leads to, as a mean over the ways that it may slip."""
        around = values[self.leads_to[cells]]
        if not self.slip:
            return around
        sideways: Doubles = around[..., SIDEWAYS].mean(axis=-1)
        return (1 - self.slip) * around + self.slip * sideways

    def move(self, cell: int, move: int, generator: np.random.Generator) -> int:
        """The cell in which the walker ends up."""
        if self.slip and (luck := generator.random()) < self.slip:
            move = SIDEWAYS[move][luck < self.slip / 2]
        return self.leads_to.item(cell, move)

    def walk(self, preferences: Callable[[int], Doubles], generator: np.random.Generator) -> Walk:
        """From the start, always make the move that is preferred in the present cell. Ties break at random."""
        cells = [self.start]
        while len(cells) <= self.step_limit and not self.ends[cells[-1]]:
            liking = preferences(cells[-1]).tolist()
            best = [move for move, value in enumerate(liking) if value == max(liking)]
            cells.append(self.move(cells[-1], best[int(generator.random() * len(best))], generator))
        return self.record(np.array(cells))

    def record(self, cells: Ints) -> Walk:
        last = cells[-1]
        reward = float(self.rewards[cells[1:]].sum())
        return Walk(cells, reward, "goal" if last == self.goal else "pit" if self.ends[last] else "limit")


def diagonal_pits(width: int, height: int) -> Iterator[Cell]:
    """(1, 5), (2, 4) and (3, 3) on the 6 x 6 grid. The way along the top and down the right side stays open."""
    if min(width, height) < 3:
        raise InputError("The diagonal of pits needs a grid of at least 3 x 3.")
    return ((1 + k, height - 1 - k) for k in range(min(width, height) // 2))
