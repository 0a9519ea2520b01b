"""What an export needs of a chip, worked out with no compiler."""

from dataclasses import dataclass
from typing import Self

from raydrive.sim.pilot import Pilot

from .tables import Tables

# The runtime's code, with the compiler's arithmetic routines, and its stack frames: the larger of an ATmega328P's
# and a Cortex-M0's, rounded up. A test holds them to what the compilers report.
CODE_BYTES = {False: 2700, True: 4900}
NEARBY_CODE_BYTES, GLANCE_CODE_BYTES = 11_300, 450
GOAL_CODE_BYTES, GOAL_STATE_BYTES = 2400, 60
FRAME_BYTES, CORTEX_EXTRA_BYTES = 160, 200
AVR_WEIGHT_US = {False: 1.2, True: 15.0}
AVR_POINT_US = 250.0  # To move one, and to try the actions against it.


@dataclass(frozen=True)
class Budget:
    flash_bytes: int
    ram_bytes: int  # An `rdp_pilot`, and the deepest stack.
    stack_bytes: int  # On an AVR.
    avr_decision_ms: float  # At 16 MHz.

    @classmethod
    def of(cls, tables: Tables, pilot: Pilot, float32: bool) -> Self:
        sizes, channels, spec = tables["sizes"].tolist(), len(tables["angles"]), pilot.spec
        level, term = (4, 8) if float32 else (1, 4)
        code, state = CODE_BYTES[float32], 8 + 4 * sizes[-1] + level * sizes[0] + 4 * channels
        scratch = term * max(sizes[:-1]) + level * max(sizes[1:-1])
        if pilot.nearby:
            code += NEARBY_CODE_BYTES + GLANCE_CODE_BYTES * bool(spec.guard.glance_m or spec.observation.glance)
            state += 58 + 6 * (spec.guard.points + channels) + 4 * int(pilot.nearby.tables.rules["delay"][0])
            scratch = max(scratch, 40 + 4 * spec.guard.points, 2 * channels + 4 * spec.observation.points)
        if pilot.guide:
            code, state = code + GOAL_CODE_BYTES, state + GOAL_STATE_BYTES
        stack = scratch + 2 * channels + FRAME_BYTES
        decision_us = AVR_WEIGHT_US[float32] * tables["weights"].size + AVR_POINT_US * spec.guard.points * spec.steers
        return cls(
            sum(table.nbytes for table in tables.values()) + code,
            state + stack + CORTEX_EXTRA_BYTES,
            stack,
            decision_us / 1000,
        )
