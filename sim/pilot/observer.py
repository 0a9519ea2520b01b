"""Scans in, proximities out. An unknown channel is bridged for a moment, and then given up as dead."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from .spec import Spec

_ZERO, _ONE = np.zeros((), np.float32), np.ones((), np.float32)


def stop_weights(spec: Spec) -> Floats:
    """A weight for each channel, such that the dead ones sum to more than 1 just when the vehicle must stop.

    That is when a guarded channel is dead, or more than a quarter of all channels are.
    """
    return np.where(spec.guarded, 2, 1 / (spec.sensors.count // 4 + 0.5)).astype(np.float32)


def too_blind(dead: Bools, weights: Floats) -> Bools:
    return dead @ weights > 1


class Observer:
    """All arrays are (cars, channels)."""

    def __init__(self, spec: Spec, cars: int, min_range_m: float) -> None:
        self.proximity: Floats = np.zeros((cars, spec.sensors.count), np.float32)
        self.unknown_for = np.zeros(self.proximity.shape, np.int16)  # In scans, counted up to the death.
        self.all_known = False
        self._hold = spec.hold_scans
        self._min_m = float(np.float32(min_range_m - 1e-6))  # A reading of exactly the minimum is valid.
        self._slope = np.array(-1 / spec.sensors.range_m, np.float32)
        self._nearest = np.float32(1 - min_range_m / spec.sensors.range_m)
        self._near = np.float32(1 - (min_range_m + spec.guard.near_m) / spec.sensors.range_m)
        self.restart(slice(None))

    @property
    def dead(self) -> Bools:
        return self.unknown_for > self._hold

    def restart(self, cars: Ints | slice) -> None:
        self.proximity[cars] = 0
        self.unknown_for[cars] = self._hold  # There is no last value to hold.
        self.all_known = False

    def update(self, scan_m: Floats) -> None:
        # The usual case is kept short. argmin stops at a nan, which fails the comparison.
        if scan_m.item(scan_m.argmin()) >= self._min_m:
            self._convert(scan_m, self.proximity)
            if not self.all_known:
                self.unknown_for.fill(0)
                self.all_known = True
            return
        valid = scan_m >= self._min_m
        stays_near = (scan_m < self._min_m) & (self.proximity >= self._near)
        unknown = ~(valid | stays_near)
        self.unknown_for += ~self.dead
        self.unknown_for *= unknown
        held = np.where(stays_near, self._nearest, self.proximity * ~self.dead)
        self._convert(scan_m, self.proximity)
        np.putmask(self.proximity, ~valid, held)
        self.all_known = False

    def _convert(self, scan_m: Floats, out: Floats) -> None:
        np.multiply(scan_m, self._slope, out)
        np.add(out, _ONE, out)
        np.maximum(out, _ZERO, out=out)
