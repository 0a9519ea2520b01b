"""What a calibration found, and the settings that follow from it."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from raydrive.sim.arrays import Doubles

from ..protocol import Drive
from .model import Model
from .order import Order
from .session import Log

_WHEELED = ("left_motor", "right_motor", "left_encoder", "right_encoder")
_STEERED = ("throttle", "steering")
SILENT_SCALE = 0.02  # Of the counts that were expected.
WIDEST_LOCK_US = 500  # A servo that is sent further may strain against its stops.
# What is left to chance after the firmware has made up for the rest, and what a battery and a floor add.
LEFT_OVER = {"dead_band_m_s": 0.02, "imbalance_share": 0.04}


@dataclass(frozen=True)
class Calibration:
    """The motors as the board drove them, in the simulator's terms, and as `hardware` in the firmware's."""

    speed_factor: float
    dead_band_m_s: float  # Below 0, the board's start duty is higher than the motors need.
    imbalance_share: float  # At the top speed. Above 0, the left is the stronger, or a car pulls to the right.
    lag_s: float
    top_speed_m_s: float
    turn_factor: float  # The true rate of turn over the one that was asked for.
    misfit_m: float
    reversed: list[str]
    misplaced: dict[int, int]  # A channel, and the one whose angle it has.
    mirrored: bool
    silent_encoders: list[str]
    hardware: dict[str, Any]  # Empty for a board that does not give its constants.

    @classmethod
    def of(cls, model: Model, log: Log, order: Order, top: Doubles, spin: Doubles, drive: Drive | None) -> Self:
        known, build = model.constants, model.build
        left, right = model.wheels(top[None])[0].tolist()
        steered = build.wheelbase_m is not None
        scales = model.count_scales(log) if build.has_encoders else np.ones(2)
        if steered:
            wrong, turn_factor = [build.signs[0] < 0, known.turn_gain < 0], abs(known.turn_gain)
            imbalance = 2 * known.lead * (drive.span_mm / 1000 if drive else 1)
        else:
            backwards = (scales < -SILENT_SCALE) & bool(drive and drive.encoders == 2)
            wrong = [*(sign < 0 for sign in build.signs), *backwards.tolist()]
            asked_rad_s = abs(spin[1]) + 2 * abs(spin[0]) / build.track_m
            turn_factor = model.motion(spin[None], model.wheels(spin[None]))[1][0] / asked_rad_s
            imbalance = 2 * (left - right) / (left + right)
        parts = _STEERED if steered else _WHEELED
        hardware = _hardware(model, drive, wrong, order, np.abs(scales)) if drive else {}
        return cls(
            _rounded(known.gain),
            _rounded(known.gain * known.dead_m_s),
            _rounded(imbalance),
            _rounded(known.lag_s),
            _rounded((left + right) / 2),
            _rounded(turn_factor),
            _rounded(model.misfit_m(log)),
            [part for part, flag in zip(parts, wrong, strict=True) if flag],
            {channel: slot for channel, slot in enumerate(order.slots.tolist()) if slot != channel},
            order.mirrored,
            [part for part, scale in zip(_WHEELED[2:], scales, strict=True) if abs(scale) <= SILENT_SCALE],
            hardware,
        )

    @property
    def rough(self) -> bool:
        """The board's least duty was already fast, so only a narrow range of speeds could be tried."""
        return self.dead_band_m_s < -0.5 * self.top_speed_m_s

    @property
    def vehicle(self) -> dict[str, float]:
        """For the simulator: the robot as it will be, once a firmware that can has made up for what was found."""
        if self.hardware:
            return {"speed_factor": 1.0, "dead_band_m_s": 0.0, "imbalance_share": 0.0, "lag_s": self.lag_s}
        # The simulator has no dead band below 0, so there the factor is that of the top speed.
        top_asked_m_s = (self.top_speed_m_s + self.dead_band_m_s) / self.speed_factor
        return {
            "speed_factor": _rounded(max(self.speed_factor, self.top_speed_m_s / top_asked_m_s)),
            "dead_band_m_s": max(self.dead_band_m_s, 0.0),
            "imbalance_share": min(abs(self.imbalance_share), 1.0),
            "lag_s": self.lag_s,
        }

    @property
    def practice(self) -> dict[str, list[float]]:
        """Spans about those, so that a policy does not lean on one battery and one floor."""
        vehicle = self.vehicle
        spans = {key: (max(vehicle[key] - doubt, 0), min(vehicle[key] + doubt, 1)) for key, doubt in LEFT_OVER.items()}
        spans["speed_factor"] = 0.9 * vehicle["speed_factor"], 1.1 * vehicle["speed_factor"]
        spans["lag_s"] = 0.75 * self.lag_s, 1.25 * self.lag_s
        return {key: [*map(_rounded, span)] for key, span in spans.items()}


def _hardware(model: Model, drive: Drive, wrong: list[bool], order: Order, scales: Doubles) -> dict[str, Any]:
    known, steered = model.constants, model.build.wheelbase_m is not None
    sides = np.array([0, 0] if steered else [1, -1])
    start, full_m_s = np.array(drive.start_duties) / 1000, np.array(drive.full_speeds_mm_s) / 1000
    dead_m_s, gain = known.dead_m_s + sides * known.dead_lead_m_s / 2, known.gain * (1 + sides * known.lead / 2)
    # The board gave start + (1 - start) * speed / full, and the wheel came to nothing at the speed `dead_m_s`.
    starts = [*map(_rounded, (start + (1 - start) * dead_m_s / full_m_s).clip(0, 0.9))]
    speeds = [*map(_rounded, (gain * (full_m_s - dead_m_s)).clip(0.05, 30))]
    parts = _STEERED if steered else _WHEELED
    flips = [part for bit, part in enumerate(parts) if bool(drive.reversed >> bit & 1) != wrong[bit]]
    table: dict[str, Any] = {"reversed": flips}
    if steered:
        way = -1 if drive.reversed & 2 else 1
        off_us = way * drive.steer_lock_us * known.lead * drive.span_mm / 1000 / known.turn_gain
        lock_us = min(drive.steer_lock_us / abs(known.turn_gain), max(drive.steer_lock_us, WIDEST_LOCK_US))
        steering = {
            "steer_centre_us": round(min(max(drive.steer_centre_us - off_us, 1000), 2000)),
            "steer_lock_us": round(max(lock_us, 50)),
        }
        return {"start_duty": starts[0], "full_speed_m_s": speeds[0]} | steering | table
    track_m = _rounded(min(max(model.build.track_m / known.turn_gain, 0.02), 2))
    table = {"start_duty": starts, "full_speed_m_s": speeds, "track_m": track_m, "lag_s": _rounded(known.lag_s)} | table
    table["sensor_order"] = np.array(drive.sensor_order)[np.argsort(order.slots)].tolist()
    if drive.encoders and scales.min() > SILENT_SCALE:
        counts_per_m = 256e6 / drive.um_per_256_counts * float(scales.mean())
        table |= {"encoders": ("single", "quadrature")[drive.encoders - 1], "counts_per_m": round(counts_per_m, 1)}
    return table


def _rounded(value: float) -> float:
    return round(float(value), 3) + 0.0 if math.isfinite(value) else 0.0
