"""A scan as a board holds it and the wire carries it: 16 bits of millimetres for each channel."""

import numpy as np

from .arrays import Array, Floats

CLEAR_MM, UNKNOWN_MM = 0xFFFE, 0xFFFF


def to_millimetres(scan_m: Floats) -> Array:
    whole = np.minimum(np.maximum(np.rint(scan_m * 1000), 0), CLEAR_MM)
    scan_mm: Array = np.fmin(whole, UNKNOWN_MM).astype("<u2")  # Only fmin replaces nan.
    return scan_mm
