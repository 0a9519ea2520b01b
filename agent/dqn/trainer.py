"""The training loop: act, remember, and learn from a sample of what is remembered.

It goes in rounds. In each, the cars are driven by the network as it stood when the round began, and the updates draw on
the steps that were remembered by then. Neither half reads what the other writes, so they can run on two cores at once,
and give just what they would on one.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from raydrive.sim.arrays import Array, Doubles, Floats, Ints
from raydrive.sim.config import Learner
from raydrive.sim.errors import InputError
from raydrive.sim.jit import compile_meanwhile, kernel, usable_cores
from raydrive.sim.pilot.inputs import Mirror
from raydrive.sim.seeds import training_seeds
from raydrive.sim.task import Step
from raydrive.sim.world.kernels.chance import EXPLORATION, key, share

from .network import Network
from .replay import Batch, Held, Replay
from .update import MAX_LOSS, Rules, Workspace, update

MAX_ACTIVATIONS = 200_000_000
ROUND = 32  # Steps and updates, at most.
ROUND_WORK = 10**9  # Weights times rows, at most, so that Ctrl-C need not wait long for a round to end.
LEAST_ROUNDS = 200  # Before training may end, so that even a short one learns from its own driving.
_NO_MIRROR = Mirror(np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, np.int64))


class Diverged(InputError):
    """The loss is no longer a usable number."""


class Environments(Protocol):
    """A batch of environments that restart on the step after they end, as Gymnasium's do by default."""

    cars: int
    inputs: int
    actions: int

    @property
    def columns(self) -> Sequence[str]: ...
    @property
    def mirror(self) -> Mirror | None: ...
    def reset(self, seeds: Ints) -> Floats: ...
    def step(self, actions: Ints) -> Step: ...


