"""The Arduino binary under simavr. Every time here is the chip's own."""

import math
import signal
import subprocess
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from raydrive.agent.policy import Policy
from raydrive.firmware_stub.folder import Firmware
from raydrive.hil import Controller
from raydrive.hil.protocol import Command, Decoder, Hello, Info, Ping, Pong, Scan, State, encode
from raydrive.hil.sources.stream import velocity_line
from raydrive.sim.config import load_config
from raydrive.sim.pilot import STOP
from raydrive.sim.world import Simulator
from support.chip import with_hardware
from support.emulated import COUNTS_PER_M, SESSION, SILENT, UNPLUGGED, Bench, Wheels, Wiring, ring_wiring, velocity_of
from support.standin import lasers_for_avr
from support.tools import COMMAND, raydrive, raydrive_json
from support.uno import RAM_END, Mega, Uno, UnoOnPort, build_sketch, compile_sketch

# A wheel starts at a duty of 64. 0.3 m/s adds 71, and 1.5 rad/s moves each wheel at 0.1125 m/s, which adds 27.
BENCH_DUTIES = {0: (135, 135), 1: (-135, -135), 2: (-91, 91), 3: (91, -91), 4: (0, 0), STOP: (0, 0)}
AHEAD = BENCH_DUTIES[0]
ROOM_M = np.linspace(0.35, 1.75, 16)


def build(tmp_path_factory, policy, *options):
    folder = tmp_path_factory.mktemp("sketch") / "robot"
    raydrive("firmware", policy, "--out", folder, *options)
    assert Wiring.of(folder) == replace(ring_wiring(16), button=None)
    return build_sketch(folder)


@pytest.fixture(scope="module")
def classic(tmp_path_factory):
    return build(tmp_path_factory, "classic")


@pytest.fixture
def bench(classic):
    return Bench(Uno(classic, ring_wiring(16)))


def bench_for(folder, chip, config, **hardware):
    Firmware.of(with_hardware(config, **hardware)).write(folder / "robot")
    return Bench(chip(build_sketch(folder / "robot", fqbn=chip.FQBN), Wiring.of(folder / "robot")))


def test_it_boots_at_rest_and_describes_itself(bench):
    bench.send(Ping(513))
    assert bench.wait(100)[0].state is State.IDLE
    boot, greeted = [message for message in bench.messages if isinstance(message, Info)]
    assert (boot.session, greeted.session) == (0, SESSION)
    assert greeted.angles_deg == tuple(22.5 * k for k in range(16))
    assert (greeted.period_us, greeted.refresh_ms, greeted.watchdog_ms) == (50_000, 132, 250)
    assert (greeted.limits, greeted.min_range_mm, greeted.max_range_mm) == ((300, 0, 1500), 20, 1800)
    assert Pong(513) in bench.messages
    assert bench.board.duties == (0, 0)


@pytest.mark.parametrize("truth_m", [ROOM_M, np.geomspace(0.03, 1.79, 16), np.full(16, 0.2), np.full(16, 1.0)])
def test_ranges_are_within_two_percent_and_on_schedule(bench, truth_m):
    bench.board.set_ranges(truth_m)
    bench.wait(340)
    scans = bench.wait(2000)
    assert len(scans) == 40
    # Other interrupts can delay an echo's edge by some microseconds. 4 mm is 2% of 0.2 m.
    np.testing.assert_allclose([scan.ranges_m for scan in scans], [truth_m] * 40, rtol=0, atol=0.004)
    assert max(max(scan.ages) for scan in scans) == 13


def test_each_faulty_sonar_affects_only_its_own_channel(bench):
    bench.board.set_ranges(ROOM_M)
    bench.wait(200)
    # Beyond range; no echo; a copy that waits 200 ms for one; then mute, unplugged and locked up.
    for channel, echo_us in enumerate([12_000, 38_000, 200_000, SILENT, UNPLUGGED, 60_000_000]):
        bench.board.set_echo(channel, echo_us)
    bench.wait(700)
    scans = bench.wait(1000)
    assert len(scans) == 20
    for scan in scans:
        np.testing.assert_allclose(scan.ranges_m, [*[np.inf] * 3, *[np.nan] * 3, *ROOM_M[6:]], rtol=0.02)


def test_motors_follow_commands_within_the_limits(bench):
    assert bench.answer(0, (200, 0, 0), arm=False) == (0, 0)
    slider = [(4200, 0, 0), (-1800, 0, 0), (0, -6000, 0), (0, 6000, 0), (0, 0, 0)]
    for action, velocity in enumerate(slider):
        assert bench.answer(action, velocity) == BENCH_DUTIES[action]
    assert bench.answer(3, (200, 0, 1000)) == (129, 94)  # 0.275 and 0.125 m/s.
    assert bench.answer(STOP, (200, 0, 0)) == (0, 0)


