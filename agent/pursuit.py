"""The script that a policy with a goal must beat: turn towards the point that it is shown, and slow down to do so."""

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.pilot import Pilot

FULL_TURN_RAD, STANDS_RAD = 0.7, 1.0  # With the point this far to one side it turns its hardest, and does not go on.


def pursuit(pilot: Pilot) -> Floats:
    ahead, right = pilot.parts["goal"][:, :2].T
    bearing, nearness = np.arctan2(right, ahead), pilot.parts["goal"][:, 4]
    speed = np.maximum(1 - np.square(bearing / STANDS_RAD), 0) * np.clip(2 - 2 * nearness, 0.4, 1)
    return pilot.table.likeness_to(speed, np.clip(bearing / FULL_TURN_RAD, -1, 1))
