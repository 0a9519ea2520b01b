"""The control loop, and the simulators, boards, lidars and recordings that feed it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
