"""The command, and the window's controls."""

import numpy as np
import pytest
from PIL import Image

from raydrive.sim.gridworld import Grid, ValueIteration
from raydrive.sim.gridworld.lesson import Lesson
from raydrive.sim.view.grid import GridWindow
from raydrive.sim.view.grid.board import LOW
from raydrive.sim.view.kit import Screen
from support.tools import raydrive, raydrive_json


@pytest.fixture
def window():
    with Screen("test", size=(800, 480)) as screen:
        yield GridWindow(Lesson(ValueIteration(Grid())), screen)


def press(window, keys):
    for key in keys:
        window.press(ord(key))
    window.draw()
    return window.screen.canvas().pixels()


def test_values_come_in_rows_from_the_top():
    result = raydrive_json("gridworld", "--size", "3x2", "--pit", "1,0")
    np.testing.assert_allclose(result["values"], [[0.458, -1, 0.8], [0.62, 0.8, 1]])
    assert result["walk"]["path"] == [[0, 0], [0, 1], [1, 1], [2, 1]]


def test_a_stuck_walker_is_named():
    assert "is stuck among" in raydrive("gridworld", "--method", "mean").stdout


def test_a_bad_size_is_explained():
    assert "8x5" in raydrive("gridworld", "--size", "big", status=2).stderr


def test_a_recording_plays_the_lesson_to_the_goal(tmp_path):
    result = raydrive_json("gridworld", "--size", 3, "--rounds", 4, "--record", tmp_path / "lesson.gif")
    assert (result["rounds"], result["walk"]["end"]) == (4, "goal")
    with Image.open(tmp_path / "lesson.gif") as film:
        assert film.n_frames > 10


def test_sweep_then_step(window):
    assert (press(window, "") != press(window, "v")).any()
    assert window.lesson.values[34] == pytest.approx(0.8)
    press(window, "5l" + "s" * 10)
    assert (window.lesson.trail[-1], window.lesson.history) == (35, [pytest.approx(0.1)])
    assert len(window.lesson.grid.pits) == 3


def test_the_loop_runs_only_while_it_is_on(window):
    press(window, "1 ff")
    for _ in range(20):
        window.advance(0.1)
    press(window, " ")
    window.advance(5)
    assert len(window.lesson.history) == 10


def test_an_episode_changes_the_values_only_when_it_ends(window):
    press(window, "2sss")
    assert not window.lesson.values.any()
    window.lesson.step(1000)
    assert window.lesson.values[0] == window.lesson.history[0]


@pytest.mark.parametrize("size", [(2, 1), (25, 20), (200, 90)])
def test_every_stage_draws_at_any_size(window, size):
    window.lesson = Lesson(ValueIteration(Grid(*size)))
    pictures = {press(window, f"{stage}vsgspr").tobytes() for stage in "12346"}
    assert len(pictures) == 5


def test_the_command_passes_on_its_settings_and_names_its_stage():
    options = "--method", "q-learning", "--gamma", 0.5, "--slip", 0.1, "--learning-rate", 0.3, "--epsilon", 0
    printed = raydrive("gridworld", *options, "--rounds", 0).stdout
    assert printed.startswith("Stage 6: Q-learning, gamma 0.5, slip 0.1, learning rate 0.3, epsilon 0.0")
    assert printed.count("?") == 36
    assert "q-learning" in raydrive("gridworld", "--epsilon", 0.1, status=2).stderr


def test_a_cell_with_no_value_yet_does_not_look_like_a_bad_one(window):
    def orange(picture):
        return (picture == LOW).all(axis=2).sum() / picture[..., 0].size

    assert orange(press(window, "6")) < 0.001
    window.lesson.known[:] = True
    window.lesson.values = window.lesson.values.copy()
    assert orange(press(window, "")) > 0.1
