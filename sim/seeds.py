"""An episode is named by one number. Training, its checks and users each have a range of those to themselves."""

import numpy as np

from .arrays import Ints
from .errors import InputError

MAX_SEED = 2**32 - 1
MAX_EPISODES = 1_000_000
CHECKS_FROM, TRAINING_FROM = 2**61, 2**62


def check_seed(seed: int) -> int:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"A seed must be a whole number from 0 to {MAX_SEED}, not {seed}.")
    return int(seed)


def evaluation_seeds(seed: int, episodes: int) -> Ints:
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"The number of episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}.")
    return check_seed(seed) * MAX_EPISODES + np.arange(episodes)


def checking_seeds(seed: int, episodes: int) -> Ints:
    return CHECKS_FROM + evaluation_seeds(seed, episodes)


def training_seeds(seed: int, cars: int) -> Ints:
    return next_seeds(evaluation_seeds(seed, cars))


def next_seeds(seeds: Ints) -> Ints:
    """The episodes that follow these, by a full-period linear congruential step within the range for training."""
    return (seeds * 6364136223846793005 + 1442695040888963407) & (TRAINING_FROM - 1) | TRAINING_FROM
