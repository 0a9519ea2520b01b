"""Random numbers as pure functions of a seed and a counter, so that no car's luck depends on another's."""

from statistics import NormalDist
from typing import Any

import numpy as np

from ...arrays import Record
from ...jit import inline

# What a number is for. Each purpose has a stream of its own.
COURSE, NOISE, FAULTS, STUCK, DEAD, SETTINGS, REPLAY, EXPLORATION = range(8)
SLIP = SETTINGS  # Its counters are negative, and so are clear of the settings'.

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_QUANTILE_BITS = 12
_QUANTILES = np.array([NormalDist().inv_cdf((k + 0.5) / 2**_QUANTILE_BITS) for k in range(2**_QUANTILE_BITS)], "f4")


def _scramble(z: Any) -> Any:
    """SplitMix64's output function, for a uint64 or an array of them."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


scramble = inline(_scramble)


def episode_shares(seeds: Any, setting: Any) -> Any:
    """For Python: a number in [0, 1) for each seed, with which to draw one setting."""
    keys = _scramble(_scramble(seeds.astype(np.uint64) + _GOLDEN) + np.uint64(setting * 8 + SETTINGS))
    return (keys >> np.uint64(11)) * 2.0**-53


@inline
def key(seed: int, purpose: int, counter: int) -> np.uint64:
    result: np.uint64 = scramble(scramble(np.uint64(seed) + _GOLDEN) + np.uint64(counter * 8 + purpose))
    return result


@inline
def share(source: np.uint64, index: int) -> float:
    """The number in [0, 1) at `index` in the stream that the key `source` starts."""
    return float(scramble(source + np.uint64(index) * _GOLDEN) >> np.uint64(11)) * 2.0**-53


@inline
def draw(car: Record) -> float:
    """The next number in [0, 1) of the car's course."""
    car.stream += _GOLDEN
    return share(car.stream, 0)


@inline
def normal_pair(source: np.uint32, index: int) -> tuple[np.float32, np.float32]:
    """Two independent standard normals, in 32-bit arithmetic so that a loop over cars vectorises."""
    z = np.uint32(source + np.uint32(index * 0x9E3779B9))
    z = np.uint32(np.uint32(z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    z = np.uint32(np.uint32(z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    z = np.uint32(z ^ (z >> np.uint32(16)))
    return _QUANTILES[z >> np.uint32(32 - _QUANTILE_BITS)], _QUANTILES[z & np.uint32(2**_QUANTILE_BITS - 1)]
