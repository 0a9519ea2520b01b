"""The C core, under the sanitizers, against the Python protocol."""

import subprocess
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from raydrive.firmware_stub.folder import SOURCES
from raydrive.firmware_stub.settings import core_settings, header
from raydrive.hil.protocol import Command, Decoder, Hello, Info, Interlock, Ping, Pong, Scan, State, VehicleKind, encode
from raydrive.hil.protocol.codec import frame
from raydrive.sim.config import Config, Hardware
from raydrive.sim.pilot import STOP, Layout, Spec
from support.tools import require
from support.wire import damage

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]
SANITIZE = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
WRAP = 2**32
POLL_SLACK_MS = 3


class Core:
    """The core built for a ring of `count`, and the description that it should give."""

    def __init__(self, folder, count, period_us):
        require("gcc")
        angles = tuple(round(360 * k / count, 2) for k in range(count))
        layout = Layout(angles, ((0, 0),) * count, 1.8, 0.02)
        spec = replace(Spec.of(Config()), period_s=period_us / 1e6, sensors=layout)
        (folder / "rd_config.h").write_text(header(core_settings(spec, Hardware(), (20, 1800), 132)))
        sources = [*(SOURCES / "core").glob("*.c"), Path(__file__).with_name("scripted_port.c")]
        self.program = folder / "core"
        includes = ["-I", folder, "-I", SOURCES / "core"]
        subprocess.run(["gcc", *STRICT, *SANITIZE, *includes, *sources, "-o", self.program], check=True)
        self.info = Info(
            vehicle=VehicleKind.DIFFERENTIAL,
            period_us=period_us,
            refresh_ms=132,
            limits=(300, 0, 1500),
            min_range_mm=20,
            max_range_mm=1800,
            angles_deg=angles,
        )

    def run(self, script):
        """For each poll, the motors' velocity after it and the messages that it completed."""
        # The core has no heap, and the leak checker fails under a debugger or in some containers.
        options = {"text": True, "capture_output": True, "env": {"ASAN_OPTIONS": "detect_leaks=0"}}
        done = subprocess.run([self.program], input="\n".join(script) + "\n", **options)
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.startswith("m 0 0 0\n")
        decoder, polls, messages = Decoder(), [], []
        for line in done.stdout.splitlines():
            if line[0] == "m":
                velocity = tuple(map(int, line.split()[1:]))
            elif line[0] == "o":
                messages += decoder.feed(bytes.fromhex(line[2:]))
            else:
                polls.append((velocity, messages))
                messages = []
        assert decoder.bad_frames == 0
        return polls


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    return cache(lambda count=16, period_us=50_000: Core(tmp_path_factory.mktemp("core"), count, period_us))


def arrive(*messages):
    return "b " + b"".join(map(encode, messages)).hex()


def scans_of(polls):
    return [message for _, messages in polls for message in messages if isinstance(message, Scan)]


def gist(message):
    return (message.session, message.seq, message.state, message.action) if isinstance(message, Scan) else message


class PythonBoard:
    def __init__(self, info):
        self.info, self.lock, self.decoder = info, Interlock(info), Decoder()
        self.periods, self.booted = 0, False

    def poll(self, elapsed_ms, data):
        lock, owed = self.lock, {Info: not self.booted}
        self.booted = True
        while (self.periods + 1) * self.info.period_us // 1000 <= elapsed_ms:
            self.periods += 1
            owed[Scan] = True
            lock.next_scan()
        lock.watch(elapsed_ms + POLL_SLACK_MS)
        for message in self.decoder.feed(data):
            if isinstance(message, Command):
                lock.obey(message, elapsed_ms)
            elif isinstance(message, Hello):
                lock.greet(message)
                owed[Info] = True
            elif isinstance(message, Ping):
                owed[Pong] = Pong(message.token)
        sent = [replace(self.info, session=lock.session)] * owed[Info]
        sent += [(lock.session, lock.seq, lock.state, lock.action)] * (Scan in owed)
        return lock.velocity, sent + ([owed[Pong]] if Pong in owed else [])


def hostile_talk(random, lock):
    """Mostly what a good host sends, so that the board is often armed when something else comes."""
    speeds = [0, 0, 1, -200, 300, 301, 1501, 32767, -32768]
    session = random.choice([lock.session] * 12 + [0, 7])
    seq = (lock.seq - random.choice([0] * 8 + [1, 2, 3, 8, 256, -1])) % 65536
    command = Command(session, seq, random.random() < 0.97, random.randrange(6), tuple(random.choices(speeds, k=3)))
    hello = Hello(random.choice([0, lock.session, random.randrange(65536), 65535]), random.choice([1, 1, 1, 2]))
    odd = frame(bytes([random.randrange(5)]) + random.randbytes(random.choice([0, 1, 2, 3, 4, 11, 12, 13, 300])))
    others = [encode(hello), encode(Ping(random.randrange(65536))), odd, random.randbytes(5)]
    data = encode(command) if random.random() < 0.7 else random.choice(others)
    return damage(data, random) if random.random() < 0.1 else data


