"""The driving task's own trainer on the grid world, where its answer can be checked."""

from functools import partial

import numpy as np

from raydrive.sim.config import Learner
from raydrive.sim.errors import InputError
from raydrive.sim.gridworld import Grid, Tuning
from raydrive.sim.gridworld.env import GridWorldEnv
from raydrive.sim.gridworld.q_learning import QTable

from ..dqn.gym_adapter import train_env

MAX_CELLS = 400


class Dqn(QTable):
    """The network sees the cell as a one-hot vector. `learn` trains it afresh, and copies out its Q-values."""

    title = "DQN"
    about = "Q-learning, with the network that learns to drive in place of a table."
    unit, double = "update", False

    def __init__(self, grid: Grid, seed: int = 0, tuning: Tuning | None = None) -> None:
        if grid.size > MAX_CELLS:
            raise InputError(f"DQN takes a grid of up to {MAX_CELLS} cells. For a larger one, use --method q-learning.")
        super().__init__(grid, seed, tuning)
        self._rate = self.tuning.learning_rate or 0.002
        self._epsilon = 0.5 if self.tuning.epsilon is None else self.tuning.epsilon

    @property
    def settings(self) -> dict[str, float | str]:
        return super().settings | {"learning rate": self._rate, "epsilon": self._epsilon}

    def learn(self, rounds: int | None = None) -> None:
        grid = self.grid
        self.rounds = max(2000, 50 * grid.size) if rounds is None else rounds
        if not self.rounds:
            return
        # One-step targets, since longer ones would count the exploring moves against the values.
        settings = Learner(
            double=self.double, gamma=grid.gamma, n_step=1, target_every=25, cars=4, batch=128, updates=self.rounds,
            learning_rate=self._rate, epsilon_end=self._epsilon, explore_share=0.1, keep="last",
        )  # fmt: skip
        make = partial(GridWorldEnv, grid.width, grid.height, grid.pits, grid.step_limit, True, slip=grid.slip)
        network = train_env(make, settings, int(self.generator.integers(2**32)))
        self.lift[:] = network.q_values(np.eye(grid.size, dtype=np.float32)) - grid.floor


class DoubleDqn(Dqn):
    title, double = "Double DQN", True
