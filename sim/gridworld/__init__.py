"""A grid small enough to solve exactly: the first lesson, and a known answer for the learners."""

from .grid import GAMMA, MOVES, Grid, Walk
from .methods import DiscountedMeans, Means, Method, RandomWalker, Tuning
from .value_iteration import ValueIteration, exact_returns

__all__ = [
    "GAMMA",
    "MOVES",
    "DiscountedMeans",
    "Grid",
    "Means",
    "Method",
    "RandomWalker",
    "Tuning",
    "ValueIteration",
    "Walk",
    "exact_returns",
]
