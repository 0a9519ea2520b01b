"""All that stands between a scan and the network, and between the network and the motors. Free of Numba."""

from .commands import ACTIONS, STOP, command_table
from .guard import best_actions
from .pilot import Pilot
from .spec import Layout, Spec

__all__ = ["ACTIONS", "STOP", "Layout", "Pilot", "Spec", "best_actions", "command_table"]
