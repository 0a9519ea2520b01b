"""The nearby points, the reflex and the check of motion, held against the simulator's own geometry."""

import numpy as np
import pytest

from raydrive.agent.judging import drive
from raydrive.sim import Fleet, InputError, Simulator, load_config
from raydrive.sim.pilot import Fault, Pilot, Reflex, Spec
from raydrive.sim.pilot.actions import FASTER, HOLD, LEFT
from support.scenes import hold, place, save_map, scenario

BOX = {"course.kind": "room", "course.width_m": 4, "course.length_m": 4, "course.furniture_per_m2": 0}
ROAMING = {"episode.passes": 0, "episode.time_limit_s": 60}
HALL = {"kind": "room", "width_m": 10.0, "length_m": 10.0, "furniture_per_m2": 0, "cell_m": 0.25}
SPINS = [[1, 0], [0, -1], [0, 1]]


def always(action):
    return lambda fleet: np.full(len(fleet), action)


@pytest.mark.parametrize(
    "worse", [{}, {"sensors.delay_s": 0.3}, {"sensors.refresh_s": 0.4}, {"sensors.min_range_m": 0.25}]
)
@pytest.mark.parametrize("preset", ["rover", "car"])
def test_a_driver_that_floors_it_at_a_wall_never_touches_it(preset, worse):
    config = load_config(preset, BOX | worse | {"episode.passes": 0, "episode.time_limit_s": 12})
    assert not drive(config, always(FASTER), np.arange(500))["crashed"].any()
    assert drive(config, always(FASTER), np.arange(20), reflex=False)["crashed"].mean() > 0.5


@pytest.mark.parametrize(
    "worse", [{"sensors.delay_s": 4}, {"vehicle.accel_m_s2": 0.05}, {"sensors.angles_deg": [90, 270]}]
)
def test_a_robot_that_could_not_stop_is_refused(worse):
    with pytest.raises(InputError, match="could not stop for a wall"):
        load_config("rover", worse)


def test_a_size_in_centimetres_is_named_as_the_cause():
    with pytest.raises(InputError, match=r"18 m long\. Check that its size is in metres"):
        load_config("home", {"vehicle.radius_m": 9})


@pytest.mark.parametrize("motors", [{}, {"speed_factor": 1.1, "dead_band_m_s": 0.04}])
def test_points_stay_on_the_walls_as_the_robot_moves_and_turns(motors):
    sensors = {"count": 3, "angles_deg": [-45, 0, 45], "mount_radius_m": 0.1}
    config = scenario({"kind": "differential"} | motors, HALL, sensors=sensors)
    fleet = Fleet(config, reflex=True)
    fleet.reset([0])
    place(fleet.simulator, 9.0, 8.9, 0.3)
    fleet.pilot.restart()
    for action in [FASTER] * 3 + [HOLD] * 12 + [LEFT] * 14:
        fleet.step(np.array([action]))
    car, (ahead, right) = fleet.simulator.cars[0], fleet.pilot.points_m(0).T
    x, y = car["x"] + ahead * car["sin"] + right * car["cos"], car["y"] + ahead * car["cos"] - right * car["sin"]
    assert np.minimum(abs(x - 10), abs(y - 10)).max() < 0.01
    assert (np.degrees(np.arctan2(right, ahead)) > 90).any()  # Long out of every beam.


def seeing(scans, **tables):
    pilot = Pilot(Spec.of(scenario(sensors={"mount_radius_m": 0.12, "min_range_m": 0.02}, **tables)))
    for ahead_m in scans:
        pilot.observe(np.array([[ahead_m] + [np.inf] * 15], np.float32))
        velocity = pilot.command(np.array([HOLD]))[1]
    return pilot, velocity[0]


def test_a_spike_is_ignored_and_two_returns_are_not():
    assert seeing([np.inf, np.inf, 0.05])[0].did[0] == Reflex.FOLLOWED
    assert seeing([np.inf, 0.06, 0.05])[0].did[0] != Reflex.FOLLOWED


@pytest.mark.parametrize(("angles_deg", "points"), [([-45, 0, 45], 3), ([-20, 0, 20], 0)])
def test_wide_beams_are_trusted_at_once_unless_they_overlap(angles_deg, points):
    pilot = Pilot(Spec.of(scenario(sensors={"count": 3, "angles_deg": angles_deg, "beam_deg": 30})))
    for ahead_m in np.inf, 0.5:
        pilot.observe(np.array([[np.inf, ahead_m, np.inf]], np.float32))
    assert len(pilot.points_m(0)) == points


def test_one_dropout_removes_no_point_and_a_way_that_stays_clear_does():
    assert len(seeing([0.5, 0.49, np.inf])[0].points_m(0)) == 1
    assert len(seeing([0.5, 0.49, 1.5, 1.49, 1.48])[0].points_m(0)) == 0


def test_a_reading_at_the_minimum_range_is_touching():
    pilot, velocity = seeing([np.inf, 0.02])
    assert pilot.points_m(0) == pytest.approx(np.array([[0.12, 0]]), abs=0.001) and velocity[0] == 0


def test_it_steers_round_a_thing_before_it_stops_for_it():
    played = drive(load_config("rover", {"episode.time_limit_s": 20}), always(FASTER), np.arange(40))
    assert not played["crashed"].any() and np.median(played["distance_m"]) > 5 and played["filtered"].any()


def test_a_turn_on_the_spot_keeps_its_direction():
    pilot, turns = Pilot(Spec.of(scenario({"kind": "differential", "actions": SPINS}))), []
    for scores in [[0, 2, 1], [0, 1, 2]] * 5:
        pilot.observe(np.full((1, 16), np.inf, np.float32))
        turns.append(pilot.command(np.array([scores], np.float32))[1][0, 2])
    assert set(turns) == {-1500}


