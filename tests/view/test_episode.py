import gymnasium as gym
import numpy as np
import pygame
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.agent import Policy
from raydrive.agent.judging import drive, greedy
from raydrive.agent.viewing.saved import open_episode
from raydrive.sim.config import load_config, preset_names
from raydrive.sim.pilot import STOP, Spec
from raydrive.sim.view.cards import figure
from raydrive.sim.view.episode import Episode
from raydrive.sim.view.guided import GuidedPlayer
from raydrive.sim.view.kit import Box, Canvas, Screen
from raydrive.sim.view.kit.palette import PAGE
from raydrive.sim.view.player import Game, Player
from raydrive.sim.view.scene.camera import Camera
from raydrive.sim.world import Outcome


def holding(obs):
    return np.array([[0, 0, 0, 0, 1]], np.float32)


def finish(episode):
    while not episode.over:
        episode.step()
    return episode.now


@pytest.mark.parametrize("name", ["classic", "rover", "room"])
def test_watch_shows_the_episode_that_eval_scores(name):
    episode, _ = open_episode(name, 7, ["episode.time_limit_s=15"])
    scored = drive(episode.config, greedy(Policy.load(name)), np.array([7]))[0]
    end = finish(episode)
    assert (end.passed, end.seconds, end.outcome) == (scored["passes"], scored["seconds"], scored["outcome"])
    assert episode.left_to_policy().score == end.score


def test_rewind_replays_the_same_crash():
    episode = Episode(load_config("rover", {"sensors.dropout_share": 0.9}), holding, seed=1, epsilon=0.5)
    crash = finish(episode)
    assert crash.outcome in (Outcome.WALL, Outcome.OBSTACLE)
    episode.rewind(2)
    assert not episode.over
    assert episode.now.seconds == pytest.approx(crash.seconds - 2)
    again = finish(episode)
    assert (again.pose, again.seconds, again.score) == (crash.pose, crash.seconds, crash.score)


def test_seeking_from_the_start_and_from_the_end():
    episode = Episode(load_config("classic", {"episode.time_limit_s": 1.5}), holding)
    episode.seek(0.3)
    assert episode.now.seconds == pytest.approx(0.3)
    episode.seek(-0.5)
    assert episode.now.seconds == pytest.approx(1)


def test_a_killed_front_sensor_makes_the_guard_stop_until_it_is_revived():
    episode = Episode(load_config("classic"), holding)
    for expected in (STOP, "guard"), (4, "policy"):
        episode.toggle_sensor(0)
        for _ in range(5):
            episode.step()
        assert episode.now.choice[:2] == expected


def test_a_dropped_box_is_seen_and_hit():
    episode = Episode(load_config("classic"), holding)
    episode.drop_obstacle(4.3, 3.1)
    episode.step()
    assert episode.now.ranges_m[0] == pytest.approx(3.1 - 0.36 - 0.12 - 1.6, abs=0.06)
    end = finish(episode)
    assert (end.outcome, end.seconds) == (Outcome.OBSTACLE, pytest.approx((3.1 - 0.36 - 2.2) / 2.4, abs=0.02))


@pytest.mark.parametrize(("typed", "frames"), [("", 41), ("+", 21), ("++-", 21), ("-", 81)])
def test_speed_keys_set_the_pace(typed, frames, monkeypatch):
    player, drawn = Player(Episode(load_config("classic"), holding), Screen("test")), []
    monkeypatch.setattr(player, "draw", drawn.append)
    for sign in typed:
        player.press(0, sign)
    player.run(40)
    assert (len(drawn), player.episode.now.seconds) == (frames, pytest.approx(2))


ODD = {
    "many sensors": ("rover", {"sensors.count": 360}),
    "one sensor": ("classic", {"sensors.count": 1}),
    "a wide road": ("classic", {"course.width_m": 90}),
    "a hall": ("room", {"course.width_m": 40, "course.length_m": 3}),
    "many terms": ("paper-r1", {f"reward.{term}": 1e9 for term in ("progress", "turning", "reversal", "proximity")}),
}


@pytest.mark.parametrize("name", [*preset_names(), *ODD])
def test_no_words_overlap_or_leave_the_window(name, monkeypatch):
    written, write = [], Canvas.text

    def spy(canvas, words, at, size=13, *args, align=0, **options):
        width = write(canvas, words, at, size, *args, align=align, **options)
        if canvas.surface.get_clip() == canvas.surface.get_rect():  # Marks on the ground scroll out of view.
            written.append((words, Box(at[0] - align * width, at[1] - 0.4 * size, width, 0.8 * size)))
        return width

    monkeypatch.setattr(Canvas, "text", spy)
    config = load_config(*ODD.get(name, [name]))
    episode = Episode(config, lambda _: np.eye(Spec.of(config).stop, dtype=np.float32)[-1:], 2**62)
    monkeypatch.setattr(episode, "left_to_policy", lambda: episode.now)
    for kind, size in (Game, (800, 480)), (GuidedPlayer if config.goal else Player, (800, 480)), (Player, (1000, 1000)):
        screen = Screen("test", size=size)
        screen.attended = True
        player = kind(episode, screen, speed=0.125)
        episode.toggle_sensor(0)
        for _ in range(5):
            episode.step()
        written.clear()
        player.draw(canvas := screen.canvas())
        assert len(written) > 40
        for index, (words, box) in enumerate(written):
            assert canvas.bounds.contains(box), words
            assert [other for other, place in written[:index] if box.colliderect(place)] == [], words


def test_rays_end_on_the_walls_that_they_measure():
    config = load_config("rover", {f"sensors.{fault}": 0 for fault in ("noise_m", "dropout_share", "spike_share")})
    player = Player(Episode(config, holding), Screen("test"))
    for _ in range(4):
        player.episode.step(3)
    player.draw(Canvas(pygame.Surface((1000, 600))))
    stage = player.dashboard.stage
    assert player.episode.now.pose.heading > 0.3
    assert stage.camera.place(stage.rays.ends[4])[0] == pytest.approx(config.course.width_m, abs=0.002)
    assert stage.camera.place(stage.rays.ends[10])[0] == pytest.approx(0, abs=0.002)


@given(st.floats(-50, 50), st.floats(-50, 50), st.floats(1, 500))
def test_a_click_lands_where_the_camera_drew(x, y, zoom):
    camera = Camera(Box(12, 42, 600, 500), 3, -2, zoom)
    assert camera.place(camera.at(x, y)) == pytest.approx((x, y), abs=1e-6)
    assert camera.each(np.array([x, y])) == pytest.approx(camera.at(x, y))


@given(st.floats(-1e30, 1e30))
def test_figures_are_short_and_true(value):
    text = figure(value, 4)
    assert len(text) <= 7
    assert float(text.replace("\u2212", "-")) == pytest.approx(value, rel=0.34, abs=1e-4)


def test_gymnasium_renders_each_car_of_a_batch_as_it_would_alone():
    name = "raydrive.sim.envs:raydrive/Rover-v0"
    batch, single = gym.make_vec(name, 2, render_mode="rgb_array"), gym.make(name, render_mode="rgb_array")
    batch.reset(seed=3)
    single.reset(seed=4)
    first = single.render()
    assert (first.shape, first.dtype, tuple(first[0, 0])) == ((720, 1200, 3), np.uint8, PAGE)
    batch.render()
    batch.step(np.array([0, 2]))
    single.step(2)
    pictures = batch.render()
    assert np.array_equal(pictures[1], single.render())
    assert not np.array_equal(pictures[0], pictures[1])
    assert not np.array_equal(first, pictures[1])
