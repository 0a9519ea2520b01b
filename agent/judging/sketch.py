"""The sketch that a trained policy must beat: straight on until something is near, and then a turn on the spot.

It is the whole of such a robot's program, so it has no reflex and no guard. Its two thresholds are tuned for the robot
and the floor that it is scored on.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from raydrive.sim.arrays import Array, Doubles, Ints, Shorts
from raydrive.sim.config import Config, Differential, Room
from raydrive.sim.fleet import Fleet
from raydrive.sim.pilot import Choices
from raydrive.sim.seeds import checking_seeds
from raydrive.sim.world.kernels.chance import episode_shares

from .rollout import EPISODE, Episodes, merit, play

AHEAD_M, ASIDE_M = (0.12, 0.2, 0.3, 0.45), (0.06, 0.12, 0.18, 0.25, 0.35)  # From the body, at 0.3 m/s.
TURN_S = 0.4, 1.4
AHEAD_DEG, ASIDE_DEG = 25, 70  # Sensors within these of straight ahead have the one threshold, and the other.
ROUNDS = (3, 5), (12, 1)  # Episodes that each pair of thresholds has had by the end of a round, and pairs that stay.


class Thresholds(NamedTuple):
    ahead_m: float
    aside_m: float


def tune(config: Config) -> Thresholds | None:
    """The best of a grid, on episodes that no score uses. None unless the robot roams a room on two wheels."""
    if config.goal or not (isinstance(config.vehicle, Differential) and isinstance(config.course, Room)):
        return None
    pairs = np.array(list(product(AHEAD_M, ASIDE_M))) * max(_speed_m_s(config) / 0.3, 0.5)
    played = np.zeros((len(pairs), 0), EPISODE)
    for episodes, staying in ROUNDS:
        seeds = checking_seeds(0, episodes)[played.shape[1] :]
        more = bump_and_turn(config, pairs.repeat(len(seeds), axis=0), np.tile(seeds, len(pairs)))
        played = np.hstack([played, more.reshape(len(pairs), -1)])
        best = np.argsort([-merit(each["passes"].mean(), each["succeeded"].mean(), config) for each in played])
        pairs, played = pairs[best[:staying]], played[best[:staying]]
    return Thresholds(*pairs[0].round(3).tolist())


def bump_and_turn(config: Config, thresholds: Thresholds | Doubles, seeds: Ints) -> Episodes:
    fleet = _Sketch(config, len(seeds), reflex=False)
    fleet.thresholds_m[:] = thresholds
    return play(fleet, lambda fleet: fleet.action, seeds)


def _speed_m_s(config: Config) -> float:
    assert isinstance(config.vehicle, Differential)
    return min(config.episode.cruise_m_s or np.inf, config.vehicle.max_speed_m_s)


class _Sketch(Fleet):
    def _prepare(self) -> None:
        vehicle, sensors = self.config.vehicle, self.spec.sensors
        assert isinstance(vehicle, Differential)
        self.thresholds_m, self._turning = np.zeros((len(self), 2)), np.zeros(len(self), np.int64)
        self._forward, self._turn = round(1000 * _speed_m_s(self.config)), round(1000 * vehicle.turn_rad_s(0))
        angles = (np.array(sensors.angles_deg) + 180) % 360 - 180
        self._which = np.searchsorted([AHEAD_DEG, ASIDE_DEG], np.abs(angles))
        self._side = np.sign(angles) * (np.abs(angles) < 100)
        self._inside_m = np.maximum(vehicle.reach_m - np.hypot(*np.transpose(sensors.mounts_m)), 0)

    def _own_state(self) -> dict[str, Array]:
        return super()._own_state() | {"thresholds": self.thresholds_m, "turning": self._turning}

    def _observe(self, scan_m: Array) -> None:
        self.pilot.observer.update(scan_m)

    def _command(self, choices: Choices) -> tuple[Ints, Shorts]:
        """`_turning` counts the periods of a turn that are left, negative to the left."""
        cars, turning, proximity = self.simulator.cars, self._turning, self.pilot.observer.proximity
        gaps_m = (1 - proximity) * self.spec.sensors.range_m - self._inside_m
        near = (gaps_m < np.pad(self.thresholds_m, [(0, 0), (0, 1)], constant_values=-1)[:, self._which]).any(axis=1)
        last = np.sign(turning)
        turning -= last
        if (begins := near & (turning == 0)).any():
            luck = episode_shares(cars["seed"][begins], cars["step"][begins].astype(np.int64) + 1000)
            periods = np.ceil(np.interp(luck, (0, 1), TURN_S) / self.spec.period_s)
            # A turn that has not cleared the way goes on to the same side, or the robot would rock in a corner.
            freer = np.where(proximity[begins] @ self._side > 0, -1, 1)
            turning[begins] = periods * np.where(last[begins], last[begins], freer)
        velocity = np.zeros((len(self), 3), np.int16)
        velocity[:, 0], velocity[:, 2] = self._forward * (turning == 0), self._turn * np.sign(turning)
        return self.action, velocity
