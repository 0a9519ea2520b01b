"""How this project compiles with Numba. This file alone uses its private parts, for which pyproject.toml bounds it.

Nothing uses fast-math, so a vectorised loop and its scalar tail round alike, and results do not depend on the batch.
"""

import gc
import hashlib
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import caching, codegen, compiler, event, serialize
from numba.core.runtime.nrt import rtsys

from .files import write_atomically

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they run without the reference counts that would otherwise dominate the small ones.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# For what no kernel has: `with`, closures, array expressions, unrolling and so on.
_NEEDLESS_PASSES = {
    *("WithLifting", "InlineClosureLikes", "RewriteSemanticConstants", "RewriteDynamicRaises", "InlineInlinables"),
    *("MakeFunctionToJitFunction", "FindLiterallyCalls", "LiteralUnroll", "LiteralPropagationSubPipelinePass"),
    *("InlineOverloads", "NopythonRewrites"),
}
_HELPER = """
import importlib, os, pickle, sys
from raydrive.sim.jit import kernel
module, name, kinds = pickle.load(sys.stdin.buffer)
kernel(getattr(importlib.import_module(module), name)).compile(kinds)
os._exit(0)
"""


def kernel(function: Function) -> Function:
    """A function that Python calls, made from a plain one or a part. It is cached on disk, and releases the GIL."""
    compiled: Any = numba.njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(getattr(function, "py_func", function))
    try:
        compiled._cache = _Cache(compiled.py_func)
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        _Announcer.remark = "To do this only once, set NUMBA_CACHE_DIR to a folder that you can write to."
    return cast(Function, compiled)


def part(function: Function, *, forceinline: bool = False) -> Function:
    """A function that only kernels may call."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": forceinline}
    return cast(Function, numba.njit(pipeline_class=_PartCompiler, **options)(function))


def inline(function: Function) -> Function:
    """A part that is small enough to copy into each caller."""
    return part(function, forceinline=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def compile_meanwhile(function: Callable[..., Any], *arguments: Any) -> None:
    """Unless it is cached, have another process compile a kernel for arguments like these.

    Numba compiles one function at a time in a process. The kernel's first call waits for the other process.
    """
    compiled: Any = function
    cache = compiled._cache
    if compiled.signatures or not isinstance(cache, _Cache) or cache.helper or usable_cores() < 2:
        return
    kinds = tuple(map(numba.typeof, arguments))
    if not cache.path(kinds, compiled.targetctx.codegen()).exists():
        job = pickle.dumps((compiled.py_func.__module__, compiled.py_func.__name__, kinds))
        with suppress(OSError), TemporaryFile() as file:  # If the helper fails, this process does the work.
            file.write(job)
            file.seek(0)
            quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            helper = subprocess.Popen([sys.executable, "-P", "-c", _HELPER], stdin=file, **quiet)
            cache.helper = Thread(target=helper.wait, daemon=True)
            cache.helper.start()


class _Library(codegen.JITCodeLibrary):
    """Optimises once. Numba's other rounds are for reference counts, and unrolling only slows the compiler."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.slp_vectorization, tuning.loop_unrolling = True, False, False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _PartLibrary(_Library):
    """Each kernel optimises its own copy of a part, so the part itself needs neither that nor machine code."""

    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(compiler.Compiler):
    library: type[_Library] = _Library

    def define_pipelines(self) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [(step, what) for step, what in pipeline.passes if step.__name__ not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # Compiling makes millions of objects, and few of them are garbage before it ends.
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()


class _PartCompiler(_Compiler):
    library = _PartLibrary


class _Cache(caching.FunctionCache):
    """A file for each compilation, named for all that went into it.

    Numba's own cache misses a change in any other file than the kernel's. It also numbers its files through an index,
    in which two processes that compile at once can take the same number.
    """

    helper: Thread | None = None  # It ends when the process that is compiling this kernel does.

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self.helper:
            self.helper.join()
        try:
            stored = pickle.loads(self.path(sig, target_context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        rtsys.initialize(target_context)  # Numba would load its whole compiler here, which takes a quarter second.
        return self._impl.rebuild(target_context, stored)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk only means compiling again.
            self._impl.locator.ensure_cache_path()
            for path in Path(self._cache_path).glob(f"{self._name_on_disk}.*"):
                if self._fingerprint not in path.name:
                    path.unlink(missing_ok=True)
            write_atomically(self.path(sig, data.codegen), serialize.dumps(self._impl.reduce(data)))

    def path(self, sig: Any, machine: Any) -> Path:
        use = _digest(repr((_spelt(sig), machine.magic_tuple(), vars(numba.config)["BOUNDSCHECK"])).encode())
        return Path(self._cache_path, f"{self._name_on_disk}.{self._fingerprint}.{use}.nbc")

    @cached_property
    def _name_on_disk(self) -> str:
        function = self._py_func
        return f"{Path(function.__code__.co_filename).stem}.{function.__name__}.{sys.implementation.cache_tag}"

    @cached_property
    def _fingerprint(self) -> str:
        versions = f"{numba.__version__} {np.__version__}".encode()
        return _digest(b"".join([versions, Path(__file__).read_bytes(), *_ingredients(self._py_func, set())]))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _spelt(kinds: Any) -> list[Any]:
    """Types, with the names of each named tuple's fields."""
    return [(kind, list(getattr(kind, "fields", ())), _spelt(getattr(kind, "types", ()))) for kind in kinds]


def _ingredients(value: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[bytes]:
    """The code of a function, with every part and constant that it reaches, in whichever module that is."""
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        yield repr(value.targetoptions).encode()
        value = value.py_func
    value = getattr(value, "_defn", value)  # An intrinsic's.
    if isinstance(value, FunctionType):
        if value not in seen:
            seen.add(value)
            names = value.__code__.co_names
            used = [value.__globals__[name] for name in names if name in value.__globals__]
            closed = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _ingredients((value.__code__, value.__defaults__, *used, *closed), seen, names)
    elif isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__.encode()
        if value.__name__.partition(".")[0] not in {"math", "numba", "numpy"}:
            yield from _ingredients(tuple(vars(value)[name] for name in names if name in vars(value)), seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen, names)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    else:
        yield repr(list(value) if isinstance(value, EnumType) else value).encode()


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
