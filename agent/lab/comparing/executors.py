"""Where runs happen: in processes on this machine, or on a dask.distributed cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

from raydrive.sim.errors import InputError, LinkError

CONNECT_S = 10


class LocalWorkers(ThreadPoolExecutor):
    """Each thread has a process of its own. In one shared pool, a process that died would take every run with it."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._context = multiprocessing.get_context("spawn")
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)
        self._own = threading.local()
        self._pools: list[ProcessPoolExecutor] = []

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, function, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends the workers at once, even in the middle of a run."""
        super().shutdown(wait=False, cancel_futures=True)
        self._held_end.close()
        super().shutdown()
        for pool in self._pools:
            pool.shutdown()
        self._lifeline.close()

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if getattr(self._own, "pool", None) is None:
            self._own.pool = ProcessPoolExecutor(1, self._context, _start_worker, (self._lifeline,))
            self._pools.append(self._own.pool)
        try:
            return self._own.pool.submit(function, *args, **kwargs).result()
        except BrokenProcessPool:
            self._own.pool = None
            raise RuntimeError("Its worker process died. If memory ran out, lower --workers.") from None


def _start_worker(lifeline: Connection) -> None:
    """A worker lasts only while the caller holds the other end of the pipe, so none outlives even a killed caller."""

    def exit_when_let_go() -> None:
        try:
            lifeline.poll(None)
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_let_go, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """The scheduler gives the runs of a lost worker to another."""
    if find_spec("distributed") is None:
        raise InputError('--scheduler needs an extra. In raydrive\'s folder, run: pip install ".[cluster]"')
    from distributed import Client

    from .trial import code_hash  # Not at the top, or a new worker would load the trainer before it ignores Ctrl-C.

    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"--scheduler takes an address such as tcp://10.0.0.5:8786, not {address!r} ({error})."
        ) from None
    except OSError:
        raise LinkError(f"No dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_S)
        except TimeoutError:
            raise LinkError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from None
        for worker, found in client.run(code_hash, on_error="return").items():
            if found != code_hash():
                raise InputError(f"The worker at {worker} does not have this version of raydrive. Install it there.")
        executor = client.get_executor(pure=False)
        try:
            yield executor
        except CancelledError:
            raise LinkError(
                f"The scheduler at {address} was lost. The runs that finished are kept; the same command does the rest."
            ) from None
        finally:
            executor.shutdown(wait=False)  # Cancels what is left.