def converse(core, random, boot_ms, turns=150):
    board, script, expected, elapsed_ms = PythonBoard(core.info), [f"i {boot_ms}"], [], 0
    for _ in range(turns):
        data = hostile_talk(random, board.lock)
        elapsed_ms += random.choice([0, 1, 17, 17, 50, 50, 50, 50, 50, 120, 246, 247, 250])
        while data:
            cut = random.choice([64, random.randint(1, 20)])
            script += [f"b {data[:cut].hex()}", f"p {(boot_ms + elapsed_ms) % WRAP}"]
            expected.append(board.poll(elapsed_ms, data[:cut]))
            data = data[cut:]
    assert [(velocity, [gist(message) for message in sent]) for velocity, sent in core.run(script)] == expected
    return expected


@pytest.mark.parametrize("build", [(), (512, 16_667)], ids=["16 at 20 Hz", "512 at 60 Hz"])
@settings(max_examples=25)
@given(seed=st.integers(0), boot_ms=st.integers(WRAP - 8000, WRAP - 1) | st.integers(0, WRAP - 1))
def test_c_and_python_agree_on_streams_split_anywhere(cores, build, seed, boot_ms):
    converse(cores(*build), Random(seed), boot_ms)


def test_those_streams_reach_every_state(cores):
    polls = converse(cores(), Random(0), WRAP - 5000, turns=1500)
    assert {sent[2] for _, messages in polls for sent in messages if isinstance(sent, tuple)} == set(State)


@pytest.mark.parametrize("build", [(), (512, 16_667)], ids=["16", "512"])
@settings(max_examples=15)
@given(seed=st.integers(0), room=st.integers(40, 2000), zeros=st.booleans())
def test_ranges_cross_a_narrow_line_exactly(cores, build, seed, room, zeros):
    core, random = cores(*build), Random(seed)
    # With no zero byte among the ranges, COBS has to split its blocks.
    pool = [0, 20, 256, 1800, 1801, 0xFFFE, 0xFFFF] if zeros else [257, 1799, 0xFFFE]
    mm = np.array(random.choices(pool, k=len(core.info.angles_deg)))
    script = ["i 0", f"w {room}", *(f"r {k} {value}" for k, value in enumerate(mm)), "r 600 5"]
    scan = scans_of(core.run([*script, "p 0", *["p 50"] * 80]))[0]
    expected = np.select([mm == 0xFFFF, mm > 1800], [np.nan, np.inf], np.float32(mm) * np.float32(0.001))
    np.testing.assert_array_equal(scan.ranges_m, expected)
    assert set(scan.ages) == {5}


@pytest.mark.parametrize("boot_ms", [0, WRAP - 200, WRAP - 298])
def test_watchdog_holds_while_the_line_is_blocked_and_the_clock_wraps(cores, boot_ms):
    drive = arrive(Hello(9), Command(9, 1, True, 0, (200, 0, 0)))
    polls = cores().run([f"i {boot_ms}", "w 0", drive, *(f"p {(boot_ms + 50 + ms) % WRAP}" for ms in range(400))])
    moving = [ms for ms, (velocity, _) in enumerate(polls) if velocity == (200, 0, 0)]
    assert moving == list(range(247))
    assert polls[-1][0] == (0, 0, 0)


def test_a_flood_of_input_does_not_hold_up_the_watchdog(cores):
    drive = arrive(Hello(9), Command(9, 1, True, 0, (200, 0, 0)))
    polls = cores().run(["i 0", drive, "p 50", *[arrive(*[Ping(1)] * 400)] * 5, "p 200", "p 300"])
    assert [velocity[0] for velocity, _ in polls] == [200, 200, 0]


def test_commands_queued_during_a_stall_are_late(cores):
    polls = cores().run(["i 0", arrive(Hello(9)), "p 50", arrive(Command(9, 1, True, 0, (200, 0, 0))), "p 5000"])
    assert polls[-1][0] == (0, 0, 0)
    assert [(scan.seq, scan.action) for scan in scans_of(polls)] == [(1, STOP), (100, STOP)]


def test_a_channel_that_is_not_refreshed_ages_and_becomes_unknown(cores):
    scans = scans_of(cores().run(["i 0", "r 3 700", *(f"p {ms}" for ms in range(0, 3001, 50))]))
    assert [scan.ages[3] for scan in scans] == [min(5 * k, 255) for k in range(1, 61)]
    assert [bool(np.isnan(scan.ranges_m[3])) for scan in scans] == [False] * 7 + [True] * 53
    assert np.isnan(scans[0].ranges_m[0]) and scans[0].ages[0] == 255


def test_a_period_of_no_whole_milliseconds_does_not_drift(cores):
    assert scans_of(cores(512, 16_667).run(["i 0", "p 1000020"]))[0].seq == 60_000
