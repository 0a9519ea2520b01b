"""When not to do what the policy says."""

import math

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..config import Slider
from ..config.fields import bounds
from .commands import STOP
from .spec import Spec

REFLEX_SCANS = 2  # One close reading may be a spike, so the reflex waits for another within this many scans.

# The reflex's count after a scan, by [count before, whether the scan was close]. It blocks while over REFLEX_SCANS.
# It runs down slowly, or each falsely clear reading would let the vehicle creep on.
NEXT_REFLEX_COUNT = np.add.outer(np.arange(3 * REFLEX_SCANS + 1), [-1, REFLEX_SCANS]).clip(0, 3 * REFLEX_SCANS)


def best_actions(q: Floats) -> Ints:
    """The greedy action for each row of `q`, or STOP where a value is not finite."""
    chosen: Ints = q.argmax(axis=1)
    if math.isfinite(np.vdot(q, q)):
        return chosen
    return np.where(np.isfinite(q).all(axis=1), chosen, STOP)


def stop_weights(spec: Spec) -> Floats:
    """A weight for each channel, such that the dead ones sum to more than 1 just when the vehicle must stop.

    That is when a guarded channel is dead, or more than a quarter of all channels are.
    """
    return np.where(spec.guarded, 2, 1 / (spec.sensors.count // 4 + 0.5)).astype(np.float32)


def too_blind(dead: Bools, weights: Floats) -> Bools:
    return dead @ weights > 1


def reflex_proximities(spec: Spec) -> Floats:
    """(gears, channels): the proximity beyond which a channel sees something within the stopping distance."""
    vehicle, sensors = spec.vehicle, spec.sensors
    assert not isinstance(vehicle, Slider)
    # Until the reflex acts, the driver may go on speeding up, and a falsely clear reading may cost one more scan.
    gears_m_s = np.array(vehicle.speeds_m_s)[:, None]
    speed = np.minimum(gears_m_s + REFLEX_SCANS * vehicle.speed_step_m_s, vehicle.max_speed_m_s)
    reaction_s = bounds(vehicle.delay_s)[1] + (REFLEX_SCANS + 1) * spec.period_s
    # A gear changes at once and the wheels do not, so in any gear the vehicle may still be near its top speed.
    braking_m = vehicle.max_speed_m_s**2 / (2 * (vehicle.accel_m_s2 or math.inf))
    stopping_m = speed * reaction_s + braking_m + spec.guard.margin_m
    angle, (right_m, forward_m) = np.radians(sensors.angles_deg), np.transpose(sensors.mounts_m)
    across, ahead = np.sin(angle), np.cos(angle)
    # How far each ray runs inside the strip that the vehicle is about to sweep.
    to_side_m = (vehicle.width_m / 2 - np.sign(across) * right_m) / np.maximum(np.abs(across), 1e-9)
    to_end_m = (vehicle.length_m / 2 + stopping_m - forward_m) / np.maximum(ahead, 1e-9)
    inside_m = np.minimum(np.minimum(to_side_m, to_end_m), sensors.range_m)
    return np.where(ahead > 1e-6, 1 - inside_m / sensors.range_m, np.inf).astype(np.float32)
