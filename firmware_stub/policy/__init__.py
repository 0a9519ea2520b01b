"""A policy as C: generated tables, for the fixed runtime in `runtime/`."""

from .budget import Budget
from .source import FILE_NAMES, Export, c_export
from .writing import check_free, write_folder

__all__ = ["FILE_NAMES", "Budget", "Export", "c_export", "check_free", "write_folder"]
