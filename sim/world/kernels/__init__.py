"""The physics, in Numba. Python calls only what is named here."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...jit import kernel
from .faults import corrupt
from .step import step_cars

# Numba's cache notices a change only in the file of the function that Python calls. It does key on a closure's
# contents, so the entry points hold a checksum of all the code that they reach.
_HERE = Path(__file__).parent
_FILES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "state.py", _HERE.parents[1] / "jit.py"]


def _entry_points(checksum: int) -> tuple[Callable[..., int], Callable[..., int]]:
    def step(*arrays: Any) -> int:
        _ = checksum
        return step_cars(*arrays)

    def add_faults(*arrays: Any) -> int:
        corrupt(*arrays)
        return checksum

    return kernel(step), kernel(add_faults)


step, add_faults = _entry_points(zlib.crc32(b"".join(path.read_bytes() for path in _FILES)))
