"""A run: training one config with one seed, checking it as it goes, and keeping it all in a folder."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Shares of unseen episodes that are a success.
FAILED_BELOW = 0.1  # The policy has not learnt to drive.
FIT_FROM = 0.5  # It is worth trying on a robot.
