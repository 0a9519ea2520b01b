"""The numbers that the runtime needs, as the arrays that rdp_tables.h declares."""

from typing import NamedTuple

import numpy as np

from raydrive.agent.dqn import Network
from raydrive.agent.judging import greedy
from raydrive.agent.quantise import ChipPolicy, Reference, leads_of
from raydrive.agent.quantise.integers import InputScale
from raydrive.hil.protocol.codec import centidegrees
from raydrive.sim.arrays import Array
from raydrive.sim.fleet import Fleet
from raydrive.sim.millimetres import UNKNOWN_MM, to_millimetres
from raydrive.sim.pilot import Pilot
from raydrive.sim.pilot.records import SINES
from raydrive.sim.seeds import checking_seeds

BLOCK = 4
CHECKS = 7
WEIGHT_OFFSET = 128

Tables = dict[str, Array]


class _Layer(NamedTuple):
    weights: Array
    bias: Array


def all_tables(chip: ChipPolicy, pilot: Pilot) -> Tables:
    return _network(chip) | _sensors(chip) | _commands(chip, pilot) | _nearby(pilot) | _checks(chip)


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
        "sizes": np.array([len(layers[0].weights), *(len(layer.bias) for layer in layers)], np.uint16),
        "weights": np.concatenate([_in_blocks(layer.weights) for layer in layers]),
        "biases": np.concatenate([layer.bias for layer in layers]),
    }


def _in_blocks(weights: Array) -> Array:
    padded = np.pad(weights, [(0, 0), (0, -weights.shape[1] % BLOCK)])
    return padded.reshape(len(weights), -1, BLOCK).swapaxes(0, 1).ravel()


def _sensors(chip: ChipPolicy) -> Tables:
    spec = chip.spec
    return {
        "angles": np.array(centidegrees(spec.sensors.angles_deg), np.uint16),
        "guarded": np.array(spec.guarded, np.uint8),
    }


def _commands(chip: ChipPolicy, pilot: Pilot) -> Tables:
    speeds = pilot.speeds
    if not chip.float32 and chip.spec.observation.speed:
        obs, place = np.zeros((len(speeds), pilot.inputs.size), np.float32), pilot.inputs.places["speed"].start
        obs[:, place] = speeds
        speeds = InputScale(chip.spec).levels(obs)[:, place]
    return {
        "next_gear": (pilot.next_row // (chip.spec.stop + 1)).astype(np.uint8),
        "velocity": pilot.velocities,
        "speed": speeds if chip.float32 else speeds.clip(0).astype(np.uint8),
        "labels": np.column_stack([pilot.labels, pilot.on_the_wire[pilot.labels]]).astype(np.uint8),
    }


def _nearby(pilot: Pilot) -> Tables:
    if pilot.nearby is None:
        return {}
    tables = pilot.nearby.tables
    beams, moves = (records.view(np.int16).reshape(len(records), -1) for records in (tables.beams, tables.moves))
    found = {
        "beams": beams,
        "moves": moves,
        "onward": tables.onward.astype(np.int16),
        "sines": SINES,
        "spans": tables.spans,
    }
    return found | ({"edges": tables.edges} if len(tables.edges) else {})


def _checks(chip: ChipPolicy) -> Tables:
    scans, leads = _busy_scans(chip)
    scans[0] = UNKNOWN_MM  # The guard must stop,
    scans[3, 0] = UNKNOWN_MM  # a channel must be held,
    scans[5:, -1] = round(1000 * chip.spec.sensors.min_range_m)
    scans[6:, -1] = 0  # and one must stay near.
    reference = Reference(chip)
    scores, decisions = [], []
    for scan, lead in zip(scans, leads, strict=True):
        decided = reference.decide(scan[None], lead[None])
        scores.append(decided.scores[0])
        decisions.append([decided.scores.argmax(), decided.actions[0], *decided.velocity[0]])
    return {
        "check_ranges": scans,
        "check_scores": np.array(scores, np.float32 if chip.float32 else np.int32),
        "check_decisions": np.array(decisions, np.int16),
    } | ({"check_leads": leads} if leads.size else {})


def _busy_scans(chip: ChipPolicy, cars: int = 16, steps: int = 100) -> tuple[Array, Array]:
    """Consecutive scans and their leads from a real episode, with as much in view as can be found."""
    fleet, driver = Fleet(chip.policy.config, cars, spec=chip.policy.spec), greedy(chip.policy)
    fleet.reset(checking_seeds(0, cars))
    scans: Array = np.empty((cars, steps, chip.spec.sensors.count), np.uint16)
    leads: Array = np.empty((cars, steps, leads_of(fleet.pilot).shape[1]), np.int16)
    for step in range(steps):
        fleet.step(driver(fleet))
        scans[:, step], leads[:, step] = to_millimetres(fleet.simulator.scan), leads_of(fleet.pilot)
    windows = cars * (steps // CHECKS), CHECKS
    scans, leads = (each[:, steps % CHECKS :].reshape(*windows, each.shape[2]) for each in (scans, leads))
    going = leads[..., -1:].all(axis=(1, 2))
    busiest = (going * (scans < chip.range_mm).sum(axis=(1, 2))).argmax()
    return scans[busiest], leads[busiest]
