"""A policy as a microcontroller runs it: quantising, the reference that the C must match, and judging by driving."""

from .chip import ChipPolicy, Reference, for_chip, leads_of
from .integers import IntegerNetwork
from .small_onnx import small_onnx
from .verdict import Verdict, judge

__all__ = [
    "ChipPolicy",
    "IntegerNetwork",
    "Reference",
    "Verdict",
    "for_chip",
    "judge",
    "leads_of",
    "small_onnx",
]
