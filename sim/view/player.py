"""Showing an episode, and answering the keys and the mouse."""

import math
from dataclasses import replace

import numpy as np
import pygame

from ..errors import InputError
from ..pilot.actions import FASTER, HOLD, LEFT, RIGHT, SLOWER
from ..world import Outcome
from .dashboard import Dashboard, ending, guard_state
from .episode import Episode
from .kit import Box, Canvas, Chip, Keys, Point, Screen, banner, frame
from .kit.palette import TEXT, YELLOW
from .moment import Moment

SPEEDS = tuple(2.0**power for power in range(-3, 6))
REWIND_S = 3
_MOST_STEPS_A_FRAME = 100
_NOTICE_S = 2.5


class Player:
    """The policy drives, and a person watches."""

    keys: Keys = (
        ("Space", "pause"),
        (", .", "step"),
        ("\u2212 +", "speed"),
        ("B", "rewind"),
        ("R", "restart"),
        ("N", "next"),
        ("S", "screenshot"),
        ("Q", "quit"),
        ("Click", "a ray to kill it, the ground to drop a box"),
    )
    meddling_button = pygame.BUTTON_LEFT
    strip = 0.0  # The height of what `draw_strip` puts under the scene.

    def __init__(self, episode: Episode, screen: Screen, speed: float = 1) -> None:
        if not SPEEDS[0] <= speed <= SPEEDS[-1]:
            raise InputError(f"The speed must be from {SPEEDS[0]:g} to {SPEEDS[-1]:g} times real time.")
        self.episode, self.screen, self.speed = episode, screen, speed
        self.dashboard = Dashboard(episode.task)
        self.paused, self.steps = False, 0
        self._ahead = 0.0  # By what share of a period the simulator is ahead of the picture.
        self._mouse: Point | None = None
        self._notice, self._notice_s, self._shooting = "", 0.0, False

    def run(self, steps: int | None = None) -> None:
        """Until the window is closed, or after `steps` decisions. A film, or an unseen run, ends with the episode."""
        screen, limit = self.screen, steps or math.inf
        while not screen.closed:
            canvas = screen.canvas()
            self.draw(canvas)
            elapsed_s = screen.show()
            if self._shooting:
                self.tell(screen.screenshot())
                self._shooting = False
            if (self.steps >= limit and self._ahead < 1e-9) or self.finished():
                return
            for event in screen.events():
                self._handle(event, canvas.scale)
            self._notice_s -= elapsed_s
            self._advance(elapsed_s, limit)

    def tell(self, notice: str) -> None:
        self._notice, self._notice_s = notice, _NOTICE_S

    def finished(self) -> bool:
        return self._at_end and (self.screen.recording or not self.screen.attended)

    @property
    def _at_end(self) -> bool:
        return self.episode.over and self._ahead < 1e-9

    def _advance(self, elapsed_s: float, limit: float) -> None:
        due = min(elapsed_s * self.speed / self.episode.period_s, _MOST_STEPS_A_FRAME)
        self._ahead = 0 if self.paused else self._ahead - due
        while self._ahead < -1e-9 and self.steps < limit and not self.episode.over:
            self.step()
            self._ahead += 1
        self._ahead = max(self._ahead, 0)

    def step(self) -> None:
        self.steps += not self.episode.over
        self.episode.step(self.steering())

    def steering(self) -> int | None:
        return None

    def restart(self, seed: int) -> None:
        self.episode.restart(seed)

    def _handle(self, event: pygame.Event, scale: float) -> None:
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            self._mouse = event.pos[0] / scale, event.pos[1] / scale
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == self.meddling_button:
                self._click(self._mouse)
        elif event.type == pygame.WINDOWLEAVE:
            self._mouse = None
        elif event.type == pygame.KEYDOWN:
            self.press(event.key, event.unicode)

    def press(self, key: int, typed: str) -> None:
        """Signs go by what is typed, since keyboards put them on different keys."""
        episode = self.episode
        if key == pygame.K_SPACE:
            self.paused = not self.paused
        elif typed == ".":
            self.paused = True
            self.step()
        elif typed == ",":
            self.paused = True
            episode.rewind(episode.period_s)
        elif typed in ("+", "="):
            self.speed = min((speed for speed in SPEEDS if speed > self.speed), default=self.speed)
        elif typed == "-":
            self.speed = max((speed for speed in SPEEDS if speed < self.speed), default=self.speed)
        elif key == pygame.K_b:
            episode.rewind(REWIND_S)
        elif key in (pygame.K_r, pygame.K_n):
            self.restart((episode.now.seed + (key == pygame.K_n)) % 2**63)
        elif key == pygame.K_s:
            self._shooting = True  # After the next frame, which shows all that was done before the key.

    def _click(self, point: Point) -> None:
        stage = self.dashboard.stage
        if not stage.camera.view.collidepoint(point):
            return
        channel = stage.rays.nearest(point)
        if channel is None:
            self.episode.drop_obstacle(*stage.camera.place(point))
        else:
            self.episode.toggle_sensor(channel)

    def draw(self, canvas: Canvas) -> None:
        moment = self._shown()
        room = frame(canvas, self.title(), self.keys if self.screen.attended else (), self.chips())
        self.draw_strip(canvas, self.dashboard.draw(canvas, room, moment, self._mouse, self.strip))
        if message := self.message():
            camera = self.dashboard.stage.camera
            car_is_low = camera.at(*moment.pose[:2])[1] > camera.view.centery
            banner(
                canvas, (camera.view.centerx, camera.view.top + 56 if car_is_low else camera.view.bottom - 70), *message
            )

    def _shown(self) -> Moment:
        episode = self.episode
        moment = episode.now.approached(episode.before, 1 - self._ahead) if self._ahead else episode.now
        ranges_m = moment.ranges_m.copy()
        ranges_m[list(episode.killed)] = np.nan  # A click shows at once, even while paused.
        return replace(moment, ranges_m=ranges_m)

    def title(self) -> str:
        return f"{self.episode.config.name}  ·  seed {self.episode.now.seed}"

    def chips(self) -> list[Chip]:
        notice = [Chip(self._notice, TEXT)] if self._notice_s > 0 else []
        speed = [Chip(f"{self.speed:g}\u00d7 speed", TEXT)] if self.speed != 1 else []
        paused = [Chip("paused", YELLOW)] if self.paused else []
        return [*notice, *speed, *paused, guard_state(self.episode.now)]

    def message(self) -> tuple[Chip, str] | None:
        if not self._at_end:
            return None
        advice = f"B replays the last {REWIND_S} seconds. R starts again."
        return ending(self.episode.now), advice if self.screen.attended else tally(self.episode.now)

    def draw_strip(self, canvas: Canvas, box: Box) -> None:
        pass


