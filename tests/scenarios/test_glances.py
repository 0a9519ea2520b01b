"""Glances, and the other rules that let a robot with gaps between its beams live among chair legs and in aisles."""

import numpy as np
import pytest

from raydrive.sim import Fleet, load_config
from raydrive.sim.pilot import Pilot, Spec
from raydrive.sim.pilot.assist import AssistedPilot
from support.scenes import place, save_map

STRAIGHT, SHARP_RIGHT = 0, 4


def turns(scan_m, action=STRAIGHT, settings=None, steps=60):
    """The commanded turns in degrees a period, for a driver that always asks for one action."""
    pilot, commanded = Pilot(Spec.of(load_config("home", settings))), []
    for step in range(steps):
        pilot.observe(np.resize(scan_m, pilot.dead.shape).astype(np.float32) - step % 3 / 10)
        commanded.append(pilot.command(np.array([action]))[1][0, 2])
    return np.degrees(commanded) / 10_000


def test_with_something_in_range_it_sweeps_the_gap_between_its_beams_twice_a_metre():
    commanded = turns(1.7)
    starts = np.flatnonzero(np.diff(commanded != 0, prepend=False) & (commanded != 0))
    assert len(starts) == 3 and all(abs(commanded[start : start + 5].sum()) > 45 - 30 for start in starts)


@pytest.mark.parametrize(
    ("scan_m", "settings"),
    [(np.inf, {}), (1.7, {"guard.glance_m": 0}), (1.7, {"sensors.angles_deg": [-25, 0, 25]})],
)
def test_it_drives_straight_with_nothing_in_range_or_no_gap(scan_m, settings):
    assert not turns(scan_m, settings=settings).any()


def test_a_lidar_in_an_empty_hall_holds_its_course_whatever_the_policy_says():
    empty, walled = (turns(scan_m, SHARP_RIGHT, {"sensors.extends": "ld06"}, steps=30) for scan_m in (np.inf, 3.0))
    assert not empty.any() and walled.all()


def test_a_driver_that_turns_enough_is_left_alone():
    assert len(set(turns(1.7, SHARP_RIGHT, steps=30))) == 1


def test_a_person_is_never_made_to_glance():
    pilot = AssistedPilot(Spec.of(load_config("home")))
    for step in range(60):
        pilot.observe(np.full((1, 3), 1.7 - step % 3 / 10, np.float32))
        assert pilot.command(np.array([[1.0, 0.0]]))[1][0, 2] == 0


@pytest.mark.parametrize(("glance_m", "least", "most"), [(0, 0.015, 1), (0.35, 0, 0.007)])
def test_glances_find_a_leg_that_unequal_wheels_would_carry_it_into(glance_m, least, most, tmp_path):
    floor = np.pad(np.ones((146, 146), bool), 2)
    floor[100:102, 74:76] = False
    course = {"course.map": save_map(tmp_path / "leg.png", floor), "course.cell_m": 0.02}
    fleet = Fleet(load_config("home", course | {"vehicle.imbalance_share": 0.08, "guard.glance_m": glance_m}), 600)
    fleet.reset(np.arange(600))
    place(fleet.simulator, 1.5, 0.8, np.linspace(-0.6, 0.6, 600))
    fleet.pilot.restart()
    for _ in range(50):
        fleet.step(np.full(600, STRAIGHT))
    assert least <= fleet.simulator.crashed.mean() <= most


def forward_edges(steps):
    """Points near the path of a robot that has stood so long between the walls of an aisle."""
    pilot = Pilot(Spec.of(load_config("home")))
    pilot.nearby.memories["lingered"] = steps
    pilot.observe(np.array([[0.25, np.inf, 0.25]], np.float32))
    return (abs(pilot.points_m(0)[:, 1]) < 0.22).sum()


def test_a_robot_that_lingers_in_an_aisle_stops_imagining_things_in_its_path():
    assert (forward_edges(0), forward_edges(50)) == (2, 0)


@pytest.mark.parametrize(("leeway_s", "straight_from_s"), [(0, 4), (6, 10)])
def test_a_lingering_policy_chooses_the_way_out_until_its_leeway_is_over(leeway_s, straight_from_s):
    commanded = turns(np.inf, SHARP_RIGHT, {"guard.leeway_s": leeway_s}, steps=120)
    assert np.flatnonzero(commanded == 0)[0] == 10 * straight_from_s
