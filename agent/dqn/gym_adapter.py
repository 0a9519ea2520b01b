"""Training on any Gymnasium environment with discrete actions and flat observations."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.config import Learner
from raydrive.sim.errors import InputError
from raydrive.sim.seeds import checking_seeds
from raydrive.sim.task import Step

from .network import Network
from .trainer import Trainer

MAX_ACTIONS = 2**15 - 1
MAX_CHECK_STEPS = 10_000  # For an environment with no time limit of its own.

# Most tasks pay off much later than dodging does, so these look further ahead than a scenario's defaults.
GENERAL = Learner(
    gamma=0.99, n_step=16, loss="mse", learning_rate=5e-4, explore_share=0.4, cars=16, updates=15_000, checks=15
)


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


def train_env(env: str | Callable[[], gym.Env[Any, Any]], settings: Learner = GENERAL, seed: int = 0) -> Network:
    """Train on an environment's id, or a function that makes one. The result's `q_values` takes flat observations.

    What `settings` does not name is as in `GENERAL`.
    """
    settings = settings.over(GENERAL)
    with ExitStack() as stack:

        def batch(size: int) -> GymEnvironments:
            envs = gym.make_vec(env, size) if isinstance(env, str) else gym.vector.SyncVectorEnv([env] * size)
            stack.callback(envs.close)
            return GymEnvironments(envs)

        trainer = Trainer(batch(settings.cars), settings, seed)
        if settings.keep == "last":
            trainer.advance()
            return trainer.policy
        unseen, best, best_score = batch(settings.check_episodes), trainer.policy, -np.inf
        for check in range(1, settings.checks + 1):
            trainer.advance(until=check / settings.checks)
            if (score := _mean_score(trainer.policy, unseen, seed)) >= best_score:
                best, best_score = trainer.policy.copy(), score
        return best


def _mean_score(policy: Network, environments: GymEnvironments, seed: int) -> float:
    """Over each environment's first episode."""
    obs = environments.reset(checking_seeds(seed, environments.cars))
    total, playing = 0.0, np.ones(environments.cars, bool)
    for _ in range(MAX_CHECK_STEPS):
        obs, reward, terminated, truncated, _ended = environments.step(policy.q_values(obs).argmax(axis=1))
        total += float(reward[playing].sum())
        playing &= ~(terminated | truncated)
        if not playing.any():
            break
    return total / environments.cars
