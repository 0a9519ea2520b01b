import numpy as np
import pytest

from raydrive.sim.fleet import Fleet
from raydrive.sim.pilot.actions import FASTER, HOLD, LEFT, SLOWER
from raydrive.sim.world import Outcome, Simulator
from support.scenes import hold, place, scenario

HALL = {"kind": "room", "width_m": 10.0, "length_m": 10.0, "furniture_per_m2": 0, "cell_m": 0.25}


def in_a_hall(**vehicle):
    simulator = Simulator(scenario(vehicle, HALL))
    simulator.reset([0])
    place(simulator, 5.0, 5.0)
    return simulator, simulator.cars[0]


def test_a_differential_drive_follows_its_circle():
    simulator, car = in_a_hall(kind="differential")
    hold(simulator, forward=600, turn=1500, steps=13)
    angle = 1.5 * 1.3
    assert (car["x"], car["y"]) == pytest.approx((5.4 - 0.4 * np.cos(angle), 5 + 0.4 * np.sin(angle)))


def test_a_bicycle_pivots_about_a_point_level_with_its_rear_axle():
    simulator, car = in_a_hall(kind="bicycle", wheelbase_m=0.2, steer_deg=30)
    radius = 0.2 / np.tan(np.radians(30))
    for _ in range(10):
        hold(simulator, forward=500, turn=30000)  # Far more than the steering allows.
        assert np.hypot(car["x"] - 5 - radius, car["y"] - 4.9) == pytest.approx(np.hypot(radius, 0.1))
    assert car["heading"] == pytest.approx(0.5 / radius)


def test_a_bicycle_cannot_turn_on_the_spot():
    simulator, car = in_a_hall(kind="bicycle")
    hold(simulator, turn=1000, steps=5)
    assert car["heading"] == 0


@pytest.mark.parametrize(
    ("vehicle", "field", "expected"),
    [
        ({"kind": "differential", "accel_m_s2": 0.5}, "forward", 0.15),
        ({"kind": "differential", "turn_accel_deg_s2": 90}, "turn", np.radians(27)),
        ({"kind": "bicycle", "steer_rate_deg_s": 20}, "steer", np.radians(6)),
        ({"kind": "differential", "speed_factor": 1.2}, "forward", 0.72),
    ],
)
def test_limits_hold_a_vehicle_back(vehicle, field, expected):
    simulator, car = in_a_hall(**vehicle)
    hold(simulator, forward=600, turn=1500, steps=3)
    assert car[field] == pytest.approx(expected)


def test_a_command_takes_effect_after_the_delay():
    simulator, car = in_a_hall(kind="differential", delay_s=0.2)
    speeds = []
    for forward in 100, 200, 300, 400, 500:
        hold(simulator, forward)
        speeds.append(float(car["forward"]))
    assert speeds == pytest.approx([0, 0, 0.1, 0.2, 0.3])


def test_faster_and_slower_step_through_the_speeds():
    fleet, speeds = Fleet(scenario(course=HALL, vehicle={"kind": "differential", "max_speed_m_s": 0.3})), []
    fleet.reset([0])
    for action in HOLD, FASTER, LEFT, FASTER, FASTER, SLOWER, SLOWER, SLOWER:
        fleet.step(np.array([action]))
        speeds.append(float(fleet.simulator.cars["forward"][0]))
    assert speeds == pytest.approx([0.1, 0.2, 0.2, 0.3, 0.3, 0.2, 0.1, 0.1])


def test_a_room_counts_each_tile_once():
    simulator, car = in_a_hall(kind="differential")
    place(simulator, 5.25, 5.25)
    hold(simulator)
    before = int(car["passed"])
    hold(simulator, forward=500, steps=20)
    hold(simulator, forward=-500, steps=20)
    assert car["passed"] - before == 2


@pytest.mark.parametrize("one_way", [False, True])
def test_turning_back_ends_only_a_one_way_corridor(one_way):
    simulator = Simulator(scenario(course={"kind": "corridor", "one_way": one_way}))
    simulator.reset([0])
    hold(simulator, turn=1000, steps=22)
    assert not simulator.done[0]
    hold(simulator, turn=1000, steps=5)
    assert (simulator.outcome[0] == Outcome.WALL) == one_way


def motors(cars=1, **vehicle):
    simulator = Simulator(scenario({"kind": "differential"} | vehicle, HALL, episode={"passes": 0}), cars)
    simulator.reset(np.arange(cars))
    place(simulator, 5.0, 5.0)
    return simulator


def test_speed_follows_a_command_with_the_motors_time_constant():
    simulator = motors(lag_s=0.3)
    hold(simulator, forward=400, steps=3)
    assert simulator.cars["forward"][0] == pytest.approx(0.4 * (1 - 1 / np.e))


@pytest.mark.parametrize(("forward", "turn", "moves"), [(30, 0, (0, 0)), (300, 0, (0.26, 0)), (0, 1500, (0, 1.0))])
def test_friction_takes_the_same_from_each_wheel(forward, turn, moves):
    simulator = motors(dead_band_m_s=0.04)  # The wheels are 0.16 m apart, so that turn asks 0.12 m/s of each.
    hold(simulator, forward=forward, turn=turn)
    assert (simulator.cars["forward"][0], simulator.cars["turn"][0]) == pytest.approx(moves)


def test_unequal_wheels_drive_a_circle_to_either_side():
    simulator = motors(20, imbalance_share=0.1)
    hold(simulator, forward=300, steps=10)
    assert set(simulator.cars["heading"].round(4)) == {-0.1875, 0.1875}  # 0.03 m more, over 0.16 m.


def test_the_battery_has_sagged_by_half_its_share_in_half_the_time():
    simulator = motors(sag_share=0.2)
    hold(simulator, steps=1500)
    hold(simulator, forward=100)
    assert simulator.cars["forward"][0] == pytest.approx(0.09)


def test_slip_only_ever_loses_speed():
    simulator = motors(200, slip_share=0.1)
    hold(simulator, forward=100)
    speeds = simulator.cars["forward"]
    assert 0.09 <= speeds.min() < speeds.max() <= 0.1 and speeds.mean() == pytest.approx(0.095, abs=0.0005)


@pytest.mark.parametrize(("gap_m", "crashes"), [(0.26, False), (0.24, True)])
def test_a_rectangle_that_spins_sweeps_its_corners(gap_m, crashes):
    simulator = motors(width_m=0.3, length_m=0.4)  # They are 0.25 m from its centre.
    place(simulator, gap_m, 5.0)
    hold(simulator, turn=300, steps=60)
    assert simulator.crashed[0] == crashes
