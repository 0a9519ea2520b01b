"""Weighing and summing the terms that a config names."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array, Floats
from ..errors import InputError, suggest
from .facts import Facts
from .terms import TERMS, Term, Terms


class Reward:
    def __init__(self, weights: Mapping[str, float], user_terms: Terms | None = None) -> None:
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


def _checked(name: str, term: Term) -> Term:
    """A user's term, with its mistakes explained. It pays nothing for ticks that did not happen."""

    def checked(facts: Facts) -> Array:
        try:
            with np.errstate(all="ignore"):
                amount = np.asarray(term(facts), np.float32)
        except Exception as error:
            raise InputError(f"The reward term {name!r} failed: {type(error).__name__}: {error}") from error
        shape = facts.happened.shape
        if amount.shape not in (shape, shape[1:], ()):
            raise InputError(f"The reward term {name!r} must give (ticks, cars), here {shape}, not {amount.shape}.")
        amount = np.where(facts.happened, amount, 0)
        if not np.isfinite(amount).all():
            raise InputError(f"The reward term {name!r} gave nan or inf. Does it return an array, and divide safely?")
        return amount

    return checked
