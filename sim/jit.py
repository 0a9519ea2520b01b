"""How this project compiles with Numba.

Nothing uses fast-math, so a vectorised loop and its scalar tail round alike, and results do not depend on the batch.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they run without the reference counts that would otherwise dominate the small ones.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PART_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """A function that Python calls. It is cached on disk, and releases the GIL."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        _Announcer.remark = "To do this only once, set NUMBA_CACHE_DIR to a folder that you can write to."
    return cast(Function, compiled)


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
