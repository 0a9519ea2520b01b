"""Meaning runs from blue to orange, which colour-blind eyes tell apart, and a shape or a word always repeats it."""

Colour = tuple[int, int, int]

PAGE = (10, 13, 21)
CARD = (19, 24, 37)
WELL = (31, 38, 56)  # The empty part of a bar.
VERGE = (14, 18, 29)
GROUND = (27, 33, 49)
SHADOW = (17, 21, 33)
MARKING = (56, 66, 92)
WALL = (122, 136, 170)

TEXT = (236, 241, 250)
MUTED = (146, 158, 184)
FAINT = (78, 90, 120)

BLUE = (74, 190, 255)
YELLOW = (255, 224, 120)
ORANGE = (255, 112, 67)
VIOLET = (190, 150, 255)  # What is unknown, and what a person put there.
GREEN = (110, 235, 170)  # Goals, and the way to them.
MAPPED = (226, 140, 210)  # What the planner takes for a wall.


def mix(start: Colour, end: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
    return red, green, blue


_HEAT = [
    *(mix(BLUE, (190, 232, 240), step / 3) for step in range(3)),
    *(mix((232, 234, 190), YELLOW, step) for step in range(2)),
    *(mix(YELLOW, ORANGE, step / 5) for step in range(1, 6)),
    *[ORANGE] * 2,
]


def heat(share: float) -> Colour:
    """Blue at 0, through yellow, to orange at 1."""
    return _HEAT[min(max(int(share * len(_HEAT)), 0), len(_HEAT) - 1)]


THEME = [PAGE, CARD, WELL, VERGE, GROUND, SHADOW, MARKING, WALL, TEXT, MUTED, FAINT, VIOLET, GREEN, MAPPED, *_HEAT]
