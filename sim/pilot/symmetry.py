"""The robot in a mirror."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .commands import FASTER, HOLD, LEFT, RIGHT, SLOWER
from .spec import Spec


class Mirror(NamedTuple):
    """For each input and each action, the one that takes its place when left and right are swapped."""

    inputs: Ints
    actions: Ints


def mirror_of(spec: Spec) -> Mirror | None:
    """None unless every sensor has a twin on the other side, or lies on the centre line."""
    sensors, actions = spec.sensors, np.array([FASTER, SLOWER, RIGHT, LEFT, HOLD])
    angles = np.radians(sensors.angles_deg)
    rays = np.column_stack([sensors.mounts_m, np.sin(angles), np.cos(angles)])
    misfit = np.abs(rays[:, None] - rays * [-1, 1, -1, 1]).max(axis=2)
    twins = misfit.argmin(axis=1)
    if misfit.min(axis=1).max() > 1e-3 or (twins[twins] != np.arange(sensors.count)).any():
        return None
    inputs = np.arange(spec.inputs)
    for name, order in ("proximities", twins), ("commands", actions):
        inputs[spec.parts[name]] = inputs[spec.parts[name]].reshape(-1, len(order))[:, order].ravel()
    return Mirror(inputs, actions)
