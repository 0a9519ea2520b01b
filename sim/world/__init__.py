"""The batched simulator: velocities in, scans and facts out."""

from .simulator import Simulator
from .state import Outcome

__all__ = ["Outcome", "Simulator"]
