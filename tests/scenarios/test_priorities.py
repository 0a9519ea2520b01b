import numpy as np
import pytest

from raydrive.agent.dqn.priorities import reweigh
from raydrive.agent.dqn.replay import Batch, Replay, sample
from raydrive.sim.jit import kernel

reweigh, sample = kernel(reweigh), kernel(sample)


def test_steps_are_drawn_by_their_errors_and_the_weights_undo_the_bias():
    replay, nobody, errors = Replay(100, 4, 1, prioritised=True), np.zeros(4, bool), np.array([0, 0.02, 0.1, 0.9])
    replay.add(np.arange(4), np.zeros(4, np.float32), nobody, nobody, np.zeros((4, 1), np.float32))
    reweigh(np.diag(-errors / 4).astype(np.float32), replay.chances, np.arange(4), 0.2, 0.0, np.zeros(4, "f4"))
    priorities = np.minimum(errors / 0.2 + 0.005, 1) ** 0.6

    batch = Batch.empty(40_000, 1)
    sample(replay.held(), batch, 1, 0.9, 0)
    assert np.bincount(batch.action) / 40_000 == pytest.approx(priorities / priorities.sum(), abs=0.006)

    slope = np.eye(4, dtype=np.float32)[batch.action] / 40_000
    reweigh(slope, replay.chances, batch.drawn, 0.2, 1.0, np.zeros(40_000, "f4"))
    assert slope.sum(axis=0) == pytest.approx([0.25] * 4, abs=0.02)
