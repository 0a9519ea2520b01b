"""The loop takes the path that `eval` scores, with any action table, and its recordings replay exactly."""

import numpy as np
import pandas as pd
import pytest

from raydrive.agent.judging.evaluation import evaluate
from raydrive.hil import BoardServer, Faults, Reading, SimSource, drive, drive_virtual, open_port, open_replay
from raydrive.sim.config import load_config
from support.odometry import with_odometry
from support.policies import EIGHT_ACTIONS, always, saved
from support.tools import raydrive

SHORT = "episode.time_limit_s=40"
POLICIES = {"rover": ("rover", SHORT), "car": ("car", SHORT), "eight": ("rover", SHORT, EIGHT_ACTIONS)}


def clumsy(name):
    return always(0, *POLICIES[name], whim=0.3)


@pytest.mark.parametrize("settings", [[], ["vehicle.max_speed_m_s=0.4", "sensors.refresh_s=0.2", "sensors.groups=1"]])
@pytest.mark.parametrize("name", POLICIES)
def test_a_run_in_the_simulator_is_the_episode_that_eval_scores(name, settings):
    policy, manoeuvres = clumsy(name).with_settings(settings), 0
    for scored in evaluate(clumsy(name), 3, overrides=settings).played:
        report = drive(policy, source := SimSource(policy.config, int(scored["seed"])))
        assert (report.steps, report.passed, report.crashed) == scored[["decisions", "passes", "crashed"]].item()
        assert source.robot.simulator.cars["odometer"][0] == scored["distance_m"]
        assert report.filtered_share == scored["filtered"] / scored["decisions"]
        assert sum(report.actions) + report.stops + report.reflex["halted"] == report.steps
        manoeuvres += report.reflex["turning"] + report.reflex["backing"]
    assert manoeuvres or name == "eight"  # Its own actions turn on the spot and back out.


@pytest.mark.parametrize("name", POLICIES)
def test_lockstep_and_replay_give_the_simulators_actions_and_no_wait_latches(tmp_path, name):
    policy, paths = clumsy(name), (tmp_path / "sim.csv", tmp_path / "wire.csv")
    drive(policy, SimSource(policy.config, 1), record=paths[0])
    report = drive_virtual(policy, 1, record=paths[1])
    simulated, wired = (pd.read_csv(path).drop(columns="latency_us") for path in paths)
    pd.testing.assert_frame_equal(simulated, wired)
    waits = wired[wired.reflex_did == "halted"]
    assert len(waits) or name == "eight"
    assert (waits.stop == "reflex").all() and (waits.action == policy.spec.stop).all()
    assert (report.stops, report.latched_by) == (0, None)
    assert wired.reflex_did.value_counts().to_dict() == {way: count for way, count in report.reflex.items() if count}
    points_cm = np.array(wired.points_cm[wired.reflex_did.first_valid_index()].split(), int).reshape(-1, 2)
    assert 5 < np.hypot(*points_cm.T).min() < 100
    assert drive(policy, open_replay(paths[1])).differed == 0


def test_stop_comes_after_the_last_action_of_any_table(tmp_path):
    report = drive_virtual(clumsy("eight"), faults=Faults(dead=(0,)), steps=5, record=(path := tmp_path / "run.csv"))
    assert (report.actions, report.stops, set(pd.read_csv(path).action)) == ([0] * 8, 5, {8})
    assert drive(clumsy("eight"), open_replay(path)).differed == 0


def test_a_boards_slow_refresh_limits_and_odometry_are_used_recorded_and_replayed(tmp_path):
    policy, slow = clumsy("eight"), ["sensors.refresh_s=0.4", "sensors.groups=1"]
    told = policy.with_settings(slow)
    with BoardServer(told.config, 1, lockstep=True) as server:
        assert drive(policy, open_port(server.port), arm=True).actions == drive(told, SimSource(told.config, 1)).actions
    capped = load_config(told.config, ["vehicle.max_speed_m_s=0.25"])
    with with_odometry(BoardServer(capped, 1, lockstep=True)) as server:
        drive(policy, open_port(server.port), arm=True, record=(path := tmp_path / "run.csv"))
    row = pd.read_csv(path).iloc[7]
    assert (row.refresh_s, row.max_forward_mm_s, row.x_m, row.measured_yaw_rad_s) == (0.4, 250, 0.7, -0.75)
    assert drive(policy, open_replay(path)).differed == 0


def test_a_stuck_episode_is_not_finished():
    policy, news = always(3, "room", SHORT, EIGHT_ACTIONS), []
    assert drive(policy, SimSource(policy.config), reflex=False).outcome == "stuck"
    with BoardServer(policy.config, lockstep=True, notify=news.append) as server:
        assert drive(policy, open_port(server.port), arm=True, reflex=False).outcome == "out_of_time"
    assert any("(stuck)" in line for line in news)


def test_a_robot_that_was_never_told_to_move_has_not_stalled(tmp_path):
    policy, table, first = clumsy("eight"), tmp_path / "still.csv", tmp_path / "first.csv"
    np.savetxt(table, np.random.default_rng(0).normal(0.8, 0.003, (100, 16)), "%.3f", ",")
    reports = [drive(policy, open_replay(table, Reading(unit="m", angles="even")), record=first)]
    with BoardServer(policy.config, lockstep=True) as server:
        reports.append(drive(policy, open_port(server.port), steps=100))
    reports.append(drive(policy, open_replay(first)))
    assert [(report.fault, report.stops) for report in reports] == [(None, 0)] * 3
    assert reports[-1].differed == 0


def test_run_names_the_actions_of_any_table(tmp_path):
    path, record = saved(clumsy("eight"), tmp_path), tmp_path / "run.csv"
    shown = raydrive("run", path, "--sim", "--record", record).stdout
    assert all(f"{name} " in shown for name in clumsy("eight").spec.actions)
    assert "The reflex overruled the policy" in shown
    assert "where it has ahead" in raydrive("run", "classic", "--replay", record).stdout
