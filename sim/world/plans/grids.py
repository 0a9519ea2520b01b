"""The plans of one config, in the form that the kernels read, and where an episode starts in them."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Self, SupportsIndex

import numpy as np

from ...arrays import Array, Bools, Doubles, Ints, Reduced
from ...config import Config, Room, Slider
from ...errors import InputError
from ...jit import kernel, usable_cores
from ...seeds import CHECKS_FROM, TRAINING_FROM
from ..kernels.chance import episode_shares
from .clutter import clutter
from .furnishing import furnish, shape_of
from .homes import homes
from .maps import Frame, read_map

if TYPE_CHECKING:
    from .floors import Floor
    from .goals import Goals

MOST_PLANS = 256  # For each of users, checks and training.
MOST_CELLS = {
    "open": 2**25,
    "home": 2**26,
    "clutter": 2**26,
}  # In all the plans of one of those, so large rooms come in fewer.
STARTS = 256  # In each plan.
ELBOW_ROOM_M = 0.4  # Around a vehicle at its start, where the floor has that much.
CONNECTED_SHARE = 0.8  # Of the places in a home where the vehicle fits, it can get to this many.

_PLAN, _START, _HEADING = range(100, 103)  # Clear of the numbers of the settings that an episode draws.


class OccupancyGrids:
    """Users, checks and training each have generated plans of their own, made when an episode first needs them.

    `clearance` is (plan, row, column) uint8, with row 0 at y = 0: each cell's chessboard distance, in cells, to the
    nearest wall, which is 0. `squares` is (plan, quadrant, row, column): the side of the largest free square that has
    the cell as a corner and lies in that quadrant, which is 1 for right plus 2 for up. `frame` turns positions in
    them into the coordinates of the user's map, and back.
    """

    _lock = Lock()

    def __init__(self, config: Config) -> None:
        assert isinstance(config.course, Room)
        self._config, self._room, self._vehicle = config, config.course, config.vehicle
        self.map = drawn = read_map(self._room) if self._room.map else None
        self.cell_m = drawn.cell_m if drawn else self._room.generated_cell_m
        self.frame = drawn.frame if drawn else Frame()
        self._needed = self._vehicle.reach_m / self.cell_m + 0.5
        shape = drawn.floor.shape if drawn else shape_of(self._room)
        self._each = 0 if drawn else min(max(MOST_CELLS[self._room.layout] // math.prod(shape), 1), MOST_PLANS)
        count = 3 * self._each or 1
        self.clearance: Array = np.zeros((count, *shape), np.uint8)
        self.squares: Array = np.zeros((count, 4, *shape), np.uint8)
        self._starts = np.zeros((count, STARTS, 2))
        self._ready = np.zeros(count, bool)
        self._centres: dict[int, Array] = {}
        self._mapped: Floor | None = None
        if drawn:
            clearance = _clearance(drawn.floor)
            self._mapped = self._find_floor(clearance)
            self._prepare(0, clearance, self._mapped)
        # A run that has trained on a map must still open.
        if self._mapped and self._mapped.doubt and self._room.map_sha256 is None:
            raise InputError(f"The floor in {self._room.map} is in doubt: {self._mapped.doubt}")

    def starts(self, seeds: Ints) -> tuple[Ints, Doubles]:
        """For each seed its plan, which is ready in `clearance` from now on, and its start: (x, y, heading)."""
        owner = np.searchsorted([CHECKS_FROM, TRAINING_FROM], seeds, side="right")
        plans = owner * self._each + (episode_shares(seeds, _PLAN) * self._each).astype(np.int64)
        with self._lock:
            if missing := set(plans[~self._ready[plans]].tolist()):
                self._make(missing, ahead=bool(owner.min() == 2))
        places = self._starts[plans, (episode_shares(seeds, _START) * STARTS).astype(np.int64)]
        any_way = 0 if isinstance(self._vehicle, Slider) else math.tau
        return plans, np.column_stack([places, any_way * episode_shares(seeds, _HEADING)])

    def floor(self, plan: int = 0) -> "Floor":
        """What the vehicle can get to in a plan: the map, or one that `starts` has given."""
        return self._mapped or self._find_floor(self.clearance[plan])

    def reachable(self, plan: int) -> Bools:
        """The cells of `floor` that the vehicle's centre can be in, for a config with a goal."""
        return np.unpackbits(self._centres[plan], axis=1, count=self.clearance.shape[2]).view(bool)

    @cached_property
    def goals(self) -> "Goals":
        from .goals import Goals

        return Goals(self._config, self)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "goals"}  # They are made again.

    def __deepcopy__(self, _: object) -> Self:
        return self  # A plan never changes once it is made.

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | Reduced:
        """A map travels whole, since its file may move or change. Generated plans are made again."""
        return super().__reduce_ex__(protocol) if self.map else (type(self), (self._config,))

    def _make(self, plans: set[int], *, ahead: bool) -> None:
        """On all cores. Training comes to need most of its plans one by one, so idle cores make some `ahead`."""
        cores, later = usable_cores(), 2 * self._each + np.flatnonzero(~self._ready[2 * self._each :])
        for plan in later.tolist() if ahead else ():
            if len(plans) < cores:
                plans.add(plan)
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(lambda plan: self._prepare(plan, *self._generate(np.random.default_rng(plan))), plans))

    def _generate(self, generator: np.random.Generator) -> tuple[Array, "Floor"]:
        room, vehicle = self._room, self._vehicle
        if room.layout == "home":
            attempts = homes(room, vehicle, generator)
        else:
            attempts = iter(
                [clutter(room, generator) if room.layout == "clutter" else furnish(room, vehicle, generator)]
            )
        for free in attempts:
            clearance = _clearance(free)
            if fits := np.count_nonzero(clearance > self._needed):
                floor = self._find_floor(clearance)
                if np.count_nonzero(floor.centres) >= CONNECTED_SHARE * fits:
                    return clearance, floor
        return clearance, self._find_floor(clearance)

    def _prepare(self, plan: int, clearance: Array, floor: "Floor") -> None:
        roomy = clearance * floor.centres
        cells = np.flatnonzero(roomy >= min(self._needed + ELBOW_ROOM_M / self.cell_m, roomy.max()))
        rows, columns = np.unravel_index(np.random.default_rng(plan).choice(cells, STARTS), clearance.shape)
        self._starts[plan] = (np.column_stack([columns, rows]) + 0.5) * self.cell_m
        self.clearance[plan] = np.minimum(clearance, 255)
        _measure_squares(self.clearance[plan], self.squares[plan])
        if self._config.goal:
            self._centres[plan] = np.packbits(floor.centres, axis=1)
        self._ready[plan] = True

    def _find_floor(self, clearance: Array) -> "Floor":
        from .floors import find_floor  # It brings SciPy, which a course with no plan can do without.

        return find_floor(clearance, math.floor(self._needed), self.cell_m, self._room, self.map)


