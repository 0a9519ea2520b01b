"""Good work is never lost, and bad work is never passed as good."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from raydrive.agent import Policy, resume, train
from raydrive.agent.dqn import Diverged
from raydrive.agent.runs import Interrupted
from raydrive.sim import InputError, load_config
from support.tools import raydrive, raydrive_json

BRIEF = {"learner.updates": 60, "learner.checks": 2, "learner.check_episodes": 8}
# Any policy lasts a tenth of a second, and none passes 100 boxes after 60 updates.
GOOD, BAD = BRIEF | {"episode.passes": 0, "episode.time_limit_s": 0.1}, BRIEF


def options(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def stop_after_a_check(session):
    if session.checks:
        signal.raise_signal(signal.SIGINT)


@pytest.fixture
def old(tmp_path):
    return train("classic", tmp_path / "run", overrides=GOOD).folder


@pytest.fixture
def stopped(tmp_path):
    with pytest.raises(Interrupted):
        train("classic", tmp_path / "run", overrides=GOOD, watcher=stop_after_a_check)
    return tmp_path / "run"


def test_a_killed_replacement_leaves_the_old_run_and_takes_its_place_when_resumed(old, tmp_path):
    before = contents(old)
    killed = (
        "import os; from raydrive.agent import train\n"
        f"train('classic', {str(old)!r}, 1, overrides={GOOD}, force=True, watcher=lambda _: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert contents(old) == before
    assert resume(old).folder == old
    fresh = train("classic", tmp_path / "fresh", 1, overrides=GOOD).folder
    assert {path.name for path in old.iterdir()} == {path.name for path in fresh.iterdir()}
    for name in "policy.onnx", "config.toml", "metrics.csv", "checks.csv":
        assert (old / name).read_bytes() == (fresh / name).read_bytes()


def test_a_replacement_that_diverges_or_learns_nothing_leaves_the_old_run(old):
    def blow_up(session):
        if session.checks:
            session.trainer.online.parameters[:] = 1e30

    before = contents(old)
    with pytest.raises(Diverged, match="as it was"):
        train("classic", old, 1, overrides=GOOD, force=True, watcher=blow_up)
    assert contents(old) == before
    run = train("classic", old, 1, overrides=BAD, force=True)
    assert run.failed and contents(old) == before and Policy.load(run.folder).model != before["policy.onnx"]


@pytest.mark.parametrize(("edit", "shown"), [("updates = 900", "updates = 900"), ("updates = = 9", "not TOML")])
def test_resuming_refuses_an_edited_config_and_keeps_it(edit, shown, stopped):
    path = stopped / "config.toml"
    path.write_text(edited := path.read_text().replace("updates = 60", edit))
    with pytest.raises(InputError, match=f"has been edited.*{shown}"):
        resume(stopped)
    assert path.read_text() == edited
    path.unlink()
    assert resume(stopped).updates == load_config(path).learner.updates == 60


def test_resuming_keeps_comments_in_the_config(stopped):
    path = stopped / "config.toml"
    path.write_text(edited := "# My first try\n" + path.read_text())
    assert resume(stopped).updates == 60 and path.read_text() == edited


def test_resuming_a_replacement_keeps_an_edit_to_the_old_config(old):
    with pytest.raises(Interrupted):
        train("classic", old, 1, overrides=GOOD, force=True, watcher=stop_after_a_check)
    (old / "config.toml").write_text("# Mine")
    with pytest.raises(InputError, match="was edited"):
        resume(old)


def test_a_table_that_is_open_elsewhere_costs_nothing_but_itself(stopped, monkeypatch):
    def as_on_windows(source, target):
        if target.name == "metrics.csv":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    replace, before = Path.replace, contents(stopped)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        run = resume(stopped)
    assert (run.updates, run.unwritten) == (60, (stopped / "metrics.csv",))
    assert (stopped / "checkpoint.npz").read_bytes() != before["checkpoint.npz"]
    assert not resume(stopped).unwritten and (stopped / "metrics.csv").read_bytes() != before["metrics.csv"]


def test_a_policy_that_always_crashes_is_kept_but_not_passed_as_good(tmp_path):
    done = raydrive("train", "--out", tmp_path / "run", *options(BAD), status=1)
    assert "not learnt to drive" in done.stderr and "Saved" not in done.stdout
    done = raydrive("firmware", tmp_path / "run", "--out", tmp_path / "sketch")
    assert "upload" not in done.stdout and "not fit" in done.stderr
    alone = ["--mode=standalone", "--target=host", "--float32", "--episodes=20"]
    assert "not fit" in raydrive("firmware", tmp_path / "run", "--out", tmp_path / "board", *alone, status=1).stderr


def test_a_sound_policy_may_be_uploaded(old, tmp_path):
    assert "upload" in raydrive("firmware", old, "--out", tmp_path / "sketch").stdout


@pytest.mark.parametrize("preset", ["paper-r1", "fast-r1"])
def test_the_papers_failing_reward_is_a_result_and_not_an_error(preset, tmp_path):
    done = raydrive("train", preset, "--out", tmp_path, *options(BAD), "--set=learner.hidden=[8]")
    assert "not fit" in done.stderr


def test_a_term_that_exits_is_an_error(tmp_path):
    (terms := tmp_path / "terms.py").write_text("import sys\ndef quits(facts):\n    sys.exit()\n")
    done = raydrive("train", "--terms", terms, "--set=reward.quits=1", cwd=tmp_path, status=2)
    assert "'quits' failed at line 3: SystemExit" in done.stderr


def test_stand_alone_firmware_has_a_reflex(tmp_path):
    result = raydrive_json("firmware", "--mode=standalone", "--out", tmp_path / "robot", "--episodes", 4)
    assert result["original"]["speed_mean"] < 1  # It is a rover, and not the paper's slider.
    refused = raydrive("firmware", "classic", "--mode=standalone", "--out", tmp_path / "slider", status=2)
    assert "no reflex" in refused.stderr and not (tmp_path / "slider").exists()