class Trainer:
    """`policy` is the result so far. Given the seed, it does not depend on `threads`, or on how `advance` is called."""

    def __init__(self, environments: Environments, settings: Learner, seed: int, threads: int | None = None) -> None:
        self.environments, self.settings, self.seed = environments, settings, seed
        self.threads = threads or usable_cores()
        cars, inputs, size = environments.cars, environments.inputs, settings.batch
        sizes = (inputs, *settings.hidden, environments.actions)
        if (4 * size + cars) * sum(sizes) > MAX_ACTIVATIONS:
            raise InputError("learner.batch and learner.cars are too large for a network this wide. Lower them.")
        seeds = training_seeds(seed, cars)
        self.online = Network.random(sizes, np.random.default_rng(seed))
        capacity = min(settings.replay, (2 * settings.updates + 2 * size + 2) * cars)
        self.replay = Replay(capacity, cars, inputs, prioritised=settings.priority_error is not None)
        self.target, self.policy, self._driver = (self.online.copy() for _ in range(3))
        self.updates = self.episodes = 0
        self.loss = 0.0  # A running mean.
        self._log: list[Doubles] = []

        self._work = Workspace.of(self.online, self.target, self.policy, size, double=settings.double)
        self._batch = Batch.empty(size, inputs)
        self._mirror = (environments.mirror if settings.mirror else None) or _NO_MIRROR
        self._actions, self._acting = np.zeros(cars, np.int64), self.online.buffers(cars)
        work = len(self.online.parameters) * (size + cars)
        stretch = settings.updates // (1 if settings.enough_passes is None else settings.checks)
        longest = min(ROUND, ROUND_WORK // work, stretch // LEAST_ROUNDS, len(self.replay.obs) // 4)
        self._round = max(longest, 1) if cars > 1 else 1  # One car takes turns with the learner, as in the paper.
        self._blas = ThreadpoolController()
        if self.threads > 1:
            compile_meanwhile(update, *self._lesson(self.replay.held(), 1))
        self.replay.present_obs[:] = environments.reset(seeds)

    @property
    def columns(self) -> list[str]:
        return ["update", *self.environments.columns]

    @property
    def log(self) -> Doubles:
        """A row of `columns` for each training episode that has ended."""
        self._log = [np.concatenate([np.empty((0, len(self.columns))), *self._log])]
        return self._log[0]

    @property
    def progress(self) -> float:
        """From 0 to 1, at which training is over."""
        settings = self.settings
        return min(1.0, max(self.updates / settings.updates, self.episodes / (settings.episodes or math.inf)))

    @property
    def stretch_progress(self) -> float:
        """From 0 to 1 on the way to the next point at which training may end."""
        return self.progress if self.settings.enough_passes is None else self.progress * self.settings.checks % 1

    @property
    def epsilon(self) -> float:
        settings = self.settings
        if settings.epsilon_decay is not None:
            return max(settings.epsilon_end, settings.epsilon_decay**self.updates)
        left = 1 - self.progress / settings.explore_share if settings.explore_share else 0
        return settings.epsilon_end + (1 - settings.epsilon_end) * max(left, 0)

    def advance(self, updates: float = math.inf, until: float = 1.0) -> None:
        """Train in whole rounds, for this many more updates or until `progress` reaches `until`."""
        last = self.updates + updates
        # Products this small are slower on several threads, and could round differently.
        with self._blas.limit(limits=1, user_api="blas"), np.errstate(all="ignore"), ThreadPoolExecutor(1) as learner:
            while self.updates < last and self.progress < until:
                if self._round > 1 and len(self.replay) >= self.settings.batch:
                    self._play_round(learner)
                elif self.act(self.online) and len(self.replay) >= self.settings.batch:
                    self.learn()

    def _play_round(self, learner: Executor) -> None:
        total, checks = self.settings.updates, self.settings.checks
        next_check = -(-(self.updates * checks // total + 1) * total // checks)
        steps = min(self._round, next_check - self.updates)
        self._driver.parameters[:] = self.online.parameters
        lesson = self._lesson(self.replay.held(coming=steps), steps)
        learnt = learner.submit(update, *lesson).result if self.threads > 1 else partial(update, *lesson)
        for _ in range(steps):
            self.act(self._driver)
        learnt()
        self._note(lesson[-1])

    def act(self, network: Network) -> bool:
        """Step every environment. Returns whether any of them did more than restart."""
        q = network.q_values(self.replay.present_obs, self._acting)
        _epsilon_greedy(q, self.epsilon, self.seed, self.replay.written, self._actions)
        obs, reward, terminated, truncated, ended = self.environments.step(self._actions)
        if ended is not None:
            self.episodes += len(ended)
            self._log.append(np.column_stack([np.full(len(ended), self.updates), ended]))
        return self.replay.add(self._actions, reward, terminated, truncated, obs) > 0

    def learn(self, updates: int = 1) -> None:
        """Gradient steps, on all that is remembered."""
        lesson = self._lesson(self.replay.held(), updates)
        update(*lesson)
        self._note(lesson[-1])

    def _lesson(self, held: Held, updates: int) -> tuple[Any, ...]:
        """The arguments for the next updates. The last is room for their losses."""
        settings = self.settings
        rate = settings.learning_rate * (1 - self.stretch_progress if settings.anneal else 1)
        rules = Rules.of(settings, rate, self.progress)
        return self._work, self._batch, held, self._mirror, rules, self.seed, self.updates, np.zeros(updates)

    def _note(self, losses: Doubles) -> None:
        for loss in losses.tolist():
            if not loss < MAX_LOSS:
                raise Diverged(
                    f"Training diverged at update {self.updates:,}: the loss is {loss:.3g}. "
                    "Lower learner.learning_rate, learner.gamma or the reward's weights."
                )
            self.updates += 1
            self.loss += (loss - self.loss) / min(self.updates, 100)

    def state(self) -> dict[str, Array]:
        """All that is needed to go on exactly, apart from the environments. Random draws follow from the counts."""
        filled = slice(self.replay.written + 1)
        counts = np.array([self.updates, self.episodes, self.replay.written])
        return {
            "online": self.online.parameters,
            "target": self.target.parameters,
            "policy": self.policy.parameters,
            "adam_mean": self._work.mean,
            "adam_square": self._work.square,
            "replay_obs": self.replay.obs[filled],
            "replay_steps": self.replay.steps[filled],
            **({"replay_chances": self.replay.chances} if len(self.replay.chances) else {}),
        } | {"counts": counts, "loss": np.array(self.loss), "log": self.log}

    def restore(self, saved: dict[str, Array]) -> None:
        self.updates, self.episodes, self.replay.written = saved["counts"].tolist()
        self.loss, self._log = float(saved["loss"]), [saved["log"]]
        for name, array in self.state().items():
            array[...] = saved[name]


@kernel
def _epsilon_greedy(q: Floats, epsilon: float, seed: int, step: int, actions: Ints) -> None:
    source = key(seed, EXPLORATION, step)
    for car in range(len(actions)):
        best = 0
        for option in range(1, q.shape[1]):
            best = option if q[car, option] > q[car, best] else best
        explores = share(source, 2 * car) < epsilon
        actions[car] = int(share(source, 2 * car + 1) * q.shape[1]) if explores else best
