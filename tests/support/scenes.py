"""Small scenarios with perfect sensors, and ways to put a car where a test wants it."""

import numpy as np
from PIL import Image

from raydrive.sim.config import config_from_dict


def scenario(vehicle="differential", course="corridor", **tables):
    """`tables` add to these, as in sensors={"count": 4}."""
    base = {
        "episode": {"tick_s": 0.1, "ticks_per_decision": 1},
        "vehicle": {"kind": vehicle} if isinstance(vehicle, str) else vehicle,
        "course": {"kind": course} if isinstance(course, str) else course,
    }
    return config_from_dict(base | {name: base.get(name, {}) | table for name, table in tables.items()}, "test")


def save_map(path, floor):
    """`floor` has row 0 at the bottom."""
    Image.fromarray(np.where(floor[::-1], 255, 0).astype(np.uint8)).save(path)
    return str(path)


def place(simulator, x, y, heading=0.0):
    cars = simulator.cars
    cars["x"], cars["y"], cars["heading"], cars["sin"], cars["cos"] = x, y, heading, np.sin(heading), np.cos(heading)


def hold(simulator, forward=0, right=0, turn=0, steps=1):
    """Drive every car at one velocity, in mm/s and mrad/s. Returns the scans, (step, car, channel)."""
    velocity = np.tile(np.array([forward, right, turn], np.int16), (len(simulator.cars), 1))
    return np.array([simulator.step(velocity).copy() for _ in range(steps)])
