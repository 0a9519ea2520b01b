import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from raydrive.sim.world import Outcome, Simulator
from support.geometry import Scene, to_world
from support.scenes import hold, place, save_map, scenario

SMALL_SLIDER = {"kind": "slider", "width_m": 0.2, "length_m": 0.35}
VEHICLES = [SMALL_SLIDER, "differential", "bicycle"]
COURSES = {
    "road": {"kind": "road", "abreast": 2, "row_spacing_m": 4.0, "crossing_share": 0.5, "crossing_m_s": 0.3},
    "corridor": {"kind": "corridor", "box_share": 0.5},
    "room": {"kind": "room", "width_m": 4.0, "length_m": 3.0, "furniture_per_m2": 0.6, "cell_m": 0.1},
}
PAIRS = [(SMALL_SLIDER, "road")] + [(vehicle, course) for vehicle in VEHICLES for course in ("corridor", "room", "map")]
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    """With a map of scattered single pixels, which is the hardest kind for a ray to cross."""
    floor = np.random.default_rng(0).random((40, 50)) > 0.02
    floor[:8, :8] = True
    return COURSES | {
        "map": {"kind": "room", "map": save_map(tmp_path_factory.mktemp("m") / "m.png", floor), "cell_m": 0.09}
    }


def scattered(config, seed, cars):
    """Cars put down anywhere, walls and obstacles included, after one step at rest."""
    simulator, generator = Simulator(config, cars), np.random.default_rng(seed)
    simulator.reset(seed + np.arange(cars))
    right, front = simulator.world["right"][0], min(simulator.world["front"][0], 5.9)
    heading = 0.0 if config.vehicle.kind == "slider" else generator.uniform(-7, 7, cars)
    place(simulator, generator.uniform(0, right, cars), generator.uniform(0, front, cars), heading)
    simulator.obstacles["y"] -= 3 * (config.course.kind == "road")
    return simulator, hold(simulator)[0]


@pytest.mark.parametrize(("vehicle", "course"), PAIRS)
@settings(max_examples=8)
@given(seed=seeds, angles=st.lists(st.integers(0, 359), min_size=5, max_size=5), range_m=st.floats(0.3, 6))
def test_rays_agree_with_brute_force(courses, vehicle, course, seed, angles, range_m):
    mounts = np.random.default_rng(seed).uniform(-0.06, 0.06, (5, 2)).tolist()
    sensors = {"count": 5, "angles_deg": angles, "mounts_m": mounts, "range_m": range_m}
    simulator, scan = scattered(scenario(vehicle, courses[course], sensors=sensors), seed, 6)
    for index in np.flatnonzero(~simulator.crashed):
        scene = Scene(simulator, index)
        for angle, mount, reading in zip(angles, mounts, scan[index], strict=True):
            # A ray that just clips an edge may go either way, so the reading must lie within a hair's sweep of it.
            directions = 1j * np.exp(-1j * (scene.car["heading"] + np.radians(angle) + np.array([-1e-5, 1e-5])))
            exact = [min(scene.ray(to_world(scene.car, *mount), direction), range_m) for direction in directions]
            assert min(exact) - 0.001 <= min(reading, range_m) <= max(exact) + 0.001


@pytest.mark.parametrize(("vehicle", "course"), PAIRS)
@settings(max_examples=4)
@given(seed=seeds)
def test_contact_agrees_with_brute_force(courses, vehicle, course, seed):
    config = scenario(vehicle, courses[course], episode={"tick_s": 0.01})
    simulator, _ = scattered(config, seed, 30)
    for index, crashed in enumerate(simulator.crashed):
        scene = Scene(simulator, index)
        if course != "road" or scene.car["y"] < 5.8:  # The paper's far wall has a margin of its own.
            assert scene.touches(1e-5) if crashed else not scene.touches(-1e-5)


def test_a_corridor_holds_every_obstacle_in_sight():
    near, far = (Simulator(scenario(sensors={"range_m": range_m}), 200) for range_m in (1.8, 12.0))
    scans = []
    for simulator in near, far:
        simulator.reset(np.arange(200))
        place(simulator, 1.0, np.linspace(0, 40, 200))
        scans.append(np.minimum(hold(simulator)[0], 1.8))
    np.testing.assert_allclose(*scans, atol=1e-6)


