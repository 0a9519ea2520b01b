"""The grid world in a window."""

from .window import GridWindow

__all__ = ["GridWindow"]
