"""What goes wrong with a whole scan between the sensors and the host. It runs once a decision."""

import numpy as np

from ...arrays import Array, Floats, Record
from ...jit import inline, part
from .chance import DEAD, FAULTS, STUCK, key, share
from .readings import to_wire

# What `channels` says of each one.
MAY_DIE, GUARDED, ALWAYS_DEAD = range(3)


@inline
def _is_refreshed(world: Record, car: Record, channel: int) -> bool:
    """Whether the channel's group had a turn in the period that has just ended."""
    if car.step == 0 or car.refresh_s <= world.period_s:
        return True
    turns, phase = world.period_s / car.refresh_s, (channel % world.groups) / world.groups
    return int(car.step * turns + 1 - phase) > int((car.step - 1) * turns + 1 - phase)


@part
def corrupt(worlds: Array, cars: Array, channels: Array, held: Floats, recent: Floats, scan: Floats) -> None:
    """`held` is each channel's latest reading. `recent` is (car, age, channel), a ring of scans on their way."""
    world, depth, range_m = worlds[0], recent.shape[1], np.float32(worlds[0].range_m)
    for i in range(len(cars)):
        car = cars[i]
        spell = int(car.step * world.period_s / car.dead_s) if car.dead_s > 0 else 0
        luck, stuck, dead = key(car.seed, FAULTS, car.step), key(car.seed, STUCK, 0), key(car.seed, DEAD, spell)
        sent, arriving = car.step % depth, max(car.step - int(car.delay_s / world.period_s + 0.5), 0) % depth
        for j in range(len(channels)):
            is_stuck = car.stuck_share > 0 and car.step > 0 and share(stuck, j) < car.stuck_share
            if _is_refreshed(world, car, j) and not is_stuck:
                roll = share(luck, 2 * j)
                if roll < car.dropout_share:
                    held[i, j] = np.inf
                elif roll < car.dropout_share + car.spike_share:
                    held[i, j] = to_wire(np.float32(share(luck, 2 * j + 1) * range_m), range_m)
                elif roll < car.dropout_share + car.spike_share + car.unknown_share:
                    held[i, j] = np.nan
                else:
                    held[i, j] = scan[i, j]
            dies = channels[j] == MAY_DIE and car.dead_share > 0 and share(dead, j) < car.dead_share
            recent[i, sent, j] = np.nan if dies or channels[j] == ALWAYS_DEAD else held[i, j]
            scan[i, j] = recent[i, arriving, j]