def test_the_watchdog_latches_until_a_new_session(bench):
    assert bench.answer(0, (300, 0, 0)) == AHEAD
    bench.wait(240)
    assert bench.board.duties == AHEAD
    bench.wait(8)  # 250 ms since the command's last byte.
    assert bench.board.duties == (0, 0)
    bench.send(Hello(SESSION))
    assert bench.answer(0, (300, 0, 0)) == (0, 0)
    assert bench.next_scan().state is State.TIMED_OUT
    bench.send(Hello(SESSION + 1))
    assert bench.answer(0, (300, 0, 0), session=SESSION + 1) == AHEAD


def test_a_hung_loop_resets_the_chip_and_stops_the_motors(bench):
    assert bench.answer(0, (300, 0, 0)) == AHEAD
    bench.board.hang()
    assert not bench.wait(100)
    assert bench.board.duties == AHEAD
    bench.wait(100)
    assert bench.board.duties == (0, 0)
    assert bench.next_scan().session == 0


def test_it_leaves_most_of_an_unos_memory_free(bench):
    for _ in range(20):
        bench.answer(0, (300, 0, 0))
    untouched = max(map(len, bytes(byte != 0 for byte in bench.board.memory[0x100:RAM_END]).split(b"\1")))
    assert untouched > 1300


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_raydrive_probe_reads_the_ranges(classic):
    uno = Uno(classic, ring_wiring(16))
    uno.set_ranges([*ROOM_M[:14], math.inf, math.nan])
    with UnoOnPort(uno) as line:
        result = raydrive_json("probe", "--port", line.port, "--steps", 10)
    assert result["bad_frames"] == 0
    assert result["ranges_m"] == [*(pytest.approx(metres, rel=0.02) for metres in ROOM_M[:14]), "clear", "unknown"]
    assert {duties for _, _, duties in line.log} == {(0, 0)}


def test_raydrive_run_drives_it_and_a_killed_host_stops_it_for_good(classic):
    uno, random = Uno(classic, ring_wiring(16)), np.random.default_rng(0)

    def moved_in_three_ways():
        uno.set_ranges(np.where(random.random(16) < 0.2, random.uniform(0.4, 1.2, 16), np.inf))
        settled = uno.now_ms > line.log[-1][0] + 5
        return settled and uno.duties != (0, 0) and len({duties for _, _, duties in line.log}) > 3

    run = [*COMMAND, "run", "classic", "--arm", "--port"]
    with UnoOnPort(uno) as line, subprocess.Popen([*run, line.port]) as host:
        try:
            # The chip waits during the kill, so that the host dies with the motors running.
            wait_until(lambda: line.pause_if(moved_in_three_ways))
        finally:
            host.send_signal(signal.SIGKILL)
    assert host.returncode == -signal.SIGKILL

    decoder = Decoder()
    heard = [(ms, message) for ms, data, _ in line.log for message in decoder.feed(data)]
    commands = [(ms, message) for ms, message in heard if isinstance(message, Command) and message.arm]
    changes = [(ms, duties) for ms, _, duties in line.log]
    for (sent_ms, command), (next_ms, _) in pairwise(commands):
        if next_ms - sent_ms > 10:
            assert [duties for ms, duties in changes if ms <= next_ms][-1] == BENCH_DUTIES[command.action]

    last_ms, last = commands[-1]
    uno.run(last_ms + 240 - uno.now_ms)
    assert uno.duties == BENCH_DUTIES[last.action] != (0, 0)
    uno.run(12)  # 250 ms since the command's last byte.
    assert uno.duties == (0, 0)
    for _ in range(10):
        scan = Decoder().feed(uno.run(120))[-1]
        uno.send(encode(Hello(last.session)) + encode(Command(last.session, scan.seq, True, 0, (300, 0, 0))))
        uno.run(10)
        assert (uno.duties, scan.state) == ((0, 0), State.TIMED_OUT)


def test_rover_sonar_drives_the_simulated_robot_through_the_sketch_for_a_minute(tmp_path_factory):
    policy = Policy.load("rover-sonar")
    bench = Bench(Uno(build(tmp_path_factory, "rover-sonar"), ring_wiring(16)))
    controller = Controller(policy, reflex=False, min_range_m=0.02)
    # The sketch now does the taking of turns, and the world moves on in steps of a fifth of a period.
    finer = {"episode.tick_s": 0.02, "episode.ticks_per_decision": 1, "sensors.groups": 1, "sensors.refresh_s": 0}
    world = Simulator(load_config(policy.config, finer))
    echoes_m = world.reset([0])
    while bench.board.now_ms < 60_500 and not world.done[0]:
        bench.board.set_ranges(echoes_m[0].tolist())
        for scan in bench.wait(20):
            action = controller.act(scan.ranges_m)
            bench.send(Command(SESSION, scan.seq, True, STOP if action is None else action, controller.velocity))
        echoes_m = world.step(velocity_of(bench.board.duties))
    assert not world.done[0]
    assert scan.state is State.ARMED
    assert world.passed[0] >= 10


