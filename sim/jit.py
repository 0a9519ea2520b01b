"""How this project compiles with Numba.

Nothing uses fast-math, so a vectorised loop and its scalar tail round alike, and results do not depend on the batch.
"""

import logging
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they run without the reference counts that would otherwise dominate the small ones.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PART_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_TARGET: Any = None  # Each entry point has globals of its own, in which this is its function.


def kernel(function: Function) -> Function:
    """A function that Python calls. It is cached on disk, and releases the GIL."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        _Announcer.remark = "To do this only once, set NUMBA_CACHE_DIR to a folder that you can write to."
    return cast(Function, compiled)


def entry_point(function: Function, sources: Iterable[Path]) -> Function:
    """A kernel that calls `function`, and is compiled anew when any of `sources` changes.

    Numba's cache notices a change only in the file of the function that Python calls. It does key on a closure's
    contents, so the closure holds a checksum of all the code that it reaches.
    """
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in [*sorted(sources), Path(__file__)]))
    name = f"{function.__module__}.{function.__name__}".replace(".", "_")
    # A compiled function in the closure would be pickled into the key, and that differs from one process to the next.

    def call(*arguments: Any) -> Any:
        _ = checksum
        return _TARGET(*arguments)

    caller = FunctionType(call.__code__, {"__name__": __name__, "_TARGET": function}, name, None, call.__closure__)
    caller.__qualname__ = name
    return cast(Function, kernel(caller))


def part(function: Function) -> Function:
    """A function that only kernels call."""
    return cast(Function, numba.njit(**_PART_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A part that is small enough to copy into each caller."""
    return cast(Function, numba.njit(forceinline=True, **_PART_OPTIONS)(function))


class _Announcer(event.Listener):
    """Explains the pause on a first run."""

    said = False
    remark = "This happens only once."

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("raydrive."):
            self.said = True
            logging.getLogger("raydrive").warning("Compiling the kernels for this machine. %s", self.remark)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
