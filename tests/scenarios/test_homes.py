"""Generated homes, measured from their grids."""

import cmath
import hashlib
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from raydrive.sim.world.plans import OccupancyGrids, homes
from support.scenes import scenario


def plans_of(count, radius_m=0.12, **course):
    """Each plan's floor and its distance from a wall in metres, and a start in it as (row, column)."""
    course = {"kind": "room", "layout": "home", "width_m": 10, "length_m": 10, "furniture_per_m2": 0.4} | course
    grids = OccupancyGrids(scenario({"kind": "differential", "radius_m": radius_m}, course))
    for plan, start in zip(*grids.starts(np.arange(count)), strict=True):
        free = grids.clearance[plan] > 0
        distance_m = (ndimage.distance_transform_edt(np.pad(free, 1))[1:-1, 1:-1] - 0.5) * grids.cell_m
        yield free, distance_m, tuple((start[1::-1] / grids.cell_m).astype(int))


def share_within_reach(fits, start):
    labels = ndimage.label(fits)[0]
    return np.mean(labels[fits] == labels[start])


@pytest.mark.parametrize(
    ("radius_m", "course"),
    [
        (0.12, {}),
        (0.12, {"furniture_per_m2": 1.5}),
        (0.12, {"width_m": 2, "length_m": 12, "cell_m": 0.05}),
        (0.45, {"width_m": 16, "length_m": 16, "cell_m": 0.05}),  # Wider than most doors of the usual size.
    ],
)
def test_most_of_a_home_can_be_reached_from_each_start(radius_m, course):
    for _, distance_m, start in plans_of(12, radius_m, **course):
        assert share_within_reach(distance_m > radius_m, start) > 0.7


def test_a_home_has_rooms_behind_narrow_doors_and_thin_legs():
    rooms, legs = [], []
    for free, distance_m, _ in plans_of(12):
        rooms.append(np.sum(np.bincount(ndimage.label(distance_m > 0.52)[0].ravel())[1:] > 400))
        legs.append(np.sum(np.bincount(ndimage.label(~free)[0].ravel()) <= 9))
    assert np.median(rooms) >= 4 and min(legs) >= 8


def test_more_furniture_leaves_less_floor():
    bare, full = (np.mean([free.mean() for free, *_ in plans_of(12, furniture_per_m2=n)]) for n in (0, 1))
    assert full < 0.93 * bare


@given(seed=st.integers(0, 10**6), yaw=st.floats(-0.8, 0.8), cell_m=st.sampled_from([0.025, 0.05, 0.1]))
def test_with_its_doors_shut_no_wall_has_a_gap(seed, yaw, cell_m):
    house, turn, cells = homes.House(9 + 9j, 1, Random(seed)), cmath.rect(1, yaw), round(14 / cell_m)
    house.doorways.clear()
    labels = ndimage.label(homes._draw(house, turn, (cells, cells), cell_m))[0]
    middles = [area.centre * turn / cell_m + cells * (0.5 + 0.5j) for area in house.areas]
    assert len({labels[int(middle.imag), int(middle.real)] for middle in middles} - {0}) == len(house.areas)


def test_a_config_with_no_layout_has_the_rooms_of_the_first_release():
    grids = OccupancyGrids(scenario(course="room"))
    assert (
        hashlib.sha256(grids.clearance[grids.starts(np.arange(20))[0]].tobytes())
        .hexdigest()
        .startswith("44fdccb69f5fa969")
    )
