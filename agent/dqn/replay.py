"""Experience replay, as a ring of whole steps of the batch. Each observation is stored once."""

from typing import NamedTuple, Self

import numpy as np

from raydrive.sim.arrays import Array, Bools, Floats, Ints
from raydrive.sim.errors import InputError
from raydrive.sim.jit import kernel, part
from raydrive.sim.world.kernels.chance import REPLAY, key, share

from .network import aligned

MAX_BYTES = 8 * 2**30

# How the step from an observation went. RESTART is the step from an episode's last observation, and is never drawn.
GOES_ON, TERMINATED, TRUNCATED, RESTART = range(4)
_STEP = np.dtype([("reward", "f4"), ("action", "i2"), ("kind", "i2")])


class Batch(NamedTuple):
    both: Floats  # (2 * batch, inputs): the observations, and then those that their returns bootstrap from.
    action: Ints
    reward: Floats  # Discounted, over up to n steps.
    discount: Floats  # On the value of the later observation; 0 if the episode terminated.
    drawn: Ints  # For each row of `both`, its flat index in the replay.

    @classmethod
    def empty(cls, size: int, inputs: int) -> Self:
        both = aligned(2 * size * inputs).reshape(2 * size, inputs)
        return cls(both, np.zeros(size, np.int64), aligned(size), aligned(size), np.zeros(2 * size, np.int64))


class Held(NamedTuple):
    """The `stored` steps before step `written`, which can be drawn from while later ones are being added."""

    obs: Floats  # Flat: (rows * cars, inputs).
    steps: Array
    chances: Floats
    written: int
    stored: int


class Replay:
    def __init__(self, capacity: int, cars: int, inputs: int, *, prioritised: bool = False) -> None:
        rows = capacity // cars + 1
        if (size := rows * cars * (4 * inputs + _STEP.itemsize)) > MAX_BYTES:
            raise InputError(
                f"The replay needs {size / 2**30:.0f} GB; the limit is {MAX_BYTES >> 30}. Lower learner.replay."
            )
        self.obs: Floats = np.zeros((rows, cars, inputs), np.float32)
        self.steps: Array = np.zeros((rows, cars), _STEP)
        # Flat like `steps`: the chance that a step is kept when it is drawn. Empty, all are.
        self.chances: Floats = np.zeros(self.steps.size * prioritised, np.float32)
        self.written = 0  # Steps so far. Row `written` holds the present observation, whose step is yet to come.

    def __len__(self) -> int:
        return min(self.written, len(self.obs) - 1) * int(self.obs.shape[1])

    @property
    def present_obs(self) -> Floats:
        obs: Floats = self.obs[self.written % len(self.obs)]
        return obs

    def add(self, action: Ints, reward: Floats, terminated: Bools, truncated: Bools, next_obs: Floats) -> int:
        """Record a step from `present_obs`. Returns for how many cars it was a real one, and not a restart."""
        real = _record(self.steps, self.chances, self.written, action, reward, terminated, truncated)
        self.written += 1
        self.obs[self.written % len(self.obs)] = next_obs
        return real

    def held(self, coming: int = 0) -> Held:
        """The steps that will still be here after `coming` more have been added."""
        stored = min(self.written, len(self.obs) - 1 - coming)
        return Held(self.obs.reshape(self.steps.size, -1), self.steps, self.chances, self.written, stored)


@kernel
def _record(
    steps: Array, chances: Floats, written: int, action: Ints, reward: Floats, terminated: Bools, truncated: Bools
) -> int:
    row, row_before, real = written % len(steps), (written - 1) % len(steps), 0
    for car in range(len(action)):
        step, before = steps[row, car], steps[row_before, car].kind
        step.action, step.reward = action[car], reward[car]
        if len(chances):
            chances[row * len(action) + car] = 1
        if before in (TERMINATED, TRUNCATED):
            step.kind = RESTART
        else:
            step.kind = TERMINATED if terminated[car] else TRUNCATED if truncated[car] else GOES_ON
            real += 1
    return real


@part
def sample(held: Held, batch: Batch, n_step: int, gamma: float, seed: int) -> None:
    """Fill `batch`, with replacement. The draw depends only on `seed` and the contents."""
    obs, steps, chances, written, stored = held
    both, action, reward, discount, drawn = batch
    rows, cars = steps.shape
    head, size = written % rows, len(action)
    source, draws = key(seed, REPLAY, written), 0
    for index in range(size):
        while True:
            row, car = head - 1 - int(share(source, draws) * stored), int(share(source, draws + 1) * cars)
            row += rows * (row < 0)
            drawn[index] = row * cars + car
            draws += 3 if len(chances) else 2
            kept = not len(chances) or share(source, draws - 1) < chances[drawn[index]]
            if kept and steps[row, car].kind != RESTART:
                break
        action[index] = steps[row, car].action
        later, total, weight = row, 0.0, 1.0
        for _ in range(n_step):
            step = steps[later, car]
            total += weight * step.reward
            # Running out of time is not a crash: the true last observation still had a future worth counting.
            weight *= 0.0 if step.kind == TERMINATED else gamma
            later = later + 1 if later + 1 < rows else 0
            if step.kind != GOES_ON or later == head:
                break
        reward[index], discount[index], drawn[size + index] = total, weight, later * cars + car
    # Fetched in one tight pass, the rows' cache misses overlap.
    for index in range(len(drawn)):
        source_row = np.uint64(drawn[index])
        for column in range(both.shape[1]):
            both[index, column] = obs[source_row, column]
