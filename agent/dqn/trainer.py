"""The training loop: act, remember, and learn from a sample of what is remembered."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from raydrive.sim.arrays import Array, Doubles, Floats, Ints
from raydrive.sim.config import Learner
from raydrive.sim.errors import InputError
from raydrive.sim.jit import kernel
from raydrive.sim.pilot.inputs import Mirror
from raydrive.sim.seeds import training_seeds
from raydrive.sim.task import Step
from raydrive.sim.world.kernels.chance import EXPLORATION, key, share

from .adam import adam_step
from .mirror import mirror_half
from .network import Network, aligned
from .priorities import reweigh
from .replay import Batch, Replay
from .targets import td_loss

MAX_ACTIVATIONS = 200_000_000
MAX_LOSS = 1e24  # Squares of gradients overflow float32 soon after this.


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
    """`policy` is the result so far. Given the seed, it does not depend on how `advance` is called."""

    def __init__(self, environments: Environments, settings: Learner, seed: int) -> None:
        self.environments, self.settings, self.seed = environments, settings, seed
        cars, inputs, size = environments.cars, environments.inputs, settings.batch
        sizes = (inputs, *settings.hidden, environments.actions)
        if (4 * size + cars) * sum(sizes) > MAX_ACTIVATIONS:
            raise InputError("learner.batch and learner.cars are too large for a network this wide. Lower them.")
        seeds = training_seeds(seed, cars)
        self.online = Network.random(sizes, np.random.default_rng(seed))
        capacity = min(settings.replay, (2 * settings.updates + 2 * size + 2) * cars)
        self.replay = Replay(capacity, cars, inputs, prioritised=settings.priority_error is not None)
        self.target, self.policy, self._gradient = self.online.copy(), self.online.copy(), Network(sizes)
        self._moments = aligned(len(self.online.parameters)), aligned(len(self.online.parameters))
        self.updates = self.episodes = 0
        self.loss = 0.0  # A running mean.
        self._log: list[Doubles] = []

        self._batch, self._weights = Batch.empty(size, inputs), aligned(size)
        self._mirror = environments.mirror if settings.mirror else None
        self._actions = np.zeros(cars, np.int64)
        self._acting, self._targeting, self._slopes = (self.online.buffers(rows) for rows in (cars, size, size))
        # Double DQN needs the online network's view of the later observations too, and one product does both.
        self._online_input = self._batch.both[: 2 * size if settings.double else size]
        self._online_outputs = self.online.buffers(len(self._online_input))
        self._outputs = [output[:size] for output in self._online_outputs]
        self._choosing_q = self._online_outputs[-1][size:] if settings.double else self._targeting[-1]
        self._threads = ThreadpoolController()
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
        """Train for this many more updates, or until `progress` reaches `until`."""
        last = self.updates + updates
        # Products this small are slower on several threads, and could round differently.
        with self._threads.limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
            while self.updates < last and self.progress < until:
                if self.act() and len(self.replay) >= self.settings.batch:
                    self.learn()

    def act(self) -> bool:
        """Step every environment. Returns whether any of them did more than restart."""
        q = self.online.q_values(self.replay.present_obs, self._acting)
        _epsilon_greedy(q, self.epsilon, self.seed, self.replay.written, self._actions)
        obs, reward, terminated, truncated, ended = self.environments.step(self._actions)
        if ended is not None:
            self.episodes += len(ended)
            self._log.append(np.column_stack([np.full(len(ended), self.updates), ended]))
        return self.replay.add(self._actions, reward, terminated, truncated, obs) > 0

    def learn(self) -> None:
        """One gradient step."""
        settings, online, size = self.settings, self.online, self.settings.batch
        both, action, reward, discount = self._batch
        self.replay.sample(self._batch, settings.n_step, settings.gamma, self.seed + (self.updates % 2**31 << 32))
        if self._mirror:
            mirror_half(both, action, *self._mirror)
        online.q_values(self._online_input, self._online_outputs)
        target_q = self.target.q_values(both[size:], self._targeting)
        clip = 1.0 if settings.loss == "huber" else math.inf
        q, slope = self._outputs[-1], self._slopes[-1]
        loss = td_loss(q, action, reward, discount, self._choosing_q, target_q, clip, settings.action_gap, slope)
        if not loss < MAX_LOSS:
            raise Diverged(
                f"Training diverged at update {self.updates:,}: the loss is {loss:.3g}. "
                "Lower learner.learning_rate, learner.gamma or the reward's weights."
            )
        if settings.priority_error is not None:
            chances, drawn = self.replay.chances, self.replay.drawn
            reweigh(self._slopes[-1], chances, drawn, settings.priority_error, self.progress, self._weights)
        online.backward(both[:size], self._outputs, self._slopes, self._gradient)
        rate = settings.learning_rate * (1 - self.stretch_progress if settings.anneal else 1)
        self.updates += 1
        self.loss += (loss - self.loss) / min(self.updates, 100)
        parameters, gradient, average = online.parameters, self._gradient.parameters, self.policy.parameters
        adam_step(parameters, gradient, *self._moments, average, self.updates, rate, settings.average)
        if self.updates % settings.target_every == 0:
            self.target.parameters[:] = parameters

    def state(self) -> dict[str, Array]:
        """All that is needed to go on exactly, apart from the environments. Random draws follow from the counts."""
        filled = slice(self.replay.written + 1)
        counts = np.array([self.updates, self.episodes, self.replay.written])
        return {
            "online": self.online.parameters,
            "target": self.target.parameters,
            "policy": self.policy.parameters,
            "adam_mean": self._moments[0],
            "adam_square": self._moments[1],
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
