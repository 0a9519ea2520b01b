"""The array types that cross module boundaries, and records of them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Shorts = NDArray[np.int16]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
Record = Any  # One element of a structured array, whose fields a kernel reads as attributes.
Reduced = tuple[Any, ...]  # What `__reduce__` returns.


def record(**names_by_type: str) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in names_by_type.items() for name in names.split()], align=True)


def load_state(state: Mapping[str, Array], saved: Mapping[str, Array]) -> None:
    """Copy `saved` into `state`, by name. An array or a field that is newer than what was saved is left as it is."""
    for name, array in state.items():
        if name not in saved:
            continue
        if saved[name].dtype == array.dtype or not array.dtype.names:
            array[...] = saved[name]
        else:
            for field in set(array.dtype.names) & set(saved[name].dtype.names or ()):
                array[field] = saved[name][field]


def rebuilt(original: Any, *arguments: Any, **options: Any) -> Reduced:
    """How to copy or pickle something whose arrays are views of one another, which a plain copy would part.

    The copy is built anew from these arguments, and restores the original's `state()`.
    """
    kind: Any = original.__class__
    return _rebuild, (partial(kind, *arguments, **options), original.state())


def _rebuild(build: partial[Any], saved: dict[str, Array]) -> Any:
    copy = build()
    copy.restore(saved)
    return copy
