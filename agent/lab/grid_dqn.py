"""The driving task's own trainer on the grid world, where its answer can be checked."""

from functools import partial

import numpy as np

from raydrive.sim.config import Learner
from raydrive.sim.errors import InputError
from raydrive.sim.gridworld import GAMMA, Grid
from raydrive.sim.gridworld.env import GridWorldEnv
from raydrive.sim.gridworld.grid import FLOOR
from raydrive.sim.gridworld.q_learning import QTable

from ..dqn.gym_adapter import train_env

MAX_CELLS = 400


class Dqn(QTable):
    """The network sees the cell as a one-hot vector. `learn` trains it afresh, and copies out its Q-values."""

    title = "DQN"
    about = "Q-learning, with the network that learns to drive in place of a table."
    unit, double = "update", False

    def __init__(self, grid: Grid, seed: int = 0) -> None:
        if grid.size > MAX_CELLS:
            raise InputError(f"DQN takes a grid of up to {MAX_CELLS} cells. For a larger one, use --method q-learning.")
        super().__init__(grid, seed)

    def learn(self, rounds: int | None = None) -> None:
        grid = self.grid
        self.rounds = max(2000, 50 * grid.size) if rounds is None else rounds
        if not self.rounds:
            return
        # One-step targets, since longer ones would count the exploring moves against the values.
        settings = Learner(
            double=self.double, gamma=GAMMA, n_step=1, target_every=25, cars=4, batch=128, updates=self.rounds,
            epsilon_end=0.5, keep="last",
        )  # fmt: skip
        make = partial(GridWorldEnv, grid.width, grid.height, grid.pits, grid.step_limit, random_start=True)
        network = train_env(make, settings, int(self.generator.integers(2**32)))
        self.lift[:] = network.q_values(np.eye(grid.size, dtype=np.float32)) - FLOOR


class DoubleDqn(Dqn):
    title, double = "Double DQN", True
