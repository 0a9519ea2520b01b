"""raydrive calibrate, on virtual boards whose motors it is not told about, and on the sketch itself."""

import tomllib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from raydrive.firmware_stub.folder import Firmware
from raydrive.hil import BoardServer, Faults, PortSettings, Remote, open_port
from raydrive.hil.calibration.procedure import calibrate
from raydrive.hil.calibration.saving import config_for, save
from raydrive.hil.calibration.session import Halted
from raydrive.hil.protocol import AT_REST, Decoder, Drive, State, encode
from raydrive.hil.sources.board import BoardSource
from raydrive.hil.virtual.wall import COUNTS_PER_M, HiddenMotors, WallBoard, WallRobot
from raydrive.sim.config import for_practice, load_config
from raydrive.sim.errors import InputError, LinkError
from support.chip import with_hardware
from support.standin import StandIn, build_standin
from support.tools import raydrive, raydrive_json

THREE = load_config("rover-sonar", {"sensors.angles_deg": [-45, 0, 45]})
ROBOTS = {
    "three": THREE,
    "ring": load_config("rover-sonar"),
    "lasers": load_config("rover-sonar", {"sensors.extends": "tof", "sensors.angles_deg": [-90, -45, -15, 15, 45, 90]}),
    "car": load_config("car"),
}


class BoardInProcess:
    """A port on which the board has answered by the time that a write returns."""

    name, settings = "the board", PortSettings("", timeout_s=60)

    def __init__(self, board):
        self.board, self.said = board, b""

    def write(self, data):
        self.said += self.board.receive(data, 0)

    def read(self, timeout_s):
        said, self.said = self.said, b""
        return said

    def close(self):
        pass


def served(config=THREE, hidden=None, seed=0, **options):
    return BoardServer(config, seed, lockstep=True, wall=hidden or HiddenMotors.drawn(seed), **options)


def assert_found(found, hidden):
    hardware, (left, right) = found.hardware, hidden.full_speeds_m_s
    assert hardware["start_duty"] == pytest.approx(hidden.start_duties, rel=0.1)
    assert hardware["full_speed_m_s"] == pytest.approx(hidden.full_speeds_m_s, rel=0.1)
    assert found.imbalance_share == pytest.approx(2 * (left - right) / (left + right), rel=0.1)
    assert (hardware["track_m"], found.lag_s) == pytest.approx((hidden.track_m, hidden.lag_s), rel=0.1)


@pytest.mark.parametrize(
    ("robot", "seed", "faults", "wrong"),
    [
        ("three", 1, {"signs": (-1, 1), "swapped": (0, 2)}, ["left_motor"]),
        ("ring", 2, {"signs": (1, -1), "swapped": (0, 5)}, ["right_motor"]),
        ("three", 0, {"start_duties": (0.12, 0.12), "full_speeds_m_s": (2.0, 1.8)}, []),
        ("lasers", 3, {"signs": (-1, -1), "counts_per_m": (230, -230)}, ["left_motor", "right_motor", "right_encoder"]),
    ],
)
def test_it_finds_each_constant_and_each_crossed_wire_in_a_room_of_1_5_m(robot, seed, faults, wrong):
    hidden = replace(HiddenMotors.drawn(seed), **faults)
    board = WallBoard(ROBOTS[robot], seed, True, Faults(), None, hidden)
    found = calibrate(BoardSource(BoardInProcess(board)), ROBOTS[robot])
    assert_found(found, hidden)
    assert found.reversed == found.hardware["reversed"] == wrong
    first, second = hidden.swapped
    assert found.misplaced == ({first: second, second: first} if second else {})
    assert found.hardware.get("counts_per_m") == (hidden.counts_per_m and pytest.approx(230, rel=0.03))
    assert (board.interlock.velocity, board.robot.outcome) == (AT_REST, 0)


def test_it_measures_a_cars_throttle_and_steering():
    hidden = replace(HiddenMotors.drawn(2, car=True), signs=(1, -1))
    with served(ROBOTS["car"], hidden, 2) as server:
        found = calibrate(open_port(server.port), ROBOTS["car"])
    measured = [found.lag_s, *(found.hardware[key] for key in ("start_duty", "full_speed_m_s", "steer_lock_us"))]
    truth = [hidden.lag_s, hidden.start_duties[0], hidden.full_speeds_m_s[0], hidden.steer_lock_us]
    assert measured == pytest.approx(truth, rel=0.1) and found.reversed == ["steering"]
    assert found.hardware["steer_centre_us"] == pytest.approx(hidden.steer_centre_us, abs=10)


def test_a_board_that_keeps_its_constants_to_itself_is_measured_in_the_simulators_terms():
    hidden = HiddenMotors(start_duties=(0.3, 0.3), full_speeds_m_s=(0.945, 0.855), track_m=0.16, lag_s=0.25)
    with served(hidden=hidden) as server:
        server.board._answer = lambda _: b""
        found = calibrate(open_port(server.port), with_hardware(THREE, track_m=0.15))
    # The board gives 0.25 + 0.75 * speed / 0.8, and the wheels then do 0.9 * (duty - 0.3) / 0.7.
    truth = {"speed_factor": 1.205, "dead_band_m_s": 0.0643, "imbalance_share": 0.1, "lag_s": 0.25}
    assert found.vehicle == pytest.approx(truth, rel=0.1) and not found.hardware


