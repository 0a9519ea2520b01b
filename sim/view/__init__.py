"""Pictures of the simulator and of a live rig. Importing this package loads neither pygame nor Numba."""

import os

import lazy_loader

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # Its greeting would land in --json output.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # SDL would turn SIGTERM into a click on the close button.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
