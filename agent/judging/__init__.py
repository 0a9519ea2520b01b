"""Scoring drivers in closed loop, guard included."""

from .avoider import avoider
from .drivers import Driver, greedy, idle, random
from .evaluation import Evaluation, Score, baselines, evaluate, winning_script
from .habits import Habits
from .robustness import Stress, stress
from .rollout import Episodes, drive, sample_observations

__all__ = [
    "Driver",
    "Episodes",
    "Evaluation",
    "Habits",
    "Score",
    "Stress",
    "avoider",
    "baselines",
    "drive",
    "evaluate",
    "greedy",
    "idle",
    "random",
    "sample_observations",
    "stress",
    "winning_script",
]
