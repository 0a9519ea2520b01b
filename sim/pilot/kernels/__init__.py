"""The nearby points and the reflex, in Numba. firmware_stub/policy/runtime does the same in C."""

from pathlib import Path

from ...jit import entry_point
from . import observing, reflex

_SOURCES = [*Path(__file__).parent.glob("*.py"), Path(__file__).parents[1] / "records.py"]

observe, command = entry_point(observing.observe, _SOURCES), entry_point(reflex.command, _SOURCES)
