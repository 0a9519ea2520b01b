"""The C guide against the Python one, and stand-alone boards that follow a route through the simulator."""

import cmath
import ctypes
import dataclasses
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, ImageOps

from raydrive.cli.commands import firmware
from raydrive.firmware_stub.choices import Mode, Target
from raydrive.firmware_stub.folder import Firmware
from raydrive.firmware_stub.policy import c_export
from raydrive.hil.protocol import Decoder, Scan, State
from raydrive.sim.config import load_config, with_overrides
from raydrive.sim.errors import InputError
from raydrive.sim.millimetres import CLEAR_MM, UNKNOWN_MM, to_millimetres
from raydrive.sim.pilot import Pilot
from raydrive.sim.pilot.guide import Trip
from raydrive.sim.world import Simulator
from support.chip import (
    STRICT,
    CompiledPolicy,
    chip_of,
    firmware_for,
    paint_stack,
    untouched_bytes,
    with_hardware,
    write_export,
)
from support.emulated import COUNTS_PER_M, Bench, Wiring, velocity_of, wheel_speeds
from support.standin import StandIn, build_standin
from support.tools import require
from support.uno import Uno, build_sketch

TRIPS = Trip.IDLE, Trip.DRIVING, Trip.ARRIVED, Trip.NO_HEADWAY, Trip.STALE, Trip.JUMPED  # As the C numbers them.
STATUSES = "stopped", "driving", "arrived", "stuck"
ROUTE = [(1.2, 0.0), (1.2, 0.05), (1.2, 0.1), (1.2, 1.2), (0.0, 0.8)]  # Three are reached at once.
CORNER = [(1.0, 0.0), (1.0, 1.0)]
# A sketch does the taking of turns and the delaying, and the world moves on in steps of 20 ms.
FINER = {"episode.tick_s": 0.02, "sensors.groups": 1, "sensors.refresh_s": 0, "vehicle.delay_s": 0}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("goto")
    write_export(chip_of("goto"), folder)
    return CompiledPolicy(folder)


def channels():
    return chip_of("goto").spec.sensors.count


def path(steps, speed_m_s=0.25, turn_rad_s=0.0, start=0j, yaw=0.0):
    yaws = yaw + 0.1 * turn_rad_s * np.arange(steps)
    places = start + np.cumsum(0.1 * speed_m_s * np.exp(1j * yaws))
    return np.column_stack([places.real, places.imag, yaws])


def after(poses, steps, change):
    return np.concatenate([poses, np.tile(poses[-1] + change, (steps, 1))])


WALKS = {
    "straight there": (path(90), 2 + 0.1j, Trip.ARRIVED),
    "far from the origin": (path(90, start=-990 + 990j, yaw=math.pi / 2), -990 + 992j, Trip.ARRIVED),
    "to the furthest goal": (path(50, turn_rad_s=-1, start=-999 + 999j), 1000 - 1000j, Trip.DRIVING),
    "in circles": (path(600, turn_rad_s=0.9), 5 - 3j, Trip.NO_HEADWAY),
    "a frozen pose": (after(path(20), 40, 0), 5, Trip.STALE),
    "a late pose": (after(after(path(20), 3, 0), 1, [0.3, 0, 0]), 5, Trip.DRIVING),
    "a jump": (after(path(20), 3, [0, 0.25, 0]), 5, Trip.JUMPED),
    "a twist": (after(path(20), 3, [0, 0, 0.9]), 5, Trip.JUMPED),
}


@pytest.mark.parametrize(("poses", "goal", "end"), WALKS.values(), ids=WALKS)
def test_the_c_guide_follows_the_python_one(compiled, poses, goal, end):
    """Both are made to drive straight on, whatever the network thinks."""
    pilot = Pilot(chip_of("goto").spec, reflex=False)
    pilot.guide.go_to(slice(None), goal)
    assert compiled.set_out(goal)
    for pose in poses:
        pilot.guide.locate(pose[None], pilot.guide.no_courses)
        pilot.observe(np.full((1, channels()), np.inf, np.float32))
        trip = Trip(pilot.guide.trips[0])
        found = compiled.guide(pose, [CLEAR_MM] * channels())
        assert (TRIPS[found.trip], STATUSES[found.status]) == (trip, trip.status)
        assert found.forward_mm_s == pilot.command(np.zeros(1, int))[1][0, 0]
        if trip is Trip.DRIVING:
            np.testing.assert_allclose(found.step, pilot.nearby.steps[0], atol=1)
            np.testing.assert_allclose(found.shown, 128 + 127 * pilot.parts["goal"][0], atol=1.01)
    assert trip is end


