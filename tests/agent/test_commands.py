"""What the commands say when they are given the wrong thing, or asked for help."""

import shutil
import sys

import pytest

from raydrive.agent import Policy, evaluate
from raydrive.cli.commands.demo import path_advice
from raydrive.sim import InputError
from raydrive.sim.seeds import MAX_SEED
from support.tools import raydrive


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine.toml", "is a config.*raydrive train mine.toml"),
        ("paper-r1", "is a config.*raydrive train paper-r1"),
        ("runs/frist", r"frist does not exist\. Did you mean runs.first"),
        ("nowhere/policy.onnx", r"does not exist\.$"),
        ("runs/first", "holds no policy.onnx"),
        ("rovr", "Did you mean 'rover'"),
    ],
)
def test_what_is_no_policy_is_called_what_it_is(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs" / "first").mkdir(parents=True)
    (tmp_path / "mine.toml").touch()
    with pytest.raises(InputError, match=message):
        Policy.load(name)


def test_a_policy_is_not_judged_with_its_inputs_rescaled():
    with pytest.raises(InputError, match=r"range_m = 1\.8"):
        evaluate("classic", 1, overrides={"sensors.range_m": 3})


def test_help_and_version():
    assert raydrive("--version").stdout.startswith("raydrive ")
    assert "[CONFIG]" in raydrive("train", "-h").stdout
    assert str(MAX_SEED) in raydrive("eval", "--seed", MAX_SEED + 1, status=2).stderr


def test_the_demo_says_how_to_get_the_command_only_if_it_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert "-m raydrive.cli" in path_advice()
    (tmp_path / "activate").touch()
    assert str(tmp_path / "activate") in path_advice()
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert path_advice() is None
