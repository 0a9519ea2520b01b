"""Choosing 8-bit weights, a layer at a time, so that the sums stay close on what the policy really sees."""

import numpy as np

from raydrive.sim.arrays import Doubles, Floats
from raydrive.sim.pilot.records import FULL

from ..dqn import Network
from .integers import GAIN_BITS, MAX_SUM, MAX_WEIGHT, InputScale, IntegerLayer, IntegerNetwork

HEADROOM = 1.3  # Over the largest value seen: the moments before a crash are rare, and must not be clipped.
LEAST_PEAK = 0.4  # Of the layer's mean peak. A unit that slept through the sample may yet wake.
DAMPING = 0.01


def quantise(network: Network, obs: Floats, inputs: InputScale) -> IntegerNetwork:
    """`obs` is (rows, inputs), from real episodes."""
    exact, levels = obs.astype(np.float64), inputs.levels(obs)
    worth = 1 / inputs.full.astype(np.float64)
    layers = []
    for weights, bias in network.layers[:-1]:
        sums = exact @ weights + bias
        layers.append(layer := _hidden_layer(weights * worth[:, None], levels, sums))
        exact, levels, worth = np.maximum(sums, 0), layer.levels(levels), layer.level_worth
    # Only the differences between actions matter, and they are far smaller than the value that they all share.
    weights, bias = (array - array.mean(axis=-1, keepdims=True) for array in network.layers[-1])
    layers.append(_last_layer(weights * worth[:, None], levels, exact @ weights + bias))
    return IntegerNetwork(inputs, tuple(layers))


def _hidden_layer(weights: Doubles, levels: Floats, sums: Doubles) -> IntegerLayer:
    unit = _finest_unit(weights, levels, sums)
    whole, bias = _round(weights / unit, levels, sums / unit)
    peak = np.maximum(sums.max(axis=0), 0)
    peak = HEADROOM * np.maximum(peak, LEAST_PEAK * peak.mean())
    gain = np.floor((FULL << GAIN_BITS) / np.maximum(peak / unit, 1)).clip(1, 255)
    bias += 2**GAIN_BITS / gain / 2  # So that the shift rounds to the nearest level.
    return _layer(whole, bias, gain, unit)


def _last_layer(weights: Doubles, levels: Floats, sums: Doubles) -> IntegerLayer:
    unit = np.full(weights.shape[1], _finest_unit(weights, levels, sums).max())  # Scores must be comparable.
    whole, bias = _round(weights / unit, levels, sums / unit)
    return _layer(whole, bias, np.zeros_like(unit), unit)


def _layer(weights: Doubles, bias: Doubles, gain: Doubles, unit: Doubles) -> IntegerLayer:
    assert (FULL * np.abs(weights).sum(axis=0) + np.abs(bias)).max() < MAX_SUM
    return IntegerLayer(weights.astype(np.float32), np.rint(bias).astype(np.float32), gain.astype(np.float32), unit)


def _finest_unit(weights: Doubles, levels: Floats, sums: Doubles) -> Doubles:
    """For each output, the smallest step at which its weights fit a byte and no input can overflow its sum."""
    bias = sums.mean(axis=0) - levels.mean(axis=0) @ weights
    worst_sum = FULL * np.abs(weights).sum(axis=0) + np.abs(bias)
    unit = np.maximum(np.abs(weights).max(axis=0) / MAX_WEIGHT, worst_sum / (0.7 * MAX_SUM))  # Rounding adds a little.
    return np.asarray(np.maximum(unit, 1e-30))


def _round(weights: Doubles, levels: Floats, sums: Doubles) -> tuple[Doubles, Doubles]:
    """Whole weights, and the bias that makes the mean sums right.

    Each input's rounding error is passed on to the later inputs that move with it, as in GPTQ (Frantar et al., 2022).
    """
    mean = levels.mean(axis=0, dtype=np.float64)
    centred = levels - mean
    covariance = centred.T @ centred / len(levels)
    covariance += (DAMPING * covariance.diagonal().mean() + 1) * np.eye(len(mean))
    spread = np.linalg.cholesky(np.linalg.inv(covariance))
    whole, errors = np.empty_like(weights), np.empty_like(weights)
    for row in range(len(weights)):
        wanted = weights[row] - spread[row, :row] @ errors[:row]
        whole[row] = np.rint(wanted).clip(-MAX_WEIGHT, MAX_WEIGHT)
        errors[row] = (wanted - whole[row]) / spread[row, row]
    return whole, sums.mean(axis=0) - mean @ whole
