from itertools import count
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.hil import PortSettings, Reading, drive, open_port, open_replay, probe
from raydrive.hil.formats.ld06 import SIZE, Ld06Parser
from raydrive.sim.errors import InputError
from support.rigs import Talker, ld06_turn, needs_pty


def spiral(angle):
    return round(1000 + 10 * angle)


def turns(point_at, many):
    return b"".join(ld06_turn(point_at, turn) for turn in range(many))


def last_scan(point_at, **options):
    parser = Ld06Parser(Reading(**options))
    return parser.feed(turns(point_at, 4))[-1], parser.explain_unknown([0])


@given(st.integers(0, SIZE - 1), st.integers(1, 500))
def test_a_lidar_is_read_from_any_byte_in_pieces_of_any_size(joined, size):
    parser, data = Ld06Parser(Reading()), turns(spiral, 4)[joined:]
    scans = [scan for at in range(0, len(data), size) for scan in parser.feed(data[at : at + size])]
    assert (parser.frames, parser.bad_frames) == (160 - bool(joined), 0)
    np.testing.assert_allclose(scans, [1 + np.arange(360) / 100] * 2, atol=0.006)


@given(st.sets(st.integers(0, 158), max_size=6), st.integers(0, SIZE - 1))
def test_each_damaged_packet_costs_just_itself(packets, place):
    data = bytearray(turns(lambda _: 0x2C54, 4))  # Every distance looks like a header.
    for packet in packets:
        data[packet * SIZE + place] ^= 0x10
    parser = Ld06Parser(Reading())
    parser.feed(bytes(data))
    assert (parser.frames, parser.bad_frames) == (160 - len(packets), len(packets))


def test_the_robots_own_frame_is_no_collision(tmp_path):
    def room(angle):
        return 30 if angle % 9 == 0 and angle > 120 else 120 if 175 < angle < 185 else 0 if 65 < angle < 115 else 1500

    (capture := tmp_path / "capture.bin").write_bytes(turns(room, 5))
    found = probe(open_replay(capture))
    assert (found.frames, found.rate_hz) == (200, 10)
    assert found.ranges_m == [{4: "clear", 8: 0.12}.get(sector, 1.5) for sector in range(16)]
    assert probe(open_replay(capture, Reading(mask="170:190"))).ranges_m[8] == 1.5
    assert probe(open_replay(capture, Reading(angles="90:-1"))).ranges_m[12] == 0.12
    assert probe(open_replay(capture, Reading(min_range_m=0.15))).ranges_m[8] == 1.5


@needs_pty
def test_a_lidar_drives_through_a_second_port():
    clock = count()
    with Talker(lambda: ld06_turn(spiral, next(clock)), 0.1) as lidar, Talker() as motors:
        source = open_port(lidar.port, Reading("ld06"), PortSettings(motors.port))
        report = drive("rover", source, arm=True, steps=6)
        with pytest.raises(InputError, match="--command-port"):
            drive("rover", open_port(lidar.port, Reading("ld06")), arm=True)
    assert report.frames >= 6 * 40
    assert set(motors.answers) & set("01234")
    assert (motors.answers[-1], lidar.heard) == ("S", b"")


def test_faint_stray_points_are_no_obstacles():
    rng = np.random.default_rng(0)

    def noisy(_):
        return (int(rng.integers(10, 2000)), int(rng.integers(5, 50))) if rng.random() < 0.05 else 3000

    scans = np.array(Ld06Parser(Reading()).feed(turns(noisy, 30)))
    assert np.nanmin(scans.reshape(-1, 36, 10), axis=2) == pytest.approx(3)


@pytest.mark.parametrize(("points", "intensity"), [(1, 200), (2, 200), (3, 200), (2, 90), (3, 25), (12, 8)])
@pytest.mark.parametrize("behind", [3000, 0])
def test_a_chair_leg_or_a_dark_thing_survives(points, intensity, behind):
    scan, _ = last_scan(lambda a: (600, intensity) if 30 <= a < 30 + 0.75 * points else behind if a < 90 else 3000)
    assert scan[30] == pytest.approx(0.6)


@pytest.mark.parametrize("nothing", [(0, 0), (140, 5)])
def test_no_return_is_open_space_while_the_lidar_sees_something(tmp_path, nothing):
    def hall(angle):
        return 3000 if 60 < angle < 120 else nothing if round(angle / 0.75) % 2 else (0, 0)

    assert last_scan(hall)[0][[0, 90, 180]] == pytest.approx([inf, 3, inf])
    (path := tmp_path / "hall.bin").write_bytes(turns(hall, 8))
    assert drive("rover", open_replay(path)).stops == 0


@pytest.mark.parametrize("cover", [lambda _: (0, 0), lambda _: 25, lambda a: 120 if 150 < a < 210 else (0, 0)])
def test_a_covered_lidar_stops_the_robot(tmp_path, cover):
    (path := tmp_path / "covered.bin").write_bytes(turns(cover, 8))
    said = []
    assert sum(drive("rover", open_replay(path), notify=said.append).actions) == 0
    assert "may be covered" in said[0]


def test_a_hand_over_the_front_is_not_open_space():
    scan, _ = last_scan(lambda a: 2000 if a > 40 else (0, 0) if a % 3 == 0 else 25)
    assert np.isnan(scan[2:38]).all()


@pytest.mark.parametrize("looped", [1, 2])
def test_turns_that_repeat_with_their_timestamps_are_stale(looped):
    parser = Ld06Parser(Reading())
    scans = parser.feed(turns(spiral, looped) * 6)
    assert [bool(np.isnan(scan).all()) for scan in scans[: looped + 2]] == [False] * looped + [True] * 2
    assert "repeats the same turn" in parser.explain_unknown([0])


@pytest.mark.parametrize("byte", ["{:02x} ", "{:02X}", "0x{:02X}, ", "{:X} ", "\\x{:02x}", "{:02x}\r\n"])
@pytest.mark.parametrize("format", [None, "ld06"])
def test_hex_text_is_named_as_that(tmp_path, byte, format):
    (path := tmp_path / "capture.txt").write_text("".join(map(byte.format, turns(spiral, 3))))
    with pytest.raises(InputError, match="hex text"):
        probe(open_replay(path, Reading(format)))
