import re
import tracemalloc
from itertools import combinations, pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple, replace

from raydrive.hil import protocol
from raydrive.hil.protocol import (
    AGE_STEP_S,
    AskOdometry,
    Command,
    Decoder,
    Hello,
    Info,
    Odometry,
    OtherVersion,
    Outcome,
    Ping,
    Pong,
    Scan,
    State,
    VehicleKind,
    encode,
)
from raydrive.hil.protocol.codec import frame
from support.wire import damage

MANUAL = Path(__file__).parents[2] / "docs" / "protocol.md"
INFO = Info(
    session=0x1234,
    vehicle=VehicleKind.DIFFERENTIAL,
    period_us=100_000,
    refresh_ms=99,
    limits=(300, 0, 1500),
    min_range_mm=20,
    max_range_mm=1800,
    angles_deg=(0, 45, 315),
)
COMMAND = Command(0x1234, 7, True, 2, (200, 0, -1500))

words, shorts, actions = st.integers(0, 0xFFFF), st.integers(-0x8000, 0x7FFF), st.integers(0, 5)
metres = st.integers(0, 60_000).map(lambda mm: np.float32(mm) * np.float32(0.001)) | st.sampled_from([np.inf, np.nan])
messages = st.one_of(
    st.builds(Hello, words, st.integers(0, 255)),
    st.builds(Ping, words),
    st.builds(Pong, words),
    st.builds(AskOdometry, words),
    st.builds(Odometry, words, words, *[st.integers(-(2**31), 2**31 - 1)] * 2, shorts, shorts, shorts),
    st.builds(Command, words, words, st.booleans(), actions, st.tuples(shorts, shorts, shorts)),
    st.builds(
        Scan,
        *(words, words, st.sampled_from(State), actions, st.sampled_from(Outcome), words),
        st.lists(metres, min_size=3, max_size=3).map(np.float32),
        st.binary(min_size=3, max_size=3),
    ),
    st.builds(replace, st.just(INFO), session=words, lockstep=st.booleans(), max_range_mm=st.just(60_000)),
)


def scan_of(ranges_m, ages=b""):
    return Scan(0x1234, 7, State.ARMED, 4, Outcome.RUNNING, 0, np.float32(ranges_m), ages)


def plain(messages):
    """Comparable, although a scan holds an array with nan in it."""
    return [(type(m), *(f.tobytes() if isinstance(f, np.ndarray) else f for f in astuple(m))) for m in messages]


def by_the_book(payload):
    """A frame made a bit and a byte at a time, from the manual's words."""
    crc = 0xFFFF
    for bit in np.unpackbits(np.frombuffer(payload, np.uint8)).tolist():
        crc = (crc << 1 & 0xFFFF) ^ (0x1021 if crc >> 15 != bit else 0)
    runs = (payload + crc.to_bytes(2, "big")).split(b"\0")
    return b"\0" + b"".join(bytes([len(run) + 1]) + run for run in runs) + b"\0"


def test_the_manuals_examples_are_true():
    expected = [Hello(0x1234), INFO, scan_of([0.5, np.inf, np.nan], bytes([1, 4, 255])), COMMAND]
    expected += [Command(0x1234, 7, False), Ping(1), Pong(1), AskOdometry(0x1234)]
    expected += [Odometry.of(0x1234, 7, (1.5, -0.25, np.pi / 2), (0.2, 1.5))]
    rows = re.findall(r"^\|.*\| `([0-9a-f ]+)` \| `([0-9a-f ]+)` \|$", MANUAL.read_text(), re.MULTILINE)
    for message, (payload, wire) in zip(expected, rows, strict=True):
        assert by_the_book(bytes.fromhex(payload)) == bytes.fromhex(wire) == encode(message)
        assert plain(Decoder().feed(bytes.fromhex(wire))) == plain([message])


@given(st.lists(messages), st.lists(st.integers(0, 300)))
def test_a_stream_survives_splits_anywhere(sent, cuts):
    wire, decoder = b"".join(map(encode, sent)), Decoder()
    received = [m for start, end in pairwise([0, *sorted(cuts), None]) for m in decoder.feed(wire[start:end])]
    assert plain(received) == plain(sent)
    assert (decoder.frames, decoder.bad_frames) == (len(sent), 0)


