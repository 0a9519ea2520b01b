"""What a steering robot remembers of its surroundings and its own motion, and the calls to the kernels."""

import math

import numpy as np

from ..arrays import Array, Bools, Floats, Ints, Shorts
from .records import ECHO_AGE, MEMORY, MOVE, NEVER, NO_MANOEUVRE, ROUTED, TURN
from .spec import Spec
from .tables import Tables


class Nearby:
    """For a batch of cars. Numba is loaded only for a robot that needs it."""

    def __init__(self, spec: Spec, cars: int, tables: Tables) -> None:
        from ..jit import compile_meanwhile
        from . import kernels

        self.tables, self._kernels = tables, kernels
        self._bicycle, self._top = (int(tables.rules[name][0]) for name in ("bicycle", "top"))
        self._period_s = spec.period_s
        self.memories: Array = np.zeros(cars, MEMORY)
        self.points: Shorts = np.zeros((cars, 3, spec.guard.points), np.int16)
        self.queues = np.zeros((cars, tables.rules["delay"][0] + 1), MOVE)
        self._echoes = np.zeros((cars, 4, spec.sensors.count), np.uint16)
        self._means = np.zeros((cars, len(tables.spans), 2), np.int16)
        self.steps: Shorts = np.zeros((cars, 4), np.int16)
        self.aims: Shorts = np.zeros((cars, ROUTED + 1), np.int16)
        self._scratch = np.zeros((3, max(spec.guard.points, spec.observation.points, spec.sensors.count)), np.int32)
        self.state: dict[str, Array] = {
            "memories": self.memories,
            "points": self.points,
            "moves": self.queues,
            "echoes": self._echoes,
        }
        self.state["means"] = self._means
        self.restart(slice(None))
        floats = np.zeros((0, 0), np.float32)
        compile_meanwhile(kernels.observe, *self._observing(floats, floats.astype(np.int16), floats))

    def restart(self, cars: Ints | slice) -> None:
        for array in self.state.values():
            array[cars] = 0
        self.memories["manoeuvre"][cars], self._echoes[cars, ECHO_AGE] = NO_MANOEUVRE, NEVER

    def withhold(self) -> None:
        self.queues[:, 0] = self.memories["lingered"] = 0

    def expected_step(self, car: int) -> tuple[float, float]:
        """The metres ahead and the radians anticlockwise that the commands should have made of the last period."""
        forward, turn = int(self.memories["forward"][car]), int(self.memories["turn"][car])
        return forward * self.tables.unit_m, -math.tau / TURN * (forward * turn / 256 if self._bicycle else turn)

    def correct(self, forward_m_s: float) -> None:
        """Let the reflex brake from a measured speed, if that is more than the commands would have made."""
        forward, memory = forward_m_s * self._period_s / self.tables.unit_m, self.memories[0]
        if memory["forward"] < forward < 2 * self._top:
            memory["forward"] = forward

    def observe(self, scan_m: Floats, unknown_for: Array, obs: Floats) -> None:
        self._kernels.observe(*self._observing(scan_m, unknown_for, obs))

    def _observing(self, scan_m: Floats, unknown_for: Array, obs: Floats) -> tuple[Array, ...]:
        tables = self.tables
        return (
            *(tables.rules, tables.beams, tables.edges, tables.spans, self.memories, self.queues, self._echoes),
            *(self._means, self.points, self._scratch, self.steps, self.aims),
            *(scan_m, unknown_for, obs),
        )

    def command(self, scores: Array, halted: Bools, filtering: bool, rows: Ints, did: Array) -> Ints:
        tables = self.tables
        self._kernels.command(
            *(tables.rules, tables.moves, tables.onward, self.memories, self.queues, self.points, self._scratch),
            *(scores, halted, filtering, rows, did),
        )
        return rows
