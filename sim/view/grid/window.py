"""The keys and the clock of a lesson."""

import pygame

from ...gridworld.lesson import STAGES, Lesson
from ..kit import Chip, Screen, frame, split_panel
from ..kit.palette import BLUE, CARD
from .board import Board
from .panel import draw_panel

STEPS_PER_S = 12.0
FRAMES_PER_PAUSE = 4


class GridWindow:
    def __init__(self, lesson: Lesson, screen: Screen) -> None:
        self.lesson, self.screen, self._board = lesson, screen, Board()
        self.looping, self.speed, self._steps_due = False, 1, 0.0

    def run(self, rounds: int | None = None) -> None:
        """Until the window is closed. With nobody to press the keys, the lesson plays by itself and ends."""
        if not self.screen.attended:
            for _ in self.lesson.tour(rounds):
                self.draw()
                for _ in range(FRAMES_PER_PAUSE):
                    self.screen.show()
            return
        if rounds:
            self.lesson.learn(rounds)
        while not self.screen.closed:
            for event in self.screen.events():
                if event.type == pygame.KEYDOWN:
                    self.press(event.key)
            self.draw()
            self.advance(self.screen.show())

    def press(self, key: int) -> None:
        lesson = self.lesson
        match key:
            case pygame.K_s | pygame.K_RIGHT:
                self.looping = False
                lesson.step()
            case pygame.K_SPACE:
                self.looping = not self.looping
            case pygame.K_v:
                lesson.learn(None if lesson.method.unit == "update" else 1)
            case pygame.K_l:
                lesson.learn(None)
            case pygame.K_g:
                lesson.switch_walker()
            case pygame.K_p:
                lesson.restart(pits=not lesson.grid.pits)
            case pygame.K_r:
                lesson.restart()
            case pygame.K_f:
                self.speed = self.speed * 8 % 511  # 1, 8, 64, and round again.
            case _ if 0 <= key - pygame.K_1 < len(STAGES):
                lesson.go_to_stage(key - pygame.K_0)

    def advance(self, seconds: float) -> None:
        self._steps_due += seconds * STEPS_PER_S * self.speed * self.looping
        if steps := int(self._steps_due):
            self._steps_due -= steps
            self.lesson.step(steps)

    def draw(self) -> None:
        lesson, canvas = self.lesson, self.screen.canvas()
        keys = [
            *[("S", "step"), ("Space", "loop"), ("F", "faster")],
            *[("V", "sweep" if lesson.method.unit == "sweep" else "learn once"), ("L", "learn all")],
            *[("G", "explore" if lesson.greedy else "go greedy")] * lesson.can_explore,
            *[(f"1-{len(STAGES)}", "stage"), ("P", "pits"), ("R", "reset"), ("Q", "quit")],
        ]
        chips = [Chip(f"looping, {self.speed}x", BLUE) if self.looping else Chip(f"paused, {self.speed}x")]
        title, attended = lesson.method.heading, self.screen.attended
        view, panel = split_panel(frame(canvas, title, keys, chips if attended else []))
        canvas.box(view, CARD, 9)
        self._board.draw(canvas, view.inflate(-24, -24), lesson)
        draw_panel(canvas, panel, lesson)
