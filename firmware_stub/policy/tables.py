"""The numbers that the runtime needs, as the arrays that rdp_tables.h declares."""

from typing import NamedTuple

import numpy as np

from raydrive.agent.dqn import Network
from raydrive.agent.judging import greedy
from raydrive.agent.quantise import ChipPolicy, Reference
from raydrive.agent.quantise.chip import input_scale
from raydrive.hil.protocol.codec import centidegrees
from raydrive.sim.arrays import Array
from raydrive.sim.config import Slider
from raydrive.sim.fleet import Fleet
from raydrive.sim.millimetres import UNKNOWN_MM, to_millimetres
from raydrive.sim.pilot import command_table
from raydrive.sim.pilot.guard import NEXT_REFLEX_COUNT, reflex_proximities
from raydrive.sim.pilot.observer import Observer
from raydrive.sim.seeds import checking_seeds

BLOCK = 4
CHECKS = 8
WEIGHT_OFFSET = 128

Tables = dict[str, Array]


class _Layer(NamedTuple):
    weights: Array
    bias: Array


def all_tables(chip: ChipPolicy) -> Tables:
    return _network(chip) | _sensors(chip) | _gears(chip) | _checks(chip)


def _network(chip: ChipPolicy) -> Tables:
    if isinstance(chip.network, Network):
        layers, gains = [_Layer(*layer) for layer in chip.network.layers], {}
    else:
        integer = chip.network.layers
        layers = [
            _Layer((each.weights + WEIGHT_OFFSET).astype(np.uint8), each.bias.astype(np.int32)) for each in integer
        ]
        gains = {"gains": np.concatenate([each.gain for each in integer[:-1]]).astype(np.uint8)}
    return gains | {
        "sizes": np.array([chip.spec.inputs, *(len(layer.bias) for layer in layers)], np.uint16),
        "weights": np.concatenate([_in_blocks(layer.weights) for layer in layers]),
        "biases": np.concatenate([layer.bias for layer in layers]),
    }


def _in_blocks(weights: Array) -> Array:
    padded = np.pad(weights, [(0, 0), (0, -weights.shape[1] % BLOCK)])
    return padded.reshape(len(weights), -1, BLOCK).swapaxes(0, 1).ravel()


def _sensors(chip: ChipPolicy) -> Tables:
    spec = chip.spec
    reflex_mm = np.zeros((1, spec.sensors.count), np.int64)
    if not isinstance(spec.vehicle, Slider):
        # The observer itself says which readings are beyond each threshold, so that its rounding carries over.
        observer = Observer(spec, -(-chip.range_mm // spec.sensors.count), min_range_m=0)
        readings_m = np.arange(observer.proximity.size).reshape(observer.proximity.shape) / 1000
        observer.update(readings_m.astype(np.float32))
        reflex_mm = np.searchsorted(-observer.proximity.ravel()[: chip.range_mm], -reflex_proximities(spec))
    return {
        "angles": np.array(centidegrees(spec.sensors.angles_deg), np.uint16),
        "guarded": np.array(spec.guarded, np.uint8),
        "reflex_mm": reflex_mm.astype(np.uint16),
        "next_count": NEXT_REFLEX_COUNT.astype(np.uint8),
    }


def _gears(chip: ChipPolicy) -> Tables:
    table = command_table(chip.spec.vehicle)
    forward = table.velocity[..., 0]
    speed = (np.maximum(forward, 0) / max(forward.max(), 1)).astype(np.float32)
    return {
        "next_gear": table.next_gear.astype(np.uint8),
        "velocity": table.velocity,
        "speed": speed if chip.float32 else input_scale(chip.spec).levels(speed).astype(np.uint8),
    }


def _checks(chip: ChipPolicy) -> Tables:
    scans = _busy_scans(chip)
    scans[0] = UNKNOWN_MM  # The guard must stop,
    scans[3, 0] = UNKNOWN_MM  # a channel must be held,
    scans[5:, -1] = round(1000 * chip.spec.sensors.min_range_m)
    scans[6:, -1] = 0  # and one must stay near.
    reference = Reference(chip, reflex=True)
    scores, decisions = [], []
    for scan in scans:
        decided = reference.decide(scan[None])
        scores.append(decided.scores[0])
        decisions.append([decided.scores.argmax(), decided.actions[0], *decided.velocity[0]])
    return {
        "check_ranges": scans,
        "check_scores": np.array(scores, np.float32 if chip.float32 else np.int32),
        "check_decisions": np.array(decisions, np.int16),
    }


def _busy_scans(chip: ChipPolicy, cars: int = 16, steps: int = 100) -> Array:
    """Consecutive scans from a real episode, with as much in view as can be found."""
    fleet, driver = Fleet(chip.policy.config, cars), greedy(chip.policy)
    fleet.reset(checking_seeds(0, cars))
    scans = np.empty((cars, steps, chip.spec.sensors.count), np.uint16)
    for step in range(steps):
        fleet.step(driver(fleet))
        scans[:, step] = to_millimetres(fleet.simulator.scan)
    windows = scans[:, steps % CHECKS :].reshape(-1, CHECKS, scans.shape[2])
    busiest: Array = windows[(windows < chip.range_mm).sum(axis=(1, 2)).argmax()]
    return busiest
