"""raydrive firmware, and the host port that it writes."""

import re
import subprocess
from itertools import product
from pathlib import Path

import pytest
from msgspec.structs import replace

from raydrive.cli.commands import firmware
from raydrive.firmware_stub.boards import BOARDS
from raydrive.firmware_stub.choices import Mode, Target
from raydrive.firmware_stub.folder import Firmware
from raydrive.firmware_stub.policy import Budget, c_export
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from support.chip import chip_of
from support.emulated import Wiring
from support.tools import raydrive, raydrive_json, require


def rover(*overrides):
    return load_config("rover", overrides)


def write_firmware(config, out, target=Target.ARDUINO, force=False):
    return Firmware.of(config, target=target).write(out, force)


def defines(folder):
    return dict(re.findall(r"^#define RD_(\w+) (.+?)(?: /\*.*)?$", (folder / "rd_config.h").read_text(), re.MULTILINE))


def test_options_reach_the_header_and_edits_are_kept(tmp_path):
    out = tmp_path / "my-robot"
    result = raydrive_json("firmware", "rover", "--out", out, "--max-speed", 0.45, "--watchdog-ms", 400)
    assert {"my-robot.ino", "rd_config.h"} < set(result["files"]) == {path.name for path in out.iterdir()}
    expected = {"CHANNELS": "16", "PERIOD_US": "100000UL", "MAX_FORWARD_MM_S": "450", "WATCHDOG_MS": "400"}
    assert expected.items() <= defines(out).items()

    (out / "rd_config.h").write_text("my pins")
    assert "--force" in raydrive("firmware", "--out", out, status=2).stderr
    assert (out / "rd_config.h").read_text() == "my pins"


def test_force_replaces_only_its_own_files(tmp_path):
    out = tmp_path / "robot"
    write_firmware(rover(), out)
    (out / "notes.txt").write_text("mine")
    write_firmware(rover("sensors.count=3", "sensors.angles_deg=[0, 30.5, -30.5]"), out, force=True)
    assert defines(out)["ANGLES_CDEG"] == "{0, 3050, 32950}"
    assert (out / "notes.txt").read_text() == "mine"


def test_the_current_folder_names_the_sketch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Path(f"{tmp_path.name}.ino") in write_firmware(rover(), Path())


