"""The whole picture of a simulated car: the scene, and beside it what the car sees, chooses and earns."""

import numpy as np

from ..config import Room
from ..task import Task
from ..world import Outcome
from . import cards
from .kit import Box, Canvas, Chip, Point, split_panel, stack
from .kit.chrome import GAP, PADDING, RADIUS
from .kit.palette import BLUE, CARD, MUTED, ORANGE, VIOLET, WELL, YELLOW
from .moment import HISTORY, Moment
from .scene.stage import Stage

_ENDINGS = {
    Outcome.WALL: "Hit a wall",
    Outcome.OBSTACLE: "Hit an obstacle",
    Outcome.GOAL: "Reached the goal",
    Outcome.TIME: "Time is up",
    Outcome.MISSED: "Stopped short of the goal",
}


class Dashboard:
    total_name = "score"  # Of the episode's rewards so far.

    def __init__(self, task: Task) -> None:
        self.stage = Stage(task.fleet)
        self._config, self._terms = task.fleet.config, task.reward.names
        self._angles_deg, self._table = task.fleet.spec.sensors.angles_deg, task.fleet.pilot.table

    def draw(self, canvas: Canvas, room: Box, moment: Moment, mouse: Point | None = None, under: float = 0) -> Box:
        """Fill `room`, but for a strip of height `under` below the scene, which is returned."""
        view, panel = split_panel(room)
        view.height -= under + GAP * bool(under)
        self.stage.draw(canvas, view, moment, mouse)
        progress, choice, sensors, reward = stack(panel, 104, 142, cards.sensors_height(len(self._angles_deg)))
        self._draw_progress(canvas, progress, moment)
        cards.draw_choice(canvas, choice, moment.choice, self._table)
        values, unknown = moment.proximity, np.isnan(moment.ranges_m)
        cards.draw_sensors(canvas, sensors, "0 is clear, 1 is touching", self._angles_deg, values, values, unknown)
        cards.draw_reward(canvas, reward, self._terms, moment.paid, moment.totals, HISTORY)
        return Box(view.left, view.bottom + GAP, view.width, under)

    def _draw_progress(self, canvas: Canvas, box: Box, moment: Moment) -> None:
        episode, room = self._config.episode, box.inflate(-2 * PADDING, 0)
        canvas.box(box, CARD, RADIUS)
        goal = f"of {episode.passes:,} " if episode.passes else ""
        noun = "tiles visited" if isinstance(self._config.course, Room) else "passed"
        figure, words = f"{moment.passed:,}", goal + noun
        if moment.way:
            figure, words = f"{moment.way.left_m:.1f} m", "to the goal"
        used = canvas.text(figure, (room.left, box.top + 25), 28, bold=True)
        canvas.text(words, (room.left + used + 7, box.top + 30), 13, MUTED)
        minutes, seconds = divmod(int(moment.seconds), 60)
        canvas.text(f"{minutes}:{seconds:02}", (room.right, box.top + 30), 13, MUTED, align=1)
        counted = episode.passes and not moment.way
        share = moment.passed / episode.passes if counted else moment.seconds / episode.time_limit_s
        canvas.box(Box(room.left, box.top + 47, room.width, 5), WELL, 2.5)
        if share > 0:
            canvas.box(Box(room.left, box.top + 47, room.width * min(share, 1), 5), BLUE, 2.5)
        epsilon = moment.choice.epsilon
        figures = {
            self.total_name: cards.figure(moment.score),
            "reward": cards.figure(moment.paid[-1].sum(), 4),
            "epsilon": "\u2013" if epsilon is None else f"{epsilon:.2f}",
            "speed": f"{moment.speed_m_s:z.1f} m/s",
        }
        cards.draw_figures(canvas, Box(room.left, box.top + 62, room.width, 32), figures, (76, 84, 62, 72))


def guard_state(moment: Moment) -> Chip:
    dead = np.flatnonzero(moment.dead)
    which = f"sensor {dead[0]} is dead" if len(dead) == 1 else f"{len(dead)} sensors are dead"
    if moment.blind:
        return Chip(f"guard: stop, {which}", ORANGE)
    if moment.fault:
        return Chip(f"guard: stop, {moment.fault.words}", ORANGE)
    if moment.choice.reflex:
        return Chip(f"reflex: {moment.choice.reflex.words}", YELLOW)
    if moment.choice.by == "trip":
        return Chip("at rest", MUTED)
    if moment.choice.by == "guard":
        return Chip("guard: stop", ORANGE)
    return Chip(f"guard: go, but {which}", VIOLET) if len(dead) else Chip("guard: go", BLUE)


def ending(moment: Moment) -> Chip:
    crashed = moment.outcome in (Outcome.WALL, Outcome.OBSTACLE)
    if moment.stuck and not crashed:
        return Chip("Got stuck", ORANGE)
    return Chip(
        _ENDINGS.get(moment.outcome, "Still driving"), ORANGE if crashed or moment.outcome is Outcome.MISSED else BLUE
    )
