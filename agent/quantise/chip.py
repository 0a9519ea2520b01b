"""A policy made ready for a microcontroller, and the reference for all that the C runtime does with it."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from raydrive.sim.arrays import Array, Floats, Ints, Shorts
from raydrive.sim.config import for_practice
from raydrive.sim.errors import InputError
from raydrive.sim.fleet import Fleet
from raydrive.sim.millimetres import UNKNOWN_MM
from raydrive.sim.pilot import Pilot, Spec
from raydrive.sim.pilot.tables import Limits

from ..dqn import Network
from ..export import to_network
from ..judging import drivers, sample_observations
from ..policy import Policy
from .fitting import quantise
from .integers import InputScale, IntegerNetwork

RUNTIME_VERSION = 3  # Raise it when the reflex decides otherwise, so that older boards are not held to the new one.
MAX_WEIGHTS, MAX_INPUTS = 2_000_000, 4096
SAMPLE_CARS, SAMPLE_STEPS = 256, 200
MAX_SAMPLE_VALUES = 20_000_000  # In any one layer, so that a wide network does not fill the memory.
MOST_BLUNDERS = 0.9  # Random actions lead the sample into the tight spots that a good policy seldom meets.


@dataclass(frozen=True)
class ChipPolicy:
    policy: Policy
    spec: Spec  # The policy's, in whole millimetres.
    network: IntegerNetwork | Network
    limits: Limits = None  # Of a stand-alone board, whose reflex must plan with what the motors will really be given.

    @property
    def float32(self) -> bool:
        return isinstance(self.network, Network)

    @property
    def range_mm(self) -> int:
        return round(1000 * self.spec.sensors.range_m)

    @property
    def weights_id(self) -> int:
        """Tells apart two quantisings of one policy, as two computers' rounding may give, and two reflexes."""
        runtime = RUNTIME_VERSION * self.spec.steers
        if isinstance(self.network, Network):
            return zlib.crc32(self.network.parameters.tobytes(), runtime)
        arrays = [array for layer in self.network.layers for array in (layer.weights, layer.bias, layer.gain)]
        return zlib.crc32(b"".join(array.astype("<i4").tobytes() for array in arrays), runtime)


def for_chip(policy: Policy | str | Path, *, float32: bool = False) -> ChipPolicy:
    """Quantise a policy to 8 bits, unless `float32`. The same file always gives the same result on one computer."""
    policy = Policy.load(policy)
    if policy.metadata.get("precision") == "int8":
        raise InputError(f"{policy.path} is already in 8 bits. Use the policy.onnx of its run.")
    network, spec = to_network(policy), _in_millimetres(policy.spec)
    if not np.isfinite(network.parameters).all():
        raise InputError(f"The weights in {policy.path} are not all finite. Train it again.")
    if len(network.parameters) > MAX_WEIGHTS or network.sizes[0] > MAX_INPUTS:
        raise InputError(
            f"The network has {len(network.parameters):,} weights and {network.sizes[0]:,} inputs; a chip's limits are "
            f"{MAX_WEIGHTS:,} and {MAX_INPUTS:,}. Train with a smaller learner.hidden or observation.frames."
        )
    if float32:
        return ChipPolicy(policy, spec, network)
    generator = np.random.default_rng(0)

    def blundering(fleet: Fleet) -> Ints:
        blunders = generator.random(len(fleet)) < MOST_BLUNDERS * np.linspace(0, 1, len(fleet)) ** 2
        return np.where(blunders, drivers.random(fleet), policy.act(fleet.obs))

    with threadpool_limits(1, "blas"):  # Threads would change the order of additions, and so the rounding.
        obs = sample_observations(for_practice(policy.config), blundering, SAMPLE_CARS, SAMPLE_STEPS)
        obs = obs[:: 1 + len(obs) * max(network.sizes) // MAX_SAMPLE_VALUES]
        return ChipPolicy(policy, spec, quantise(network, obs, InputScale(spec)))


class Decisions(NamedTuple):
    scores: Floats  # (cars, actions)
    actions: Ints  # After the reflex and the guard.
    velocity: Shorts  # (cars, 3)


def leads_of(pilot: Pilot) -> Shorts:
    """For each car, what its guide has told the pilot, as the C's `rdp_lead`. With no guide, the rows are empty."""
    if not (pilot.guide and pilot.nearby):
        return np.empty((len(pilot.obs), 0), np.int16)
    return np.column_stack([pilot.nearby.steps, pilot.nearby.aims, ~pilot.guide.halted])


class Reference:
    """The shared pilot, fed whole millimetres, in front of the chip's network. Over a batch of cars."""

    def __init__(self, chip: ChipPolicy, cars: int = 1, *, reflex: bool = True, min_mm: int | None = None) -> None:
        self.chip = chip
        min_range_m = None if min_mm is None else min_mm / 1000
        self.pilot = Pilot(chip.spec, cars, reflex=reflex, min_range_m=min_range_m, limits=chip.limits)

    def observe(self, scan_mm: Array, leads: Shorts | None = None) -> Floats:
        guide, nearby = self.pilot.guide, self.pilot.nearby
        if guide and nearby and leads is not None:
            nearby.steps[:], nearby.aims[:], going = np.hsplit(leads, [nearby.steps.shape[1], -1])
            guide.halted[:] = going[:, 0] == 0
        scan_m = np.where(scan_mm < self.chip.range_mm, scan_mm / 1000, np.inf).astype(np.float32)
        scan_m[scan_mm == UNKNOWN_MM] = np.nan
        return self.pilot.observe(scan_m)

    def decide(self, scan_mm: Array, leads: Shorts | None = None) -> Decisions:
        """Take a (cars, channels) scan. A policy with a goal also needs `leads`, or `pilot.guide` to be kept told."""
        scores = self.chip.network.q_values(self.observe(scan_mm, leads))
        return Decisions(scores, *self.pilot.command(scores))


def _in_millimetres(spec: Spec) -> Spec:
    sensors = replace(
        spec.sensors, range_m=round(spec.sensors.range_m, 3), min_range_m=round(spec.sensors.min_range_m, 3)
    )
    # Half-way between two readings, the threshold is out of reach of float rounding.
    return replace(spec, sensors=sensors, guard=replace(spec.guard, near_m=round(spec.guard.near_m, 3) + 0.0005))
