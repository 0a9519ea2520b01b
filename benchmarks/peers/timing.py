"""What every contender is timed with."""

import os
import statistics
import time

SEED = int(os.environ.get("BENCHMARK_SEED", 0))


def since_start() -> float:
    return time.time() - float(os.environ["BENCHMARK_STARTED"])


def rate(work, units: float, seconds: float = 1.5) -> dict[str, float]:
    """Units a second, by the median call. Imports, compiling and the first two calls are reported apart."""
    work(), work()
    set_up_s, times = since_start(), []
    while sum(times) < seconds or len(times) < 3:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return {"value": units / statistics.median(times), "set-up s": set_up_s}


def latency_us(work, calls: int = 3000) -> dict[str, float]:
    times = []
    for _ in range(calls):
        started = time.perf_counter()
        work()
        times.append(1e6 * (time.perf_counter() - started))
    return {"value": statistics.median(times), "p99": statistics.quantiles(times, n=100)[-1]}
