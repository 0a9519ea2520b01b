"""A policy as a microcontroller runs it: quantising, the reference that the C must match, and judging by driving."""

from .chip import CLEAR_MM, UNKNOWN_MM, ChipPolicy, Reference, for_chip, to_millimetres
from .integers import IntegerNetwork
from .small_onnx import small_onnx
from .verdict import Verdict, judge

__all__ = [
    "CLEAR_MM",
    "UNKNOWN_MM",
    "ChipPolicy",
    "IntegerNetwork",
    "Reference",
    "Verdict",
    "for_chip",
    "judge",
    "small_onnx",
    "to_millimetres",
]
