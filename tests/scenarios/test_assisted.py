"""Scripted people in simulated homes. benchmarks/assist.py is the long version."""

import numpy as np
import pytest
from PIL import Image

from raydrive.sim.pilot import Spec
from raydrive.sim.pilot.assist import AssistedPilot
from support.steering import RIGS, rammer, started, steer, through_the_door


@pytest.mark.parametrize("rig", RIGS)
def test_steering_at_the_nearest_obstacle_makes_no_contact(rig):
    simulator = started(RIGS[rig], 8)
    way_m, faulted = steer(simulator, rammer(simulator), 60)
    assert not simulator.crashed.any() and not faulted.any()
    assert way_m.min() > 0.1


def test_the_same_driver_crashes_unassisted():
    simulator = started({}, 8)
    driver = rammer(simulator)
    for _ in range(200):
        simulator.step((driver(simulator.cars) @ [[300, 0, 0], [0, 0, 1500]]).astype(np.int16))
    assert simulator.crashed.all()


@pytest.mark.parametrize("rig", RIGS)
def test_steering_for_a_doorway_gets_through(rig, tmp_path):
    through, _ = through_the_door(RIGS[rig], tmp_path)
    assert through.all()


def test_pushing_into_a_dead_end_for_minutes_neither_creeps_nor_turns_round_nor_stalls(tmp_path):
    Image.fromarray(np.pad(np.ones((100, 40), bool), 5)).save(tmp_path / "end.png")
    simulator = started({"course.map": str(tmp_path / "end.png"), "course.cell_m": 0.02}, 8)
    cars = simulator.cars
    simulator.restart(np.arange(8), np.arange(8))
    cars["x"], cars["y"], cars["heading"] = 0.5, 0.5, 0
    simulator.step(np.zeros((8, 3), np.int16))
    _, faulted = steer(simulator, lambda _: np.tile([1.0, 0.0], (8, 1)), 180)
    assert not simulator.crashed.any() and not faulted.any()
    assert (cars["y"] > 1.5).all() and (np.cos(cars["heading"]) > -0.5).all()


def test_a_robot_that_stands_still_remembers_what_has_left_its_beams():
    pilot = AssistedPilot(Spec.of(started({}, 1).config))

    def go(steps, ahead_m, turn):
        for step in range(steps):
            pilot.observe(np.array([[1.5 + step % 2 / 100, ahead_m, 1.5]], np.float32))
            pilot.command(np.array([[0, turn]]))

    go(3, 0.1, 0)
    go(3, np.inf, 1)  # The thing is now between two beams.
    go(20, np.inf, 0)
    beside = pilot.points_m(0)
    go(300, np.inf, 0)
    assert len(beside) and np.array_equal(pilot.points_m(0), beside)
