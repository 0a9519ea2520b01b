"""Floor plans for the course `room`: generated, or read from the user's map."""

from .grids import OccupancyGrids, mapped_grid
from .maps import FloorMap, Frame, read_map

__all__ = ["FloorMap", "Frame", "OccupancyGrids", "mapped_grid", "read_map"]
