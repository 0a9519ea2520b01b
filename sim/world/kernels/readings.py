"""From exact rays to what the sensors read on one tick: beams, lost echoes, noise, and the wire's millimetres."""

import math

import numpy as np

from ...arrays import Array, Floats, Record
from ...jit import inline, part
from ..state import ECHO_LIMIT, MALFUNCTION, NOISE
from . import chance

f32 = np.float32
_ZERO, _ONE, _INF = f32(0), f32(1), f32(np.inf)


@inline
def to_wire(reading_m: f32, range_m: f32) -> f32:
    """Whole millimetres, or inf for nothing in range: just what a host would decode."""
    millimetres = np.rint(max(reading_m, _ZERO) * f32(1000))
    return f32(millimetres * f32(0.001)) if millimetres < np.rint(range_m * f32(1000)) else _INF


@part
def prepare(cars: Array, lanes: Floats, keys: Array) -> None:
    """Noise is keyed on the tick, so a car that has ended keeps its last readings."""
    for i in range(len(cars)):
        car = cars[i]
        source = chance.key(car.seed, chance.NOISE, car.tick)
        keys[i] = np.uint32(source)
        malfunctions = np.float64(source >> np.uint64(32)) < car.malfunction_share * 2.0**32
        lanes[NOISE, i], lanes[MALFUNCTION, i] = car.noise_m, car.malfunction_m * f32(malfunctions)
        lanes[ECHO_LIMIT, i] = math.sin(math.radians(car.echo_limit_deg)) if car.echo_limit_deg > 0 else 0.0


@part
def merge_beams(world: Record, lanes: Floats, distance: Floats, facing: Floats, nearest: Floats, beams: Floats) -> None:
    """Each channel hears the nearest of its rays that returns an echo. Ray j belongs to channel j % channels."""
    range_m = f32(world.range_m)
    for i in range(len(nearest)):
        nearest[i] = range_m
    for j in range(len(distance)):
        channel, first = j % world.channels, j < world.channels
        for i in range(len(nearest)):
            exact, so_far = distance[j, i], beams[channel, i]
            nearest[i] = min(nearest[i], exact)
            heard = exact if facing[j, i] >= lanes[ECHO_LIMIT, i] else range_m
            beams[channel, i] = heard if first else min(so_far, heard)


@part
def add_noise(world: Record, lanes: Floats, keys: Array, hits: Floats, ranges: Floats) -> None:
    range_m = f32(world.range_m)
    for i in range(len(hits)):
        hits[i] = 0
    for channel in range(len(ranges)):
        for i in range(len(hits)):
            first, second = chance.normal_pair(keys[i], channel)
            exact = ranges[channel, i]
            hit = _ONE if exact < range_m else _ZERO
            hits[i] += hit
            noisy = max(min(exact + hit * lanes[NOISE, i] * first, range_m), _ZERO)
            ranges[channel, i] = to_wire(noisy + lanes[MALFUNCTION, i] * second, range_m)