@pytest.mark.parametrize(
    ("chip", "count", "hardware"),
    [
        (Uno, 3, {"motors": "tb6612", "encoders": "single"}),
        (Mega, 16, {"board": "mega", "motors": "drv8833", "encoders": "quadrature"}),
    ],
    ids=["uno", "mega"],
)
def test_echoes_and_encoders_are_read_together(tmp_path, chip, count, hardware):
    bench = bench_for(
        tmp_path, chip, load_config("rover", {"sensors.count": count}), counts_per_m=COUNTS_PER_M, **hardware
    )
    assert bench.board.wiring.selects == (-1, -1)
    bench.board.set_ranges(ROOM_M[:count])
    wheels = Wheels(bench)
    np.testing.assert_allclose(wheels.drive((200, 0, -1000), 4), [0.125, 0.275], rtol=0.04)
    np.testing.assert_allclose(bench.newest(Scan).ranges_m, ROOM_M[:count], atol=0.012)
    wheels.assert_odometry()

    assert min(bench.answer(0, (300, 0, 0))) > 0
    bench.wait(247)
    assert bench.board.duties == bench.answer(0, (300, 0, 0)) == (0, 0)


def test_a_car_on_a_mega_gives_pulses_and_outlives_an_empty_bus(tmp_path):
    raydrive("firmware", "car", "--out", tmp_path / "car")
    elf = build_sketch(tmp_path / "car", fqbn=Mega.FQBN, libraries=[lasers_for_avr(tmp_path / "libraries")])
    bench = Bench(Mega(elf, Wiring.of(tmp_path / "car")), boot_ms=300)
    assert bench.board.pulse_us(11) == bench.board.pulse_us(12) == 1500
    assert bench.answer(2, (300, 0, -2000)) == (77, -400)
    assert np.isnan(bench.wait(250)[-1].ranges_m).all() and bench.board.duties == (0, -400)


def test_the_unos_sketch_does_not_compile_for_a_mega(tmp_path):
    Firmware.of(load_config("rover")).write(tmp_path / "robot")
    elf, log = compile_sketch(tmp_path / "robot", fqbn=Mega.FQBN)
    assert not elf and "This sketch is for an Uno" in log


@pytest.fixture(scope="module")
def text_sketch():
    return build_sketch(Path(__file__).parents[2] / "examples" / "text_sketch")


def above_stall(shares):
    """The duties for these shares of the full speed, out of 255."""
    return tuple(int(np.sign(share)) * (64 + abs(share) * 191 // 255) for share in shares)


def test_the_text_sketch_obeys_velocities_within_its_limits_and_ignores_damaged_ones(text_sketch):
    uno = Uno(text_sketch, ring_wiring(3))
    uno.run(10)
    steps = {(300, 0, 0): (95, 95), (-150, 0, 1000): (-24, -70), (9000, 0, -9000): (60, 132), (0, 500, 0): (36, -36)}
    for velocity, duties in (steps | {(0, 0, 0): (0, 0)}).items():
        uno.send(velocity_line(velocity))
        uno.run(50)
        assert uno.duties == above_stall(duties)
    line = velocity_line((300, 0, 0))
    for damaged in line[1:], line[:3] + line[4:], line[:-1] + b"a\n", line.replace(b"d", b"k"), line[:9] + line:
        uno.send(damaged)
        uno.run(50)
        assert uno.duties == (0, 0)


@pytest.mark.parametrize("moving", [False, True])
def test_an_echo_neither_drives_the_text_sketch_nor_feeds_its_watchdog(text_sketch, moving):
    uno = Uno(text_sketch, ring_wiring(3))
    uno.set_ranges([math.inf, 1.234, math.inf])
    line = uno.run(350).splitlines(keepends=True)[1]
    uno.send(b"0\n" * moving)
    duties = []
    for start in 2 * list(range(len(line))):  # A terminal may begin to echo anywhere in a line.
        uno.send(line[start:].replace(b"\n", b"\r\n"))
        uno.run(40)
        duties.append(uno.duties)
    assert duties[0] == above_stall((32 * moving, 32 * moving))
    assert set(duties[6 * moving :]) == {(0, 0)}


def test_the_text_sketch_reports_obeys_and_latches(text_sketch):
    uno = Uno(text_sketch, ring_wiring(3))
    uno.set_ranges([0.5, math.inf, 1.5])
    lines = uno.run(350).splitlines()
    assert [int(field) for field in lines[1].strip(b"<>").split(b",")] == pytest.approx([500, 0, 1500], rel=0.02)
    steps = {"0": (32, 32), "0\n0\n0": (96, 96), "2": (60, 132), "1": (64, 64), "S": (0, 0), "3": (36, -36)}
    for text, duties in steps.items():
        uno.send(f"{text}\n".encode())
        uno.run(50)
        assert uno.duties == above_stall(duties)
    uno.run(215)
    assert uno.duties == (0, 0)
    uno.send(b"0\n")
    uno.run(50)
    assert uno.duties == (0, 0)