@pytest.mark.parametrize("vehicle", [{"kind": "bicycle"}, {"kind": "differential", "width_m": 0.24, "length_m": 0.5}])
def test_a_long_body_backs_out_of_a_dead_end(vehicle, tmp_path):
    floor = np.zeros((80, 60), bool)
    floor[1:50, 1:59] = floor[50:70, 25:35] = True  # A slot 0.5 m wide, off a room.
    course = {"kind": "room", "map": save_map(tmp_path / "slot.png", floor), "cell_m": 0.05}
    fleet = Fleet(scenario(vehicle, course, sensors={"mount_radius_m": 0.09, "beam_deg": 20}))
    fleet.reset([0])
    place(fleet.simulator, 1.5, 2.6)
    fleet.pilot.restart()
    did, ys = set(), []
    for _ in range(400):
        fleet.step(np.array([HOLD]))
        did.add(fleet.pilot.did[0])
        ys.append(fleet.simulator.cars["y"][0])
    assert Reflex.BACKING in did and max(ys) > 3 and min(ys) < 2.3 and not fleet.simulator.crashed[0]


def test_with_no_sensor_behind_it_backs_only_as_far_as_it_has_come():
    config = scenario({"kind": "bicycle"}, HALL, sensors={"count": 5, "angles_deg": [-60, -30, 0, 30, 60]})
    fleet = Fleet(config)
    fleet.reset([0])
    place(fleet.simulator, 5.0, 9.79)
    fleet.pilot.restart()
    fleet.pilot.observe(hold(fleet.simulator)[0])
    for _ in range(100):
        fleet.step(np.array([HOLD]))
        assert 9.78 < fleet.simulator.cars["y"][0] < 9.85


def test_a_robot_that_stays_near_one_spot_is_stuck_and_the_reflex_moves_it_on():
    config = scenario(course=HALL, episode={"passes": 0, "time_limit_s": 25})
    circling, moved_on = (drive(config, always(LEFT), np.arange(5), reflex=reflex) for reflex in (False, True))
    assert circling["stuck"].all() and not circling["succeeded"].any()
    assert moved_on["succeeded"].all()


@pytest.mark.parametrize(("mm_s", "seconds", "stuck"), [(28, 25, True), (32, 25, False), (0, 19.5, False)])
def test_stuck_is_within_30_cm_of_one_spot_for_20_s(mm_s, seconds, stuck):
    simulator = Simulator(scenario(course=HALL))
    simulator.reset([0])
    hold(simulator, forward=mm_s, steps=round(10 * seconds))
    assert simulator.stuck[0] == stuck


def facing_a_wall(preset, cars=50, **more):
    config = load_config(preset, BOX | ROAMING | more)
    simulator = Simulator(config, cars)
    simulator.reset(np.arange(cars))
    place(simulator, 2.0, np.linspace(3.0, 3.5, cars), np.linspace(-0.2, 0.2, cars))
    return simulator, Pilot(Spec.of(config), cars)


ROBOTS = [("rover", {}), ("rover-sonar", {}), ("rover-sonar", {"sensors.angles_deg": [-45, 0, 45]}), ("car", {})]


@pytest.mark.parametrize(("preset", "more"), ROBOTS)
def test_stalled_wheels_are_stopped_within_3_s(preset, more):
    (simulator, pilot), stopped = facing_a_wall(preset, **more), False
    for _ in range(30):
        pilot.observe(hold(simulator)[0])
        stopped |= (pilot.command(np.full(50, FASTER))[0] == pilot.spec.stop) & (pilot.fault == Fault.STALLED)
    assert stopped.mean() >= 0.9


@pytest.mark.parametrize(("preset", "more"), ROBOTS)
def test_a_frozen_line_stops_the_robot_before_contact(preset, more):
    simulator, pilot = facing_a_wall(preset, **more)
    scan = hold(simulator)[0]
    for step in range(80):
        pilot.observe(scan)
        fresh = simulator.step(pilot.command(np.full(50, FASTER))[1])
        scan = fresh.copy() if step < 4 else scan
    assert not simulator.crashed.any() and (pilot.fault == Fault.FROZEN).mean() >= 0.9


def test_a_wall_alongside_that_never_changes_is_no_fault():
    sensors = {"count": 6, "angles_deg": [-90, -45, -15, 15, 45, 90], "beam_deg": 25, "mount_radius_m": 0.12}
    fleet = Fleet(scenario(course=HALL, sensors=sensors), reflex=False)
    fleet.reset([0])
    place(fleet.simulator, 9.7, 1.0)
    fleet.pilot.restart()
    for _ in range(80):
        fleet.step(np.array([FASTER]))
        assert fleet.pilot.fault[0] == Fault.SOUND
    assert np.isfinite(fleet.simulator.scan[0, 3]) and fleet.simulator.cars["y"][0] > 5


def test_turning_out_into_open_floor_is_no_frozen_line():
    pilot = Pilot(Spec.of(load_config("home")), reflex=False)
    for step in range(60):
        pilot.observe(np.array([[0.3 + step % 2 / 1000, np.inf, 0.3] if step < 10 else [np.inf] * 3], np.float32))
        pilot.command(np.array([0 if step < 8 else 4]))
        assert pilot.fault[0] == Fault.SOUND


def test_commands_that_were_withheld_are_no_stall():
    simulator, pilot = facing_a_wall("rover")
    for _ in range(60):
        pilot.observe(hold(simulator)[0])
        pilot.command(np.full(50, FASTER))
        pilot.withhold()
    assert not pilot.fault.any()
