"""Opening ports, and what is said when that fails. The cases that need real devices use stand-ins for pyserial."""

import errno
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import serial

from raydrive.hil import PortSettings, Reading, Remote, drive, open_port, probe
from raydrive.hil.link import diagnosis
from raydrive.hil.link.diagnosis import PortInfo, explain_open
from raydrive.hil.link.port import Port
from raydrive.hil.virtual.endpoints import Terminal
from raydrive.sim.errors import InputError, LinkError
from support.rigs import Talker, ld06_turn, needs_pty, wait_for

pytestmark = needs_pty
TEXT = Reading("text", unit="cm", angles="even")
LINE = b"150," * 16 + b"\r\n"


@pytest.fixture
def terminal():
    with closing(Terminal()) as terminal:
        yield terminal


@pytest.mark.parametrize(
    ("sent", "reading", "cause"),
    [
        (None, Reading(), "Nothing came.*Pico needs DTR"),
        (random.Random(0).randbytes(200).replace(b"\n", b""), TEXT, "Check --baud"),
        (b"rst:0x1,boot:0x3 (DOWNLOAD_BOOT)\r\nwaiting for download\r\n", Reading(), "--no-dtr --no-rts"),
        (LINE, Reading(), "prints text.*--format text"),
        (ld06_turn(lambda _: 900), Reading(), "--format ld06"),
    ],
    ids=range(5),
)
def test_the_likely_cause_of_silence_or_garbage_is_named(sent, reading, cause):
    with Talker(sent, 0.02) as board, pytest.raises(LinkError, match=cause):
        probe(open_port(PortSettings(board.port, timeout_s=0.5), reading))


def test_a_port_in_use_names_the_likely_holders(terminal):
    with closing(Port(PortSettings(terminal.name))), pytest.raises(LinkError, match=r"in use.*ModemManager"):
        Port(PortSettings(terminal.name))


def test_a_driver_that_refuses_the_settings_is_a_link_error(monkeypatch, terminal):
    import termios

    def refuse(*_):
        raise termios.error(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(termios, "tcsetattr", refuse)
    with pytest.raises(LinkError, match=r"Invalid argument.*--baud"):
        Port(PortSettings(terminal.name))


def test_permission_denied_names_the_group_and_the_new_login(terminal):
    assert "usermod -aG" in (message := explain_open(terminal.name, OSError(errno.EACCES, "denied")))
    assert "log out" in message


def test_a_device_that_drops_off_on_windows_is_no_matter_of_permissions(monkeypatch):
    def dropped(_):
        raise serial.SerialException("ClearCommError failed (PermissionError(13, 'Access is denied.'))")

    port = Port(PortSettings("loop://"))
    port.write(b"no descriptor")
    assert port.read(1) == b"no descriptor"
    monkeypatch.setattr(type(port._serial), "in_waiting", property(dropped))
    with pytest.raises(LinkError, match="unplugged"):
        port.read(1)
    assert not port._serial.is_open


@pytest.mark.parametrize("pins", [{}, {"dtr": False, "rts": False}])
def test_dtr_and_rts_are_set_before_opening_and_low_latency_is_tried(monkeypatch, terminal, pins):
    seen, real_open = [], serial.Serial.open
    monkeypatch.setattr(serial.Serial, "open", lambda link: (seen.append((link.dtr, link.rts)), real_open(link)))
    monkeypatch.setattr(serial.Serial, "set_low_latency_mode", lambda _, on: seen.append(on))
    Port(PortSettings(terminal.name, **pins)).close()
    assert seen == [(not pins, not pins), True]


def test_auto_takes_the_one_board_and_finds_it_again_under_another_name(monkeypatch, tmp_path, terminal):
    ports = [PortInfo("/dev/ttyS0", "built in", False)]
    monkeypatch.setattr(diagnosis, "list_ports", lambda: ports)
    monkeypatch.setattr(diagnosis, "STABLE_FOLDERS", [tmp_path])
    with pytest.raises(LinkError, match="brltty"):
        Port(PortSettings("auto"))
    ports.append(PortInfo(terminal.name, "Uno", True))
    (by_id := tmp_path / "usb-Uno").symlink_to(terminal.name)
    port = Port(PortSettings("auto"))
    port.close()
    with closing(Terminal()) as returned, closing(port):
        by_id.unlink()
        by_id.symlink_to(returned.name)
        port.open()
        returned.write(b"back")
        assert port.read(5) == b"back"
    ports.append(PortInfo("/dev/ttyUSB0", "CH340", True))
    with pytest.raises(InputError, match="Several"):
        Port(PortSettings("auto"))


def test_a_board_that_stops_reading_is_a_lost_link(terminal):
    with closing(Port(PortSettings(terminal.name))) as port, pytest.raises(LinkError, match="stopped reading"):
        for _ in range(100_000):
            port.write(b"command\n")


def test_one_read_drains_a_backlog(terminal):
    with closing(Port(PortSettings(terminal.name))) as port:
        for _ in range(3):
            terminal.write(b"x" * 3000)
        assert len(port.read(5)) == 9000


def test_a_sketch_gets_only_stops_unless_armed_and_nothing_from_probe():
    with Talker(LINE) as sketch:
        assert probe(open_port(sketch.port, TEXT), steps=3).ranges_m == [1.5] * 16
        assert sketch.heard == b""
        report = drive("classic", open_port(sketch.port, TEXT), steps=4)
    assert sum(report.actions) == 4
    assert set(sketch.answers) == {"S"}


def test_a_silent_sketch_is_stopped_and_stays_so_until_armed_again():
    remote = Remote()
    with Talker() as sketch, ThreadPoolExecutor(1) as pool:
        source = open_port(PortSettings(sketch.port, timeout_s=30), TEXT)
        run = pool.submit(drive, "classic", source, arm=True, remote=remote)
        try:
            wait_for(lambda: sketch.answers[:2] == ["S", "S"])
            sketch.data = LINE
            wait_for(lambda: sketch.answers[-1].isdigit())
            sketch.data = None
            wait_for(lambda: remote.newest.status.startswith("stopped by a "))
            sketch.data, step, answered = LINE, remote.newest.step, len(sketch.answers)
            wait_for(lambda: remote.newest.step > step + 3)
            assert set(sketch.answers[answered:]) == {"S"}
            remote.arm()
            wait_for(lambda: sketch.answers[-1].isdigit())
        finally:
            remote.quit()
        run.result()
    assert sketch.answers[-1] == "S"


@pytest.mark.parametrize("name", ["classic", "rover"])
def test_a_host_that_was_suspended_does_not_set_a_sketch_going_again(name):
    class Sleepy(Remote):
        def __setattr__(self, key, state):
            super().__setattr__(key, state)
            if key == "newest" and state and state.armed:
                time.sleep(0.3)

    with Talker(LINE) as sketch:
        report = drive(name, open_port(sketch.port, TEXT), arm=True, steps=6, remote=Sleepy())
    assert sum(map(str.isdigit, sketch.answers)) == 1
    assert report.latched_by == "a gap between commands"


def test_ranges_in_the_wrong_unit_never_move_the_robot():
    with Talker(b"1500," * 16 + b"\n") as sketch, pytest.raises(InputError, match="smaller unit"):
        drive("classic", open_port(sketch.port, TEXT), arm=True)
    assert set(sketch.answers) <= {"S"}