TOF = "sensors.extends=tof"


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["sensors.count=17"], "pins for 16"),
        (["sensors.range_m=8"], "HC-SR04"),
        (["episode.tick_s=0.2"], "--watchdog-ms 500"),
        (["episode.tick_s=0.005"], "longer period"),
        (["sensors.extends=ld06", "sensors.count=12"], "lidar"),
        ([TOF, "hardware.sensor=hc-sr04"], "every channel anew"),
        ([TOF, "hardware.board=uno"], "too few pins"),
        (["hardware.motors=esc"], "two motors"),
        (["hardware.board=teensy"], "mega"),
        (["hardware.bord=uno"], "hardware.board"),
        (["hardware.start_duty=64"], "64 of 255"),
        (["hardware.encoders=single"], "counts_per_m"),
        (["hardware.encoders=single", "hardware.counts_per_m=20000"], "keeps up"),
        (["hardware.sensor_order=[0, 2, 1]"], "names 3 sensors"),
        (["hardware.sensor_order=[0, 0]"], "each sensor once"),
        (['hardware.reversed=["steering"]'], "does not have"),
        (["hardware.button_pin=7", "hardware.left_motor_pins=[9, 7, 8]"], "D7 is taken twice"),
        ([TOF, "sensors.count=3", "hardware.button_pin=A4"], "by the I2C bus"),
        (["hardware.left_motor_pins=[4, 7, 8]"], "give PWM"),
        (["hardware.left_motor_pins=[9, 7]"], "needs 3"),
        (["hardware.button_pin=1"], "not a free pin"),
        (["hardware.button_pin=GP2"], "not a free pin"),
        (["hardware.xshut_pins=[3]"], "no such wire"),
        (["hardware.board=mega", "sensors.count=2", "hardware.echo_pins=[14, 15]"], "can interrupt"),
        (["hardware.board=esp32", "hardware.left_motor_pins=[25, 26, 34]"], "be an output"),
        (["hardware.board=pico", "hardware.left_motor_pins=[26, 7, 8]"], "share one PWM"),
    ],
)
def test_what_cannot_work_is_refused(overrides, cause):
    with pytest.raises(InputError, match=cause):
        Firmware.of(rover(*overrides))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("robot", {"max_speed": 300}, "metres a second"),
        ("robot", {"max_speed": float("nan")}, "metres a second"),
        ("robot", {"overrides": ["sensors.count=3"]}, "only keys of hardware"),
        ("robot", {"board": "pico", "target": Target.HOST}, "Arduino sketch"),
        ("robot", {"config": "car"}, "another kind of vehicle"),
        ("my robot", {}, "Arduino IDE"),
        ("robot.", {}, "Arduino IDE"),
    ],
)
def test_a_refusal_comes_before_anything_is_written(tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        firmware.command(tmp_path / name, "rover", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("preset", "overrides", "parts"),
    [
        ("rover", [], ("UNO", "HC-SR04", "l298n")),
        ("rover-sonar", ["sensors.count=2", "sensors.noise_m=0.02"], ("UNO", "HC-SR04", "l298n")),
        ("rover", [TOF, "sensors.count=6"], ("UNO", "VL53L0X", "l298n")),
        ("rover", [TOF, "sensors.count=6", "sensors.range_m=3", "sensors.refresh_s=0.1"], ("UNO", "VL53L1X", "l298n")),
        ("rover", ["hardware.board=Uno R4", "hardware.motors=TB6612FNG"], ("UNO_R4", "HC-SR04", "tb6612")),
        ("car", [], ("MEGA", "VL53L0X", "esc")),
    ],
)
def test_what_the_config_leaves_unsaid_follows_from_its_sensors_and_its_vehicle(preset, overrides, parts):
    robot = Firmware.of(load_config(preset, overrides)).robot
    assert (robot.board.macro, robot.sensor.title, robot.motors) == parts


def test_every_default_wiring_is_whole_or_is_refused_for_want_of_pins():
    served = set()
    for sensor, count in product(["hc-sr04", "vl53l1x"], [3, 6, 16]):
        config = rover(f"sensors.count={count}", f"hardware.sensor={sensor}", "hardware.counts_per_m=200")
        for board, motors, encoders in product(BOARDS, ["l298n", "drv8833"], ["none", "quadrature"]):
            hardware = replace(config.hardware, board=board, motors=motors, encoders=encoders)
            try:
                robot = Firmware.of(replace(config, hardware=hardware), Mode.STANDALONE).robot
            except InputError as error:
                assert "too few pins" in str(error) and board != "mega" and count > 3
                continue
            pins = [pin for pins in robot.pins.values() for pin in pins] + [*robot.board.bus] * robot.sensor.on_bus
            assert len({*pins, robot.board.led}) == len(pins) + 1
            served.add((board, sensor, count))
    assert {(board, "hc-sr04", 16) for board in BOARDS} < served


def test_a_config_gives_the_hardware_to_a_policy_that_was_trained_without_it(tmp_path):
    (tmp_path / "robot.toml").write_text(
        '[hardware]\nboard = "Pico"\nleft_motor_pins = ["GP2", "gp3", 9]\nstart_duty = 0.3\n'
    )
    firmware.command(tmp_path / "a", "rover-sonar", config=str(tmp_path / "robot.toml"))
    assert Wiring.of(tmp_path / "a").motors[0] == (2, 3, 9) and "does not take 5 V" in (
        tmp_path / "a/WIRING.md"
    ).read_text("utf-8")
    assert defines(tmp_path / "a")["START_DUTIES"] == "{300, 300}"
    with pytest.raises(InputError, match="pins are for the Raspberry"):
        firmware.command(tmp_path / "b", str(tmp_path / "robot.toml"), board="mega")


@pytest.mark.parametrize(
    ("hardware", "decision_ms", "cause"),
    [(["hardware.sensor=vl53l1x"], 25, "bytes of flash"), (["hardware.board=mega"], 110, "about 110 ms")],
)
def test_a_policy_that_is_too_much_for_an_avr_is_refused(hardware, decision_ms, cause):
    budget = Budget(23_500, 1000, 500, decision_ms)
    Firmware.of(load_config("home", [*hardware, "hardware.board=pico"]), Mode.STANDALONE).check_room(budget)
    with pytest.raises(InputError, match=cause):
        Firmware.of(load_config("home", hardware), Mode.STANDALONE).check_room(budget)


def test_home_with_encoders_is_refused_for_an_uno_which_it_would_just_overflow():
    config = load_config("home", ["hardware.encoders=quadrature", "hardware.counts_per_m=1000"])
    with pytest.raises(InputError, match="Choose a larger board"):
        Firmware.of(config, Mode.STANDALONE).check_room(c_export(chip_of("home")).budget)


def test_the_turn_limit_is_what_the_policy_asks(tmp_path):
    write_firmware(rover("vehicle.turn_deg_s=180"), tmp_path / "a")
    assert defines(tmp_path / "a")["MAX_TURN_MRAD_S"] == "3142"


def test_the_host_port_builds_and_answers_probe(tmp_path):
    require("make", "cc")
    write_firmware(rover("sensors.count=72"), tmp_path, Target.HOST)
    subprocess.run(["make", "-C", tmp_path, "CFLAGS=-Wall -Wextra -Werror -pedantic"], check=True)
    assert subprocess.run([tmp_path / "board", "1.5"]).returncode == 2
    with subprocess.Popen([tmp_path / "board", "500", "65535"], stdout=subprocess.PIPE, text=True) as board:
        try:
            result = raydrive_json("probe", "--port", board.stdout.readline().strip(), "--steps", 3)
        finally:
            board.kill()
    assert result["ranges_m"] == [pytest.approx(0.5), "unknown", *["clear"] * 70]


def test_the_wiring_says_which_side_each_sensor_points_to(tmp_path):
    write_firmware(load_config("home", {"sensors.angles_deg": [-45, 0, 30, 180]}), tmp_path / "robot")
    rows = re.findall(r"^\| \d \| (.*) \|$", (tmp_path / "robot/WIRING.md").read_text("utf-8"), re.MULTILINE)
    assert rows == ["45° to the left of ahead", "Straight ahead", "30° to the right of ahead", "Straight back"]
