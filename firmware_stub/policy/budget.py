"""What an export needs of a chip, worked out with no compiler."""

from dataclasses import dataclass
from typing import Self

from .tables import Tables

# The runtime's code, with the compiler's arithmetic routines, and its stack frames: the larger of an ATmega328P's
# and a Cortex-M0's, rounded up. A test holds them to what the compilers report.
CODE_BYTES = {False: 2700, True: 4900}
FRAME_BYTES = 160


@dataclass(frozen=True)
class Budget:
    flash_bytes: int
    ram_bytes: int  # An `rdp_pilot`, and the deepest stack.
    stack_bytes: int

    @classmethod
    def of(cls, tables: Tables, float32: bool) -> Self:
        sizes, channels = tables["sizes"].tolist(), len(tables["angles"])
        level, term = (4, 8) if float32 else (1, 4)
        pilot = 28 + level * sizes[0] + 4 * channels
        stack = term * max(sizes[:-1]) + level * max(sizes[1:-1]) + 2 * channels + FRAME_BYTES
        return cls(sum(table.nbytes for table in tables.values()) + CODE_BYTES[float32], pilot + stack, stack)