class Game(Player):
    """A person drives, against the policy's result on the same seed.

    The game is scored in passes and not in reward, of which an early crash can lose less than a long drive does.
    """

    keys = (("← ↑ ↓ →", "drive"), *Player.keys[:-1], ("Click", "a ray or the ground"))
    _ARROWS = {pygame.K_UP: FASTER, pygame.K_DOWN: SLOWER, pygame.K_LEFT: LEFT, pygame.K_RIGHT: RIGHT}  # noqa: RUF012

    def __init__(self, episode: Episode, screen: Screen, speed: float = 1) -> None:
        super().__init__(episode, screen, speed)
        self._pressed: list[int] = []  # The latest last.
        self._tapped = False
        self.dashboard.total_name = "return"
        self.rival = episode.left_to_policy()
        self.restart(episode.now.seed)

    def restart(self, seed: int) -> None:
        super().restart(seed)
        hold = int(self.episode.task.fleet.pilot.like_usual[HOLD])
        self.episode.now = replace(self.episode.now, choice=self.episode.now.choice._replace(action=hold, by="you"))
        self.paused = self.screen.attended
        if seed != self.rival.seed:
            self.rival = self.episode.left_to_policy()

    def press(self, key: int, typed: str) -> None:
        super().press(key, typed)
        self.paused |= key == pygame.K_b
        if key in self._ARROWS:
            self._pressed.append(key)
            self.paused, self._tapped = False, True

    def steering(self) -> int:
        """The arrow that went down last. A tap between two decisions counts once."""
        latest, down = self._pressed[-1:], pygame.key.get_pressed() if self._pressed else None
        self._pressed = [key for key in self._pressed if down and down[key]]
        keys, self._tapped = latest if self._tapped else self._pressed, False
        return self._ARROWS[keys[-1]] if keys else HOLD

    @property
    def winner(self) -> str | None:
        """Once the episode is over: "you", "policy" or "tie". With equal passes, a crash loses."""
        if not self.episode.over:
            return None
        yours, theirs = ((end.passed, not _crashed(end)) for end in (self.episode.now, self.rival))
        return "tie" if yours == theirs else "you" if yours > theirs else "policy"

    @property
    def standing(self) -> str:
        verdict = {"you": " You win!", "policy": " The policy wins.", "tie": " It is a tie.", None: ""}[self.winner]
        return f"You: {_passes(self.episode.now)}. Policy: {_passes(self.rival)}.{verdict}"

    def chips(self) -> list[Chip]:
        *others, guard = super().chips()
        return [*others, Chip(f"policy: {_passes(self.rival)}", TEXT), guard]

    def message(self) -> tuple[Chip, str] | None:
        if self._at_end:
            return ending(self.episode.now), self.standing
        if self.paused and not self.episode.now.seconds:
            return Chip("Press an arrow key to start", TEXT), f"The policy on this seed: {_passes(self.rival)}."
        return None


def _crashed(moment: Moment) -> bool:
    return moment.outcome in (Outcome.WALL, Outcome.OBSTACLE)


def _passes(moment: Moment) -> str:
    return f"{moment.passed:,} passed{', then crashed' * _crashed(moment)}"


def tally(moment: Moment) -> str:
    return f"{moment.passed:,} passed, score {moment.score:z.2f}"
