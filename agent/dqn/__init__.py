"""DQN and Double DQN in NumPy, for any batch of environments with discrete actions and flat observations."""

from .network import Network
from .trainer import Diverged, Environments, Trainer

__all__ = ["Diverged", "Environments", "Network", "Trainer"]
