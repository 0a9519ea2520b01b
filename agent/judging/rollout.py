"""Driving whole episodes, in batches."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
from threadpoolctl import threadpool_limits

from raydrive.sim.arrays import Array, Floats, Ints
from raydrive.sim.config import Config, Room
from raydrive.sim.fleet import Fleet
from raydrive.sim.jit import usable_cores
from raydrive.sim.pilot import Spec
from raydrive.sim.seeds import checking_seeds
from raydrive.sim.world.plans import OccupancyGrids

from .drivers import Driver

BATCH = 1000  # Larger batches fall out of the cache.
PLANNING_BATCH = 100  # Each of these cars has a grid of its own.
# Cars. With fewer, threads mostly wait for each other's Python. A steering robot's kernels take longer for each car.
LEAST_PER_THREAD, LEAST_STEERING = 250, 64

# One record for each episode. `shortest_m` is the shortest way to its goal, if it has one.
# `turned_deg` is net, clockwise. Of the decisions, `filtered` were overruled by the
# reflex, and `swerves` turned to the other side than the last turn did.
Episodes = Array
EPISODE = np.dtype(
    [(name, np.int64) for name in ("seed", "passes", "outcome", "decisions", "reversals", "filtered", "swerves")]
    + [(name, np.float64) for name in ("seconds", "distance_m", "turned_deg", "shortest_m")]
    + [("succeeded", bool), ("crashed", bool), ("stuck", bool)]
)


def mean_speed(played: Episodes) -> float:
    """Metres a second, over all the time driven."""
    return float(played["distance_m"].sum() / played["seconds"].sum())


def filtered_share(played: Episodes) -> float:
    return float(played["filtered"].sum() / played["decisions"].sum())


def merit(passes: float, success_rate: float, config: Config) -> float:
    """One number to choose between drivers by. With no goal, floor that was covered counts for little if they crash."""
    return passes if config.episode.passes else passes * success_rate**4


def plans_of(config: Config) -> OccupancyGrids | None:
    """They take time to make, so drives on one course with one body should share them."""
    return OccupancyGrids(config) if isinstance(config.course, Room) else None


def drive(
    config: Config,
    driver: Driver,
    seeds: Ints,
    *,
    spec: Spec | None = None,
    reflex: bool = True,
    threads: int | None = None,
    parts: int | None = None,
    plans: OccupancyGrids | None = None,
) -> Episodes:
    """Play the episodes `seeds` to their ends. `spec` is a stored policy's own.

    They are shared among the threads in up to `parts` batches. Give that for a driver whose rounding depends on the
    size of its batch, and the result will not depend on `threads`.
    """
    threads = threads or usable_cores()
    least = LEAST_STEERING if (spec or Spec.of(config)).steers else LEAST_PER_THREAD
    most = PLANNING_BATCH if config.goal and config.goal.plan else BATCH
    batches = np.array_split(seeds, max(min(parts or threads, len(seeds) // least), -(-len(seeds) // most)))
    threads = min(threads, len(batches))
    abandoned, plans = Event(), plans or plans_of(config)

    def play_batch(batch: Ints) -> Episodes:
        return play(Fleet(config, len(batch), reflex=reflex, spec=spec, plans=plans), driver, batch, abandoned)

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        try:
            return np.concatenate(list((pool.map if threads > 1 else map)(play_batch, batches)))
        finally:
            abandoned.set()  # On Ctrl-C, the threads must not finish their batches first.


def play(fleet: Fleet, driver: Driver, seeds: Ints, abandoned: Event | None = None) -> Episodes:
    episodes, abandoned = np.zeros(len(seeds), EPISODE), abandoned or Event()
    fleet.reset(seeds)
    start_heading = fleet.simulator.cars["heading"].copy()
    playing = np.arange(len(seeds))
    while not abandoned.is_set():
        simulator, facts, counts = fleet.simulator, fleet.facts, np.zeros((3, len(fleet)), np.float32)
        # Ended cars cost as much as live ones, so they are set down once they are a quarter of the batch.
        while 4 * simulator.ended < len(fleet) and not abandoned.is_set():
            fleet.step(driver(fleet))
            happened = facts.happened[0]
            counts[0] += facts.reversed * happened
            if fleet.spec.steers:
                counts[1] += facts.filtered * happened
                counts[2] += facts.swerved * happened
        cars = simulator.cars
        for name, count in zip(("reversals", "filtered", "swerves"), counts, strict=True):
            episodes[name][playing] += count.astype(np.int64)
        for name, values in {
            "seed": cars["seed"],
            "passes": cars["passed"],
            "outcome": cars["outcome"],
            "decisions": cars["step"],
            "seconds": cars["tick"] * fleet.config.episode.tick_s,
            "distance_m": cars["odometer"],
            "turned_deg": np.degrees(cars["heading"] - start_heading[playing]),
            "shortest_m": simulator.trips.records["shortest_m"] if simulator.trips else 0,
            "succeeded": simulator.succeeded,
            "crashed": simulator.crashed,
            "stuck": simulator.stuck,
        }.items():
            episodes[name][playing] = values
        (live,) = np.nonzero(~simulator.done)
        if not len(live):
            break
        fleet, playing = fleet.take(live), playing[live]
    return episodes


def sample_observations(config: Config, driver: Driver, cars: int = 16, steps: int = 250) -> Floats:
    """What the driver sees in real episodes, (rows, inputs). The reflex is off, so that tight spots are among them."""
    fleet = Fleet(config, cars, reflex=False)
    seen = [fleet.reset(checking_seeds(0, cars)).copy()]
    for _ in range(steps):
        seen.append(fleet.step(driver(fleet))[~fleet.simulator.done])
    return np.concatenate(seen)
