"""A run: training one config with one seed, checking it as it goes, and keeping it all in a folder."""

from .session import Check, Session
from .train import Interrupted, Run, resume, train

__all__ = ["Check", "Interrupted", "Run", "Session", "resume", "train"]
