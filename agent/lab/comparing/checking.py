"""Training while keeping the policy as it was along the way, and then checking all of those at once."""

import time
from typing import NamedTuple

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.config import Config
from raydrive.sim.fleet import Fleet
from raydrive.sim.rewards import Reward, Terms
from raydrive.sim.seeds import checking_seeds

from ...dqn import Network
from ...runs.session import Session
from ..paying import payments

EPISODES = 8  # For each moment.
# Shares of the training. They are closer at first, since most is learnt then and a run may end at its first check.
MOMENTS = (0, *(2.0**power for power in range(-7, -2)), 3 / 16, *(eighths / 8 for eighths in range(2, 9)))


class Snapshot(NamedTuple):
    update: int
    episodes: int
    cpu_s: float
    network: Network


def train_with_snapshots(session: Session) -> list[Snapshot]:
    """Train to the end, with the very result of `session.run()`."""
    trainer, checks, started = session.trainer, session.config.learner.checks, time.thread_time()
    snapshots: dict[int, Snapshot] = {}
    for moment in sorted({*MOMENTS, *(check / checks for check in range(1, checks + 1))}):
        trainer.advance(until=moment)
        cpu_s = time.thread_time() - started
        session.advance(0)  # It makes a check, if one is due.
        if moment in MOMENTS or session.finished:
            snapshots[trainer.updates] = Snapshot(trainer.updates, trainer.episodes, cpu_s, trainer.policy.copy())
        if session.finished:
            break
    return list(snapshots.values())


def check_all(config: Config, terms: Terms | None, seed: int, snapshots: list[Snapshot]) -> dict[str, list[float]]:
    """Columns, with a row for each episode. Every snapshot meets the same unseen episodes, and does not explore."""
    fleet, reward = Fleet(config, len(snapshots) * EPISODES), Reward(config.reward, terms)
    layers = [
        (np.stack([weights for weights, _ in same]), np.stack([bias for _, bias in same])[:, None])
        for same in zip(*(snapshot.network.layers for snapshot in snapshots), strict=True)
    ]

    def each_by_its_own(fleet: Fleet) -> Floats:
        values = fleet.obs.reshape(len(snapshots), EPISODES, -1)
        for depth, (weights, bias) in enumerate(layers):
            values = (np.maximum(values, 0) if depth else values) @ weights + bias
        return values.reshape(len(fleet), -1)

    seeds = np.tile(checking_seeds(seed, EPISODES), len(snapshots))
    totals = sum(payments(fleet, each_by_its_own, reward, seeds), np.zeros((len(reward.names), len(fleet))))
    simulator, cars = fleet.simulator, fleet.simulator.cars
    columns = {name: np.repeat([getattr(one, name) for one in snapshots], EPISODES) for name in Snapshot._fields[:3]}
    columns |= {"passes": cars["passed"], "success": simulator.succeeded, "crash": simulator.crashed}
    columns |= {"speed_m_s": cars["odometer"] / (cars["tick"] * config.episode.tick_s), "score": totals.sum(axis=0)}
    columns |= {f"reward.{name}": total for name, total in zip(reward.names, totals, strict=True)}
    return {name: values.astype(float).tolist() for name, values in columns.items()}
