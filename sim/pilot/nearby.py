"""What a steering robot remembers of its surroundings and its own motion, and the calls to the kernels."""

import numpy as np

from ..arrays import Array, Bools, Floats, Ints, Shorts
from .records import ECHO_AGE, MEMORY, MOVE, NO_MANOEUVRE
from .spec import Spec
from .tables import Tables


class Nearby:
    """For a batch of cars. Numba is loaded only for a robot that needs it."""

    def __init__(self, spec: Spec, cars: int, tables: Tables) -> None:
        from . import kernels

        self.tables, self._kernels = tables, kernels
        self.memories: Array = np.zeros(cars, MEMORY)
        self.points: Shorts = np.zeros((cars, 3, spec.guard.points), np.int16)
        self._queues = np.zeros((cars, tables.rules["delay"][0] + 1), MOVE)
        self._echoes = np.zeros((cars, 4, spec.sensors.count), np.uint16)
        self._means = np.zeros((cars, len(tables.spans), 2), np.int16)
        self.steps: Shorts = np.zeros((cars, 4), np.int16)
        self._scratch = np.zeros((3, max(spec.guard.points, spec.observation.points, spec.sensors.count)), np.int32)
        self.state: dict[str, Array] = {
            "memories": self.memories,
            "points": self.points,
            "moves": self._queues,
            "echoes": self._echoes,
        }
        self.state["means"] = self._means
        self.restart(slice(None))

    def restart(self, cars: Ints | slice) -> None:
        for array in self.state.values():
            array[cars] = 0
        self.memories["manoeuvre"][cars], self._echoes[cars, ECHO_AGE] = NO_MANOEUVRE, 255

    def withhold(self) -> None:
        self._queues[:, 0] = self.memories["lingered"] = 0

    def observe(self, scan_m: Floats, unknown_for: Array, obs: Floats) -> None:
        tables = self.tables
        self._kernels.observe(
            *(tables.rules, tables.beams, tables.edges, tables.spans, self.memories, self._queues, self._echoes),
            *(self._means, self.points, self._scratch, self.steps, scan_m, unknown_for, obs),
        )

    def command(self, scores: Array, halted: Bools, filtering: bool, rows: Ints, did: Array) -> Ints:
        tables = self.tables
        self._kernels.command(
            *(tables.rules, tables.moves, tables.onward, self.memories, self._queues, self.points, self._scratch),
            *(scores, halted, filtering, rows, did),
        )
        return rows
