"""A run: training one config with one seed, checking it as it goes, and keeping it all in a folder."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
