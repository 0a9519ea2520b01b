"""Finding out what a user's reward terms are like, by calling them on some random driving."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from .arrays import Array
from .config import Config
from .fleet import Fleet
from .pilot.inputs import twin_sensors
from .rewards import Facts, Reward, State, Terms

STEPS, HELD_FOR = 120, 6  # Decisions in all, and for which a random action is held.
EPISODES = 8  # The cars share so few, since each may need a plan of its own made.
LEAST_DECISIONS = 2000  # Of all cars together.

# What a mirror does to each fact. One that is not listed has no known image.
_ALIKE = {
    *("happened", "crashed", "alive", "passed", "passes", "progress_m", "speed_m_s", "hits", "nearest_m", "x_m"),
    *("reversed", "swerved", "filtered", "discount", "range_m", "tick_s", "cruise_m_s", "gamma", "goal"),
    *("gap_m", "outward_m", "way_m", "to_goal_m", "goal_x_m"),
}
_NEGATED = {"turn_deg_s", "circling_deg_s", "turn_change_deg_s", "y_m", "yaw_rad", "goal_y_m"}


def sided_terms(config: Config, terms: Terms | None) -> list[str]:
    """Those of the user's paid terms that may tell left from right. The config must have a mirror image.

    A term is cleared if it pays the same in the mirror throughout, and either reads nothing that has a side or was
    seen to vary.
    """
    if not (rewards := _one_by_one(config, terms)):
        return []
    sided: set[str] = set()
    amounts: dict[str, set[float]] = {name: set() for name in rewards}
    read: dict[str, set[str]] = {name: set() for name in rewards}
    for fleet in _driving(config):
        for name in rewards.keys() - sided:
            paid = rewards[name].by_term(fleet.facts)
            amounts[name].update(paid[0, fleet.facts.alive[-1] > 0][:50].tolist())
            try:
                image = rewards[name].by_term(cast(Facts, _Image(fleet.facts, fleet, read[name])))
            except Exception:
                image = np.full_like(paid, np.nan)
            if not np.allclose(image, paid, rtol=1e-3, atol=1e-5 * np.abs(paid).max()):
                sided.add(name)
    return [name for name in rewards if name in sided or (read[name] - _ALIKE and len(amounts[name]) < 2)]


def stateful_terms(config: Config, terms: Terms | None) -> list[str]:
    """Those of the user's paid terms whose pay depends on more than the facts: on earlier calls, or on chance."""
    if not (rewards := _one_by_one(config, terms)):
        return []

    def pay(calls: int) -> Array:
        steps = [
            [[r.by_term(fleet.facts) for _ in range(calls)] for r in rewards.values()] for fleet in _driving(config)
        ]
        return np.array(steps)

    differs = (pay(1) != pay(2)).any(axis=(0, 2, 3, 4))
    return [name for name, keeps_state in zip(rewards, differs, strict=True) if keeps_state]


def _one_by_one(config: Config, terms: Terms | None) -> dict[str, Reward]:
    return {name: Reward({name: 1}, terms) for name in terms or () if config.reward.get(name)}


def _driving(config: Config) -> Iterator[Fleet]:
    """With as many cars as training has, since a term may have sized an array of its own by them."""
    fleet, generator = Fleet(config, config.learner.cars, reflex=False), np.random.default_rng(0)
    fleet.reset(seeds := np.arange(len(fleet)) % EPISODES)
    actions = generator.integers(fleet.spec.stop, size=len(fleet))
    for _ in range(max(STEPS, LEAST_DECISIONS // len(fleet))):
        changing = generator.random(len(fleet)) < 1 / HELD_FOR
        actions[changing] = generator.integers(fleet.spec.stop, size=changing.sum())
        (ended,) = fleet.simulator.done.nonzero()
        fleet.step(actions, ended, seeds[ended])
        yield fleet


class _Image:
    """Facts with left and right swapped. It notes in `read` which were asked for."""

    def __init__(self, facts: State, fleet: Fleet, read: set[str]) -> None:
        self._facts, self._fleet, self._read = facts, fleet, read

    def __getattr__(self, name: str) -> Any:
        value, pilot = getattr(self._facts, name), self._fleet.pilot
        if isinstance(value, State):
            return _Image(value, self._fleet, self._read)
        self._read.add(name)
        if name in _ALIKE:
            return value
        if name in _NEGATED:
            return -value
        if name in ("ranges_m", "readings") and (twins := twin_sensors(pilot.spec)) is not None:
            return value[..., twins]
        if name in ("action", "previous_action") and (twins := pilot.table.mirrored) is not None:
            return np.append(twins, pilot.table.stop)[value]
        raise LookupError(name)
