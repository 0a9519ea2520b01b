"""Scripted people at the joystick, who know the true map. The tests and benchmarks/assist.py share them."""

import itertools

import numpy as np
from PIL import Image
from scipy import ndimage

from raydrive.sim.config import load_config
from raydrive.sim.pilot import Spec
from raydrive.sim.pilot.assist import AssistedPilot
from raydrive.sim.world import Simulator

RIGS = {
    "three sonars": {},
    "six time-of-flight": {
        "sensors.extends": "tof",
        "sensors.count": 6,
        "sensors.angles_deg": [-90, -45, -15, 15, 45, 90],
        "sensors.mount_radius_m": 0.12,
    },
    "LD06": {"sensors.extends": "ld06"},
}
DOOR_M, WALL_M, CELL_M, SIDE_M = 0.6, 0.1, 0.02, 4.0


def steer(simulator, driver, seconds):
    """Let `driver`, a function of the cars' records, steer. Returns how far each went, and whether it had a fault."""
    cars, config = simulator.cars, simulator.config
    pilot = AssistedPilot(Spec.of(config), len(cars))
    way_m, faulted = np.zeros(len(cars)), np.zeros(len(cars), bool)
    for _ in range(round(seconds / config.episode.period_s)):
        pilot.observe(simulator.scan)
        simulator.step(pilot.command(driver(cars))[1])
        way_m += abs(cars["forward"]) * config.episode.period_s * ~simulator.done
        faulted |= (pilot.fault > 0) & ~simulator.done
    return way_m, faulted


def towards(cars, x_m, y_m):
    """Full speed at a place, after turning to face it if it lies well to one side."""
    off = (np.arctan2(x_m - cars["x"], y_m - cars["y"]) - cars["heading"] + np.pi) % (2 * np.pi) - np.pi
    return np.column_stack([abs(off) < np.pi / 3, (1.5 * off).clip(-1, 1)])


def rammer(simulator):
    """Steers at the nearest obstacle."""
    plans, cell_m = simulator.plans, simulator.plans.cell_m
    used, plan = np.unique(simulator.cars["plan"], return_inverse=True)
    floors = (np.pad(plans.clearance[each] > 0, 1) for each in used)
    nearest = np.array([ndimage.distance_transform_edt(floor, None, False, True) for floor in floors], np.int16)

    def driver(cars):
        row, column = ((cars[axis] / cell_m).astype(int) + 1 for axis in "yx")
        y_m, x_m = (nearest[plan, :, row, column].T - 0.5) * cell_m
        return towards(cars, x_m, y_m)

    return driver


def masher(simulator):
    """Holds arrow keys at random, for two seconds on average. Up is down most of the time."""
    generator, wishes = np.random.default_rng(0), np.zeros((len(simulator.cars), 2))

    def driver(cars):
        fresh = generator.random(len(cars)) < simulator.config.episode.period_s / 2
        drawn = generator.choice([1, 1, 1, 1, 0, -1], len(cars)), generator.choice([-1, 0, 0, 1], len(cars))
        wishes[fresh] = np.column_stack(drawn)[fresh]
        return wishes

    return driver


def restless(simulator):
    """A rammer soon comes to rest before one thing. This one wanders off every ten seconds, and then rams another."""
    drivers, steps = (rammer(simulator), masher(simulator)), itertools.count()
    return lambda cars: drivers[int(next(steps) * simulator.config.episode.period_s / 10) % 2](cars)


def started(settings, episodes, first_seed=0, preset="home"):
    simulator = Simulator(load_config(preset, settings), episodes)
    simulator.reset(first_seed + np.arange(episodes))
    return simulator


def through_the_door(settings, folder, seeds=1, wiggles=True):
    """Steer for a doorway and beyond, from several offsets and angles. Returns who got through, and who hit.

    A person who `wiggles`, and has been held up for a second and a half, taps left or right for half a second.
    """
    middle_m = SIDE_M / 2
    y_m, x_m = (np.mgrid[: round(SIDE_M / CELL_M), : round(SIDE_M / CELL_M)] + 0.5) * CELL_M - middle_m
    wall = (abs(y_m) < WALL_M / 2) & (abs(x_m) > DOOR_M / 2) | (np.maximum(abs(x_m), abs(y_m)) > middle_m - WALL_M)
    Image.fromarray(~wall).save(folder / "door.png")
    starts = [
        (offset_m, angle) for offset_m in (-1, -0.5, -0.2, 0, 0.2, 0.5, 1) for angle in (-60, -30, 0, 30, 60)
    ] * seeds
    simulator = started(settings | {"course.map": str(folder / "door.png"), "course.cell_m": CELL_M}, len(starts))

    cars, (offsets_m, angles_deg) = simulator.cars, np.transpose(starts)
    simulator.restart(np.arange(len(cars)), np.arange(len(cars)))
    cars["x"], cars["y"], cars["heading"] = middle_m + offsets_m, middle_m - 1.2, np.radians(angles_deg)
    simulator.step(np.zeros((len(cars), 3), np.int16))

    held_up = np.zeros(len(cars), int)

    def driver(cars):
        wishes = towards(cars, middle_m, np.maximum(cars["y"] + 0.3, middle_m))
        held_up[:] = (held_up + 1) * (abs(cars["forward"]) < 0.02)
        tap = wiggles & (held_up % 20 >= 15)
        wishes[tap] = np.column_stack([0 * held_up, (-1) ** (held_up // 20)])[tap]
        return wishes * (cars["y"] < middle_m + 0.5)[:, None]

    steer(simulator, driver, 30)
    return (cars["y"] > middle_m + 0.5) & ~simulator.crashed, simulator.crashed
