"""The sketch for every board, sensor and motor driver, against a stand-in for Arduino's API."""

import math
from functools import cache

import numpy as np
import pytest

from raydrive.agent.quantise import Reference
from raydrive.firmware_stub.choices import Mode
from raydrive.firmware_stub.folder import Firmware
from raydrive.hil.protocol import Answer, Hello, Info, Odometry, Query, Scan, State
from raydrive.sim.config import load_config
from support.chip import chip_of, firmware_for, with_hardware
from support.emulated import COUNTS_PER_M, SESSION, Bench, Wheels
from support.standin import CORES, StandIn, build_standin, compile_standin

# Every board meets sonars, lasers, an H-bridge and an ESC.
ROBOTS = [
    ("uno", "hc-sr04", "drv8833", "single"),
    ("uno", "vl53l0x", "esc", "none"),
    ("mega", "vl53l1x", "tb6612", "quadrature"),
    ("mega", "hc-sr04", "esc", "none"),
    ("uno-r4", "hc-sr04", "l298n", "single"),
    ("uno-r4", "vl53l1x", "esc", "none"),
    ("esp32", "vl53l0x", "drv8833", "quadrature"),
    ("esp32", "hc-sr04", "esc", "none"),
    ("pico", "hc-sr04", "tb6612", "quadrature"),
    ("pico", "vl53l1x", "esc", "none"),
]
LASERS = [robot for robot in ROBOTS if robot[1] != "hc-sr04"]
COUNTED = [robot for robot in ROBOTS if robot[3] != "none"]
RANGES_M, AHEAD = [0.25, 0.6, 1.1, 0.4], (300, 0, 0)


def each(robots):
    return pytest.mark.parametrize("robot", robots, ids="-".join)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(board, sensor, motors, encoders, **more):
        sensors = {
            "sensors.extends": "hc-sr04" if sensor == "hc-sr04" else "tof",
            "sensors.angles_deg": [0, 30, -30, 90],
        }
        config = load_config("car" if motors == "esc" else "rover", sensors | {"sensors.range_m": 1.2})
        hardware = {"board": board, "sensor": sensor, "motors": motors, "encoders": encoders, **more}
        folder = tmp_path_factory.mktemp("standin") / "robot"
        Firmware.of(with_hardware(config, counts_per_m=COUNTS_PER_M, **hardware)).write(folder)
        return build_standin(folder, board)

    return build


def started(folder):
    bench = Bench(StandIn(folder))
    bench.board.set_ranges(RANGES_M)
    bench.wait(300)
    return bench


@pytest.fixture
def bench(built, robot):
    return started(built(*robot))


def assert_ranges(bench, expected):
    np.testing.assert_allclose(bench.next_scan().ranges_m, expected, atol=0.003)


@each(ROBOTS)
def test_ranges_arrive_on_time_across_the_wrap_of_the_clock(bench):
    scans = bench.wait(3000)
    assert len(scans) == 30 and max(max(scan.ages) for scan in scans) <= bench.newest(Info).refresh_ms / 10 + 1
    np.testing.assert_allclose([scan.ranges_m for scan in scans], [RANGES_M] * 30, atol=0.003)
    bench.board.set_ranges([math.inf, math.nan, 1.5, 0.4])
    bench.wait(200)
    assert_ranges(bench, [math.inf, math.nan, math.inf, 0.4])


@each(ROBOTS)
def test_the_motors_obey_and_stop_for_good_when_the_host_dies(bench, robot):
    board, car = bench.board, robot[2] == "esc"
    assert bench.answer(0, AHEAD, arm=False) == (0, 0)
    # A quarter of the duty, and 0.275 and 0.125 m/s of 0.8. For the car, a tenth, 0.2 m/s of 5, and half lock.
    assert bench.answer(3, (200, 0, 289 if car else 1000)) == pytest.approx((68, 200) if car else (129, 94), abs=1)
    assert bench.answer(1, (-900, 0, 0)) == pytest.approx((-77, 0) if car else (-135, -135), abs=5)
    assert min(bench.answer(0, AHEAD)[: 2 - car]) > 0
    bench.wait(200)
    assert board.duties[0] > 0
    bench.wait(45)
    assert board.duties == (0, 0)
    for _ in range(3):
        bench.send(Hello(SESSION))
        assert bench.answer(0, AHEAD) == (0, 0)
    assert bench.next_scan().state is State.TIMED_OUT and not board.has_reset()


@each(ROBOTS)
def test_the_chips_own_watchdog_stops_a_hung_sketch(bench):
    assert bench.answer(0, AHEAD)[0] > 0
    bench.board.hang()
    bench.wait(135)
    assert bench.board.has_reset() and bench.board.duties == (0, 0)


@each(ROBOTS[1:2])
def test_an_esc_is_tapped_twice_to_reverse(bench):
    bench.answer(0, AHEAD)
    pulses = []
    for _ in range(4):
        bench.answer(1, (-300, 0, 0))
        bench.wait(45)
        pulses.append(bench.board.duties[0])
    assert pulses == [-77, 0, -77, -77]


