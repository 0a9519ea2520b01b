"""That training does what its settings say: which policy it keeps, where it practises, and what it replays."""

import threading

import numpy as np
import pytest
from msgspec.structs import replace

from raydrive.agent import Policy, train
from raydrive.agent.runs import Session
from raydrive.sim import load_config
from raydrive.sim.config import with_overrides

BRIEF = {"learner.updates": 150, "learner.checks": 1, "learner.check_episodes": 2, "episode.time_limit_s": 10}


def trained(config):
    session = Session(config)
    session.run()
    return session.trainer


@pytest.mark.parametrize(("keep", "kept"), [("best", 0), ("last", 1)])
def test_a_policy_that_gets_worse_is_kept_only_if_asked(keep, kept, tmp_path):
    obs, checked = np.random.default_rng(0).random((8, 16), np.float32), []

    def forget_after_the_first_check(session):
        trainer = session.trainer
        if len(session.checks) > len(checked):
            checked.append((session.checks[-1], trainer.policy.q_values(obs).copy()))
            trainer.online.parameters[:] = trainer.policy.parameters[:] = 0
            trainer.settings = replace(trainer.settings, learning_rate=1e-30)

    settings = {"learner.updates": 1600, "learner.checks": 2, "learner.check_episodes": 8, "learner.keep": keep}
    settings |= {"learner.enough_passes": 1000, "episode.passes": 20}
    run = train("classic", tmp_path, overrides=settings, watcher=forget_after_the_first_check)
    assert checked[0][0].passed_mean > 2 * checked[1][0].passed_mean
    assert run.kept == checked[kept][0]
    np.testing.assert_allclose(Policy.load(tmp_path).q_values(obs), checked[kept][1], atol=1e-4)


def test_the_training_cars_meet_the_practice_settings():
    plain = load_config("classic", BRIEF)
    as_usual, practising, outright = (
        trained(with_overrides(plain, settings)).log
        for settings in ({}, {"practice.course.speed_m_s": 1.9}, {"course.speed_m_s": 1.9})
    )
    assert np.array_equal(practising, outright) and not np.array_equal(practising, as_usual)


def test_learning_lowers_the_priority_of_steps_that_it_predicts_well():
    chances = trained(load_config("classic", BRIEF | {"learner.priority_error": 1.0})).replay.chances
    stored = chances[chances > 0]
    assert np.median(stored) < 0.5 and stored.max() == 1


@pytest.mark.parametrize("preset", ["classic", "home"])
def test_a_run_is_the_same_on_any_number_of_cores_however_it_is_sliced(preset):
    """The replay is small, so the cars overwrite its oldest steps while the learner draws from it."""
    settings = {"learner.updates": 1500, "learner.checks": 2, "learner.cars": 16, "learner.batch": 32}
    config = load_config(preset, BRIEF | settings | {"learner.replay": 800, "learner.check_episodes": 130})
    alone, together = Session(config, threads=1), Session(config, threads=4)
    alone.run()
    while not together.finished:
        together.advance(37)
    assert [check.update for check in together.checks] == [750, 1500]
    np.testing.assert_equal(together.state(), alone.state())


def test_the_cars_drive_while_the_learner_learns(monkeypatch):
    session, both = Session(load_config("classic"), threads=2), threading.Barrier(2, timeout=20)
    session.advance(1)
    step, waits = session.task.step, [both.wait]
    monkeypatch.setattr("raydrive.agent.dqn.trainer.update", lambda *_: both.wait())
    monkeypatch.setattr(session.task, "step", lambda actions: (waits and waits.pop()(), step(actions))[1])
    session.advance(1)
    assert not waits and not both.broken