def test_every_millimetre_comes_back_exactly_in_the_widest_scan():
    every_m = np.arange(60_416, dtype=np.float32) * np.float32(0.001)
    for ranges_m in every_m.reshape(-1, 512):
        (scan,) = Decoder().feed(encode(scan_of(ranges_m)))
        assert scan.ranges_m.tobytes() == ranges_m.tobytes()


@given(st.tuples(*[st.floats(-1e5, 1e5)] * 3), st.tuples(*[st.floats(-30, 30)] * 2))
def test_odometry_comes_back_to_within_half_a_step(pose, measured):
    (back,) = Decoder().feed(encode(Odometry.of(1, 2, pose, measured)))
    np.testing.assert_allclose([*back.pose[:2], *back.measured], [*pose[:2], *measured], rtol=0, atol=0.00051)
    assert abs(np.exp(1j * back.pose[2]) - np.exp(1j * pose[2])) < 0.00005
    assert -np.pi <= back.pose[2] < np.pi


def test_a_distance_past_the_boards_range_is_unknown():
    _, scan = Decoder().feed(encode(INFO) + encode(scan_of([1.8, 1.801, np.inf], bytes([0, 1, 200]))))
    np.testing.assert_allclose(scan.ranges_m, [1.8, np.nan, np.inf], rtol=1e-6)
    np.testing.assert_allclose([age * AGE_STEP_S for age in scan.ages], [0, 0.01, 2], rtol=1e-6)


@given(st.binary(max_size=100) | st.binary(max_size=40).map(frame), messages)
def test_the_frame_after_any_junk_is_read(junk, message):
    assert plain(Decoder().feed(junk + encode(message))[-1:]) == plain([message])


@given(st.sampled_from([1, 2, 3, 5, 0x81, 0x82, 0x83, 0x85]), st.binary(max_size=40))
def test_whatever_is_accepted_encodes_to_the_same_bytes(kind, fields):
    wire, decoder = frame(bytes([kind]) + fields), Decoder()
    for message in decoder.feed(wire):
        assert isinstance(message, OtherVersion) or encode(message) == wire
    assert decoder.frames + decoder.bad_frames == 1


def test_no_flip_of_one_or_two_bits_passes_for_a_command():
    wire, decoder = encode(COMMAND), Decoder()
    bits = [1 << bit for bit in range(8, 8 * len(wire) - 8)]
    for mask in [*bits, *map(sum, combinations(bits, 2))]:
        assert not decoder.feed((int.from_bytes(wire) ^ mask).to_bytes(len(wire)))


def test_damage_costs_only_the_frame_that_it_hits():
    random, decoder, wire = Random(0), Decoder(), encode(COMMAND)
    for token in range(3000):
        assert [m for m in decoder.feed(damage(wire, random) + encode(Ping(token))) if m != COMMAND] == [Ping(token)]


@pytest.mark.parametrize(
    "wire",
    [
        encode(scan_of([1, 1, 1, 1])),
        encode(replace(scan_of([1, 1, 1]), state=4)),
        encode(replace(scan_of([1, 1, 1]), action=6)),
        encode(replace(COMMAND, action=6)),
        frame(bytes.fromhex("02 3412 0700 01 02 c800 0000 24fa")),
        encode(COMMAND)[:-1] + b"\1\0",  # A zero after the CRC leaves the CRC sound.
        encode(replace(INFO, period_us=0)),
        encode(replace(INFO, min_range_mm=1800)),
        encode(replace(INFO, angles_deg=())),
        encode(replace(INFO, angles_deg=(0,) * 513)),
        frame(b""),
        frame(b"\x7f"),
    ],
    ids=lambda wire: wire[:12].hex(),
)
def test_a_sound_crc_is_not_enough(wire):
    decoder = Decoder()
    assert decoder.feed(encode(INFO) + wire) == [INFO]
    assert decoder.bad_frames == 1


def test_a_newer_board_is_recognised():
    newer = protocol.VERSION + 1
    assert Decoder().feed(frame(bytes([0x81, newer]) + b"anything")) == [OtherVersion(newer)]


def test_a_frame_that_never_ends_takes_no_memory():
    decoder, chunk = Decoder(), b"x" * 4096
    tracemalloc.start()
    for _ in range(2000):
        decoder.feed(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert (decoder.feed(encode(COMMAND)), decoder.bad_frames) == ([COMMAND], 1)
