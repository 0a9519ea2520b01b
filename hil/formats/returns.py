"""Which of a lidar's points are things, and which are its noise. All arrays hold one turn's points, in order."""

import numpy as np

from raydrive.sim.arrays import Bools, Floats, Ints

# Where no light comes back, an LD06 reports a random distance, with an intensity of up to about 50 out of 255.
BRIGHT = 60
FAINT = 15  # The maker's driver, too, believes three neighbours that are brighter than this.
FEW_POINTS, MANY_POINTS = 3, 8
SAME_SURFACE_SHARE = 0.03

LEAST_SEEN_SHARE, BEYOND_ROBOT_M = 0.05, 0.25
SHADOW_POINTS = 6  # About five degrees.


def believe(metres: Floats, intensity: Ints) -> Bools:
    """A bright point is a thing, however thin. A faint one needs neighbours at its own distance."""
    apart = np.abs(np.diff(metres, prepend=0)) > SAME_SURFACE_SHARE * metres
    surface = apart.cumsum()
    points = np.bincount(surface)[surface]
    brightness = np.bincount(surface, intensity)[surface] / points
    backed = (points >= MANY_POINTS) | ((points >= FEW_POINTS) & (brightness > FAINT))
    believed: Bools = (metres > 0) & ((intensity >= BRIGHT) | backed)
    return believed


def to_ranges(metres: Floats, intensity: Ints, masked: Bools, min_range_m: float) -> tuple[Floats, bool]:
    """Each point as a distance, inf or nan, and whether the lidar seems to be covered.

    No return is open space only while the lidar sees something beyond its robot, and not beside something on its lens.
    """
    believed = believe(metres, intensity) & ~masked
    too_near = believed & (metres < np.float32(min_range_m - 1e-6))
    covered = bool((believed & (metres > BEYOND_ROBOT_M)).sum() < LEAST_SEEN_SHARE * (~masked).sum())
    shadowed = np.convolve(too_near, np.ones(2 * SHADOW_POINTS + 1))[SHADOW_POINTS:-SHADOW_POINTS] > 0
    nothing = np.where(shadowed | masked | covered, np.float32("nan"), np.float32("inf"))
    return np.where(believed & ~too_near, metres, nothing), covered