def test_the_command_changes_only_what_it_measured_and_both_train_and_firmware_read_it(tmp_path):
    path, hidden = tmp_path / "robot.toml", replace(HiddenMotors.drawn(4), swapped=(1, 2))
    lines = ["# Mine.", 'extends = "rover-sonar"', 'hardware.board = "pico"  # New.', "[sensors]"]
    before = "\r\n".join([*lines, "angles_deg = [-45, 0, 45]", ""])
    path.write_bytes(b"\xef\xbb\xbf" + before.encode())
    with served(hidden=hidden) as server:
        assert "--arm" in raydrive("calibrate", "--port", server.port, "--out", path, status=2).stderr
        assert server.board.interlock.session == 0
        result = raydrive_json("calibrate", "--port", server.port, "--arm", "--out", path, input="")
    assert_found(SimpleNamespace(**result), hidden)
    assert set(before.split("\r\n")) <= set(path.read_bytes().decode().split("\r\n"))
    config = load_config(path)
    low, high = for_practice(config).vehicle.lag_s
    assert low < config.vehicle.lag_s == result["lag_s"] < high
    robot = Firmware.of(config).robot
    assert (robot.board.macro, robot.order, robot.track_m) == ("PICO", (0, 2, 1), result["hardware"]["track_m"])

    found = SimpleNamespace(**result, practice={"lag_s": [0.1, 0.2]})
    save(tmp_path / "new.toml", server.board.info, found)
    assert Firmware.of(load_config(tmp_path / "new.toml")).robot.spec.sensors.angles_deg == (315, 0, 45)
    (tmp_path / "parts.toml").write_text('hardware = {motors = "tb6612"}')
    assert not save(tmp_path / "parts.toml", server.board.info, found)
    assert tomllib.loads((tmp_path / "parts.toml").read_text()) == {"hardware": {"motors": "tb6612"} | found.hardware}
    path.write_text('extends = "rover"')
    with pytest.raises(InputError, match="another robot"):
        config_for(path, server.board.info)


@pytest.mark.parametrize(
    ("trouble", "error", "cause"),
    [
        (lambda board, remote: remote.stop(), Halted, "the user"),
        (lambda board, remote: remote.quit(), Halted, "the user"),
        (lambda board, remote: board.interlock.watch(1e9), Halted, "watchdog"),
        (lambda board, remote: board.boot(), LinkError, "has reset"),
        (lambda board, remote: setattr(board, "faults", Faults(dead=(1,))), Halted, "Sensor 1 gives no reading"),
        (lambda board, remote: setattr(board, "frozen_scan", np.float32([1, 0.05, 1])), Halted, "only 0.05 m"),
        (lambda board, remote: setattr(board, "frozen_scan", board.robot.scan.copy()), Halted, "do not change"),
        (lambda board, remote: setattr(board, "jammed", True), Halted, "do not change"),
    ],
)
def test_any_stop_ends_it_at_once(trouble, error, cause):
    remote, port = Remote(), BoardInProcess(WallBoard(THREE, 0, True, Faults(), None, HiddenMotors()))
    board, step, moved = port.board, port.board.step, []

    def troubled(now):
        if not moved and board.steps > 400 and board.interlock.velocity[0] > 0:
            trouble(board, remote)
            moved.append(True)
        elif moved:
            moved.append(any(board.interlock.velocity))
        return step(now)

    board.step = troubled
    with pytest.raises(error, match=cause):
        calibrate(BoardSource(port), THREE, remote)
    assert board.interlock.velocity == AT_REST and board.interlock.state is not State.ARMED
    assert sum(moved) <= (25 if "change" in cause else 8) and not board.robot.outcome


def test_motors_with_no_power_are_named():
    with served(hidden=HiddenMotors(start_duties=(0.9, 0.9))) as server, pytest.raises(Halted, match="did not move"):
        calibrate(open_port(server.port), THREE)


class SketchAtAWall:
    """The port of a sketch whose pins drive the hidden motors. Its time moves on only while the host waits."""

    name, settings = "the sketch", PortSettings("", timeout_s=60)

    def __init__(self, folder, hidden):
        self.board, self.decoder = StandIn(folder), Decoder()
        believed = Drive(session=0, span_mm=150, start_duties=(0, 0), full_speeds_mm_s=(1, 1), sensor_order=())
        self.robot = WallRobot(load_config(THREE, {"sensors.groups": 1}), 0, hidden, believed)
        self.write, self.due_ms = self.board.send, self.board.now_ms

    def read(self, timeout_s):
        self.board.set_ranges(np.nan_to_num(self.robot.scan, nan=np.inf, posinf=np.inf))
        self.due_ms += 100 / 3
        data = self.board.run(self.due_ms - self.board.now_ms)
        self.robot.tick(np.array(self.board.duties) / 255)
        self.board.set_counts_s(self.robot.speeds_m_s * self.robot.hidden.counts_per_m)
        return data

    def close(self):
        pass


def test_the_sketch_is_calibrated_through_its_pins_whatever_its_config_had_wrong(tmp_path):
    hidden = replace(HiddenMotors.drawn(5), signs=(1, -1), swapped=(0, 1), counts_per_m=(230, 230))
    wrong = {"reversed": ["left_motor", "right_motor"], "sensor_order": [0, 2, 1], "start_duty": [0.3, 0.27]}
    config = with_hardware(THREE, board="pico", encoders="quadrature", counts_per_m=COUNTS_PER_M, **wrong)
    Firmware.of(config).write(tmp_path / "robot")
    board = BoardSource(SketchAtAWall(build_standin(tmp_path / "robot", "pico"), hidden))
    board.live, board._read_in_lockstep = False, lambda: board.port.read(0)
    found = calibrate(board, THREE).hardware
    assert Decoder().feed(encode(board.drive)) == [board.drive]
    assert (found["reversed"], found["sensor_order"]) == (["right_motor"], [1, 0, 2])
    measured = [*found["start_duty"], *found["full_speed_m_s"], found["track_m"], found["counts_per_m"]]
    assert measured == pytest.approx([*hidden.start_duties, *hidden.full_speeds_m_s, hidden.track_m, 230], rel=0.1)
