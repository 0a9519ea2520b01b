"""Gradient steps, many to a call. The call holds no GIL, so Python is free to simulate meanwhile."""

from typing import NamedTuple, Self

import numpy as np

from raydrive.sim.arrays import Doubles, Floats
from raydrive.sim.config import Learner
from raydrive.sim.jit import kernel
from raydrive.sim.pilot.inputs import Mirror

from .adam import adam_step
from .mirror import mirror_half
from .network import Layers, Network, aligned
from .passes import backward, forward
from .priorities import reweigh
from .replay import Batch, Held, sample
from .targets import td_loss

MAX_LOSS = 1e24  # Squares of gradients overflow float32 soon after this.


class Rules(NamedTuple):
    n_step: int
    gamma: float
    clip: float
    action_gap: float
    priority_error: float
    average: float
    target_every: int
    rate: float
    progress: float

    @classmethod
    def of(cls, settings: Learner, rate: float, progress: float) -> Self:
        return cls(
            *(settings.n_step, float(settings.gamma), 1.0 if settings.loss == "huber" else np.inf),
            *(float(settings.action_gap), float(settings.priority_error or 0), float(settings.average)),
            *(settings.target_every, float(rate), float(progress)),
        )


class Pass(NamedTuple):
    """A network's arrays, with an array for each layer's output."""

    parameters: Floats
    weights: Layers
    biases: Layers
    outputs: Layers

    @classmethod
    def of(cls, network: Network, rows: int) -> Self:
        return cls(network.parameters, network.weights, network.biases, network.buffers(rows))


class Workspace(NamedTuple):
    online: Pass  # For Double DQN it sees the later observations too, so that one product does both.
    target: Pass
    gradient: Pass  # Its outputs are the loss's slopes.
    outputs: Layers  # The rows of the online network's that are for the earlier observations.
    choosing_q: Floats
    policy: Floats
    mean: Floats
    square: Floats
    scratch: Floats

    @classmethod
    def of(cls, online: Network, target: Network, policy: Network, size: int, *, double: bool) -> Self:
        learning, valuing = Pass.of(online, 2 * size if double else size), Pass.of(target, size)
        return cls(
            *(learning, valuing, Pass.of(Network(online.sizes), size)),
            tuple(output[:size] for output in learning.outputs),
            learning.outputs[-1][size:] if double else valuing.outputs[-1],
            *(policy.parameters, aligned(len(online.parameters)), aligned(len(online.parameters)), aligned(size)),
        )


@kernel
def update(
    work: Workspace,
    batch: Batch,
    held: Held,
    mirror: Mirror,
    rules: Rules,
    seed: int,
    done: int,
    losses: Doubles,
) -> None:
    """After `done` steps, make one more for each of `losses`, and leave its loss there. One past MAX_LOSS ends them."""
    online, target, gradient, outputs, choosing_q, policy, mean, square, scratch = work
    both, action, reward, discount, drawn = batch
    size, slope = len(action), gradient.outputs[-1]
    for index in range(len(losses)):
        sample(held, batch, rules.n_step, rules.gamma, seed + ((done + index) % 2**31 << 32))
        if len(mirror.inputs):
            mirror_half(both, action, mirror.inputs, mirror.signs, mirror.actions)
        forward(both[: len(online.outputs[0])], online.weights, online.biases, online.outputs)
        forward(both[size:], target.weights, target.biases, target.outputs)
        q, target_q = outputs[-1], target.outputs[-1]
        losses[index] = td_loss(q, action, reward, discount, choosing_q, target_q, rules.clip, rules.action_gap, slope)
        if not losses[index] < MAX_LOSS:
            return
        if rules.priority_error:
            reweigh(slope, held.chances, drawn, rules.priority_error, rules.progress, scratch)
        backward(both[:size], online.weights, outputs, gradient.outputs, gradient.weights, gradient.biases)
        step = done + index + 1
        adam_step(online.parameters, gradient.parameters, mean, square, policy, step, rules.rate, rules.average)
        if step % rules.target_every == 0:
            for i in range(len(online.parameters)):
                target.parameters[i] = online.parameters[i]
