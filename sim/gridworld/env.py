"""The grid world for Gymnasium: `gym.make("raydrive.sim.envs:raydrive/GridWorld-v0", pits=True)`."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from ..errors import InputError
from .grid import MOVES, Cell, Grid


class GridWorldEnv(gym.Env[int, int]):
    """The observation is the cell's number, `y * width + x`. The actions are up, down, left and right."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        width: int = 6,
        height: int = 6,
        pits: bool | Iterable[Cell] = False,
        step_limit: int | None = None,
        random_start: bool = False,
        render_mode: str | None = None,
        slip: float = 0.0,
    ) -> None:
        if render_mode not in (None, "ansi"):
            raise InputError(
                f"render_mode must be 'ansi', not {render_mode!r}. For a window: raydrive gridworld --watch"
            )
        self.grid, self.render_mode = Grid(width, height, pits, step_limit, slip=slip), render_mode
        self.observation_space: gym.Space[Any] = gym.spaces.Discrete(self.grid.size)
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(len(MOVES))
        self._starts = np.flatnonzero(~self.grid.ends) if random_start else np.array([self.grid.start])
        self._cell, self._steps = self.grid.start, 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._cell, self._steps = int(self._starts[self.np_random.integers(len(self._starts))]), 0
        return self._cell, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if np.asarray(action).item() not in range(len(MOVES)):
            raise InputError(f"An action is a whole number from 0 to 3 ({', '.join(MOVES)}), not {action}.")
        grid = self.grid
        self._cell, self._steps = grid.move(self._cell, int(action), self.np_random), self._steps + 1
        ended = grid.ends.item(self._cell)
        return self._cell, grid.rewards.item(self._cell), ended, not ended and self._steps >= grid.step_limit, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        marks = np.where(self.grid.ends, "O", ".")
        marks[self.grid.goal], marks[self._cell] = "G", "@"
        return "".join(" ".join(row) + "\n" for row in marks.reshape(-1, self.grid.width))
