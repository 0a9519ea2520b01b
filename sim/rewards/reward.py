"""Weighing and summing the terms that a config names."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..arrays import Array, Floats, Reduced
from ..errors import InputError, suggest
from .facts import Facts
from .terms import TERMS, Term, Terms
from .user_terms import describe


class Reward:
    def __init__(self, weights: Mapping[str, float], user_terms: Terms | None = None) -> None:
        self._arguments = dict(weights), user_terms
        known = TERMS | {name: _checked(name, term) for name, term in (user_terms or {}).items()}
        for name in weights.keys() - known:
            raise InputError(
                f"There is no reward term {name!r}. {suggest(name, known)} For a term of your own, give --terms FILE."
            )
        self.names = [name for name, weight in weights.items() if weight]
        self._terms = [known[name] for name in self.names]
        self._weights = np.array([weights[name] for name in self.names], np.float32)[:, None]

    def by_term(self, facts: Facts) -> Floats:
        """(terms, cars): what each term pays for the latest decision."""
        amounts = np.empty((len(self._terms), *facts.happened.shape), np.float32)
        for index, term in enumerate(self._terms):
            amounts[index] = term(facts)
        paid: Floats = np.add.reduce(amounts, 1) * self._weights
        return paid

    def __reduce__(self) -> Reduced:
        return type(self), self._arguments


def check_weights(rewards: Iterable[Mapping[str, float]], user_terms: Terms | None) -> None:
    """Refuse a weight that has no term, and a user's terms if none has a weight in any of `rewards`. 0 is a weight."""
    weighed: set[str] = set()
    for weights in rewards:
        Reward(weights, user_terms)
        weighed.update(weights)
    if user_terms and weighed.isdisjoint(user_terms):
        settings = " or ".join(f"--set reward.{name}=WEIGHT" for name in user_terms)
        raise InputError(f"None of your reward terms has a weight, so they would change nothing. Add {settings}.")


def _checked(name: str, term: Term) -> Term:
    """A user's term, with its mistakes explained. It pays nothing for ticks that did not happen."""

    def checked(facts: Facts) -> Array:
        try:
            with np.errstate(all="ignore"):
                given = term(facts)
                amount = np.asarray(given, np.float32)
        except (Exception, SystemExit) as error:
            raise InputError(f"The reward term {name!r} failed{_failure(error, term, facts)}") from error
        shape = facts.happened.shape
        if amount.shape not in (shape, shape[1:], ()):
            raise InputError(f"The reward term {name!r} must give (ticks, cars), here {shape}, not {amount.shape}.")
        amount = np.where(facts.happened, amount, 0)
        if not np.isfinite(amount).all():
            raise InputError(f"The reward term {name!r} {_not_finite(given, amount)}")
        return amount

    return checked


def _failure(error: BaseException, term: Term, facts: Facts) -> str:
    text = describe(error, term.__code__.co_filename if hasattr(term, "__code__") else "")
    if isinstance(error, AttributeError) and error.obj is facts:
        return f"{text} {suggest(str(error.name), [name for name in dir(facts) if name[0] != '_'])}"
    return text


def _not_finite(given: object, amount: Array) -> str:
    if given is None:
        return "returned nothing. End it with `return`, and an array of (ticks, cars)."
    return (
        f"gave {'nan' if np.isnan(amount).any() else 'inf'}. Look for a division by 0, or for facts.ranges_m, "
        "which is inf where nothing is in range: np.minimum(facts.ranges_m, facts.range_m) is finite."
    )
