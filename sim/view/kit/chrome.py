"""The furniture that all views share: title, keys, cards and messages."""

from collections.abc import Sequence
from typing import NamedTuple

from pygame import FRect

from .canvas import Canvas, Point
from .palette import BLUE, CARD, MUTED, PAGE, TEXT, WELL, YELLOW, Colour, mix

Keys = Sequence[tuple[str, str]]  # Each key, and what it does.

MARGIN, GAP, PADDING, RADIUS = 12, 8, 12, 9
_TOP, _BOTTOM, _PANEL = 42, 38, 312


class Chip(NamedTuple):
    words: str
    colour: Colour = MUTED


def frame(canvas: Canvas, title: str, keys: Keys = (), chips: Sequence[Chip] = ()) -> FRect:
    """Clear the canvas, draw the title bar and the list of keys, and return the room between them."""
    bounds, middle = canvas.bounds, _TOP / 2 + 1
    canvas.surface.fill(PAGE)
    for across, up, colour in (-8, 11, BLUE), (0, 15, TEXT), (8, 11, YELLOW):
        canvas.line((MARGIN + 13, middle + 7), (MARGIN + 13 + across, middle + 7 - up), colour, 1.5)
        canvas.disc((MARGIN + 13 + across, middle + 7 - up), 2.4, colour)
    left = MARGIN + 44 + canvas.text("raydrive", (MARGIN + 31, middle), 18, bold=True)
    right = bounds.right - MARGIN
    for each in reversed(chips):
        right -= chip(canvas, each, (right, middle), align=1) + 6
    canvas.text(title, (left, middle + 1), 14, MUTED, most=right - left - GAP)
    _list_keys(canvas, keys)
    return FRect(MARGIN, _TOP, bounds.width - 2 * MARGIN, bounds.height - _TOP - (_BOTTOM if keys else MARGIN))


def _list_keys(canvas: Canvas, keys: Keys) -> None:
    left, middle = float(MARGIN), canvas.bounds.bottom - _BOTTOM / 2
    for key, meaning in keys:
        cap = FRect(left, middle - 10, max(canvas.measure(key, 12, bold=True) + 12, 20), 20)
        canvas.box(cap, WELL, 5)
        canvas.text(key, cap.center, 12, align=0.5, bold=True)
        left = cap.right + 16 + canvas.text(meaning, (cap.right + 5, middle), 12, MUTED)


def chip(canvas: Canvas, content: Chip, at: Point, *, align: float = 0, most: float = 420) -> float:
    """Words in a pill. Returns its width."""
    width = min(canvas.measure(content.words, 12, bold=True), most) + 20
    pill = FRect(at[0] - align * width, at[1] - 11, width, 22)
    canvas.box(pill, mix(CARD, content.colour, 0.16), 11)
    canvas.text(content.words, pill.center, 12, content.colour, align=0.5, bold=True, most=most)
    return width


def card(canvas: Canvas, box: FRect, title: str, remark: Chip | None = None) -> FRect:
    """A card with a heading, and perhaps a remark across from it. Returns the room under the heading."""
    canvas.box(box, CARD, RADIUS)
    used = canvas.text(title, (box.left + PADDING, box.top + 18), 13, MUTED, bold=True)
    if remark:
        at, most = (box.right - PADDING, box.top + 18), box.width - used - 3 * PADDING
        canvas.text(remark.words, at, 12, remark.colour, align=1, most=most)
    return FRect(box.left + PADDING, box.top + 33, box.width - 2 * PADDING, box.height - 43)


def banner(canvas: Canvas, centre: Point, headline: Chip, detail: str) -> None:
    """A message laid over the picture."""
    box = FRect(0, 0, max(canvas.measure(headline.words, 19, bold=True), canvas.measure(detail)) + 44, 66)
    box.center = centre
    canvas.box(box.inflate(3, 3), mix(PAGE, headline.colour, 0.6), RADIUS + 1.5)
    canvas.box(box, PAGE, RADIUS)
    canvas.text(headline.words, (box.centerx, box.top + 23), 19, headline.colour, align=0.5, bold=True)
    canvas.text(detail, (box.centerx, box.top + 47), 13, MUTED, align=0.5)


def split_panel(room: FRect) -> tuple[FRect, FRect]:
    """The main view, and the side panel to its right."""
    view = FRect(room.topleft, (room.width - _PANEL - GAP, room.height))
    return view, FRect(view.right + GAP, room.top, _PANEL, room.height)


def stack(column: FRect, *heights: float) -> list[FRect]:
    """A box for each height, from the top, and a last one of what is left."""
    boxes, top = [], column.top
    for height in *heights, column.height - sum(heights) - GAP * len(heights):
        boxes.append(FRect(column.left, top, column.width, height))
        top += height + GAP
    return boxes
