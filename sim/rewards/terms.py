"""The built-in terms. Each gives an amount a tick, which the config weighs. A crash tick pays only crash terms."""

from collections.abc import Callable, Mapping

import numpy as np

from ..arrays import Array
from .facts import Facts

Term = Callable[[Facts], Array]
Terms = Mapping[str, Term]

TERMS: dict[str, Term] = {}


def _term(function: Term) -> Term:
    TERMS[function.__name__] = function
    return function


@_term
def crash(facts: Facts) -> Array:
    return facts.crashed


@_term
def alive(facts: Facts) -> Array:
    return facts.alive


@_term
def passed(facts: Facts) -> Array:
    return facts.passed


@_term
def goal(facts: Facts) -> Array:
    """The pass that ends the episode."""
    return facts.passed * (facts.passes >= facts.goal)


@_term
def proximity(facts: Facts) -> Array:
    """The square of the largest true reading."""
    return np.square(1 - facts.nearest_m / facts.range_m) * facts.alive


@_term
def progress(facts: Facts) -> Array:
    return facts.progress_m * facts.alive


@_term
def outward(facts: Facts) -> Array:
    """Metres gained away from where it has lately been. A circle earns nothing, and turning back is free."""
    return np.maximum(facts.outward_m, 0) * facts.alive


@_term
def skirting(facts: Facts) -> Array:
    """Metres driven with the nearest thing about 20 cm away. A robot that follows the wall finds the door."""
    alongside: Array = np.maximum(1 - np.square(facts.gap_m / 0.2 - 1), 0)
    return alongside * facts.progress_m * facts.alive


@_term
def near_miss(facts: Facts) -> Array:
    """From 0 with the shortest ray at 20 cm, up as a square to 1 with it at nothing."""
    return np.square(np.maximum(1 - facts.nearest_m / 0.2, 0)) * facts.alive


@_term
def crowding(facts: Facts) -> Array:
    """From 0 with the nearest thing 15 cm away, up as a square to 1 on touching it. Unseen things count too."""
    return np.square(np.maximum(1 - facts.gap_m / 0.15, 0)) * facts.alive


@_term
def speeding(facts: Facts) -> Array:
    """Metres driven beyond what the cruising speed would cover."""
    over_m_s: Array = np.maximum(facts.speed_m_s - facts.cruise_m_s, 0)
    return over_m_s * facts.tick_s * facts.alive


@_term
def turning(facts: Facts) -> Array:
    """Whole turns, either way."""
    return np.abs(facts.turn_deg_s) * (facts.tick_s / 360) * facts.alive


@_term
def circling(facts: Facts) -> Array:
    """1 while it keeps turning one way at 90 degrees a second. It is a square, so a short turn costs little."""
    return np.square(facts.circling_deg_s / 90) * facts.alive


@_term
def reversal(facts: Facts) -> Array:
    """1 while an action undoes the one before it."""
    return facts.reversed * facts.alive


@_term
def swerve(facts: Facts) -> Array:
    """1 while a command turns to the other side than the last turn did."""
    return facts.swerved * facts.alive


@_term
def wobble(facts: Facts) -> Array:
    """The change in the commanded rate of turn, in radians a second."""
    return np.radians(np.abs(facts.turn_change_deg_s)) * facts.alive


@_term
def filtered(facts: Facts) -> Array:
    """1 while the reflex overrules the policy, which in training it does only with `learner.reflex`."""
    return facts.filtered * facts.alive


@_term
def sensors(facts: Facts) -> Array:
    """The paper's R1: one over the number of active sensors, if there are any."""
    return np.minimum(facts.hits, facts.alive) / np.maximum(facts.hits, 1)


# The paper's R2 scales each of R1's terms.


@_term
def sensors_by_reading(facts: Facts) -> Array:
    return sensors(facts) * np.sqrt(facts.readings.sum(axis=2))  # type: ignore[no-any-return]


@_term
def crash_fading(facts: Facts) -> Array:
    return facts.crashed * (1 - facts.passes / facts.goal)


@_term
def alive_growing(facts: Facts) -> Array:
    return facts.alive * (1 + facts.passes / facts.goal)


@_term
def passed_growing(facts: Facts) -> Array:
    return facts.passed * facts.passes / facts.goal
