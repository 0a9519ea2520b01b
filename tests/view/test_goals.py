"""Goals in `watch` and on the radar."""

import math

import numpy as np
import pygame
import pytest

from raydrive.agent import Policy
from raydrive.agent.pursuit import pursuit
from raydrive.agent.viewing.saved import open_episode
from raydrive.hil import Remote, SimSource, drive
from raydrive.hil.viewing.link import News
from raydrive.hil.viewing.radar import Radar
from raydrive.sim.errors import InputError
from raydrive.sim.view.guided import GuidedPlayer
from raydrive.sim.view.kit import Canvas, Screen
from raydrive.sim.view.kit.palette import GREEN, MAPPED
from raydrive.sim.world import Outcome

EMPTY = {"course.layout": "open", "course.furniture_per_m2": 0, "course.width_m": 4, "course.length_m": 4}
EMPTY |= {"goal.way_m": [1, 2]}


def count(canvas, colour):
    return (canvas.pixels() == colour).all(axis=2).sum()


def test_in_watch_a_click_sets_a_goal_even_after_arriving_and_pays_for_no_progress(tmp_path):
    episode, _ = open_episode("goto", 1, EMPTY, plan=True)
    episode.q_values = lambda _: pursuit(episode.task.fleet.pilot)
    episode.seek(math.inf)
    assert episode.now.outcome is Outcome.GOAL
    with Screen("", tmp_path / "unused.png") as screen:
        player, canvas = GuidedPlayer(episode, screen), screen.canvas()
        player.draw(canvas)
        screen.show()

        def click(x_m, y_m, button=pygame.BUTTON_LEFT):
            at = np.multiply(player.dashboard.stage.camera.at(x_m, y_m), canvas.scale)
            player._handle(pygame.Event(pygame.MOUSEBUTTONDOWN, pos=tuple(at), button=button), canvas.scale)

        click(-0.05, 2)
        assert episode.over
        assert "off the map" in player.chips()[0].words
        goal = (0.6, 0.6) if episode.now.pose.x > 2 else (3.4, 3.4)
        progress = episode.task.reward.names.index("progress")
        earned = episode.now.totals[progress]
        click(*goal)
        episode.seek(1)
        player.draw(canvas)
        assert abs(episode.now.way.route[-1] - complex(*goal)) < 0.2
        assert count(canvas, GREEN) > 200
        episode.seek(math.inf)
        assert (episode.now.outcome, episode.now.totals[progress]) == (Outcome.GOAL, earned)
        assert math.dist(episode.now.pose[:2], goal) < 0.3

        player.draw(canvas)
        cells = episode.now.way.cells
        assert count(canvas, MAPPED) > len(cells) > 0
        assert np.median(2 - np.maximum(abs(cells.real - 2), abs(cells.imag - 2))) < 0.2  # They lie along the walls.
        assert not episode.now.obstacles["present"].any()


def test_a_policy_that_takes_no_goal_cannot_plan():
    with pytest.raises(InputError, match="takes no goal"):
        open_episode("rover", plan=True)


def test_the_radar_draws_the_goal_where_a_click_would_set_it():
    policy, remote = Policy.load("goto").with_settings(EMPTY), Remote()
    remote.watched, source = True, SimSource(policy.config, 1)
    drive(policy, source, plan=True, steps=8, remote=remote)
    radar, canvas, state = Radar(), Canvas(pygame.Surface((1000, 600))), remote.newest
    radar.draw(canvas, News("", state, 8, 0, "", False), 0.0)
    (x_m, y_m, yaw_rad), goal = state.pose, state.way.goals[0]
    dx, dy, cos, sin = goal.real - x_m, goal.imag - y_m, math.cos(yaw_rad), math.sin(yaw_rad)
    point = radar.camera.at(dx * sin - dy * cos, dx * cos + dy * sin)
    assert (canvas.pixels()[round(point[1]) - 4 :, round(point[0]) - 4 :][:9, :9] == GREEN).all(axis=2).any()
    assert radar.place_at(point, state) == pytest.approx(goal)
    assert radar.place_at((990, 300), state) is None