@pytest.mark.parametrize("vehicle", VEHICLES)
@settings(max_examples=10)
@given(start_m=st.floats(0.5, 2.5), speed=st.integers(3000, 30000), tick_s=st.floats(0.02, 0.5))
def test_a_fast_vehicle_cannot_cross_a_wall_one_centimetre_thick(tmp_path_factory, vehicle, start_m, speed, tick_s):
    floor = np.ones((600, 80), bool)
    floor[300] = False
    course = {"kind": "room", "map": save_map(tmp_path_factory.mktemp("m") / "m.png", floor), "cell_m": 0.01}
    fast = {"max_speed_m_s": 30, "speed_step_m_s": 10} | ({"steer_deg": 5} if vehicle == "bicycle" else {})
    vehicle = vehicle | {"forward_m_s": 30} if vehicle is SMALL_SLIDER else {"kind": vehicle} | fast
    simulator = Simulator(scenario(vehicle, course, episode={"tick_s": tick_s}))
    simulator.reset([0])
    place(simulator, 0.4, start_m)
    hold(simulator, speed, steps=50)
    assert simulator.outcome[0] == Outcome.WALL
    assert simulator.cars["y"][0] < 3.01


@settings(max_examples=25)
@given(seed=seeds, width=st.floats(1, 3), spacing=st.floats(0.7, 1.5), radius=st.floats(0.1, 0.4), boxes=st.booleans())
def test_a_corridor_is_passable_or_refused(seed, width, spacing, radius, boxes):
    course = {
        "width_m": width,
        "spacing_m": spacing,
        "radius_m": [radius] * 2,
        "along": [0, 1],
        "box_share": int(boxes),
    }
    try:
        config = scenario(course={"kind": "corridor"} | course, sensors={"range_m": 60})
    except InputError:
        return
    simulator = Simulator(config)
    simulator.reset([seed])
    y, x = np.ogrid[0:40:0.02, 0.12 : width - 0.12 : 0.01]
    fits = np.ones((y.size, x.size), bool)
    for it in simulator.obstacles[0][simulator.obstacles[0]["present"]]:
        rows = abs(y[:, 0] - it["y"]) < radius + 0.12
        fits[rows] &= np.maximum(abs(x - it["x"]), abs(y[rows] - it["y"])) > radius + 0.12
    labels = ndimage.label(fits)[0]
    assert set(labels[0]) & set(labels[-1]) - {0}


@settings(max_examples=20)
@given(
    seed=seeds, width=st.floats(2, 10), length=st.floats(2, 10), density=st.floats(0, 2), radius=st.floats(0.05, 0.3)
)
def test_a_generated_room_is_all_one_floor_and_starts_clear(seed, width, length, density, radius):
    course = {"kind": "room", "width_m": width, "length_m": length, "furniture_per_m2": density}
    simulator = Simulator(scenario({"kind": "differential", "radius_m": radius}, course))
    simulator.reset([seed])
    hold(simulator)
    assert not simulator.crashed[0]
    floor = np.pad(simulator.plans.clearance[simulator.cars["plan"][0]] > 0, 1)
    labels = ndimage.label(ndimage.distance_transform_edt(floor) * 0.05 > radius + 0.1)[0]
    areas = np.bincount(labels[labels > 0])
    assert areas.max() > 0.99 * areas.sum()  # A round table in a corner leaves a nook behind it.


def test_a_slider_in_a_room_never_turns():
    simulator = Simulator(scenario(SMALL_SLIDER, "room"), 8)
    simulator.reset(np.arange(8))
    assert not simulator.cars["heading"].any()


def test_the_rover_is_as_specified():
    config = load_config("rover")
    simulator = Simulator(config, 500)
    simulator.reset(np.arange(500))
    posts = simulator.obstacles[simulator.obstacles["present"]]
    for values, span in (posts["x"], (0, 2)), (posts["y"] % 1, (0.3, 0.7)), (posts["half_width"], (0.1, 0.25)):
        assert (values.min(), values.max()) == pytest.approx(span, abs=0.01)
    assert posts["round"].all()
    vehicle, sensors = config.vehicle, config.sensors
    assert vehicle.speeds_m_s == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    assert (vehicle.radius_m, vehicle.turn_rad_s(0), vehicle.delay_s) == pytest.approx((0.12, 1.5, 0.1), abs=1e-4)
    assert (sensors.count, sensors.mount_radius_m, sensors.range_m, sensors.beam_deg) == (16, 0.12, 1.8, 0)
    assert (sensors.noise_m, sensors.dropout_share, sensors.spike_share) == (0.01, 0.05, 0.02)
    assert (config.episode.period_s, config.episode.passes, config.episode.time_limit_s) == (0.1, 100, 1200)
