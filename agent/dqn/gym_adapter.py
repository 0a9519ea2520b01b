"""Training on any Gymnasium environment with discrete actions and flat observations."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.config import Learner
from raydrive.sim.errors import InputError
from raydrive.sim.task import Step

from .network import Network
from .trainer import Trainer

MAX_ACTIONS = 2**15 - 1


class GymEnvironments:
    columns = ("steps", "score")
    mirror = None

    def __init__(self, envs: gym.vector.VectorEnv[Any, Any, Any]) -> None:
        actions = envs.single_action_space
        if not isinstance(actions, gym.spaces.Discrete) or actions.n > MAX_ACTIONS:
            raise InputError(f"DQN needs up to {MAX_ACTIONS:,} discrete actions, but this environment has {actions}.")
        if envs.metadata.get("autoreset_mode") not in (None, gym.vector.AutoresetMode.NEXT_STEP):
            raise InputError("The trainer needs Gymnasium's default autoreset mode, NEXT_STEP.")
        flat = isinstance(envs.single_observation_space, gym.spaces.Box)
        self.envs = envs if flat else gym.wrappers.vector.FlattenObservation(envs)
        self.cars, self.inputs = envs.num_envs, gym.spaces.flatdim(envs.single_observation_space)
        self.actions, self._first_action = int(actions.n), int(actions.start)
        self._totals = np.zeros((self.cars, len(self.columns)))

    def reset(self, seeds: Ints) -> Floats:
        return self._flatten(self.envs.reset(seed=int(seeds[0]) % 2**62)[0])

    def step(self, actions: Ints) -> Step:
        obs, reward, terminated, truncated, _ = self.envs.step(actions + self._first_action)
        self._totals[:, 0] += 1
        self._totals[:, 1] += reward
        done = terminated | truncated
        ended = self._totals[done] if done.any() else None
        self._totals[done] = -1, 0  # The next step is only a restart.
        return Step(self._flatten(obs), np.asarray(reward, np.float32), terminated, truncated, ended)

    def _flatten(self, obs: Any) -> Floats:
        return np.asarray(obs, np.float32).reshape(self.cars, self.inputs)


def train_env(env: str | Callable[[], gym.Env[Any, Any]], settings: Learner | None = None, seed: int = 0) -> Network:
    """Train on an environment's id, or a function that makes one. The result's `q_values` takes flat observations."""
    settings = settings or Learner()
    cars = settings.cars
    envs = gym.make_vec(env, cars) if isinstance(env, str) else gym.vector.SyncVectorEnv([env] * cars)
    try:
        trainer = Trainer(GymEnvironments(envs), settings, seed)
        trainer.advance()
        return trainer.policy
    finally:
        envs.close()
