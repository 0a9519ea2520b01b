"""Steps a second on one core for each scenario, and how the cost of a step grows with the area of the course.

Run with: python benchmarks/scenarios.py
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from raydrive.agent.judging import avoider
from raydrive.sim.config import load_config
from raydrive.sim.fleet import Fleet
from raydrive.sim.world.plans import OccupancyGrids

CARS, WARM_UP, STEPS, ROUNDS = 1000, 60, 20, 7


class Stopwatch:
    """Times the fleet's whole step while the avoider drives. A config with no points as inputs goes unfiltered."""

    def __init__(self, config):
        self.fleet = Fleet(config, CARS, reflex=config.observation.points > 0)
        self.fleet.reset(np.arange(CARS))
        self.us_per_step(WARM_UP)

    def us_per_step(self, steps=STEPS):
        seconds = 0.0
        for _ in range(steps):
            actions, start = avoider(self.fleet), time.thread_time()
            self.fleet.step(actions)
            seconds += time.thread_time() - start
        return 1e6 * seconds / (steps * CARS)


def medians(*configs):
    """The rounds take turns, so that a busy machine slows all alike."""
    watches = [Stopwatch(config) for config in configs]
    rounds = [[watch.us_per_step() for watch in watches] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def room(side_m):
    return load_config("room", {"course.width_m": side_m, "course.length_m": side_m})


def drawn_room(side_m, folder):
    plans, path = OccupancyGrids(room(side_m)), Path(folder, f"{side_m}.png")
    (plan,), poses = plans.starts(np.zeros(1, np.int64))
    Image.fromarray(plans.clearance[plan][::-1] > 0).save(path)
    settings = {"course.map": str(path), "course.cell_m": plans.cell_m, "course.inside_m": poses[0, :2].tolist()}
    return load_config("room", settings)


def main():
    names = ["rover", "rover-sonar", "car", "traffic", "room", "home"]
    for name in names:
        whole, bare = medians(load_config(name), load_config(name, {"observation.points": 0}))
        print(f"{name:12} {1 / whole:5.2f} million steps a second, or {1 / bare:5.2f} with no points and no reflex")
    with tempfile.TemporaryDirectory() as folder:
        pairs = {
            "corridor, 100 to 1,000 posts": (load_config("rover"), load_config("rover", {"episode.passes": 1000})),
            "generated room, 64 to 640 m2": (room(8), room(25.3)),
            "map, 64 to 640 m2": (drawn_room(8, folder), drawn_room(25.3, folder)),
            "map, 632 to 2,000 pixels a side": (drawn_room(31.6, folder), drawn_room(100, folder)),
        }
        for label, pair in pairs.items():
            small, large = medians(*pair)
            print(f"{label:32} {small:.2f} to {large:.2f} us a step: {large / small:.2f} times")


if __name__ == "__main__":
    main()
