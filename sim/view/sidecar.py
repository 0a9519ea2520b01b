"""A view in a process of its own, so that a slow, dragged or frozen window cannot hold up the work that it shows.

The view asks for news once a frame, and a thread answers with the newest. Nothing queues, and the work never waits.
"""

import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from ..errors import InputError, RaydriveError

if TYPE_CHECKING:
    from .kit import Screen

CLOSED = "closed"  # Reported like a key, however the view ends.
_ASK = "?"
_OPENING_S, _SAVING_S = 60, 30


class Sidecar:
    """Runs `view`, the name of a function of a `Feed`, on a `Screen(**screen)`. It starts to load at once.

    `news` and `on_key` are called from another thread, and must return promptly. News is None until there is any.
    `on_wish` is too, with the joystick of a `steered` screen, at least once a frame.
    `on_place` is given each place that the view picks, as x + y * 1j.
    A `nice` view takes about a tenth of a core that it has to share.
    """

    def __init__(
        self,
        view: str,
        news: Callable[[], object],
        on_key: Callable[[str], object] = str,
        *,
        on_wish: Callable[[float, float], object] = lambda *_: None,
        on_place: Callable[[complex], object] = str,
        nice: bool = False,
        **screen: Any,
    ) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_show, args=(view, nice, screen, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._news, self._on_key, self.record = news, on_key, screen.get("record")
        self._on_wish, self._on_place = on_wish, on_place
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._ending, self.attended = False, False
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        """Wait until the window is up, or raise the reason why it cannot be."""
        answer: object = RaydriveError("The view did not start.")
        with suppress(EOFError):
            answer = self._pipe.recv() if self._pipe.poll(_OPENING_S) else answer
        if isinstance(answer, Exception):
            self._process.kill()
            raise answer
        self.attended = bool(answer)
        self._thread.start()
        return self

    def wait(self) -> None:
        """Wait until the user closes the window."""
        with suppress(KeyboardInterrupt):
            self._process.join()

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        self._ending = True
        self._process.join(_SAVING_S if self.record else 0)
        self._process.kill()
        self._process.join()
        self._thread.join()
        self._pipe.close()
        if kind is None and self.record and (self._failure or self._process.exitcode):
            raise self._failure or RaydriveError(f"The view ended before it had saved {self.record}.")

    def _serve(self) -> None:
        sent = None
        try:
            with suppress(EOFError, OSError):
                while True:
                    message = self._pipe.recv()
                    if isinstance(message, Exception):
                        self._failure = message
                    elif isinstance(message, tuple):
                        self._on_wish(*message)
                    elif isinstance(message, complex):
                        self._on_place(message)
                    elif message != _ASK:
                        self._on_key(message)
                    else:
                        ending, news = self._ending, self._news()  # In this order, the last news is never missed.
                        self._pipe.send((None if news is sent else news, ending))
                        sent = news
        finally:
            self._on_key(CLOSED)


class Feed:
    """The view's end. `over` means that `news` is the last."""

    def __init__(self, screen: "Screen", pipe: Connection) -> None:
        self.screen, self._pipe = screen, pipe
        self.news: Any = None
        self.over = False
        self.click: tuple[int, int] | None = None  # The latest, in pixels, until the view clears it.

    def refresh(self) -> None:
        try:
            self._pipe.send(_ASK)
            news, self.over = self._pipe.recv()
        except (EOFError, OSError):
            news, self.over = None, True
        self.news = self.news if news is None else news

    def pick(self, place: complex) -> None:
        with suppress(OSError):
            self._pipe.send(place)

    def pass_on_keys(self) -> list[str]:
        """Tell the other end of the keys pressed since the last call and of any joystick, and name the keys."""
        import pygame

        events = self.screen.events()
        keys = [pygame.key.name(event.key) for event in events if event.type == pygame.KEYDOWN]
        for event in events:
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self.click = event.pos
        with suppress(OSError):
            for key in keys + [CLOSED] * self.screen.closed:
                self._pipe.send(key)
            if self.screen.joystick:
                self._pipe.send(self.screen.joystick.wish)
        return keys


def _show(view: str, nice: bool, options: dict[str, Any], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both processes, and is the other's to answer.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinding removes a half-written recording.
    from .kit import Chip, Screen, banner, frame

    try:
        with Screen(**options, fps=30, live=True) as screen:
            pipe.send(screen.attended)
            if nice and hasattr(os, "nice"):
                os.nice(10)
            feed = Feed(screen, pipe)
            while feed.news is None:
                if feed.over or screen.closed:
                    raise InputError("The view had nothing to show, so no picture was saved.")
                canvas = screen.canvas()
                banner(canvas, frame(canvas, "").center, Chip("Waiting"), "The picture follows in a moment.")
                screen.show(record=False)
                run = pkgutil.resolve_name(view)  # Slow the first time, so there is something on the screen by now.
                feed.pass_on_keys()
                feed.refresh()
            run(feed)
    except (RaydriveError, OSError) as error:
        with suppress(OSError):
            pipe.send(error)
