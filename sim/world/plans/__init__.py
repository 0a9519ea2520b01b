"""Floor plans for the course `room`: generated, or read from the user's map."""

from .grids import OccupancyGrids
from .maps import FloorMap, read_map

__all__ = ["FloorMap", "OccupancyGrids", "read_map"]
