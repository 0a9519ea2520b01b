"""Reward terms of your own. Each function is a term, which a config weighs under its name:

raydrive audit classic --terms my_terms.py --set reward.fidget=-0.002
raydrive train classic --terms my_terms.py --set reward.fidget=-0.002 --set reward.tailgate=-0.05
"""

import numpy as np

from raydrive.sim.arrays import Array
from raydrive.sim.rewards import Facts


def fidget(facts: Facts) -> Array:
    """1 on each tick of an action that differs from the one before it."""
    return (facts.action != facts.previous_action) * facts.alive


def tailgate(facts: Facts) -> Array:
    """The metres by which the sensor straight ahead reads under one metre."""
    return np.maximum(1 - facts.ranges_m[..., 0], 0) * facts.alive
