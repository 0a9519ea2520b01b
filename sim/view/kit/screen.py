"""Where frames go: a window, a recording, or both."""

import itertools
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Self

import pygame

from ...errors import InputError
from .canvas import Canvas
from .joystick import Joystick
from .recorder import FRAME_S, check_target, recording

DEFAULT_SIZE, LEAST_SIZE, GREATEST_SIZE = (1200, 720), (800, 480), (7680, 4320)
NO_DISPLAY = "There is no display to open a window on. {}"
SUGGESTION = "To save a picture instead, add --record drive.gif (or .png)."


class Screen:
    """Each frame: read `events()`, draw on `canvas()`, then `show()`.

    With `record`, no display is needed. `attended` says whether a person can see the frames and press keys.
    Unseen frames are made as fast as can be, unless they are of something `live`.
    A `steered` screen has a `joystick`, which `events` keeps up to date.
    """

    def __init__(
        self,
        title: str,
        record: Path | None = None,
        size: tuple[int, int] | None = None,
        *,
        force: bool = False,
        fps: float = 60,
        live: bool = False,
        suggestion: str = SUGGESTION,
        steered: bool = False,
    ) -> None:
        size = size or DEFAULT_SIZE
        if not all(least <= side <= most for least, side, most in zip(LEAST_SIZE, size, GREATEST_SIZE, strict=True)):
            raise InputError("The size must be from {}x{} to {}x{}.".format(*LEAST_SIZE, *GREATEST_SIZE))
        if record:
            check_target(record, force)
        driver = _video_driver()
        self.attended = driver not in (None, "dummy", "offscreen")
        if steered and not self.attended:
            raise InputError(NO_DISPLAY.format("--assist needs one, to take the keys and the gamepad."))
        # Whoever names one of SDL's invisible drivers means to run unseen.
        if not (self.attended or record or (driver and os.environ.get("SDL_VIDEODRIVER"))):
            raise InputError(NO_DISPLAY.format(suggestion))
        self.recording, self.closed, self._live = record is not None, False, live
        self._fps, self._clock, self._stack = 1 / FRAME_S if record else fps, pygame.Clock(), ExitStack()
        self._add = self._stack.enter_context(recording(record, size)) if record else None
        self._surface, self._window = pygame.Surface(size), None
        self.joystick = Joystick() if steered else None
        if self.attended:
            self._window = _open_window(title, size)
            self._stack.callback(self._window.destroy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        if kind is KeyboardInterrupt:  # What has been recorded so far is worth keeping.
            self.close()
        else:
            self._stack.__exit__(kind, error, at)

    def close(self) -> None:
        self.closed = True
        self._stack.close()

    def events(self) -> list[pygame.Event]:
        """What has happened since the last call. The close button, Q and Escape set `closed`."""
        events = pygame.event.get() if self.attended else []
        for event in events:
            quits = event.type == pygame.KEYDOWN and event.key in (pygame.K_q, pygame.K_ESCAPE)
            self.closed |= quits or event.type in (pygame.QUIT, pygame.WINDOWCLOSE)
            if self.joystick:
                self.joystick.handle(event)
        return events

    def canvas(self) -> Canvas:
        if self._window:
            size = max(self._window.size[0], LEAST_SIZE[0]), max(self._window.size[1], LEAST_SIZE[1])
            if size != self._surface.size:
                self._surface = pygame.Surface(size)
        return Canvas(self._surface)

    def show(self, record: bool = True) -> float:
        """Present the frame, wait until the next is due, and return the seconds by which to move the picture on."""
        if self._add and record:
            self._add(self._surface)
        if self._window:
            self._window.get_surface().blit(self._surface)
            self._window.flip()
        elif not self._live:
            return FRAME_S
        elapsed_s = self._clock.tick(self._fps) / 1000
        return FRAME_S if self.recording else min(elapsed_s, 0.1)  # After a stall, carry on; do not leap.

    def screenshot(self) -> str:
        """Save the last frame in the working folder under an unused name. Returns what to tell the user."""
        path = next(path for n in itertools.count(1) if not (path := Path(f"raydrive-{n}.png")).exists())
        try:
            with recording(path, self._surface.size) as add:
                add(self._surface)
        except OSError as error:
            return f"Could not save {path}: {error.strerror}"
        return f"Saved {path}"


def _open_window(title: str, size: tuple[int, int]) -> pygame.Window:
    if pygame.display.get_driver() == "x11":  # Going through OpenGL there only costs time, and much of it with no GPU.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    window = pygame.Window(title, size, resizable=True, hidden=True)
    window.minimum_size = LEAST_SIZE
    window.get_surface()  # SDL may replace the window to make this, and would lose the focus and keys.
    window.show()
    return window


def _video_driver() -> str | None:
    # Outside a desktop session, SDL's try at Wayland prints an error that has nothing to do with anything.
    bare = sys.platform == "linux" and not {"SDL_VIDEODRIVER", "XDG_RUNTIME_DIR", "WAYLAND_DISPLAY"} & set(os.environ)
    if bare:
        os.environ["SDL_VIDEODRIVER"] = "x11,kmsdrm"
    try:
        pygame.display.init()
    except pygame.error:
        return None
    finally:
        if bare:
            del os.environ["SDL_VIDEODRIVER"]
    return pygame.display.get_driver()
