import errno
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from raydrive.agent import Policy, evaluate, resume, train
from raydrive.agent.dqn import Diverged
from raydrive.agent.runs import Interrupted, Session, checkpoint
from raydrive.agent.runs.folder import holding
from raydrive.sim import InputError, load_config
from raydrive.sim.errors import command_line
from support.tools import raydrive, raydrive_json

SHORT = {
    "learner.updates": 400,
    "learner.cars": 16,
    "learner.batch": 32,
    "learner.replay": 2000,
    "learner.checks": 4,
    "learner.check_episodes": 4,
    "episode.time_limit_s": 20,
}


def ctrl_c_after(updates):
    return lambda session: session.trainer.updates >= updates and signal.raise_signal(signal.SIGINT)


def test_the_default_run_solves_classic(tmp_path):
    result = raydrive_json("train", "--seed", 3, cwd=tmp_path)
    folder = tmp_path / result["out"]
    score = raydrive_json("eval", folder, "--episodes", 200)
    assert score["episodes"] == 200 and score["passed_mean"] >= 99 > 3 > score["baselines"]["idle"]["passed_mean"]
    assert load_config(folder / "config.toml") == load_config()
    metrics = pd.read_csv(folder / "metrics.csv")
    np.testing.assert_allclose(metrics.filter(like="reward.").sum(axis=1), metrics["score"], rtol=1e-6)
    assert str(tmp_path).encode() not in (folder / "policy.onnx").read_bytes()


@pytest.mark.parametrize("preset", ["classic", "rover", "room"])
def test_an_interrupted_run_resumes_to_the_same_bits(preset, tmp_path):
    train(preset, tmp_path / "whole", 1, overrides=SHORT)
    with pytest.raises(Interrupted, match="--resume"):
        train(preset, tmp_path / "broken", 1, overrides=SHORT, watcher=ctrl_c_after(30))
    with pytest.raises(Interrupted):
        resume(tmp_path / "broken", watcher=ctrl_c_after(230))
    resume(tmp_path / "broken")
    resume(tmp_path / "broken")  # Once it has finished, this changes nothing.
    for name in "policy.onnx", "metrics.csv", "checks.csv":
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_run_stopped_early_says_how_to_go_on(tmp_path):
    folder, terms = tmp_path / "my $run", tmp_path / "my terms.py"
    terms.write_text("def calm(facts): return 0")
    with pytest.raises(Interrupted) as stopped:
        train("classic", folder, overrides=SHORT | {"reward.calm": 1}, terms=terms, watcher=ctrl_c_after(1))
    assert str(stopped.value).endswith(command_line("train", "--resume", folder, "--terms", terms))
    with pytest.raises(InputError, match=r"first check.*--resume"):
        evaluate(folder)


def test_resuming_what_is_no_run_leaves_nothing_there(tmp_path):
    with pytest.raises(InputError, match="nothing to resume"):
        resume(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_run_is_replaced_only_when_asked(tmp_path):
    first = Policy.load(train("classic", tmp_path, overrides=SHORT).folder)
    (tmp_path / "notes.txt").write_text("mine")
    assert "--force" in raydrive("train", "--out", tmp_path, status=2).stderr
    with pytest.raises(InputError, match="no reward term"):
        train("classic", tmp_path, overrides={"reward.crush": 1}, force=True)
    assert Policy.load(tmp_path).model == first.model
    second = Policy.load(train("classic", tmp_path, 1, overrides=SHORT, force=True).folder)
    obs = np.ones((1, 16), np.float32)
    assert not np.array_equal(first.q_values(obs), second.q_values(obs))
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_two_processes_cannot_write_to_one_run(tmp_path):
    (tmp_path / checkpoint.CHECKPOINT_FILE).touch()
    with holding(tmp_path):
        assert "Another process" in raydrive("train", "--resume", tmp_path, status=2).stderr


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(Interrupted):
        train("classic", tmp_path, overrides=SHORT, watcher=ctrl_c_after(100))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        resume(tmp_path, watcher=lambda _: patch.setattr(os, "fsync", full))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert resume(tmp_path).updates == 400


def test_divergence_names_its_cause_and_keeps_the_best_policy(tmp_path):
    def blow_up(session):
        if session.checks:
            session.trainer.online.parameters[:] = 1e30

    with pytest.raises(Diverged, match=r"diverged at update.*best policy so far"):
        train("classic", tmp_path, overrides=SHORT, watcher=blow_up)
    assert np.isfinite(Policy.load(tmp_path).q_values(np.ones((1, 16), np.float32))).all()


@pytest.mark.parametrize(
    "overrides",
    [
        {"learner.hidden": [4096] * 4},
        {"learner.replay": 10**10, "learner.updates": 10**9},
        {"learner.batch": 65_536, "learner.hidden": [2048, 2048]},
        {"sensors.count": 10**6},
    ],
)
def test_a_job_past_the_limits_is_refused_before_anything_is_written(overrides, tmp_path):
    with pytest.raises(InputError):
        train("classic", tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()


def test_damaged_pickled_and_newer_checkpoints_are_refused(tmp_path):
    path = tmp_path / checkpoint.CHECKPOINT_FILE
    path.write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match="damaged"):
        resume(tmp_path)
    np.savez(path, header=np.array([{"format_version": 1}], object))
    with pytest.raises(InputError, match="allow_pickle"):
        resume(tmp_path)
    np.savez(path, header=np.frombuffer(b'{"format_version": 3}', np.uint8))
    with pytest.raises(InputError, match="Upgrade raydrive"):
        resume(tmp_path)


def test_a_steering_run_stored_half_way_in_format_1_drives_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "steering_run_v1", tmp_path / "run")
    policy = Policy.load(folder)
    assert (policy.spec.sensors.beam_deg, policy.spec.sensors.refresh_s) == (30, 0.132)
    assert evaluate(policy, episodes=3).score.crash_rate == 0
    header, saved = checkpoint.load_checkpoint(folder)
    session = Session(policy.config, header.seed)
    session.restore(saved)
    cars = session.task.fleet.simulator.cars
    assert cars.dtype != saved["task.cars"].dtype
    assert all((cars[field] == saved["task.cars"][field]).all() for field in saved["task.cars"].dtype.names)
    assert 0 < session.trainer.updates < resume(folder).updates == 4000


def test_a_run_stored_in_format_1_opens_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "run_v1", tmp_path / "run")
    assert load_config(folder / "config.toml") == Policy.load(folder).config
    assert evaluate(folder, episodes=3).score.episodes == 3
    assert resume(folder).updates == 400
