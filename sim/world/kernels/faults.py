"""What goes wrong with a whole scan between the sensors and the host. It runs once a decision."""

import numpy as np

from ...arrays import Array, Floats, Record
from ...jit import inline, part
from .chance import DEAD, FAULTS, STUCK, key, share
from .readings import to_wire

# What `channels` says of each one.
MAY_DIE, GUARDED, ALWAYS_DEAD = range(3)
_CLEAR, _NAN = np.float32(np.inf), np.float32(np.nan)


@inline
def _has_had_a_turn(world: Record, car: Record, channel: int) -> bool:
    """Whether the channel's group had a turn in the period that has just ended."""
    turns, phase = world.period_s / car.refresh_s, (channel % world.groups) / world.groups
    return int(car.step * turns + 1 - phase) > int((car.step - 1) * turns + 1 - phase)


@inline
def _misread(world: Record, car: Record, readings: Floats) -> None:
    """Dropouts, spikes and failures. The loop has no branches, so that it vectorises."""
    luck, range_m = key(car.seed, FAULTS, car.step), np.float32(world.range_m)
    dropouts, spikes = car.dropout_share, car.dropout_share + car.spike_share
    failures = spikes + car.unknown_share
    for j in range(len(readings) if failures > 0 else 0):
        roll, spike_m = share(luck, 2 * j), to_wire(np.float32(share(luck, 2 * j + 1) * range_m), range_m)
        readings[j] = (
            _CLEAR if roll < dropouts else spike_m if roll < spikes else _NAN if roll < failures else readings[j]
        )


@inline
def _hold(world: Record, car: Record, held: Floats, readings: Floats) -> None:
    """A channel that is stuck, or is waiting for its turn, says what it said before."""
    stuck, waits = key(car.seed, STUCK, 0), car.refresh_s > world.period_s
    for j in range(len(readings) if car.step > 0 and (waits or car.stuck_share > 0) else 0):
        if (car.stuck_share > 0 and share(stuck, j) < car.stuck_share) or (
            waits and not _has_had_a_turn(world, car, j)
        ):
            readings[j] = held[j]


@part
def corrupt(worlds: Array, cars: Array, channels: Array, held: Floats, recent: Floats, scan: Floats) -> None:
    """`held` is each channel's latest reading. `recent` is (car, age, channel), a ring of scans on their way."""
    world, depth = worlds[0], recent.shape[1]
    for i in range(len(cars)):
        car = cars[i]
        _misread(world, car, scan[i])
        _hold(world, car, held[i], scan[i])
        spell = int(car.step * world.period_s / car.dead_s) if car.dead_s > 0 else 0
        dead, dead_share = key(car.seed, DEAD, spell), car.dead_share
        sent, arriving = car.step % depth, max(car.step - int(car.delay_s / world.period_s + 0.5), 0) % depth
        for j in range(len(channels)):
            dies = (channels[j] == ALWAYS_DEAD) | ((channels[j] == MAY_DIE) & (share(dead, j) < dead_share))
            held[i, j], recent[i, sent, j] = scan[i, j], _NAN if dies else scan[i, j]
        for j in range(len(channels)):
            scan[i, j] = recent[i, arriving, j]
