"""The plans of one config, in the form that the kernels read, and where an episode starts in them."""

import math
from threading import Lock

import numpy as np

from ...arrays import Array, Bools, Doubles, Ints
from ...config import Config, Room, Slider
from ...errors import InputError
from ...seeds import CHECKS_FROM, TRAINING_FROM
from ..kernels.chance import episode_shares
from .furnishing import furnish, shape_of
from .maps import read_map

MOST_PLANS = 256  # For each of users, checks and training.
MOST_CELLS = 2**25  # In all the plans of one of those, so large rooms come in fewer.
STARTS = 256  # In each plan.
ELBOW_ROOM_M = 0.4  # Around a vehicle at its start, where the floor has that much.
INDOOR_SHARE = 0.1

_PLAN, _START, _HEADING = range(100, 103)  # Clear of the numbers of the settings that an episode draws.


class OccupancyGrids:
    """Users, checks and training each have generated plans of their own, made when an episode first needs them.

    `clearance` is (plan, row, column) uint8, with row 0 at y = 0: each cell's chessboard distance, in cells, to the
    nearest wall, which is 0.
    """

    def __init__(self, config: Config) -> None:
        assert isinstance(config.course, Room)
        self._room, self._vehicle = config.course, config.vehicle
        drawn = read_map(self._room) if self._room.map else None
        self.cell_m = drawn.cell_m if drawn else self._room.generated_cell_m
        shape = drawn.floor.shape if drawn else shape_of(self._room)
        self._each = 0 if drawn else min(max(MOST_CELLS // math.prod(shape), 1), MOST_PLANS)
        count = 3 * self._each or 1
        self.clearance: Array = np.zeros((count, *shape), np.uint8)
        self._starts = np.zeros((count, STARTS, 2))
        self._ready, self._lock = np.zeros(count, bool), Lock()
        if drawn:
            self._prepare(0, drawn.floor)

    def starts(self, seeds: Ints) -> tuple[Ints, Doubles]:
        """For each seed its plan, which is ready in `clearance` from now on, and its start: (x, y, heading)."""
        owner = np.searchsorted([CHECKS_FROM, TRAINING_FROM], seeds, side="right")
        plans = owner * self._each + (episode_shares(seeds, _PLAN) * self._each).astype(np.int64)
        with self._lock:
            for plan in set(plans[~self._ready[plans]].tolist()):
                self._prepare(plan, furnish(self._room, self._vehicle, np.random.default_rng(plan)))
        places = self._starts[plans, (episode_shares(seeds, _START) * STARTS).astype(np.int64)]
        any_way = 0 if isinstance(self._vehicle, Slider) else math.tau
        return plans, np.column_stack([places, any_way * episode_shares(seeds, _HEADING)])

    def _prepare(self, plan: int, floor: Bools) -> None:
        from scipy import ndimage

        # The edge of the plan is a wall too.
        clearance = ndimage.distance_transform_cdt(np.pad(floor, 1), "chessboard")[1:-1, 1:-1]
        needed = self._vehicle.reach_m / self.cell_m + 0.5
        roomy = clearance * self._main_floor(clearance > needed)
        cells = np.flatnonzero(roomy >= min(needed + ELBOW_ROOM_M / self.cell_m, roomy.max()))
        rows, columns = np.unravel_index(np.random.default_rng(plan).choice(cells, STARTS), floor.shape)
        self._starts[plan] = (np.column_stack([columns, rows]) + 0.5) * self.cell_m
        self.clearance[plan] = np.minimum(clearance, 255)
        self._ready[plan] = True

    def _main_floor(self, fits: Bools) -> Bools:
        """Of the cells where the vehicle fits, those that it should drive among."""
        from scipy import ndimage

        room, labels = self._room, ndimage.label(fits)[0]
        if not fits.any():
            raise InputError(
                f"The vehicle fits nowhere in {room.map or 'the room'}. "
                f"In a map the floor is light and walls are dark. Is a pixel really {self.cell_m:g} m?"
            )
        if room.inside_m is not None:
            column, row = (int(metres / self.cell_m) for metres in room.inside_m)
            if row >= fits.shape[0] or column >= fits.shape[1] or not fits[row, column]:
                raise InputError(
                    "The vehicle does not fit at course.inside_m, which counts from the bottom left corner."
                )
            chosen = labels[row, column]
        else:
            # A drawing often has more blank paper around the building than floor inside it.
            areas = np.bincount(labels[fits])
            edge = math.floor(self._vehicle.reach_m / self.cell_m + 0.5)
            indoors = areas.copy()
            indoors[labels[[edge, -1 - edge]]] = indoors[labels[:, [edge, -1 - edge]]] = 0
            chosen = (indoors if room.map and indoors.max() >= INDOOR_SHARE * areas.max() else areas).argmax()
        floor: Bools = labels == chosen
        return floor
