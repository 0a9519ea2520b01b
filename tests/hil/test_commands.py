"""`run`, `probe` and `board`, as a user calls them."""

import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

from raydrive.hil import BoardServer, Faults
from raydrive.hil.protocol import AT_REST, State
from raydrive.sim.config import load_config
from support.rigs import Talker, needs_pty, started, wait_for
from support.tools import raydrive, raydrive_json

PATIENT_S = 10


def test_a_whole_episode_through_a_port_is_the_simulated_one_and_needs_no_heavy_import(tmp_path):
    simulated = raydrive_json("run", "classic", "--sim", "--seed", 5, "--record", tmp_path / "sim.csv")
    with started("board", "--lockstep", "--seed", 5) as board:
        options = "--port", board.stdout.readline().strip(), "--arm", "--json", "--record", tmp_path / "port.csv"
        done = raydrive("run", "classic", *options, input="", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    wired = json.loads(done.stdout)
    assert (wired["passed"], wired["bad_frames"], wired["actions"]) == (100, 0, simulated["actions"])
    assert 0 < wired["latency_us"]["p50"] <= wired["latency_us"]["p99"]
    assert pd.read_csv(tmp_path / "sim.csv").action.equals(pd.read_csv(tmp_path / "port.csv").action)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert {"onnxruntime", "serial"} <= imported
    assert not imported & {"numba", "pygame", "matplotlib", "gymnasium", "onnx", "scipy"}


@needs_pty
@pytest.mark.parametrize(
    ("name", "watchdog_s", "state"),
    [("SIGINT", PATIENT_S, State.DISARMED), ("SIGTERM", PATIENT_S, State.DISARMED), ("SIGKILL", 1, State.TIMED_OUT)],
)
def test_the_motors_stop_however_the_host_ends_and_the_recording_survives(tmp_path, name, watchdog_s, state):
    path = tmp_path / "run.csv"
    with (
        BoardServer("rover", watchdog_s=watchdog_s) as server,
        started("run", "rover", "--port", server.port, "--arm", "--record", path) as host,
    ):
        wait_for(lambda: server.board.interlock.velocity != AT_REST and path.read_text().count("\n") > 2)
        host.send_signal(getattr(signal, name))
        wait_for(lambda: server.board.interlock.state is state)
        assert server.board.interlock.velocity == AT_REST
        assert host.wait() == (-9 if name == "SIGKILL" else 0)
    assert len(pd.read_csv(path)) >= 2


def test_a_person_stops_and_arms_by_typing():
    with BoardServer(watchdog_s=PATIENT_S) as server, started("run", "classic", "--port", server.port, "--arm") as host:
        wait_for(lambda: server.board.interlock.state is State.ARMED)
        for line in "", "arm", "halt!", " ARM\r", "arm\nstop":
            print(line, file=host.stdin, flush=True)
            state = State.ARMED if line.strip().lower() == "arm" else State.DISARMED
            wait_for(lambda state=state: server.board.interlock.state is state)


@needs_pty
def test_ctrl_d_stops_the_motors_and_the_keyboard_still_works():
    keys, terminal = os.openpty()
    with (
        BoardServer("rover", watchdog_s=PATIENT_S) as server,
        started("run", "rover", "--port", server.port, "--arm", stdin=terminal),
    ):
        wait_for(lambda: server.board.interlock.state is State.ARMED)
        for typed, state in (b"\x04", State.DISARMED), (b"arm\n", State.ARMED), (b"\n", State.DISARMED):
            os.write(keys, typed)
            wait_for(lambda state=state: server.board.interlock.state is state)
    os.close(keys)
    os.close(terminal)


def test_an_unplug_is_exit_status_3_and_an_unarmed_run_says_how_to_arm():
    with BoardServer(lockstep=True, faults=Faults(unplug_at_s=1)) as server:
        done = raydrive("run", "classic", "--port", server.port, status=3)
    assert "--arm" in done.stderr
    assert "unplugged" in done.stderr


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["run", "classic", "--port", "/dev/ttyNOPE"], 3, "does not exist"),
        (["run", "classic"], 2, "one of --sim"),
        (["run", "rover", "--sim", "--set", "sensors.count=8"], 2, "inputs or actions"),
        (["run", "classic", "--sim", "--command-port", "/dev/ttyNOPE"], 2, "needs --port"),
        (["probe", "--out", "mine.toml"], 2, "needs --port or --replay"),
        (["probe", "--port", "/dev/ttyNOPE", "--record", "a", "--out", "./a"], 2, "different files"),
        (["probe", "--replay", "a", "--out", "a", "--force"], 2, "different files"),
        (["probe", "--port", "/dev/ttyNOPE", "--unit", "mm"], 2, "check --format"),
    ],
)
def test_mistakes_get_a_message_and_a_status(args, status, cause):
    assert cause in raydrive(*args, status=status).stderr


@needs_pty
def test_probe_records_a_sketch_and_fits_a_config_to_the_recording(tmp_path):
    record, config = tmp_path / "rest.csv", tmp_path / "mine.toml"
    with Talker(b"L 34, F 8190, R 0\r\n", 0.01) as sketch:
        text = "--format", "text", "--unit", "cm", "--angles", "-45,0,45"
        found = raydrive_json("probe", "--port", sketch.port, *text, "--steps", 40, "--record", record)
    assert (found["ranges_m"], found["dead_channels"]) == ([0.34, "clear", "unknown"], [2])
    assert "add --zero clear" in found["advice"]
    assert "record again with --zero clear" in raydrive("probe", "--replay", record).stdout
    with Talker(b"L 34, F 8190, R 0\r\n", 0.01) as sketch:
        again = "--zero", "clear", "--steps", 40, "--record", record, "--force"
        found = raydrive_json("probe", "--port", sketch.port, *text, *again)
    shown = raydrive("probe", "--replay", record, "--out", config).stdout
    assert all(part in shown for part in ("noise_m = 0.0", " -45.0 "))
    assert "record again" in raydrive("probe", "--replay", record, "--zero", "clear", status=2).stderr
    prompted = {line.split()[0] for line in config.read_text().splitlines() if "# Enter yours" in line}
    assert prompted == {"radius_m", "max_speed_m_s", "mount_radius_m", "beam_deg"}
    fitted = load_config(config)
    assert fitted.sensors.angles_deg == (-45, 0, 45)
    assert fitted.vehicle == load_config("rover-sonar").vehicle
    assert fitted.episode.period_s == pytest.approx(1 / found["rate_hz"], rel=0.02)


def test_probe_and_board_load_no_onnxruntime():
    code = "import sys; from raydrive.hil import BoardServer, open_port, probe; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
