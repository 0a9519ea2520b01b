"""The stand-alone sketch under simavr, with sonars, a button and motors."""

import math
from dataclasses import replace

import numpy as np
import pytest

from raydrive.agent.quantise import Reference
from raydrive.cli.commands import firmware
from raydrive.firmware_stub.choices import Mode
from raydrive.firmware_stub.policy import c_export
from raydrive.firmware_stub.robot import reach_of
from raydrive.hil import PortSettings, drive, evaluate_board, open_port, probe
from raydrive.hil.protocol import Command, Decoder, Hello, Scan, State, encode
from raydrive.sim.config import Hardware, load_config
from raydrive.sim.errors import InputError
from raydrive.sim.millimetres import to_millimetres
from raydrive.sim.pilot import STOP
from raydrive.sim.world import Simulator
from support.chip import chip_of, firmware_for, paint_stack, untouched_bytes
from support.emulated import Wiring, ring_wiring, velocity_of
from support.uno import Uno, UnoOnPort, build_sketch

POLICY, BUTTON, STILL = "rover-sonar", 2, (0, 0)


@pytest.fixture(scope="module")
def sketch(tmp_path_factory):
    return build_sketch(firmware_for(chip_of(POLICY), tmp_path_factory.mktemp("uno"), Mode.STANDALONE))


def channels():
    return chip_of(POLICY).spec.sensors.count


