"""The cards of the side panel. They take plain numbers, so the simulator and the radar share them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Doubles, Floats
from ..pilot import Reflex
from ..pilot.actions import ActionTable
from .kit import Box, Canvas, Chip, card
from .kit.palette import BLUE, CARD, FAINT, MUTED, ORANGE, TEXT, VIOLET, WELL, YELLOW, heat, mix

_USUAL_DEG, _MOST_ACTIONS = (0, 180, 270, 90, None), 5
_COLUMNS, _MOST_CELLS = 8, 24


class Choice(NamedTuple):
    action: int  # As sent, after the reflex and the guard.
    by: str  # "policy", "random", "you", "reflex", "guard", "trip" or "agent".
    q: Floats | None = None
    epsilon: float | None = None
    reflex: Reflex = Reflex.FOLLOWED


def figure(value: float, digits: int = 2) -> str:
    """A number in a sign and at most six more characters."""
    texts = (f"{value:z.{decimals}f}" for decimals in range(digits, -1, -1))
    return next((text for text in texts if len(text.lstrip("-")) <= 6), f"{value:.0e}").replace("-", "\u2212")


def draw_figures(canvas: Canvas, row: Box, figures: dict[str, str], widths: Sequence[float]) -> None:
    """Labelled values, side by side."""
    left = row.left
    for (name, value), width in zip(figures.items(), widths, strict=True):
        canvas.text(name, (left, row.top + 7), 12, MUTED)
        canvas.text(value, (left, row.top + 24), 14, bold=True, most=width - 2)
        left += width


def draw_choice(canvas: Canvas, box: Box, choice: Choice, table: ActionTable) -> None:
    """The action, who chose it, and each action's Q-value. Of a long table, only the best few are listed."""
    stopped = choice.action == table.stop
    alarming = stopped and choice.by != "trip"
    colour = ORANGE if alarming else {"random": YELLOW, "reflex": YELLOW, "you": VIOLET}.get(choice.by, BLUE)
    names = [name.replace("_", " ") for name in table.names]
    remark = f"{'stop' if stopped else names[choice.action]}  ·  {choice.by}"
    room = card(
        canvas, box, "Action and Q-values" if choice.q is not None and table.usual else "Action", Chip(remark, colour)
    )
    shares = np.eye(table.stop + 1)[choice.action, :-1] if choice.q is None else _bar_shares(choice.q)
    listed = sorted(np.argsort(-shares - 2 * (np.arange(table.stop) == choice.action), kind="stable")[:_MOST_ACTIONS])
    pitch, indent = room.height / _MOST_ACTIONS, 70 if table.usual else 132
    for line, action in enumerate(listed):
        y, chosen = room.top + (line + 0.5) * pitch, action == choice.action
        if (heading_deg := _heading_deg(table, action)) is None:
            canvas.disc((room.left + 6, y), 3, colour if chosen else FAINT)
        else:
            canvas.arrow((room.left + 6, y), heading_deg, 5, colour if chosen else FAINT)
        canvas.text(names[action], (room.left + 19, y), 13, TEXT if chosen else MUTED, most=indent - 21)
        bar = Box(room.left + indent, y - 4, room.width - indent - 66 * (choice.q is not None), 8)
        canvas.box(bar, WELL, 4)
        if shares[action] > 0:
            canvas.box(
                Box(bar.topleft, (bar.width * float(shares[action]), bar.height)), colour if chosen else FAINT, 4
            )
        if choice.q is not None:
            canvas.text(figure(choice.q[action], 4), (room.right, y), 13, TEXT if chosen else MUTED, align=1)


def _heading_deg(table: ActionTable, action: int) -> float | None:
    """Where an action's arrow points, if it has one."""
    if table.usual:
        return _USUAL_DEG[action]
    forward, _, turn = table.velocity[0, action] / np.maximum(np.abs(table.velocity[0]).max(axis=0), 1)
    return round(math.degrees(math.atan2(turn, forward))) % 360 if forward or turn else None


def _bar_shares(q: Floats) -> Floats:
    """Only differences between Q-values matter, so the best fills its bar. Near ties are left looking like ties."""
    if not np.isfinite(q).all():
        return np.zeros_like(q)
    spread = max(np.ptp(q), 0.1 * np.abs(q).max(), 1e-9)
    shares: Floats = 1 - 0.92 * (q.max() - q) / spread
    return shares


