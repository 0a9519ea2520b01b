"""What `play` and `train --watch` show a beginner."""

from types import SimpleNamespace

import pygame

from raydrive.agent import train
from raydrive.agent.viewing import window
from raydrive.agent.viewing.saved import open_episode
from raydrive.sim.view.kit import Screen
from raydrive.sim.view.player import Game
from raydrive.sim.view.sidecar import Sidecar


def test_an_early_crash_loses_the_game_though_it_loses_less_reward():
    episode, _ = open_episode("classic", overrides={"episode.passes": 5, "reward.crash": -0.001, "reward.alive": -1})
    with Screen("test", size=(800, 480)) as screen:
        game = Game(episode, screen)
        assert game.winner is None
        while not episode.over:
            game.press(pygame.K_LEFT, "")
            game.step()
    assert episode.now.score > game.rival.score
    assert game.standing == "You: 0 passed, then crashed. Policy: 5 passed. The policy wins."


def test_a_watched_training_is_slowest_at_first_and_is_let_go_when_the_window_closes(tmp_path, monkeypatch):
    clock, reached = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(Sidecar, "__init__", lambda self, *_, **__: vars(self).update(attended=True, record=None))
    monkeypatch.setattr(window, "time", SimpleNamespace(monotonic=lambda: clock.now))
    watched = window.TrainingWindow()
    closed = watched._closed
    closed.wait = lambda seconds: setattr(clock, "now", clock.now + seconds * (not closed.is_set()))

    def watcher(session):
        watched.update(session)
        watched._fetch()
        reached.append((session.trainer.updates, clock.now))
        if session.trainer.updates > 300:
            watched._hear(window.CLOSED)

    settings = {"learner.updates": 4000, "learner.enough_passes": 0, "episode.passes": 2, "learner.check_episodes": 1}
    train("classic", tmp_path, overrides=settings, watcher=watcher)
    a_tenth_s, closed_s = (next(at for updates, at in reached if updates > many) for many in (100, 300))
    assert 2.5 < a_tenth_s - reached[0][1] < closed_s - reached[0][1] < 5  # Of 5 s for 1,000 updates.
    assert reached[-1] == (1000, closed_s)