class Robot:
    def __init__(self, elf, button_down=False):
        self.uno, self.decoder, self.scans = Uno(elf, ring_wiring(channels())), Decoder(), []
        paint_stack(self.uno, elf)
        self.uno.set_pin(BUTTON, not button_down)
        self.duties = set()
        self.wait(500)

    def wait(self, ms):
        for _ in range(ms // 5):
            self.scans += [message for message in self.decoder.feed(self.uno.run(5)) if isinstance(message, Scan)]
            self.duties.add(self.uno.duties)
        return self.scans[-1]

    def press(self, ms=50):
        self.uno.set_pin(BUTTON, False)
        self.wait(ms)
        self.uno.set_pin(BUTTON, True)
        self.wait(50)


def test_only_a_real_press_starts_it_and_another_stops_it(sketch):
    robot = Robot(sketch, button_down=True)
    robot.uno.set_pin(BUTTON, True)
    robot.wait(100)
    robot.press(ms=10)
    assert robot.wait(300).state is State.IDLE and robot.duties == {STILL}
    robot.press()
    assert robot.wait(1000).state is State.ARMED and robot.uno.duties != STILL
    assert max(velocity_of(duties)[0, 0] for duties in robot.duties) <= 304
    robot.press()
    assert robot.uno.duties == STILL and robot.wait(300).state is State.DISARMED


def test_dead_sensors_stop_it_until_the_next_press(sketch):
    robot = Robot(sketch)
    robot.press()
    robot.wait(200)
    robot.uno.set_ranges([math.nan] + [math.inf] * (channels() - 1))
    assert robot.wait(1200).state is State.TIMED_OUT
    robot.uno.set_ranges([math.inf] * channels())
    robot.duties.clear()
    assert robot.wait(600).state is State.TIMED_OUT and robot.duties == {STILL}
    robot.press()
    robot.wait(200)
    assert robot.uno.duties != STILL


def test_it_drives_a_simulated_robot_by_its_own_sonars(sketch):
    simulator = Simulator(chip_of(POLICY).policy.config)
    robot, scan = Robot(sketch), simulator.reset([0])
    robot.press()
    for _ in range(120):
        robot.uno.set_ranges(np.nan_to_num(scan[0], nan=np.inf, posinf=np.inf))
        robot.wait(round(1000 * simulator.config.episode.period_s))
        scan = simulator.step(velocity_of(robot.uno.duties))
    assert simulator.passed[0] >= 1 and not simulator.crashed[0]
    assert untouched_bytes(robot.uno, sketch) >= 256

    # The scans that it reported, put through the reference, give the actions that it reported.
    chip = replace(chip_of(POLICY), limits=reach_of(chip_of(POLICY).spec, Hardware()))  # As the board clamps it.
    reference, moving = Reference(chip, reflex=True, min_mm=20), 0
    for report in robot.scans:
        if report.state is not State.ARMED:
            reference.pilot.restart()
        elif not moving:  # The decision before the button was pressed never reached the motors.
            reference.pilot.withhold()
        action = reference.pilot.for_the_wire(reference.decide(to_millimetres(report.ranges_m[None])).actions)[0]
        if moving or report.action != STOP:
            assert report.action == action
            moving += 1
    assert moving >= 120


def test_a_host_starts_it_only_for_as_long_as_it_keeps_asking(sketch):
    robot = Robot(sketch)
    robot.uno.send(encode(Hello(9)))
    for _ in range(20):
        robot.uno.send(encode(Command(9, robot.wait(50).seq, True, 1, (-300, 0, 0))))
    assert robot.scans[-1].state is State.ARMED
    assert max(map(sum, robot.duties)) > 0 and min(map(sum, robot.duties)) >= 0  # Its own velocity, not the host's.
    robot.wait(260)
    assert robot.uno.duties == STILL


def test_probe_watches_a_run_and_stops_it_on_leaving(sketch):
    robot = Robot(sketch)
    robot.press()
    with UnoOnPort(robot.uno) as served:
        port = PortSettings(served.port, timeout_s=30)
        found = probe(open_port(port), steps=6).standalone
        with pytest.raises(InputError, match="holds another policy"):
            drive("rover", open_port(port), arm=True)
        with pytest.raises(InputError, match="--mode processor"):
            evaluate_board(POLICY, port)
        assert robot.uno.duties == STILL
    assert found.sound and found.state == "armed" and sum(found.actions) >= 5


def among_obstacles(sketch):
    robot = Robot(sketch)
    robot.uno.set_ranges(np.linspace(0.45, 0.8, channels()))
    return robot


def test_long_decisions_do_not_disturb_the_sonars(sketch):
    robot = among_obstacles(sketch)
    robot.press()
    before = [robot.uno.pings(channel) for channel in range(4)]
    robot.wait(1320)
    assert [robot.uno.pings(channel) - count for channel, count in enumerate(before)] == [10] * 4
    np.testing.assert_allclose(robot.scans[-1].ranges_m, np.linspace(0.45, 0.8, channels()), atol=0.012)


@pytest.mark.parametrize("late_ms", [25, 30, 35])
def test_a_decision_cannot_hold_up_the_watchdog(sketch, late_ms):
    """The last command is timed so that the watchdog is due during a decision."""
    robot = among_obstacles(sketch)
    robot.uno.send(encode(Hello(9)))
    for _ in range(6):
        seq = robot.scans[-1].seq
        while robot.wait(5).seq == seq:
            pass
        robot.uno.send(encode(Command(9, robot.wait(late_ms).seq, True, 0, (0, 0, 0))))
    robot.wait(150)
    assert robot.uno.duties != STILL
    robot.uno.run(102)  # 250 ms since the command's last byte.
    assert robot.uno.duties == STILL


def test_the_reflex_plans_with_the_speed_that_the_board_allows(tmp_path, monkeypatch):
    chip = chip_of(POLICY)
    monkeypatch.setattr("raydrive.agent.quantise.for_chip", lambda *_, **__: chip)
    firmware.command(tmp_path / "slow", POLICY, Mode.STANDALONE, max_speed=0.15, episodes=4)
    written = (tmp_path / "slow" / "rdp_model.c").read_text()
    assert (
        written
        == c_export(replace(chip, limits=(150, 0, 1500))).files["rdp_model.c"]
        != c_export(chip).files["rdp_model.c"]
    )


def test_home_roams_for_a_minute_from_pins_to_pins(tmp_path):
    chip = chip_of("home")
    folder = firmware_for(chip, tmp_path, Mode.STANDALONE)
    uno = Uno(build_sketch(folder), Wiring.of(folder))
    # The sketch now does the taking of turns and the delaying, and the world moves on in steps of 20 ms.
    finer = {"episode.tick_s": 0.02, "sensors.groups": 1, "sensors.refresh_s": 0, "vehicle.delay_s": 0}
    world = Simulator(load_config(chip.policy.config, finer))
    scan, driven_m = world.reset([0]), 0.0
    for step in range(3050):
        uno.set_pin(uno.wiring.button, not 45 <= step < 50)
        uno.set_ranges(np.nan_to_num(scan[0], nan=np.inf, posinf=np.inf))
        uno.run(20)
        scan = world.step(velocity_of(uno.duties))
        driven_m += 0.02 * abs(world.cars["forward"][0])
    assert not world.done[0] and not world.stuck[0] and driven_m > 6 and world.passed[0] >= 10
    assert Decoder().feed(uno.run(250))[-1].state is State.ARMED
