"""Real windows on a virtual X server, worked with real key presses and clicks."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image

from raydrive.agent import Policy, train
from raydrive.agent.judging import drive, greedy
from raydrive.sim.view.kit.palette import VIOLET
from support.rigs import Talker, started, wait_for
from support.tools import raydrive, require

STILL, AHEAD = "V+aaaaa+aaaaa+aaaaa", "V+aadaa+aaaaa+aaaaa"


@pytest.fixture(scope="module")
def display():
    require("Xvfb", "xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


@pytest.fixture(autouse=True)
def desktop(display, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
    monkeypatch.setenv("SDL_VIDEO_X11_WMCLASS", "raydrive")
    monkeypatch.chdir(tmp_path)


def xdotool(*words):
    return subprocess.run(["xdotool", *map(str, words)], check=True, capture_output=True, text=True, timeout=60).stdout


def focused_window():
    window = xdotool("search", "--sync", "--onlyvisible", "--class", "raydrive").split()[0]
    xdotool("windowfocus", "--sync", window)
    return window


def screenshot(folder):
    """Once it is there, every earlier key has been dealt with."""
    path = folder / f"raydrive-{len(list(folder.glob('raydrive-*.png'))) + 1}.png"
    xdotool("key", "s")
    wait_for(path.exists, 60)
    return np.array(Image.open(path).convert("RGB"))


def result_of(process):
    out, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return json.loads(out)


def violet_near(picture, x, y):
    return (picture[y - 50 : y + 50, x - 50 : x + 50] == VIOLET).all(axis=2).sum()


def test_keys_and_clicks_in_watch(tmp_path):
    with started("watch", "classic", "--seed", 4, "--json") as process:
        window = focused_window()
        xdotool("key", "space", "n")
        assert violet_near(screenshot(tmp_path), 150, 200) == 0
        # The first click is on the ray that points up from the car, and the second on the open road.
        xdotool("mousemove", "--window", window, 436, 400, "click", 1)
        xdotool("mousemove", "--window", window, 150, 200, "click", 1)
        assert violet_near(screenshot(tmp_path), 150, 200) > 200
        xdotool("key", *["period"] * 10, "comma", "comma")
        xdotool("windowsize", "--sync", window, 900, 640)
        wait_for(lambda: screenshot(tmp_path).shape == (640, 900, 3))
        xdotool("key", "q")
        result = result_of(process)
    assert (result["seed"], result["dead_channels"]) == (5, [0])
    assert result["seconds"] == pytest.approx(8 * 0.05)


def test_play_obeys_the_arrows_and_tells_the_policys_score(tmp_path):
    short = ["--set", "episode.passes=3"]
    with started("play", "classic", "--seed", 2, *short, "--json") as process:
        focused_window()
        screenshot(tmp_path)
        xdotool("keydown", "Left")
        wait_for(lambda: (screenshot(tmp_path)[450:570, 45:80].min(axis=2) > 200).any())  # The white car.
        xdotool("keyup", "Left", "key", "q")
        result = result_of(process)
    assert result["seconds"] <= 4.05 / 6 + 0.02  # It waited for the key, then slid 4 m at 6 m/s.
    policy = Policy.load("classic")
    assert result["policy"]["passed"] == min(3, drive(policy.config, greedy(policy), np.array([2]))["passes"][0])


def test_the_radar_stops_the_motors_and_never_holds_them_up():
    reading = ["--format", "text", "--unit", "mm", "--angles", "even"]
    with (
        Talker(b" ".join([b"1500"] * 16) + b"\n") as rig,
        started("run", "classic", "--port", rig.port, *reading, "--arm", "--view", "--json") as process,
    ):

        def next_answers(count):
            seen = len(rig.answers)
            wait_for(lambda: len(rig.answers) >= seen + count, 60)
            return set(rig.answers[seen:])

        view = int(xdotool("getwindowpid", focused_window()))
        assert view != process.pid
        wait_for(lambda: next_answers(1) != {"S"})
        xdotool("key", "space")
        wait_for(lambda: next_answers(3) == {"S"})
        assert next_answers(10) == {"S"}
        xdotool("key", "F5")
        wait_for(lambda: next_answers(1) != {"S"})

        os.kill(view, signal.SIGSTOP)
        try:
            assert next_answers(15) - {"S"}
        finally:
            os.kill(view, signal.SIGKILL)
        assert sum(result_of(process)["actions"]) > 0  # With the emergency stop gone, the run ends by itself.
    assert rig.answers[-1] == "S"


def test_a_frozen_radar_does_not_keep_the_command_from_ending():
    with started("run", "classic", "--sim", "--view", "--steps", 20, "--json") as process:
        os.kill(int(xdotool("getwindowpid", focused_window())), signal.SIGSTOP)
        assert result_of(process)["steps"] == 20


def test_watching_does_not_change_what_is_learnt(tmp_path):
    quick = ["learner.updates=400", "learner.checks=2", "learner.check_episodes=4", "episode.passes=3"]
    settings = [word for setting in quick for word in ("--set", setting)]
    raydrive("train", *settings, "--out", "watched", "--watch", "--record", "training.png")
    unwatched = train("classic", tmp_path / "unwatched", overrides=quick)
    assert (tmp_path / "watched" / "policy.onnx").read_bytes() == unwatched.policy_path.read_bytes()
    assert len(np.unique(np.array(Image.open("training.png")))) > 100


def test_an_assisted_robot_moves_only_while_a_live_window_with_the_focus_asks():
    reading = ["--format", "text", "--unit", "mm", "--angles", "-45,0,45", "--velocity-lines"]
    with (
        Talker(b"4000 4000 4000\n") as rig,
        started("run", "home", "--port", rig.port, *reading, "--arm", "--assist", "--json") as process,
    ):

        def settles_on(answer):
            seen = len(rig.answers)
            wait_for(lambda: rig.answers[seen:][-4:] == [answer] * 4, 30)

        window = focused_window()
        view = int(xdotool("getwindowpid", window))
        settles_on(STILL)
        xdotool("keydown", "w")
        settles_on(AHEAD)
        os.kill(view, signal.SIGSTOP)
        try:
            settles_on(STILL)
        finally:
            os.kill(view, signal.SIGCONT)
        settles_on(AHEAD)
        xdotool("keyup", "w")
        settles_on(STILL)
        xdotool("keydown", "Up")
        settles_on(AHEAD)
        xdotool("windowfocus", xdotool("search", "--maxdepth", 0, "").strip())
        xdotool("mousemove", 1279, 799)
        settles_on(STILL)
        xdotool("keyup", "Up", "windowfocus", "--sync", window, "keydown", "Up")
        settles_on(AHEAD)
        xdotool("key", "q", "keyup", "Up")
        assert result_of(process)["latched_by"] is None
    assert rig.answers[-1] == "S"


def test_assisted_play_follows_the_keys(tmp_path):
    with started("play", "home", "--assist", "--seed", 4, "--speed", 8, "--steps", 400, "--json") as process:
        focused_window()
        xdotool("keydown", "w", "key", "s", "F12")
        result = result_of(process)
        xdotool("keyup", "w")
    assert (result["outcome"], result["stuck"]) == ("driving", False)
    assert result["passed"] > 0
    assert len(list(tmp_path.glob("*.png"))) == 1


def test_a_click_on_the_radar_sets_the_goal(tmp_path):
    reading = ["--format", "text", "--unit", "mm", "--angles", "even", "--velocity-lines"]
    with (
        Talker(b" ".join([b"4000"] * 72) + b"\n") as rig,
        started("run", "goto", "--port", rig.port, *reading, "--arm", "--view", "--json") as process,
    ):
        window = focused_window()
        wait_for(lambda: rig.answers[-15:] == [STILL] * 15, 60)
        xdotool("mousemove", "--window", window, 336, 234, "click", 1)  # The scope's middle is at 408, 378.
        wait_for(lambda: rig.answers[-1] != STILL)
        xdotool("key", "q")
        assert result_of(process)["goals_left"] == [pytest.approx([2, 1], abs=0.2)]
