"""Floor plans for the course `room`: generated, or read from the user's map."""

from .maps import FloorMap, read_map
from .plans import Plans

__all__ = ["FloorMap", "Plans", "read_map"]
