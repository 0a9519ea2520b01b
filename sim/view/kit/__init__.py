"""What every view is made with: colours, a canvas that scales, a window and a recorder."""

from pygame import FRect as Box

from . import palette
from .canvas import Canvas, Point
from .chrome import Chip, Keys, banner, card, chip, frame, split_panel, stack
from .screen import DEFAULT_SIZE, Screen

__all__ = [
    "DEFAULT_SIZE",
    "Box",
    "Canvas",
    "Chip",
    "Keys",
    "Point",
    "Screen",
    "banner",
    "card",
    "chip",
    "frame",
    "palette",
    "split_panel",
    "stack",
]
