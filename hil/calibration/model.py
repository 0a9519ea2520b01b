"""A robot in front of a wall, as a few constants, and fitting those to a log.

Headings are clockwise from facing the wall. A wheel that is asked for the speed c settles at gain * (|c| - dead).
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from raydrive.sim.arrays import Bools, Doubles

from .session import Log

RANGE_NOISE_M, COUNT_NOISE_M = 0.012, 0.003
STEEPEST_RAD = math.radians(28)  # Past this from square on, a sonar may not hear a wall.
SLIP_M, SLIP_RAD = 0.005, 0.02  # What a floor may add to each move.
CLEAR_M = 0.55  # To either side of the start. A beam that reaches further may meet something else.
STEPS = 3  # For each period.


class Constants(NamedTuple):
    gain: float = 1.0
    lead: float = 0.0  # The share by which the left wheel's gain is the greater. On a car, the trim in 1/m.
    dead_m_s: float = 0.0  # Below 0, the board adds more duty than friction takes.
    dead_lead_m_s: float = 0.0
    turn_gain: float = 1.0  # The track that the board assumes, over the true one. On a car, of the curvature.
    lag_s: float = 0.2
    delay_s: float = 0.03  # From a command to the ranges that show it,
    count_delay_s: float = 0.02  # and to the counts.
    half_beam_rad: float = 0.2
    mount_scale: float = 1.0
    distance_m: float = 0.5  # At the start, from the centre.
    heading_rad: float = 0.0


# How far each may be from its first guess. These keep a fit steady while the log is short, and then hardly count.
_DOUBTS = Constants(2.0, 0.5, 0.3, 0.05, 2.0, 0.5, 0.2, 0.1, 0.2, 0.3, 1.0, 3.0)
_LEAST = Constants(0.02, -1.5, -5, -0.2, -8, 0.002, -0.1, -0.1, 0, 0, 0, -math.inf)
_MOST = Constants(30, 1.5, 1, 0.2, 8, 3, 1, 0.5, 0.4, 2, 5, math.inf)


class Path(NamedTuple):
    times_s: Doubles
    distance_m: Doubles  # From the wall.
    heading_rad: Doubles
    aside_m: Doubles  # To the right of the start.
    wheels_m: Doubles  # (times, [left, right])


@dataclass(frozen=True)
class Build:
    """What is known before the fit."""

    angles_rad: Doubles  # Where each channel really points.
    mounts_m: Doubles  # (channels, [right, forward])
    signs: tuple[int, int]  # Of each wheel's motion, when it is asked to go forward.
    track_m: float  # As the board assumes it.
    wheelbase_m: float | None = None  # Of a car.
    has_encoders: bool = False


@dataclass(frozen=True)
class Model:
    build: Build
    constants: Constants
    guess: Constants
    slips: tuple[tuple[int, float, float], ...] = ()  # The row at which a move begins, and what the floor added there.

    def marked(self, row: int) -> Self:
        return replace(self, slips=(*self.slips, (row, 0.0, 0.0)))

    def wheels(self, commands: Doubles) -> Doubles:
        """(rows, [left, right]): the speeds at which they would settle."""
        known, sides = self.constants, np.array([1, -1]) * (self.build.wheelbase_m is None)
        asked = commands[:, :1] + commands[:, 1:] * sides * self.build.track_m / 2
        above = np.maximum(np.abs(asked) - known.dead_m_s - sides * known.dead_lead_m_s / 2, 0)
        return np.asarray(np.sign(asked) * self.build.signs * above * known.gain * (1 + sides * known.lead / 2))

    def motion(self, commands: Doubles, wheels: Doubles) -> tuple[Doubles, Doubles]:
        """The speed and the clockwise turn for these speeds of the wheels, of which there may be several a command."""
        known, speed = self.constants, (wheels[:, 0] + wheels[:, 1]) / 2
        if self.build.wheelbase_m is None:
            return speed, (wheels[:, 0] - wheels[:, 1]) * known.turn_gain / self.build.track_m
        steered = np.maximum.accumulate(np.arange(len(commands)) * (commands[:, 0] != 0))  # At rest, it stays as it is.
        curvature = commands[steered, 1] / np.where(commands[steered, 0], commands[steered, 0], 1)
        return speed, speed * np.repeat(known.turn_gain * curvature + known.lead, len(wheels) // len(commands))

    def path(self, log: Log) -> Path:
        known, step_s = self.constants, log.period_s / STEPS
        kept = math.exp(-step_s / known.lag_s)
        mean_kept = (1 - kept) * known.lag_s / step_s
        settled = np.repeat(self.wheels(log.commands), STEPS, axis=0)
        wheels = lfilter([1 - mean_kept, mean_kept - kept], [1, -kept], settled, axis=0)  # The mean in each step.
        speed, turn = self.motion(log.commands, wheels)
        slips = np.zeros((len(wheels) + STEPS, 2))
        for row, *slip in self.slips:
            slips[row * STEPS] += slip
        heading = known.heading_rad + np.cumsum(turn * step_s + slips[:-STEPS, 1])
        halfway = heading - turn * step_s / 2
        # A car's centre swings about its rear axle.
        gone = np.cumsum((speed + 0.5j * turn * (self.build.wheelbase_m or 0)) * np.exp(1j * halfway) * step_s)
        distance = known.distance_m + np.cumsum(slips[:-STEPS, 0]) - gone.real
        times_s = step_s * np.arange(1.0, len(wheels) + 1)
        return Path(times_s, distance, heading, gone.imag, np.cumsum(wheels * step_s, axis=0))

    def fitted(self, log: Log, final: bool = False) -> "Model":
        """Until it is `final`, this is quick and rough, and leaves the earlier moves as they were."""
        used, free = _Readings.of(self, log), len(self.slips) if final else min(len(self.slips), 2)
        fixed, count = self.slips[: len(self.slips) - free], len(self.constants)
        rows, *slips = np.array(self.slips[len(fixed) :]).reshape(-1, 3).T
        centre = np.concatenate([self.guess, np.zeros(2 * free)])
        doubts = np.concatenate([_DOUBTS, [SLIP_M] * free, [SLIP_RAD] * free])

        def model_of(values: Doubles) -> Model:
            moved = zip(map(int, rows), *values[count:].reshape(2, -1).tolist(), strict=True)
            return replace(self, constants=Constants(*values[:count].tolist()), slips=(*fixed, *moved))

        def errors(values: Doubles) -> Doubles:
            return np.concatenate([used.errors(model_of(values), log), (values - centre) / doubts])

        low, high = [*_LEAST, *[-np.inf] * 2 * free], [*_MOST, *[np.inf] * 2 * free]
        start = np.concatenate([self.constants, *slips]).clip(low, high)
        # Spikes, and echoes from other things than the wall, must count for little.
        enough = 1e-4 if final else 2e-3
        found = least_squares(
            errors, start, bounds=(low, high), x_scale=doubts, loss="cauchy", f_scale=2, ftol=enough, max_nfev=30
        )
        return model_of(found.x)

    def misfit_m(self, log: Log) -> float:
        """The median error in the ranges to the wall."""
        used = _Readings.of(self, log)
        errors = used.errors(self, log)[: len(used.ranges_m)]
        return float(np.median(np.abs(errors))) * RANGE_NOISE_M if len(errors) else math.inf

    def cost(self, log: Log) -> float:
        """For choosing between two models of one log."""
        return float(np.log1p(np.square(_Readings.of(self, log).errors(self, log))).mean())

    def count_scales(self, log: Log) -> Doubles:
        """For each wheel, the distance by its encoder over the true one."""
        return _counts(self, log, self.path(log))[1]


class _Readings(NamedTuple):
    """Those that should be of the wall."""

    times_s: Doubles
    angles_rad: Doubles
    mounts_m: Doubles
    ranges_m: Doubles

    @classmethod
    def of(cls, model: Model, log: Log) -> Self:
        path, build, half_rad = model.path(log), model.build, model.constants.half_beam_rad
        times_s = log.times_s - model.constants.delay_s
        distance, heading, aside = (np.interp(times_s, path.times_s, values) for values in path[1:4])
        bearing = (heading + build.angles_rad + math.pi) % math.tau - math.pi
        off_rad = np.abs(bearing) - half_rad
        gap_m = distance - np.hypot(*build.mounts_m.T) * np.cos(bearing)
        reach_m = gap_m / np.cos(off_rad.clip(0, STEEPEST_RAD)) * np.sin(np.abs(bearing) + half_rad)
        used: Bools = np.isfinite(log.ranges_m) & (off_rad < STEEPEST_RAD)
        used &= reach_m + np.sign(bearing) * aside < CLEAR_M
        channels = used.nonzero()[1]
        return cls(log.times_s[used], build.angles_rad[channels], build.mounts_m[channels], log.ranges_m[used])

    def errors(self, model: Model, log: Log) -> Doubles:
        known, path = model.constants, model.path(log)
        distance, heading = (np.interp(self.times_s - known.delay_s, path.times_s, values) for values in path[1:3])
        right, forward = known.mount_scale * self.mounts_m.T
        gap_m = distance - forward * np.cos(heading) + right * np.sin(heading)
        # A beam reports its nearest part.
        off_rad = np.abs((heading + self.angles_rad + math.pi) % math.tau - math.pi) - known.half_beam_rad
        errors = (gap_m / np.cos(off_rad.clip(0, 1.2)) - self.ranges_m) / RANGE_NOISE_M
        return np.concatenate([errors, _counts(model, log, path)[0]]) if model.build.has_encoders else errors


def _counts(model: Model, log: Log, path: Path) -> tuple[Doubles, Doubles]:
    """The errors in each wheel's steps by its encoder, at the scale that suits them best, and those two scales."""
    rows = np.flatnonzero(np.isfinite(log.poses[:, 0]))
    x, y, yaw = log.poses[rows].T
    yaw = np.unwrap(yaw)
    halfway = (yaw[1:] + yaw[:-1]) / 2
    ahead, apart = np.diff(x) * np.cos(halfway) + np.diff(y) * np.sin(halfway), np.diff(yaw) * model.build.track_m / 2
    counted = np.array([ahead - apart, ahead + apart])
    times_s = rows * log.period_s - model.constants.count_delay_s
    gone = np.diff([np.interp(times_s, path.times_s, wheel) for wheel in path.wheels_m.T])
    scales = (counted * gone).sum(axis=1) / np.maximum((gone * gone).sum(axis=1), 1e-9)
    return (counted - scales[:, None] * gone).ravel() / COUNT_NOISE_M, scales
