"""The bytes here are laid out from Slamtec's protocol document, and share no code with the parser."""

import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from raydrive.hil import PortSettings, Reading, drive, open_port, open_replay, probe
from raydrive.hil.formats import guess_format
from raydrive.hil.formats.rplidar import RplidarParser, decode
from raydrive.hil.link.port import Port
from raydrive.hil.virtual.endpoints import Terminal
from raydrive.sim.errors import LinkError
from support.rigs import ld06_turn, needs_pty, started, wait_for

termios = pytest.importorskip("termios")

BEGINS = bytes([0xA5, 0x5A, 0x05, 0x00, 0x00, 0x40, 0x81])
A1, C1 = 300, 500  # Samples a turn.
RPLIDAR = Reading(format="rplidar")


def sample(angle_deg, mm, start=False):
    q6, q2, quality = round(angle_deg % 360 * 64), round(mm * 4), 15 if mm else 0
    return bytes([quality << 2 | (not start) << 1 | start, (q6 & 0x7F) << 1 | 1, q6 >> 7, q2 & 0xFF, q2 >> 8])


def oval(angle_deg):
    return 1500 + 500 * np.sin(np.radians(angle_deg))


def turn(mm_at=oval, samples=A1):
    return b"".join(sample(360 * k / samples, mm_at(360 * k / samples), k == 0) for k in range(samples))


TURNS = {samples: turn(samples=samples) for samples in (A1, C1)}
OVAL_M = oval(np.arange(360)) / 1000


def parsed(data, size=4096, **options):
    parser = RplidarParser(Reading(**options))
    return parser, [scan for at in range(0, len(data), size) for scan in parser.feed(data[at : at + size])]


def test_a_sample_is_laid_out_as_in_the_document():
    assert decode(bytes([0b0011_1101, 0x01, 0x2D, 0xA0, 0x0F])) == (True, 90 * 64, 4 * 1000)
    assert decode(bytes([0b0011_1110, 0xFF, 0xB3, 0x01, 0x00])) == (False, 360 * 64 - 1, 1)
    for first, second in (0b00, 1), (0b11, 1), (0b10, 0):
        assert decode(bytes([first, second, 0, 0, 0])) is None


@given(st.sampled_from([A1, C1]), st.integers(0, 900), st.integers(1, 700))
def test_it_is_read_from_any_byte_in_pieces_of_any_size(samples, joined, size):
    parser, scans = parsed((BEGINS + TURNS[samples] * 4)[joined:], size)
    assert (len(scans), parser.bad_frames) == (2 if joined else 3, 0)
    np.testing.assert_allclose(scans, [OVAL_M] * len(scans), atol=0.012)
    assert parser.period_s == pytest.approx(0.15 if samples == A1 else 0.1)


@given(
    st.sampled_from([A1, C1]), st.integers(120, 3000), st.integers(0, 400), st.binary(max_size=40), st.integers(1, 99)
)
@example(C1, 365, 169, b"\0\0", 1)  # Four samples that are out of step pass for good ones here.
def test_it_finds_its_place_after_damage_and_invents_nothing(samples, at, lost, junk, size):
    junk += b"\0" * ((lost - len(junk)) % 5 == 0)  # Damage that keeps the step may hit a distance alone, unseen.
    data = BEGINS + TURNS[samples] * 6
    parser, scans = parsed(data[:at] + junk + data[at + lost :], size)
    assert len(scans) == 5
    assert 0 < parser.bad_frames <= 30
    assert not (np.abs(np.array(scans) - OVAL_M) > 0.012).any()
    assert not np.isnan(scans[-1]).any()


@given(st.integers(0, 0xFFFF), st.integers(1, 4))
def test_no_steady_distance_passes_for_an_angle(quarter_mm, lost):
    whole = turn(lambda _: quarter_mm / 4, 250)
    _, scans = parsed(BEGINS + whole + whole[:600] + whole[600 + lost :] + whole * 2)
    assert len(scans) == 3
    assert set(np.array(scans)[np.isfinite(scans)].tolist()) <= {float(np.float32(quarter_mm) / 4000)}


def test_lost_samples_are_unknown_and_no_return_is_clear():
    whole = turn(lambda angle: 0 if 80 < angle < 100 else 1000)
    _, (scan,) = parsed(BEGINS + whole[: 5 * 150] + whole[5 * 175 :] + whole)
    assert np.isinf(scan[82:98]).all()
    assert np.isnan(scan[181:209]).all()
    assert (scan[220:] == 1).all()
    covered, (scan,) = parsed(BEGINS + turn(lambda _: 0) * 2)
    assert np.isnan(scan).all()
    assert "covered" in covered.explain_unknown([0])


def test_an_a1s_angles_may_leap_back_and_forth():
    """It corrects the angle of each return by some seven degrees, but not that of a sample with none."""
    shown = [(1.2 * k - 7, 900) if k % 20 < 16 else (1.2 * k, 0) for k in range(A1)]
    parser, scans = parsed(BEGINS + b"".join(sample(*it, k == 0) for k, it in enumerate(shown)) * 4)
    assert (len(scans), parser.bad_frames) == (3, 0)
    assert not np.isnan(scans).any()


def test_other_bytes_are_not_taken_for_it():
    assert guess_format(TURNS[A1][3:]) == "rplidar"
    noise = np.random.default_rng(0).bytes(100_000)
    for other in noise, ld06_turn(lambda _: 1000), b"12, 345, 67\n" * 500, b"1.5,2.5,3.\n" * 500:
        assert parsed(other)[0].frames == 0


