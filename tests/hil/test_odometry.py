"""A board's odometry, as the host pairs it with scans."""

import pytest

from raydrive.hil import BoardServer, Setpoint, open_port
from raydrive.hil.link.handshake import _new_session, opening
from support.odometry import with_odometry


def samples_from(server, count):
    samples = []
    with server, open_port(server.port) as board:
        while len(samples) < count:
            if fresh := board.read(1):
                samples += fresh
                board.send(Setpoint((0, 0, 0), 4, armed=True))
    return samples[:count]


def test_a_board_with_no_odometry_gives_none():
    board = with_odometry(BoardServer(lockstep=True), deaf=99)
    assert {(sample.pose, sample.measured) for sample in samples_from(board, 6)} == {(None, None)}


def test_in_lockstep_every_scan_has_its_own_odometry_though_some_is_lost():
    samples = samples_from(with_odometry(BoardServer(lockstep=True), lost={3, 6}), 8)
    assert [sample.pose for sample in samples] == [pytest.approx((k / 10, -0.5, 1), abs=1e-4) for k in range(8)]
    assert {sample.measured for sample in samples} == {(0.25, -0.75)}


def test_in_real_time_a_scan_whose_odometry_is_lost_has_none():
    samples = samples_from(with_odometry(BoardServer(), lost={3}), 8)
    poses = [sample.pose for sample in samples if sample.pose]
    assert len(set(poses)) == len(poses) == 7


def test_a_lost_request_is_repeated():
    samples = samples_from(with_odometry(BoardServer(lockstep=True), deaf=1), 4)
    assert [sample.pose is not None for sample in samples] == [False, True, True, True]


def test_a_greeting_holds_no_digit_that_a_text_sketch_would_obey():
    assert not set(b"01234") & {byte for _ in range(300) for byte in opening(_new_session(0))}
