"""The trainer's side of `train --watch`. It only reads the session, so the result cannot change."""

import math
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from raydrive.sim.arrays import Doubles, Floats
from raydrive.sim.view.sidecar import CLOSED, Sidecar

if TYPE_CHECKING:
    from raydrive.sim.config import Config

    from ..runs import Session

POINTS = 200
EVERY_S, MOST_SHARE = 0.1, 0.02  # A long log is summed up less often, so that this takes at most a share of the time.
SHOW_S, MOST_UPDATES_A_S = (
    25.0,
    200,
)  # Training that would be over sooner is spread over this long, if it has the updates.
EARLY_SHARE = 0.01  # Most is learnt early, so the pace is even in the logarithm of the updates, from this share on.
LOADING_S = 5.0  # The longest that training waits for the first picture.
LONGEST_WAIT_S = 2.0  # Ctrl-C is heard between waits.


class News(NamedTuple):
    config: "Config"
    terms: Path | None
    sizes: tuple[int, ...]
    parameters: Floats
    epsilon: float
    updates: int
    progress: float
    finished: bool
    episodes: Doubles  # Rows of update, and the running mean of passes.
    checks: Doubles  # Rows of update, and mean passes on unseen episodes.


class TrainingWindow(Sidecar):
    """Give `update` to `train` as its watcher.

    It holds training to a pace that a person can follow, until it is closed.
    """

    def __init__(self, terms: Path | None = None, record: Path | None = None, force: bool = False) -> None:
        self.newest: News | None = None
        self._terms, self._due = terms, 0.0
        view = f"{__package__}.training:show"
        self._closed, self._shown_from = threading.Event(), math.inf
        super().__init__(
            view, self._fetch, self._hear, nice=not record, title="raydrive train", record=record, force=force
        )

    def _fetch(self) -> News | None:
        if self.newest:
            self._shown_from = min(self._shown_from, time.monotonic())
        return self.newest

    def _hear(self, key: str) -> None:
        if key == CLOSED:
            self._closed.set()

    def update(self, session: "Session") -> None:
        self._publish(session)
        self._shown_from = min(self._shown_from, time.monotonic() + LOADING_S)
        filming = self.record and self.record.suffix.lower() == ".gif"
        if (self.attended or filming) and not session.finished:
            early_s = self._shown_from + due_s(session) - time.monotonic()
            self._closed.wait(min(max(early_s, 0), LONGEST_WAIT_S))

    def _publish(self, session: "Session") -> None:
        from ..runs.metrics import running_mean  # Not sooner: the window starts to load before the trainer does.

        if (started := time.monotonic()) < self._due and not session.finished:
            return
        trainer, log = session.trainer, session.trainer.log
        network = session.best if session.finished and session.best else trainer.policy
        curve = np.column_stack([log[:, 0], running_mean(log[:, trainer.columns.index("passes")])])
        self.newest = News(
            config=session.config,
            terms=self._terms,
            sizes=network.sizes,
            parameters=network.parameters.copy(),
            epsilon=0 if session.finished else trainer.epsilon,
            updates=trainer.updates,
            progress=_progress(session),
            finished=session.finished,
            episodes=curve[:: -(len(curve) // POINTS + 1)].copy(),
            checks=np.array([(check.update, check.passed_mean) for check in session.checks]).reshape(-1, 2),
        )
        self._due = started + max(EVERY_S, (time.monotonic() - started) / MOST_SHARE)


def due_s(session: "Session") -> float:
    """How long after the picture first shows the training should have come this far."""
    learner = session.config.learner
    least = 1 if learner.enough_passes is None else 1 / learner.checks  # The share at which it may first end.
    share = min(session.trainer.progress / least, 1)
    whole_s = min(SHOW_S, least * learner.updates / MOST_UPDATES_A_S)
    return whole_s * math.log1p(share / EARLY_SHARE) / math.log1p(1 / EARLY_SHARE)


def _progress(session: "Session") -> float:
    """From 0 to 1 on the way to the earliest point at which training may still end."""
    learner = session.config.learner
    if session.finished:
        return 1.0
    checks = learner.checks if learner.enough_passes is None else len(session.checks) + 1
    return session.trainer.progress * learner.checks / checks
