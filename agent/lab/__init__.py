"""The reward lab: audit a reward before training on it, and compare configs over many seeds."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
