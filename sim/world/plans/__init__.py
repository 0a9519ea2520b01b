"""Floor plans for the course `room`."""

from ...arrays import Array, Doubles, Ints
from ...config import Config


class Plans:
    """The plans of one config.

    `clearance` is (plan, row, column) uint8, with row 0 at y = 0: each cell's chessboard distance, in cells, to the
    nearest wall, which is 0.
    """

    clearance: Array
    cell_m: float

    def __init__(self, config: Config) -> None:
        raise NotImplementedError

    def starts(self, seeds: Ints) -> tuple[Ints, Doubles]:
        """For each seed its plan, which is ready in `clearance` from now on, and its start: (x, y, heading)."""
        raise NotImplementedError
