from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.agent.policy import Policy
from raydrive.hil import PortSettings, Reading, drive, open_port, open_replay, probe
from raydrive.hil.beams import BeamMap, map_beams
from raydrive.hil.formats.ld06 import SIZE, Ld06Parser
from raydrive.sim.errors import InputError
from support.rigs import Talker, ld06_turn, needs_pty

SPIRAL = ld06_turn(lambda angle: round(1000 + 10 * angle))
SIXTEEN = [22.5 * k for k in range(16)]


@given(st.integers(0, SIZE - 1), st.integers(1, 500))
def test_a_lidar_is_read_from_any_byte_in_pieces_of_any_size(joined, size):
    parser, data = Ld06Parser(Reading()), (SPIRAL * 4)[joined:]
    scans = [scan for at in range(0, len(data), size) for scan in parser.feed(data[at : at + size])]
    assert (parser.frames, parser.bad_frames) == (160 - bool(joined), 0)
    np.testing.assert_allclose(scans, [1 + np.arange(360) / 100] * 2, atol=0.006)


@given(st.sets(st.integers(0, 158), max_size=6), st.integers(0, SIZE - 1))
def test_each_damaged_packet_costs_just_itself(packets, place):
    data = bytearray(ld06_turn(lambda _: 0x2C54) * 4)  # Every distance looks like a header.
    for packet in packets:
        data[packet * SIZE + place] ^= 0x10
    parser = Ld06Parser(Reading())
    parser.feed(bytes(data))
    assert (parser.frames, parser.bad_frames) == (160 - len(packets), len(packets))


def test_the_robots_own_frame_is_no_collision(tmp_path):
    def room(angle):
        return 30 if angle % 9 == 0 else 120 if 175 < angle < 185 else 0 if 70 < angle < 110 else 1500

    (capture := tmp_path / "capture.bin").write_bytes(ld06_turn(room) * 5)
    found = probe(open_replay(capture))
    assert (found.frames, found.rate_hz) == (200, 10)
    assert found.ranges_m == [{4: "unknown", 8: 0.12}.get(sector, 1.5) for sector in range(16)]
    assert probe(open_replay(capture, Reading(mask="170:190"))).ranges_m[8] == 1.5
    assert probe(open_replay(capture, Reading(angles="90:-1"))).ranges_m[12] == 0.12
    assert probe(open_replay(capture, Reading(min_range_m=0.15))).ranges_m[8] == 1.5


@needs_pty
def test_a_lidar_drives_through_a_second_port():
    with Talker(SPIRAL, 0.1) as lidar, Talker() as motors:
        source = open_port(lidar.port, Reading("ld06"), PortSettings(motors.port))
        report = drive("rover", source, arm=True, steps=6)
        with pytest.raises(InputError, match="--command-port"):
            drive("rover", open_port(lidar.port, Reading("ld06")), arm=True)
    assert report.frames >= 6 * 40
    assert set(motors.answers) & set("01234")
    assert (motors.answers[-1], lidar.heard) == ("S", b"")


def test_each_direction_takes_the_nearest_beam_of_its_sector():
    beams = BeamMap([-10, 10, 30, 90, 100, 180], SIXTEEN)
    scan = beams(np.array([2, 1, 3, nan, 4, inf], np.float32))
    np.testing.assert_equal(scan, [{0: 1, 1: 3, 4: 4, 8: inf}.get(k, nan) for k in range(16)])


def test_a_rig_that_covers_too_little_is_told_how_to_train_for_it():
    spec, twelve = Policy.load("rover").spec, [30 * k for k in range(12)]
    with pytest.raises(InputError, match=r"angles_deg=\[0,45,-45\]"):
        map_beams([0, 45, 315], 0, spec)
    with pytest.raises(InputError, match="45, 135, -135, -45 degrees"):
        map_beams(twelve, 0, spec)
    assert not map_beams(twelve, 30, spec).uncovered.any()