def test_it_stands_still_with_no_goal_no_pose_or_no_readings(compiled):
    clear, (first, second, third) = [CLEAR_MM] * channels(), path(3)
    assert not compiled.set_out(1000.001)
    found = compiled.guide(first, clear)
    assert (STATUSES[found.status], found.forward_mm_s) == ("stopped", 0)
    assert compiled.set_out(3)
    found = compiled.guide(first, [UNKNOWN_MM] * channels())
    assert (STATUSES[found.status], found.forward_mm_s) == ("stopped", 0)
    assert compiled.guide(second, clear).forward_mm_s > 0
    assert compiled.guide(None, clear).forward_mm_s == 0
    assert compiled.guide(third, clear).forward_mm_s > 0


class Floor:
    """A simulated robot with true motors, in the middle of a bare room."""

    def __init__(self, tmp_path, **settings):
        ImageOps.expand(Image.new("L", (140, 140), 255), 2, 0).save(tmp_path / "room.png")
        faults = ("dead_band_m_s", "imbalance_share", "sag_share", "slip_share")
        motors = {f"vehicle.{name}": 0 for name in faults} | {"vehicle.speed_factor": 1, "vehicle.lag_s": 0.2}
        room = {"course.map": str(tmp_path / "room.png"), "course.cell_m": 0.05}
        config = replace(load_config("home"), sensors=chip_of("goto").policy.config.sensors)
        self.world = Simulator(with_overrides(config, motors | room | settings))
        self.world.reset([0])
        self.world.cars["x"], self.world.cars["y"] = 3.6, 3.6
        self.stand_here()
        self.step(np.zeros((1, 3), np.int16))

    def stand_here(self):
        car = self.world.cars[0]
        self._start, self._yaw, self.track = complex(car["x"], car["y"]), math.pi / 2 - car["heading"], []

    def step(self, velocity):
        self.scan_m, car = self.world.step(velocity)[0], self.world.cars[0]
        self.track.append((complex(car["x"], car["y"]) - self._start) * cmath.rect(1, -self._yaw))

    def assert_followed(self, route, within_m):
        misses = np.abs(np.array(self.track) - (np.array(route) @ [1, 1j])[:, None])
        assert misses.min(axis=1).max() < within_m and misses[-1, -1] < within_m and not self.world.crashed[0]


class HostBoard:
    def __init__(self, folder, floor):
        require("cc")
        sources = [*folder.glob("rd*.c"), Path(__file__).parents[1] / "support/stepped_port.c"]
        build = ["cc", *STRICT, "-fsanitize=undefined", "-fno-sanitize-recover", "-shared", "-fPIC", "-I", folder]
        subprocess.run([*build, *sources, "-o", folder / "board.so"], check=True)
        self._library, self._floor = ctypes.CDLL(str(folder / "board.so")), floor
        self.motors = np.ctypeslib.as_array((3 * ctypes.c_int16).in_dll(self._library, "motors"))
        self._library.boot()

    def period(self, button=False):
        state = State(self._library.run_period(to_millimetres(self._floor.scan_m).ctypes, button))
        self._floor.step(self.motors[None].copy())
        return state

    def run(self, most_s):
        """From a press of the button until it has been at rest for a second."""
        self.period()
        assert self.period(button=True) is State.ARMED
        assert any(self.period() is not State.ARMED for _ in range(10 * most_s))
        (state,) = {self.period() for _ in range(10)}
        assert not self.motors.any()
        return state


@pytest.fixture
def write(tmp_path, monkeypatch):
    """`raydrive firmware`, with the quantising that other tests have done."""
    monkeypatch.setattr("raydrive.agent.quantise.for_chip", lambda policy, **_: chip_of(policy.path.stem))

    def write(policy="goto", mode=Mode.STANDALONE, **options):
        firmware.command(tmp_path / "robot", policy, mode, **{"episodes": 8} | options)
        return tmp_path / "robot"

    return write


