"""Where each sensor really points, from the order in which a spinning robot's sensors pass a wall."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from raydrive.sim.arrays import Doubles, Ints

from .session import Halted, Log

DEPTH_M = 0.12  # What is this much further than the wall is something else.
FASTEST_TURN_S = 1.0
UNLIKE, ALIKE = 0.8, 0.35
WORST_ERROR_RAD = math.radians(20)


class Order(NamedTuple):
    slots: Ints  # For each channel, the declared angle that it really has.
    facing_s: float  # A time at which the robot faced the wall.
    mirrored: bool  # Left and right motors that are swapped would explain it more simply.


def _closeness(log: Log) -> Doubles:
    ranges_m = np.nan_to_num(log.ranges_m, nan=1e3, posinf=1e3)
    ranges_m[1:-1] = np.median([ranges_m[:-2], ranges_m[1:-1], ranges_m[2:]], axis=0)
    return np.asarray((1 - (ranges_m - np.quantile(ranges_m.min(axis=1), 0.1)) / DEPTH_M).clip(0, 1))


def turn_time_s(log: Log) -> float | None:
    """The time for one turn of a steady spin, once the log shows nearly two."""
    closeness = _closeness(log)
    lags = np.arange(1, int(0.55 * len(closeness)))
    pairs = [(closeness[lag:], closeness[:-lag]) for lag in lags]
    unlike = np.array([np.abs(late - early).sum() / max((late + early).sum(), 1e-9) for late, early in pairs])
    # The scans must first have changed, and then have come round to the same again.
    again = (np.maximum.accumulate(unlike) > UNLIKE) & (unlike < ALIKE) & (lags * log.period_s >= FASTEST_TURN_S)
    if not again.any() or again[-1]:
        return None
    weights = (ALIKE - unlike) * again * (lags < 1.5 * lags[again][0])
    return float(np.average(lags, weights=weights)) * log.period_s


def find_order(log: Log, turn_s: float, angles_rad: Doubles) -> Order:
    """For a clockwise spin, in which a sensor further clockwise meets the wall sooner."""
    rows = round(int(len(log.commands) * log.period_s / turn_s) * turn_s / log.period_s)
    passes = (_closeness(log) * np.exp(-1j * math.tau * log.times_s / turn_s))[:rows].sum(axis=0)
    for channel in np.flatnonzero(np.abs(passes) < 0.2 * np.median(np.abs(passes))):
        raise Halted(f"Sensor {channel} never saw the wall while the robot turned. Check it with `raydrive probe`.")
    slots, offset_rad, error_rad = _match(np.angle(passes), angles_rad)
    if error_rad > WORST_ERROR_RAD:
        raise Halted(
            f"A sensor points {math.degrees(error_rad):.0f} degrees away from any angle that the board declares. Check "
            "sensors.angles_deg, which run clockwise from ahead, and that the wall is the nearest thing to the robot."
        )
    mirror_slots, _, mirror_error_rad = _match(-np.angle(passes), angles_rad)
    mirrored = mirror_error_rad <= WORST_ERROR_RAD and _moved(mirror_slots) < _moved(slots)
    return Order(slots, offset_rad / math.tau * turn_s % turn_s, mirrored)


def _moved(slots: Ints) -> int:
    return int(np.count_nonzero(slots != np.arange(len(slots))))


def _match(phases_rad: Doubles, angles_rad: Doubles) -> tuple[Ints, float, float]:
    """Each channel's slot, the angle that turns its phase into that slot's, and the worst error that is left.

    An even ring fits as well at several angles, and then the one that moves the fewest channels is right.
    """
    fits = []
    for offset in angles_rad - phases_rad[0]:
        for _ in range(2):
            errors = (angles_rad - phases_rad[:, None] - offset + math.pi) % math.tau - math.pi
            # Two sensors that are too alike to tell apart are left where they are.
            channels, slots = linear_sum_assignment(np.square(errors) - 0.005 * np.eye(len(errors)))
            left = errors[channels, slots]
            offset += left.mean()
        fits.append((slots, float(offset), float(np.abs(left).max())))
    least = min(error for _, _, error in fits)
    return min((fit for fit in fits if fit[2] < least + 0.1), key=lambda fit: (_moved(fit[0]), fit[2]))
