"""A batch of cars, each in a world of its own."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, Bools, Floats, Ints, Reduced, Shorts, load_state, rebuilt
from ..config import Config, Room
from ..config.fields import bounds
from ..config.sensors import SENSOR_SPANS
from ..config.vehicles import MOTOR_SPANS
from ..errors import InputError
from ..pilot import Spec
from . import kernels, state
from .kernels.chance import episode_shares
from .kernels.faults import ALWAYS_DEAD, GUARDED, MAY_DIE
from .plans import OccupancyGrids
from .scenario import ray_table, world_record
from .state import Outcome

if TYPE_CHECKING:
    from .trips import Trips

MAX_BYTES = 4 * 2**30
_SCAN_FAULTS = ("dropout_share", "spike_share", "unknown_share", "stuck_share", "dead_share", "refresh_s", "delay_s")


class Simulator:
    """An episode depends only on the config, its seed and the commands: not on the batch that it runs in.

    `cars` and `obstacles` are the live records of `state.py`. After a step, `facts` is (fact, tick, car) and
    `ranges_m` is (tick, channel, car), and tick 0 is the last of the step before. `spare_slots` leaves room for
    `drop_obstacle`.
    """

    def __init__(
        self, config: Config, cars: int = 1, *, spare_slots: int = 0, plans: OccupancyGrids | None = None
    ) -> None:
        self.config = config
        self.plans = plans or (OccupancyGrids(config) if isinstance(config.course, Room) else None)
        self.world = world_record(config, self.plans)
        self.rays = ray_table(config.sensors)
        self._spans = {name: bounds(getattr(config.sensors, name)) for name in SENSOR_SPANS} | {
            "speed_factor": bounds(config.vehicle.speed_factor),
            "act_delay_s": bounds(config.vehicle.delay_s),
        }
        self._spans |= {name: bounds(getattr(config.vehicle, name, 0)) for name in MOTOR_SPANS}
        self._spans["turn_factor"] = bounds(getattr(config.vehicle, "turn_factor", 1))
        self._channels = np.where(Spec.of(config).guarded, GUARDED, MAY_DIE)
        self._channels[list(config.sensors.dead)] = ALWAYS_DEAD
        self._faulty = bool(config.sensors.dead) or any(self._spans[name][1] for name in _SCAN_FAULTS)
        self._dropped = 0
        self.ended = 0  # How many cars are at the end of an episode.
        self._allocate(cars, spare_slots)
        self.trips: Trips | None = None
        if self.plans and config.goal:
            from . import trips  # It brings kernels that nothing else needs.

            self.trips = trips.Trips(config, cars, self.plans)
        for name, (low, _) in self._spans.items():
            self.cars[name] = low
        self.restart(np.arange(cars), np.arange(cars) * (self.plans is None))  # A plan takes time to make.

    def _allocate(self, cars: int, spare_slots: int) -> None:
        world, period_s = self.world[0], self.config.episode.period_s
        ticks, channels = self.config.episode.ticks_per_decision + 1, self.config.sensors.count
        acting, sensing = (int(self._spans[name][1] / period_s + 0.501) + 1 for name in ("act_delay_s", "delay_s"))
        slots, tile_bytes = world["slots"] + spare_slots, (world["tiles_across"] * world["tiles_along"] + 7) // 8
        floats = channels * (ticks + sensing + 2) + 2 * len(self.rays) + ticks * len(state.FACTS)
        if cars * int(4 * floats + slots * state.OBSTACLE.itemsize + tile_bytes + 6 * acting) > MAX_BYTES:
            raise InputError(f"{cars:,} cars of this scenario need over {MAX_BYTES >> 30} GB. Use fewer at once.")
        self.cars = np.zeros(cars, state.CAR)
        self.obstacles = np.zeros((cars, slots), state.OBSTACLE)
        self.visited = np.zeros((cars, tile_bytes), np.uint8)  # A bit for each tile of a room.
        seconds = math.ceil(state.STUCK_S / (world["ticks_a_second"] * world["tick_s"]) - 1e-6)
        self._places = np.zeros((cars, (seconds + 1) * (world["vehicle"] != state.SLIDER), 2))
        self.scan: Floats = np.zeros((cars, channels), np.float32)
        self.facts: Floats = np.zeros((len(state.FACTS), ticks, cars), np.float32)
        self.ranges_m: Floats = np.zeros((ticks, channels, cars), np.float32)
        self._queues = np.zeros((cars, acting, 3), np.int16)
        self._held = np.zeros((cars, channels), np.float32)
        self._recent = np.zeros((cars, sensing, channels), np.float32)
        lanes, keys = np.zeros((state.LANES, cars), np.float32), np.zeros(cars, np.uint32)
        self._scratch = (
            lanes,
            keys,
            np.zeros((2, len(self.rays), cars), np.float32),
            np.zeros(1, state.FLYING),
        )
        self.passed: Array = self.cars["passed"]
        self.outcome: Array = self.cars["outcome"]

    @property
    def done(self) -> Bools:
        done: Bools = self.outcome != Outcome.DRIVING
        return done

    @property
    def crashed(self) -> Bools:
        crashed: Bools = (self.outcome == Outcome.WALL) | (self.outcome == Outcome.OBSTACLE)
        return crashed

    @property
    def stuck(self) -> Bools:
        """The steering vehicles that have stayed near one spot for a long time. Their episodes go on."""
        stuck: Bools = self.cars["stuck"] > 0
        return stuck

    @property
    def succeeded(self) -> Bools:
        succeeded: Bools = self.outcome == (Outcome.GOAL if self.config.episode.passes else Outcome.TIME)
        return succeeded & ~self.stuck

    def reset(self, seeds: Sequence[int] | Ints) -> Floats:
        """Start an episode for every car, and return the first scan."""
        self.restart(np.arange(len(self.cars)), np.asarray(seeds, np.int64))
        return self.step(np.zeros((len(self.cars), 3), np.int16))

    def restart(self, cars: Ints, seeds: Ints) -> None:
        """On the next step these cars ignore their commands, and give the first scan of a new episode."""
        self.cars["seed"][cars], self.cars["fresh"][cars] = seeds, True
        drawn = episode_shares(seeds, np.arange(len(self._spans))[:, None])
        for shares, (name, (low, high)) in zip(drawn, self._spans.items(), strict=True):
            if low < high:
                self.cars[name][cars] = low + (high - low) * shares
        if self.plans:
            self.cars["plan"][cars], poses = self.plans.starts(seeds)
            self.cars["x"][cars], self.cars["y"][cars], self.cars["heading"][cars] = poses.T
        if self.trips:
            self.trips.restart(cars, seeds, self.cars)

    def step(self, velocity: Shorts) -> Floats:
        """Hold (cars, [forward mm/s, rightward mm/s, clockwise mrad/s]) for one period. A car that has ended stays put.

        Returns the (cars, channels) scan, which the next step overwrites.
        """
        if velocity.shape != (len(self.cars), 3):
            raise InputError(f"Expected velocities of shape {(len(self.cars), 3)}, not {velocity.shape}.")
        plans, squares = (self.plans.clearance, self.plans.squares) if self.plans else (None, None)
        kept = self._queues, self.obstacles, self.visited, self._places
        arrays: tuple[Any, ...] = *kept, plans, squares, self.rays, *self._scratch, self.facts, self.ranges_m, self.scan
        self.ended = kernels.step(self.world, self.cars, velocity, *arrays)
        if self._faulty:
            kernels.add_faults(self.world, self.cars, self._channels, self._held, self._recent, self.scan)
        if self.trips:
            self.trips.follow(self.cars, self.facts)
        return self.scan

    def end_trips(self, arrived: Bools, gave_up: Bools) -> None:
        """Judge the cars that have stopped making for their goals, once they have come to rest."""
        assert self.trips
        self.ended += self.trips.end(self.cars, self.facts, arrived, gave_up)

    def why_not_floor(self, car: int, place_m: complex) -> str | None:
        """For a place x + y * 1j in a car's plan, if it has one."""
        if not self.plans:
            return None
        plan, cells = self.plans.clearance[self.cars["plan"][car]], place_m / self.plans.cell_m
        if not (0 <= cells.imag < plan.shape[0] and 0 <= cells.real < plan.shape[1]):
            return "off the map"
        return None if plan[int(cells.imag), int(cells.real)] else "inside a wall or a piece of furniture"

    def drop_obstacle(self, car: int, x_m: float, y_m: float, half_size_m: float) -> None:
        """Put a box in a spare slot, in place of the oldest. Passing it earns nothing."""
        first = int(self.world["slots"][0])
        slot = first + self._dropped % (self.obstacles.shape[1] - first)
        self.obstacles[car, slot] = (x_m, y_m, half_size_m, half_size_m, 0, 0, True, False, False, True)
        self.world["has_boxes"] = True
        self._dropped += 1

    def set_dead(self, channel: int, dead: bool) -> None:
        """From the next scan on, this channel of every car is unknown, or works again."""
        self._channels[channel] = ALWAYS_DEAD if dead else GUARDED if Spec.of(self.config).guarded[channel] else MAY_DIE
        self._faulty = True

    def state(self) -> dict[str, Array]:
        """All that the simulator remembers, live, with cars along the first axis."""
        trips = {"trips": self.trips.records} if self.trips else {}
        return (
            trips
            | {
                "cars": self.cars,
                "obstacles": self.obstacles,
                "visited": self.visited,
                "places": self._places,
                "scan": self.scan,
                "queues": self._queues,
                "held": self._held,
                "recent": self._recent,
                "ranges_m": self.ranges_m[-1].T,
            }
            | {f"fact.{name}": rows[-1] for name, rows in zip(state.FACTS, self.facts, strict=True)}
        )

    def restore(self, saved: dict[str, Array]) -> None:
        load_state(self.state(), saved)
        self.ended = int(self.done.sum())
        if self.plans:
            self.plans.starts(self.cars["seed"])
        if self.trips:
            self.trips.restored(self.cars)

    def __reduce__(self) -> Reduced:
        spare_slots = self.obstacles.shape[1] - int(self.world["slots"][0])
        return rebuilt(self, self.config, len(self.cars), spare_slots=spare_slots, plans=self.plans)
