"""Ways of driving badly that a flawed reward can teach."""

from typing import NamedTuple

import numpy as np

from raydrive.sim.arrays import Array, Ints
from raydrive.sim.config import Config, Room, Slider
from raydrive.sim.fleet import Fleet
from raydrive.sim.pilot.actions import FASTER, HOLD, LEFT, RIGHT, SLOWER

from ...judging.drivers import Driver

AIMED_RAD = 0.35  # A steering vehicle that points within this of its target stops turning.


class BadDriver(NamedTuple):
    name: str
    kind: str  # Of the finding, if it wins.
    habit: str
    drive: Driver  # In terms of the usual five actions.

    def choose(self, fleet: Fleet) -> Ints:
        return fleet.pilot.like_usual.take(self.drive(fleet).astype(np.int64))


def bad_drivers(config: Config) -> list[BadDriver]:
    drivers = [
        BadDriver("wall", "crash_pays", "Driving into the nearest wall", into_wall),
        BadDriver("idle", "idle_pays", "Doing nothing", idle),
        BadDriver("dithering", "dither_pays", "Dithering from left to right", dithering),
        BadDriver("hiding", "hiding_pays", "Hiding from obstacles", hiding),
    ]
    if not isinstance(config.vehicle, Slider):
        drivers.append(BadDriver("circling", "circling_pays", "Driving in circles", circling))
    return drivers


def into_wall(fleet: Fleet) -> Ints:
    """It knows where the course's outer walls are. In a room, it makes for the nearest thing in sight."""
    vehicle, cars, world = fleet.config.vehicle, fleet.simulator.cars, fleet.simulator.world[0]
    left, right = cars["x"] - world["left"], world["right"] - cars["x"]
    if isinstance(fleet.config.course, Room):
        bearing = _bearings(fleet)[fleet.pilot.observer.proximity.argmax(axis=1)]
    elif isinstance(vehicle, Slider):
        ahead, behind = world["front"] - cars["y"], cars["y"] - world["back"]
        gaps = np.column_stack([ahead, behind, left, right]) - np.repeat([vehicle.length_m, vehicle.width_m], 2) / 2
        speeds = np.maximum([vehicle.forward_m_s, vehicle.back_m_s, vehicle.sideways_m_s, vehicle.sideways_m_s], 1e-9)
        soonest: Ints = (gaps / speeds).argmin(axis=1)
        return soonest
    else:
        bearing = np.where(left < right, -1j, 1j) * np.exp(-1j * cars["heading"])
    return _towards(fleet, bearing, FASTER)


def hiding(fleet: Fleet) -> Ints:
    """Shrinks from whatever the sensors show, as slowly as it can. Like a policy, it knows nothing beyond them."""
    away = -(fleet.pilot.observer.proximity @ _bearings(fleet))
    if isinstance(fleet.config.vehicle, Slider):
        return np.where(abs(away) > 0.05, _towards(fleet, away, SLOWER), HOLD)
    return np.where(fleet.pilot.gear > 0, SLOWER, _towards(fleet, away, SLOWER))


def idle(fleet: Fleet) -> Ints:
    return np.full(len(fleet), HOLD)


def dithering(fleet: Fleet) -> Ints:
    return np.where(fleet.pilot.on_the_wire.take(fleet.action) == LEFT, RIGHT, LEFT)


def circling(fleet: Fleet) -> Ints:
    return np.full(len(fleet), LEFT)


def _bearings(fleet: Fleet) -> Array:
    """Each sensor's direction, as forward + 1j * rightward."""
    return np.exp(1j * np.radians(fleet.spec.sensors.angles_deg))


def _towards(fleet: Fleet, bearing: Array, once_aimed: int) -> Ints:
    aside = np.where(bearing.imag < 0, LEFT, RIGHT)
    if isinstance(fleet.config.vehicle, Slider):
        return np.where(abs(bearing.imag) > abs(bearing.real), aside, np.where(bearing.real < 0, SLOWER, FASTER))
    return np.where(abs(np.angle(bearing)) < AIMED_RAD, once_aimed, aside)
