"""The physics, in Numba. Python calls only what is named here."""

from ...jit import kernel
from .faults import corrupt
from .step import step_cars

step, add_faults = kernel(step_cars), kernel(corrupt)