@pytest.mark.parametrize("lidar", ["rplidar", "ld06"])
def test_a_gap_in_a_capture_is_a_gap_in_the_replay(lidar, tmp_path):
    def stale_rows(gap):
        if lidar == "ld06":
            data = b"".join(ld06_turn(lambda _: 1500, k + 20 * gap * (k >= 4)) for k in range(8))
        else:
            data = BEGINS + TURNS[C1] * 4 + bytes(20 * gap * len(TURNS[C1])) + TURNS[C1] * 4
        (tmp_path / "capture").write_bytes(data)
        drive("rover", open_replay(tmp_path / "capture"), record=tmp_path / "run.csv", force=True)
        return (tmp_path / "run.csv").read_text().count("stale")

    assert stale_rows(gap=False) == 0
    assert 18 <= stale_rows(gap=True) <= 21


class Lidar:
    """Answers requests on a pseudo-terminal, but only at its own baud rate."""

    def __init__(self, model, baud, samples, faults=0, spins=True):
        self.model, self.baud, self.turn, self.faults, self.spins = model, baud, TURNS[samples], faults, spins
        self.terminal, self.scanning, self.requests, self.done = Terminal(), False, [], False

    def serve(self):
        heard, sent = b"", 0
        while not self.done:
            heard += self.terminal.read(0.005)
            in_tune = termios.tcgetattr(self.terminal._ends[1])[4] == getattr(termios, f"B{self.baud}")
            while len(heard) >= 2 and len(heard) >= (size := 4 + heard[2] if heard[1] & 0x80 and heard[2:] else 2):
                if in_tune:
                    self.obey(heard[:size])
                heard = heard[size:]
            if self.scanning and self.spins:
                self.terminal.write((self.turn * 2)[sent : sent + 250] if in_tune else b"\xf8\x00" * 20)
                sent = (sent + 250) % len(self.turn)

    def obey(self, request):
        self.requests.append(request.hex())
        self.scanning = request[1] == 0x20 and not self.faults
        self.faults -= request[1] == 0x40 and self.faults > 0
        answers = {
            0x20: BEGINS,
            0x40: b"RP LIDAR System.\r\n",
            0x50: bytes([0xA5, 0x5A, 0x14, 0, 0, 0, 0x04, self.model]) + bytes(19),
            0x52: bytes([0xA5, 0x5A, 0x03, 0, 0, 0, 0x06, 2 * bool(self.faults), 0x02, 0x80]),
            0xFF: bytes([0xA5, 0x5A, 0x04, 0, 0, 0, 0xFF, self.model == 0x28, 0, 0, 0]),
        }
        self.terminal.write(answers.get(request[1], b""))


@contextmanager
def plugged_in(*args, **options):
    lidar = Lidar(*args, **options)
    thread = threading.Thread(target=lidar.serve)
    thread.start()
    try:
        yield lidar
    finally:
        time.sleep(0.02)
        lidar.done = True
        thread.join()
        lidar.terminal.close()


@needs_pty
@pytest.mark.parametrize("kind", [(0x18, 115_200, A1), (0x41, 460_800, C1)], ids=["A1", "C1"])
def test_it_is_found_started_and_stopped(kind, monkeypatch):
    dtr, hold = [], Port.hold_dtr  # A pseudo-terminal has no such wire.
    monkeypatch.setattr(Port, "hold_dtr", lambda port, on: (dtr.append(on), hold(port, on)))
    with plugged_in(*kind) as lidar:
        found = probe(open_port(lidar.terminal.name, RPLIDAR), steps=3)
        wait_for(lambda: not lidar.scanning)
    assert found.ranges_m[4] == pytest.approx(2.0, abs=0.02)  # To the right.
    assert lidar.requests[-2:] == ["a520", "a525"]
    assert dtr == [False, True]  # An A1 spins while DTR is off.


@needs_pty
def test_a_motor_on_an_accessory_board_is_given_a_duty():
    with plugged_in(0x28, 115_200, A1) as lidar:
        probe(open_port(lidar.terminal.name, RPLIDAR), steps=1)
    assert lidar.requests[-4:] == ["a5f00258020d", "a520", "a525", "a5f002000057"]


@needs_pty
def test_a_lidar_that_a_killed_run_left_scanning_is_taken_over():
    with plugged_in(0x41, 460_800, C1) as lidar:
        with started("probe", "--port", lidar.terminal.name, "--format", "rplidar", "--seconds", 60) as killed:
            wait_for(lambda: lidar.scanning)
            killed.send_signal(signal.SIGKILL)
            killed.wait()
        assert lidar.scanning
        report = drive("rover", open_port(lidar.terminal.name, RPLIDAR), steps=3)
    assert (report.steps, report.bad_frames, lidar.scanning) == (3, 0, False)


@needs_pty
def test_its_faults_are_cleared_or_named():
    with plugged_in(0x18, 115_200, A1, faults=1) as lidar:
        assert probe(open_port(lidar.terminal.name, RPLIDAR), steps=1).scans == 1
    for fault, message in [
        ({"faults": 2}, "protect itself .error 0x8002"),
        ({"spins": False}, "only when it spins"),
        ({"baud": 9600}, "No RPLIDAR answered .* 115200 or 460800"),
    ]:
        settings = {"model": 0x18, "baud": 115_200, "samples": A1} | fault
        with plugged_in(**settings) as lidar, pytest.raises(LinkError, match=message):
            probe(open_port(PortSettings(lidar.terminal.name, timeout_s=0.2), RPLIDAR))