@each(LASERS)
def test_a_frozen_bus_cannot_hold_up_the_watchdog(built, robot):
    # It freezes just before the watchdog is due, in each of the transfers of a turn.
    for transfers in range(24):
        bench = started(built(*robot))
        assert bench.answer(0, AHEAD)[0] > 0
        due_ms = bench.board.now_ms - 4 + 250
        bench.wait(205 + 10 * (transfers % 4))
        bench.board.jam_bus(99, transfers // 4 * 2 + transfers % 2)
        while bench.board.duties != (0, 0):
            bench.wait(0.5)
        assert bench.board.now_ms <= due_ms
    scans = bench.wait(5000)
    assert len(scans) >= 49 and np.isnan([scan.ranges_m for scan in scans[3:]]).all()
    assert not bench.board.has_reset()


@each(LASERS)
def test_a_sensor_that_jams_the_bus_or_loses_power_is_started_again_once_the_motors_are_off(bench):
    bench.board.jam_bus(2, 0)
    bench.wait(400)
    assert_ranges(bench, [math.nan] * 4)
    bench.wait(1300)
    assert_ranges(bench, RANGES_M)

    bench.board.plug_laser(1, True)  # It forgets its address.
    for _ in range(20):
        assert bench.answer(0, AHEAD)[0] > 0
    assert_ranges(bench, [0.25, math.nan, 1.1, 0.4])
    bench.wait(500)
    assert_ranges(bench, RANGES_M)


@each(LASERS)
def test_a_sensor_that_is_missing_at_boot_affects_only_its_own_channel(built, robot):
    board = StandIn(built(*robot))
    board.plug_laser(0, False)
    board.set_ranges(RANGES_M)
    np.testing.assert_allclose(Bench(board).wait(500)[-1].ranges_m, [math.nan, *RANGES_M[1:]], atol=0.001)


@each(COUNTED)
def test_encoders_hold_the_speed_and_give_the_odometry(bench):
    assert not [message for message in bench.messages if isinstance(message, Odometry)]
    wheels = Wheels(bench)
    np.testing.assert_allclose(wheels.drive((250, 0, 0), 4), 0.25, rtol=0.02)
    np.testing.assert_allclose(wheels.drive((200, 0, -1000), 4), [0.125, 0.275], rtol=0.03)
    assert bench.newest(Odometry).measured == pytest.approx((0.2, 1.0), rel=0.12)
    np.testing.assert_allclose(wheels.drive((-150, 0, 0), 3), -0.15, rtol=0.04)
    wheels.assert_odometry()
    kinds = [type(message) for message in bench.messages[-20:]]
    assert kinds.count(Odometry) == kinds.count(Scan) == 10


@each(COUNTED[-1:])
@pytest.mark.parametrize("counted", [(1, -1), (0, 1)], ids=["backwards", "loose"])
def test_a_faulty_encoder_cannot_make_a_wheel_run_away(bench, counted):
    wheels = Wheels(bench, counted=counted)
    assert max(wheels.drive(AHEAD, 4)) < 0.31 and wheels.fastest < 0.33


def test_the_config_mends_crossed_wires(built):
    bench = started(built(*COUNTED[-1], reversed=("left_motor", "right_encoder"), sensor_order=(0, 3, 1, 2)))
    assert_ranges(bench, np.take(RANGES_M, [0, 3, 1, 2]))
    wheels = Wheels(bench, wired=(-1, 1), counted=(1, -1))
    np.testing.assert_allclose(wheels.drive((200, 0, 1000), 4), [0.275, 0.125], rtol=0.03)
    wheels.assert_odometry()


@pytest.mark.parametrize("board", ["uno-r4", "esp32", "pico"])
def test_the_modes_that_hold_a_policy_work_on_the_other_boards(tmp_path, board):
    chip = chip_of("rover-sonar")
    bench = Bench(StandIn(build_standin(firmware_for(chip, tmp_path / "a", Mode.PROCESSOR, board=board), board)))
    ranges_mm = np.linspace(300, 1700, 16).astype(np.uint16)
    bench.send(Query(SESSION, 1, True, tuple(ranges_mm.tolist())))
    bench.wait(20)
    assert bench.newest(Answer).velocity == tuple(Reference(chip).decide(ranges_mm[None]).velocity[0])

    bench = Bench(StandIn(build_standin(firmware_for(chip, tmp_path / "b", Mode.STANDALONE, board=board), board)))
    bench.board.set_ranges(ranges_mm / 1000 + 0.5)
    for running in True, False:
        assert (bench.wait(400)[-1].state is State.ARMED) == (bench.board.duties != (0, 0)) == (not running)
        bench.board.set_pin(bench.board.wiring.button, False)
        bench.wait(50)
        bench.board.set_pin(bench.board.wiring.button, True)
    assert bench.board.duties == (0, 0)


@pytest.mark.parametrize(("robot", "other"), list(zip(ROBOTS[::2], [*CORES, "uno"][1:], strict=True)))
def test_a_build_for_another_board_does_not_compile(built, robot, other):
    assert "This sketch is for a" in compile_standin(built(*robot), other, "-fsyntax-only", "-Wfatal-errors").stderr
