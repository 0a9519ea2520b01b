"""Gaps, searches and the planner, against SciPy and against geometry."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse

from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec
from raydrive.sim.routes import grid as grids
from raydrive.sim.routes import planner
from raydrive.sim.routes.grid import Grid, Walls, gaps_of
from raydrive.sim.routes.kernels import CLOSED, EXHAUSTED, FOUND, MAPPED, SEARCHING, UNIT
from raydrive.sim.routes.planner import Planner
from raydrive.sim.routes.terrain import Berth, Search

SPEC = Spec.of(load_config("jackal"))
BERTH = Berth(SPEC.vehicle, 0.04, 0.05)
NOTHING = np.full(SPEC.sensors.count, np.inf, np.float32)
seeds = st.integers(0, 10_000)


def specks(seed, share=0.002, shape=(60, 70)):
    taken = np.random.default_rng(seed).random(shape) < share
    taken[:3, :3] = True
    return taken


def true_gaps(taken):
    return BERTH.level((ndimage.distance_transform_edt(~taken) - 0.5) * 0.05)


@given(seeds, st.sampled_from([0.001, 0.02, 0.7]))
def test_gaps_are_scipys_distances(seed, share):
    taken = specks(seed, share)
    assert (gaps_of(taken * np.uint8(MAPPED), BERTH) == true_gaps(taken)).all()


@given(seeds)
def test_gaps_follow_the_scans_that_add_and_clear_walls(seed):
    luck, grid = np.random.default_rng(seed), Grid(SPEC.sensors, BERTH, 0.05)
    grid.make_room(0j, 1 + 0j)
    for _ in range(6):
        grid.take_scan(grid.to_cells(complex(*luck.random(2))), luck.random(), luck.uniform(0, 4, 54).astype("f4"))
    assert grid.taken.any()
    assert (grid.gaps == true_gaps(grid.taken)).all()


@pytest.mark.parametrize("seed", range(4))
def test_costs_are_scipys_and_a_budget_changes_nothing(seed):
    taken = specks(seed)
    taken[20:40, 25:45] = False
    gaps, tolls, search = true_gaps(taken), BERTH.tolls(), Search(taken.shape)
    search.begin(gaps, tolls, 35.5 + 30.5j, 0.5)
    while search.go_on(100) == SEARCHING:
        pass
    rows, columns = np.mgrid[2:58, 2:68].reshape(2, -1)
    graph = sparse.lil_array((taken.size, taken.size))
    for x, y in ((x, y) for x in range(-2, 3) for y in range(-2, 3) if math.gcd(x, y) == 1):
        weights = round(UNIT * math.hypot(x, y)) * tolls[gaps[rows + y, columns + x]] // UNIT
        graph[rows * 70 + columns, (rows + y) * 70 + columns + x] = weights
    expected = sparse.csgraph.dijkstra(graph.tocsr(), indices=30 * 70 + 35).reshape(taken.shape)
    assert (np.where(search.steps >= CLOSED, search.costs, np.inf) == expected).all()


@given(st.floats(0, math.tau))
def test_a_route_over_open_floor_is_nearly_straight(angle):
    search, start = Search((200, 200)), 100.5 + 100.5j + 80 * np.exp(1j * angle)
    search.begin(np.full((200, 200), 255, np.uint8), BERTH.tolls(), 100.5 + 100.5j, 0.5, toward=start, near=0.75)
    assert search.go_on() == FOUND
    assert 79 <= np.abs(np.diff(search.route())).sum() <= 1.04 * 81


def test_no_step_jumps_a_thin_wall():
    taken = np.eye(80, dtype=bool)
    search = Search(taken.shape)
    search.begin(true_gaps(taken), BERTH.tolls(squeezes=True), 60.5 + 10.5j, 0.5, toward=10.5 + 60.5j, near=0.75)
    assert search.go_on() == EXHAUSTED


def two_rooms(door_m):
    taken = np.pad(np.zeros((100, 160), bool), 1, constant_values=True)
    taken[:, 80] = True
    taken[80 : 80 + round(door_m / 0.05), 80] = False
    return taken


def settle(plan, here, steps=20):
    for _ in range(steps):
        if not math.isnan((course := plan.step(NOTHING, here, 0.0))[2]):
            break
    return course


@pytest.mark.parametrize(("corner", "yaw"), [(0j, 0.0), (500_000 + 4e6j, 2.0)])
def test_the_route_on_a_map_goes_through_the_middle_of_the_door(corner, yaw):
    def on_map(place):
        return corner + place * np.exp(1j * yaw)

    plan = Planner(SPEC, walls=Walls(two_rooms(0.7), 0.05, corner, yaw))
    plan.go_to(on_map(7 + 1j))
    *_, left_m = settle(plan, on_map(1 + 1j))
    door = 4.025 + 4.35j
    assert np.abs(plan.route_m - on_map(door)).min() < 0.08
    assert left_m == pytest.approx(abs(door - 1 - 1j) + abs(7 + 1j - door), rel=0.1)
    for place, words in (4.02 + 1j, "inside a wall"), (9 + 1j, "off the map"), (1 - 0.2j, "off the map"):
        with pytest.raises(InputError, match=words):
            plan.check(on_map(place))


def test_a_door_narrower_than_the_body_is_no_route():
    plan = Planner(SPEC, walls=Walls(two_rooms(0.25), 0.05))
    plan.go_to(7 + 1j)
    assert settle(plan, 1 + 1j)[2] == math.inf


def test_a_step_closes_no_more_cells_than_its_budget(monkeypatch):
    monkeypatch.setattr(planner, "CELLS_A_SECOND", 3000)
    plan = Planner(SPEC, walls=Walls(two_rooms(0.7), 0.05))
    plan.go_to(7 + 1j)
    assert math.isnan(plan.step(NOTHING, 1 + 1j, 0.0)[2])
    assert np.count_nonzero(plan._search.steps >= CLOSED) == 300
    assert math.isfinite(settle(plan, 1 + 1j, 100)[2])


def test_the_grid_keeps_what_it_has_seen_as_it_grows_and_stops_growing(monkeypatch):
    monkeypatch.setattr(grids, "MOST_CELLS", 500)
    grid, scan = Grid(SPEC.sensors, BERTH, 0.05), NOTHING.copy()
    scan[27] = 2.0
    grid.make_room(0j, 0j)
    grid.take_scan(grid.to_cells(0j), math.pi / 2, scan)
    for here in -4 - 4j, 5 + 5j:
        assert grid.make_room(here, here) is not None
        ((row, column),) = np.argwhere(grid.taken)
        assert grid.to_metres(column + 0.5 + (row + 0.5) * 1j) == pytest.approx(0.087 + 2.055j, abs=0.05)
    for here in range(0, 200, 3):
        grid.make_room(here * (1 - 1j), here * (1 - 1j) + 4)
        assert grid.holds(grid.to_cells(here * (1 - 1j)))
    assert grid.gaps.shape == (500, 500)


def test_a_way_that_the_robot_does_not_get_along_is_given_up_for_another():
    plan = Planner(SPEC)
    plan.go_to(5 + 0j)
    straight = settle(plan, 0j)[0]
    for _ in range(round(planner.BLOCKED_S / SPEC.period_s) + 5):
        later = plan.step(NOTHING, 0j, 0.0)[0]
    assert abs(straight.imag) < 0.1 < 0.25 < abs(later.imag)
    assert np.count_nonzero(plan.grid.taken) == 1
    plan.go_to(5 + 0j)
    assert settle(plan, 0j)[0] == straight
