"""Contact under `--assist`, for people who try to crash, and whether one who steers for a doorway gets through.

Run with: python benchmarks/assist.py [PLAN.png]    (a floor plan of your own, at 2 cm a pixel)
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.steering import RIGS, masher, rammer, restless, started, steer, through_the_door

EPISODES, SECONDS = 100, 300
DRIVERS = {"at the nearest": rammer, "random keys": masher, "each by turns": restless}


def main():
    courses = {"homes": {}} | {Path(plan).name: {"course.map": plan, "course.cell_m": 0.02} for plan in sys.argv[1:]}
    for rig, sensors in RIGS.items():
        for course, plan in courses.items():
            for name, driver in DRIVERS.items():
                simulator = started(sensors | plan, EPISODES)
                way_m, faulted = steer(simulator, driver(simulator), SECONDS)
                print(
                    f"{rig:19} {course:9} {name:24} contact in {simulator.crashed.sum():3} of {EPISODES}, "
                    f"a guard's fault in {faulted.sum():3}, {way_m.mean():4.1f} m driven",
                    flush=True,
                )
        for wiggles in False, True:
            with tempfile.TemporaryDirectory() as folder:
                through, hit = through_the_door(sensors, Path(folder), 3, wiggles)
            print(f"{rig:19} doorway, {wiggles=}: {through.sum()} of {len(through)} got through, {hit.sum()} hit it")


if __name__ == "__main__":
    main()