def _clearance(free: Bools) -> Array:
    from scipy import ndimage

    # The edge of the plan is a wall too.
    return ndimage.distance_transform_cdt(np.pad(free, 1), "chessboard")[1:-1, 1:-1]


@kernel
def _measure_squares(clearance: Array, squares: Array) -> None:
    """A square is no wider than the free run along its first row, or than one more than the two squares beyond it."""
    rows, columns = clearance.shape
    for row in range(rows):
        leftward = rightward = 0
        for column in range(columns):
            opposite = np.uint64(columns - 1 - column)
            leftward = (leftward + 1) * (clearance[row, column] > 0)
            rightward = (rightward + 1) * (clearance[row, opposite] > 0)
            squares[0, row, column] = squares[2, row, column] = min(leftward, 255)
            squares[1, row, opposite] = squares[3, row, opposite] = min(rightward, 255)
    for quadrant in range(4):
        right, up = quadrant & 1, (quadrant & 2) - 1
        for step in range(rows):
            row = rows - 1 - step if up > 0 else step
            # At the plan's edge the run is already 1 at most, and beyond its last row there are no squares.
            side, most = squares[quadrant, row, 1 - right :], 254 if step else 0
            beyond = squares[quadrant, row + up if step else row]
            for column in range(columns - 1):
                side[column] = min(side[column], min(beyond[column], beyond[column + 1], most) + 1)


def mapped_grid(config: Config) -> OccupancyGrids | None:
    """The config's own map, if it has one. One whose floor is in doubt is refused."""
    return OccupancyGrids(config) if isinstance(config.course, Room) and config.course.map else None
