"""Gymnasium's two render modes."""

import pygame

from ..arrays import Array
from ..pilot import Reflex
from ..task import Task
from .cards import Choice
from .dashboard import Dashboard, guard_state
from .kit import DEFAULT_SIZE, Canvas, Screen, frame
from .moment import Moment


class EnvView:
    """In "human" mode, closing the window only ends the drawing: the caller's loop goes on."""

    def __init__(self, task: Task, mode: str) -> None:
        self._task, self._dashboard = task, Dashboard(task)
        self._moments: dict[int, Moment] = {}
        self._offscreen = Canvas(pygame.Surface(DEFAULT_SIZE))
        fps, advice = 1 / task.fleet.spec.period_s, 'Use render_mode="rgb_array", which needs none.'
        self._screen = Screen("raydrive", fps=fps, suggestion=advice) if mode == "human" else None

    def render(self, car: int) -> Array | None:
        if self._screen is None:
            self._draw(self._offscreen, car)
            return self._offscreen.pixels()
        if not self._screen.closed:
            self._draw(self._screen.canvas(), car)
            self._screen.show()
            self._screen.events()
            if self._screen.closed:
                self.close()
        return None

    def _draw(self, canvas: Canvas, car: int) -> None:
        fleet = self._task.fleet
        choice = Choice(int(fleet.action[car]), "agent", reflex=Reflex(fleet.pilot.did[car]))
        moment = self._moments[car] = Moment.of(self._task, car, choice, self._moments.get(car))
        room = frame(canvas, f"{fleet.config.name}  ·  seed {moment.seed}", chips=[guard_state(moment)])
        self._dashboard.draw(canvas, room, moment)

    def close(self) -> None:
        if self._screen:
            self._screen.close()