def test_a_board_reckons_its_way_along_a_route_from_wherever_it_is_started(tmp_path, write, capsys):
    floor = Floor(tmp_path)
    board = HostBoard(write(target=Target.HOST, goal=[f"{x},{y}" for x, y in ROUTE]), floor)
    assert "dead reckoning" in capsys.readouterr().err
    assert {board.period() for _ in range(10)} == {State.IDLE} and not np.any(floor.track)
    for _ in range(2):
        floor.stand_here()
        assert board.run(most_s=90) is State.DISARMED
        floor.assert_followed(ROUTE, within_m=0.35)


def test_a_board_gives_up_on_a_goal_beyond_the_wall(tmp_path):
    floor = Floor(tmp_path)
    board = HostBoard(firmware_for(chip_of("goto"), tmp_path, Mode.STANDALONE, Target.HOST, [(30, 0), (0, 0)]), floor)
    assert board.run(most_s=280) is State.TIMED_OUT
    assert len(floor.track) > 10 * chip_of("goto").spec.goal.patience_s


def follow_by_pins(board, floor, route, grip=1.0):
    """The wheels turn at `grip` of the speed that the sketch expects of them."""
    decoder, states, speeds = Decoder(), [], np.zeros(2)
    for step in range(2000):
        board.set_pin(board.wiring.button, not 45 <= step < 50)
        board.set_ranges(np.nan_to_num(floor.scan_m, nan=np.inf, posinf=np.inf))
        states += [message.state for message in decoder.feed(board.run(20)) if isinstance(message, Scan)]
        floor.step(np.rint(grip * velocity_of(board.duties)).astype(np.int16))
        speeds += (grip * wheel_speeds(board.duties) - speeds) * -math.expm1(-0.02 / 0.2)
        board.set_counts_s(COUNTS_PER_M * speeds)
        if states[-5:] == [State.DISARMED] * 5:
            break
    assert states[-1] is State.DISARMED and board.duties == (0, 0)
    floor.assert_followed(route, within_m=0.3)


def test_an_uno_with_sonars_follows_a_route(tmp_path):
    """The lasers' library does not fit beside any steering policy, so `goto` is let off its need for quick scans."""
    chip = chip_of("goto")
    chip = dataclasses.replace(chip, spec=replace(chip.spec, sensors=replace(chip.spec.sensors, refresh_s=0.132)))
    folder = firmware_for(chip, tmp_path, Mode.STANDALONE, goals=CORNER, sensor="hc-sr04")
    config = with_hardware(chip.policy.config, sensor="hc-sr04")
    Firmware.of(config, Mode.STANDALONE, spec=chip.spec, goals=CORNER).check_room(c_export(chip).budget)
    elf = build_sketch(folder)
    uno = Uno(elf, Wiring.of(folder))
    paint_stack(uno, elf)
    follow_by_pins(uno, Floor(tmp_path, **FINER), CORNER)
    assert untouched_bytes(uno, elf) >= 256


def test_encoders_keep_a_robot_with_weak_motors_on_its_route(tmp_path):
    hardware = {"board": "pico", "encoders": "quadrature", "counts_per_m": COUNTS_PER_M}
    folder = firmware_for(chip_of("goto"), tmp_path, Mode.STANDALONE, goals=CORNER, **hardware)
    board = StandIn(build_standin(folder, "pico"))
    follow_by_pins(board, Floor(tmp_path, **FINER), CORNER, grip=0.4)

    # A host may start it again. This time the encoders are silent, and that stops it although the host keeps asking.
    board.set_counts_s([0, 0])
    bench = Bench(board)
    duties = [bench.answer(0, (0, 0, 0)) for _ in range(25)]
    assert any(map(any, duties[:8])) and not any(map(any, duties[18:]))
    assert bench.newest(Scan).state is State.TIMED_OUT


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "Give --goal X,Y"),
        ({"goal": ["1,0", "nan,2"]}, "--goal takes X,Y"),
        ({"goal": ["kitchen"]}, "--goal takes X,Y"),
        ({"goal": ["1,-1000.01"]}, "too far"),
        ({"goal": ["1,0"] * 251}, "up to 250"),
        ({"goal": ["1,0"], "policy": "home"}, "takes no goal"),
        ({"goal": ["1,0"], "mode": Mode.SENSOR}, "raydrive run"),
        ({"mode": Mode.PROCESSOR}, "only scans"),
    ],
)
def test_goals_that_cannot_work_are_refused(tmp_path, write, options, words):
    with pytest.raises(InputError, match=words):
        write(**options)
    assert not (tmp_path / "robot").exists()
