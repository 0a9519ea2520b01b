"""The physics, in Numba. Python calls only what is named here."""

from pathlib import Path

from ...jit import entry_point
from .faults import corrupt
from .step import step_cars

_SOURCES = [*Path(__file__).parent.glob("*.py"), Path(__file__).parents[1] / "state.py"]

step, add_faults = entry_point(step_cars, _SOURCES), entry_point(corrupt, _SOURCES)
