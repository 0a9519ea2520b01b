"""The loop against the virtual board, through pyserial. Timing is asserted only as "in the end"."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pandas as pd
import pytest
import serial

from raydrive.agent.policy import Policy
from raydrive.hil import BoardServer, Faults, PortSettings, Remote, SimSource, drive, drive_virtual, open_port, probe
from raydrive.hil.protocol import AT_REST, Decoder, Hello, Info, OtherVersion, State, encode
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError, LinkError
from support.rigs import Talker, needs_pty, wait_for

PATIENT_S = 10  # A watchdog that a busy machine will not trip.


@contextmanager
def driving(server, **options):
    remote = Remote()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(drive, "classic", open_port(server.port), arm=True, remote=remote, **options)
        try:
            yield remote
        finally:
            remote.quit()
            remote.report = run.result()


def armed(server):
    return server.board.interlock.state is State.ARMED


def stays_stopped(server, remote):
    step = remote.newest.step
    wait_for(lambda: remote.newest.step >= step + 4)
    return not armed(server) and server.board.interlock.velocity == AT_REST


@pytest.mark.parametrize(
    ("name", "steps", "faults"),
    [
        ("rover", 1500, Faults()),
        ("classic", 200, Faults(flip_share=0.0005, drop_share=0.0003, banner=True)),
        ("classic", 40, Faults(baud=57_600, delay_s=0.002, boot_s=0.3, stall_at_s=1, stall_s=0.25)),
    ],
)
def test_lockstep_gives_the_simulators_actions_whatever_the_wire_does(tmp_path, name, steps, faults):
    policy, paths = Policy.load(name), (tmp_path / "sim.csv", tmp_path / "wire.csv")
    drive(policy, SimSource(policy.config, 7), steps=steps, record=paths[0])
    report = drive_virtual(policy, 7, faults=faults, steps=steps, record=paths[1])
    simulated, wired = (pd.read_csv(path).drop(columns="latency_us") for path in paths)
    pd.testing.assert_frame_equal(simulated, wired)
    assert (report.bad_frames > 0) == (faults.flip_share > 0)


def test_a_socket_serves_one_host_after_another():
    with BoardServer(lockstep=True, socket=True) as server:
        first, second = (drive("classic", open_port(server.port), arm=True, steps=200) for _ in range(2))
    assert server.port.startswith("socket://127.0.0.1:")
    assert first.actions == second.actions
    assert first.passed == second.passed > 0


def test_nothing_moves_without_arm_and_probe_never_arms():
    news = []
    with BoardServer(lockstep=True, notify=news.append) as server:
        report, found = drive("classic", open_port(server.port), steps=200), probe(open_port(server.port), steps=200)
    assert sum(report.actions) == found.frames == 200
    assert (found.rate_hz, found.round_trip_ms > 0) == (20, True)
    assert "Armed." not in news


@pytest.mark.parametrize(
    ("policy", "scenario", "settings", "cause"),
    [
        ("classic", "classic", ["sensors.count=5"], "has 5 sensors.*needs 16"),
        ("classic", "classic", ["sensors.range_m=0.5"], "sees 0.501 m"),
        ("classic", "classic", ["episode.ticks_per_decision=30"], "too slow.*2 Hz"),
        ("rover", "classic", [], "drives a slider"),
    ],
)
def test_a_board_that_does_not_fit_is_refused(policy, scenario, settings, cause):
    with BoardServer(load_config(scenario, settings)) as server, pytest.raises(InputError, match=cause):
        drive(policy, open_port(server.port), arm=True)
    assert server.board.interlock.state is State.IDLE


@needs_pty
def test_another_version_of_the_protocol_is_refused():
    with Talker(encode(OtherVersion(9))) as board, pytest.raises(InputError, match=r"version 9.*Upgrade"):
        open_port(board.port)


@pytest.mark.parametrize("fault", ["dead", "zero", "stuck"])
def test_a_failed_channel_is_reported_and_one_ahead_stops_the_car(fault):
    side, ahead = (drive_virtual("classic", faults=Faults(**{fault: (k,)}), steps=30) for k in (3, 0))
    assert (side.dead_channels, side.stops) == ([3], 0)
    assert (ahead.dead_channels, ahead.stops >= 20) == ([0], True)


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        (Faults(reset_at_s=1), "has reset"),
        (Faults(unplug_at_s=1), "Lost the link.*unplugged"),
        (Faults(stall_at_s=1, stall_s=60), "no scan for 1 s"),
    ],
)
def test_a_lost_board_ends_the_run(faults, cause):
    with BoardServer(lockstep=True, faults=faults) as server, pytest.raises(LinkError, match=cause):
        drive("classic", open_port(PortSettings(server.port, timeout_s=1)), arm=True)


@pytest.mark.parametrize(("faults", "cause"), [(Faults(baud=3600), "too slow"), (Faults(delay_s=0.2), "too late")])
def test_a_slow_wire_is_not_driven_on(faults, cause):
    news = []
    with BoardServer(faults=faults, notify=news.append) as server, pytest.raises(LinkError, match=cause):
        drive("classic", open_port(server.port), arm=True)
    assert "Armed." not in news


@pytest.mark.parametrize(
    "faults", [Faults(reset_at_s=0.5, boot_s=0.2, banner=True), Faults(unplug_at_s=0.5, unplug_s=0.3)]
)
def test_reconnecting_restores_the_link_but_only_a_person_arms(faults):
    news = []
    with (
        BoardServer(faults=faults, watchdog_s=PATIENT_S) as server,
        driving(server, reconnect=True, notify=news.append) as remote,
    ):
        wait_for(lambda: any("link is back" in line for line in news))
        assert stays_stopped(server, remote)
        remote.arm()
        wait_for(lambda: armed(server))
    assert remote.report.reconnects == 1


def test_a_stall_longer_than_the_watchdog_latches():
    with BoardServer(faults=Faults(stall_at_s=1, stall_s=0.7)) as server, driving(server) as remote:
        wait_for(lambda: remote.newest and "watchdog" in remote.newest.status)
        assert stays_stopped(server, remote)
    assert remote.report.latched_by == "the board's watchdog"


def test_a_stall_shorter_than_the_watchdog_clears_by_itself():
    faults = Faults(stall_at_s=0.3, stall_s=0.6)
    with BoardServer(faults=faults, watchdog_s=PATIENT_S) as server, driving(server) as remote:
        wait_for(lambda: remote.newest and remote.newest.status == "stopped: no scan")
        wait_for(lambda: remote.newest.status == "driving")
    assert remote.report.latched_by is None


def test_the_users_stop_latches_until_they_arm_again():
    with BoardServer(watchdog_s=PATIENT_S) as server, driving(server) as remote:
        wait_for(lambda: armed(server))
        remote.stop()
        wait_for(lambda: not armed(server))
        assert stays_stopped(server, remote)
        assert remote.newest.status == "stopped by the user"
        remote.arm()
        wait_for(lambda: armed(server))


def test_an_exception_stops_the_motors():
    def fail(_):
        raise ZeroDivisionError

    with BoardServer(lockstep=True, faults=Faults(stuck=(5,))) as server:
        with pytest.raises(ZeroDivisionError):
            drive("classic", open_port(server.port), arm=True, notify=fail)
        wait_for(lambda: server.board.interlock.state is State.DISARMED)


def test_a_fast_board_is_answered_once_a_period_by_a_loop_that_sleeps():
    with BoardServer(faults=Faults(rate_factor=10), watchdog_s=PATIENT_S) as server:
        policy, source = Policy.load("classic"), open_port(server.port)
        start, busy = time.monotonic(), time.thread_time()
        report = drive(policy, source, steps=20)
        share = (time.thread_time() - busy) / (time.monotonic() - start)
    assert report.frames > 2 * report.steps
    assert share < 0.5  # Spinning would take all of it.


def test_a_plain_pyserial_client_is_answered():
    decoder, messages = Decoder(), []
    with BoardServer("rover") as server, serial.serial_for_url(server.port, timeout=0.05) as port:
        port.write(encode(Hello(7)))
        wait_for(lambda: messages.extend(decoder.feed(port.read(999))) or any(type(m) is Info for m in messages))
    info = next(message for message in messages if type(message) is Info)
    assert (info.session, info.period_s, info.limits) == (7, 0.1, (600, 0, 1500))


def test_faults_are_typed_as_on_the_command_line():
    assert Faults.parse(["dead=3,4", "Banner", "delay_s=0.02"]) == Faults(dead=(3, 4), banner=True, delay_s=0.02)
    for wrong, cause in ("delay=1", "Did you mean 'delay_s'"), ("flip_share=2", "<= 1"), ("dead=x", "dead"):
        with pytest.raises(InputError, match=cause):
            Faults.parse([wrong])
