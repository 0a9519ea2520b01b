"""All that stands between a scan and the network, and between the network and the motors."""

from .actions import ACTIONS, STOP
from .inputs import Inputs
from .pilot import Choices, Pilot, best_actions
from .records import Fault, Reflex
from .spec import Layout, Spec

__all__ = ["ACTIONS", "STOP", "Choices", "Fault", "Inputs", "Layout", "Pilot", "Reflex", "Spec", "best_actions"]
