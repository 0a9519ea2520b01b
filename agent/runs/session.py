"""Training in memory, with checks on unseen episodes to choose the policy to keep."""

import math
from typing import NamedTuple

import numpy as np

from raydrive.sim.arrays import Array
from raydrive.sim.config import Config, for_practice
from raydrive.sim.rewards import Terms
from raydrive.sim.seeds import checking_seeds
from raydrive.sim.task import Task, without_mirror

from ..dqn import Network, Trainer
from ..judging import drive, greedy
from ..judging.rollout import filtered_share, mean_speed, merit

CHECK_PARTS = 8


class Check(NamedTuple):
    update: float
    episodes: float
    epsilon: float
    loss: float
    passed_mean: float
    success_rate: float
    crash_rate: float
    speed_mean: float
    stuck_rate: float = math.nan  # A checkpoint of version 1 has neither of these.
    filtered_share: float = math.nan


class Session:
    """`best` is the policy to keep, and `kept` its check; both are None until the first check."""

    def __init__(self, config: Config, seed: int = 0, terms: Terms | None = None, threads: int | None = None) -> None:
        self.task = Task(for_practice(config), config.learner.cars, terms)
        self.config = config if self.task.mirror else without_mirror(config)  # What is stored says what was done.
        self.seed = seed
        self.trainer = Trainer(self.task, config.learner, seed, threads)
        self.checks: list[Check] = []
        self.best: Network | None = None

    @property
    def finished(self) -> bool:
        checks, enough = self.checks, self.config.learner.enough_passes
        good_enough = enough is not None and any(check.passed_mean >= enough for check in checks)
        return good_enough or len(checks) == self.config.learner.checks

    @property
    def kept(self) -> Check | None:
        # Of equal scores the latest wins, since it has learnt the most.
        return max(reversed(self.checks), key=self._merit, default=None)

    def run(self) -> Network:
        """Train to the end."""
        while not self.finished:
            self.advance()
        assert self.best is not None
        return self.best

    def advance(self, updates: float = math.inf) -> None:
        """Train for this many updates or up to the next check, whichever is sooner."""
        due = (len(self.checks) + 1) / self.config.learner.checks
        self.trainer.advance(updates, until=due)
        if self.trainer.progress >= due:
            self._check()

    def _check(self) -> None:
        trainer, seeds = self.trainer, checking_seeds(self.seed, self.config.learner.check_episodes)
        played = drive(self.config, greedy(trainer.policy), seeds, threads=trainer.threads, parts=CHECK_PARTS)
        passes, successes, crashes, stuck = (
            float(played[name].mean()) for name in ("passes", "succeeded", "crashed", "stuck")
        )
        so_far = trainer.updates, trainer.episodes, trainer.epsilon, trainer.loss
        self.checks.append(
            Check(*so_far, passes, successes, crashes, mean_speed(played), stuck, filtered_share(played))
        )
        if self.kept is self.checks[-1]:
            self.best = trainer.policy.copy()

    def _merit(self, check: Check) -> tuple[float, ...]:
        if self.config.learner.keep == "last":
            return ()
        return merit(check.passed_mean, check.success_rate, self.config), check.success_rate

    def state(self) -> dict[str, Array]:
        state = {f"task.{name}": array for name, array in self.task.state().items()} | self.trainer.state()
        if self.finished:  # The replay is most of a checkpoint's size, and will not be drawn from again.
            state |= {name: np.zeros((), state[name].dtype) for name in ("replay_obs", "replay_steps")}
        best = np.empty(0, np.float32) if self.best is None else self.best.parameters
        return state | {"best": best, "checks": np.array(self.checks)}

    def restore(self, saved: dict[str, Array]) -> None:
        self.trainer.restore(saved)
        self.task.restore({name.removeprefix("task."): array for name, array in saved.items()})
        self.checks = [Check(*row) for row in saved["checks"].tolist()]
        self.best = Network(self.trainer.online.sizes, saved["best"]) if self.checks else None