def sensors_height(channels: int) -> float:
    return 40 + 37 * (math.ceil(channels / _COLUMNS) if channels <= _MOST_CELLS else 2)


def draw_sensors(
    canvas: Canvas, box: Box, unit: str, angles_deg: Sequence[float], values: Floats, proximity: Floats, unknown: Bools
) -> None:
    """A cell for each channel, with its direction and value; for very many channels, a bar for each."""
    room = card(canvas, box, "Sensors", Chip(unit))
    if len(values) > _MOST_CELLS:
        _draw_bars(canvas, room, proximity, unknown)
        return
    columns = math.ceil(len(values) / math.ceil(len(values) / _COLUMNS))
    pitch = (room.width + 3) / columns
    for channel, (value, near) in enumerate(zip(values.tolist(), proximity.tolist(), strict=True)):
        cell = Box(room.left + channel % columns * pitch, room.top + channel // columns * 37, pitch - 3, 34)
        lit = unknown[channel] or near > 0.02
        colour = VIOLET if unknown[channel] else heat(near) if lit else FAINT
        words = "?" if unknown[channel] else "\u2013" if math.isinf(value) else f"{value:.{2 if value < 9.99 else 1}f}"
        canvas.box(cell, mix(CARD, colour, 0.22) if lit else WELL, 5)
        canvas.arrow((cell.centerx, cell.top + 10), angles_deg[channel], 4.2, colour)
        canvas.text(words, (cell.centerx, cell.top + 24), 11.5, TEXT if lit else MUTED, align=0.5)


def _draw_bars(canvas: Canvas, room: Box, proximity: Floats, unknown: Bools) -> None:
    pitch = room.width / len(proximity)
    canvas.box(room, WELL)
    for channel in np.flatnonzero(unknown | (proximity > 0)):
        near = float(proximity[channel])
        colour, height = (VIOLET, 4.0) if unknown[channel] else (heat(near), near * room.height)
        canvas.box(Box(room.left + channel * pitch, room.bottom - height, pitch - (pitch > 4), height), colour)


def draw_reward(canvas: Canvas, box: Box, names: Sequence[str], paid: Floats, totals: Doubles, history: int) -> None:
    """For each term: what it paid lately, on the last decision, and in the episode."""
    room = card(canvas, box, "Reward by term", Chip("total"))
    canvas.text("now", (room.right - 52, box.top + 18), 12, MUTED, align=1)
    room = Box(room.left, room.top - 3, room.width, room.height + 6)
    rows = max(1, int(room.height / 14))
    if len(names) > rows:
        kept = rows - 1
        names = [*names[:kept], f"{len(names) - kept} more"]
        paid, totals = (np.add.reduceat(values, np.arange(rows), axis=-1) for values in (paid, totals))
    pitch = min(room.height / max(len(names), 1), 56)
    widest = min(max((canvas.measure(name, 12) for name in names), default=0), 170)
    for term, name in enumerate(names):
        y, now = room.top + (term + 0.5) * pitch, float(paid[-1, term])
        canvas.text(name, (room.left, y), 12, most=170)
        colour = BLUE if now > 0 else ORANGE if now < 0 else MUTED
        canvas.text(figure(now, 4), (room.right - 52, y), 12, colour, align=1)
        canvas.text(figure(totals[term]), (room.right, y), 12, align=1)
        chart = Box(room.left + widest + 10, y - 0.42 * pitch, room.width - widest - 126, 0.84 * pitch)
        if chart.width >= 20:
            _draw_payments(canvas, chart, paid[:, term], history)


def _draw_payments(canvas: Canvas, chart: Box, paid: Floats, history: int) -> None:
    """Gains stand on a line and losses hang from it, the newest on the right."""
    width, most = chart.width * len(paid) / history, np.abs(paid).max()
    for colour, part in (BLUE, np.maximum(paid, 0)), (ORANGE, np.minimum(paid, 0)):
        if part.any():
            canvas.steps(Box(chart.right - width, chart.centery, width, 0), part / most * chart.height / 2, colour)
    canvas.box(Box(chart.left, chart.centery, chart.width + 1, 0), FAINT)
