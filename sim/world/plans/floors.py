"""Which part of a plan is the floor to drive on, and whether a user's map leaves that in doubt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ...arrays import Array, Bools
from ...config import Room
from ...errors import InputError
from .maps import LIGHT, FloorMap, rim

INDOOR_SHARE = 0.1  # An enclosed floor this large, against the paper around it, is taken for the building's.
RIVAL_SHARE = 0.3  # A second floor this large, against the first, could as well be the one that was meant.
DRAWING_SHARE = 0.2  # One dark shape that spans this much of a picture is a building, and not furniture.
ROOM_M2, WALL_LENGTH_M, WALL_THICKNESS_M = 2.0, 1.0, 0.5  # The least room; the shortest and the thickest wall.
FAINT, DISTINCT = 20, 40  # Differences of shade: one that can be seen, and one that was meant as another colour.

_SAY_WHERE = "set course.inside_m=[X,Y] to a point on the floor, in metres from the picture's bottom left corner"


@dataclass(frozen=True)
class Floor:
    """What a vehicle can get to. Arrays are (row, column), with row 0 at the bottom."""

    centres: Bools  # Where its centre can be.
    margin: int  # The cells that it needs on each side of that.
    cell_m: float
    doubt: str | None = None  # Why this may not be the floor that the user meant, and how to settle it.

    @cached_property
    def cells(self) -> Bools:
        return _grown(self.centres, self.margin)

    @property
    def area_m2(self) -> float:
        return int(self.cells.sum()) * self.cell_m**2

    @property
    def size_m(self) -> tuple[float, float]:
        """Across and up the plan."""
        across, up = (float(np.ptp(np.flatnonzero(self.cells.any(axis))) + 1) * self.cell_m for axis in (0, 1))
        return across, up

    def __str__(self) -> str:
        return "{:.1f} square metres, within {:.1f} by {:.1f} m".format(self.area_m2, *self.size_m)


def find_floor(clearance: Array, margin: int, cell_m: float, room: Room, drawn: FloorMap | None) -> Floor:
    """`clearance` is each cell's chessboard distance to a wall. A generated plan has no `drawn`."""
    fits = clearance > margin
    if not fits.any():
        raise InputError(
            f"The vehicle fits nowhere in {room.map or 'the room'}. "
            f"In a map the floor is light and walls are dark. Is a pixel really {cell_m:g} m?"
        )
    labels = ndimage.label(fits)[0]
    areas_m2 = np.bincount(labels[fits]) * cell_m**2
    if drawn is None:
        return Floor(labels == areas_m2.argmax(), margin, cell_m)

    # A drawing often has more blank paper around the building than floor inside it. A scan has none.
    indoors_m2 = areas_m2.copy()
    if not drawn.scanned:
        indoors_m2[labels[np.ix_(*2 * [[margin, -1 - margin]])]] = 0
    likely_m2 = indoors_m2 if indoors_m2.max() >= INDOOR_SHARE * areas_m2.max() else areas_m2
    named = _named_by_user(labels, margin, room, cell_m) or _at_origin(labels, likely_m2, margin, drawn)
    chosen = named or int(likely_m2.argmax())
    floor = Floor(labels == chosen, margin, cell_m)
    if drawn.scanned:
        return floor
    enclosed, rival_m2 = bool(indoors_m2[chosen]), np.delete(indoors_m2, chosen).max()
    doubt = None
    if drawn.shades is not None and room.floor_shade is None:
        doubt = _dark_floor(floor, drawn.shades, enclosed) or _faint_walls(floor, drawn.shades, enclosed)
    if not (doubt or named):
        doubt = _inverted(floor, drawn.floor, clearance) or _rival(rival_m2, areas_m2[chosen], enclosed)
        doubt = doubt or _outdoors(floor, drawn.floor)
    return Floor(floor.centres, margin, cell_m, doubt)


def _named_by_user(labels: Array, margin: int, room: Room, cell_m: float) -> int:
    if room.inside_m is None:
        return 0
    column, row = (int(metres / cell_m) for metres in room.inside_m)
    if row >= labels.shape[0] or column >= labels.shape[1] or not labels[row, column]:
        raise InputError(
            "The vehicle does not fit at the point given by --at, or by course.inside_m, which counts from the bottom "
            f"left corner. Choose one on the floor, at least {(margin + 1) * cell_m:.2f} m from any wall."
        )
    return int(labels[row, column])


def _at_origin(labels: Array, likely_m2: Array, margin: int, drawn: FloorMap) -> int:
    """The floor at the map's (0, 0), where mapping began, or 0. Some tools put that in a corner, a wall or a speck."""
    column, row = np.floor(drawn.frame.to_grid((0, 0)) / drawn.cell_m).clip(-1, max(labels.shape)).astype(int)
    if not (0 < row < labels.shape[0] and 0 < column < labels.shape[1] and drawn.floor[row, column]):
        return 0
    near = labels[max(row - margin, 0) : row + margin + 1, max(column - margin, 0) : column + margin + 1].ravel()
    label = int(near[likely_m2[near].argmax()])
    least_m2 = INDOOR_SHARE * likely_m2.max()
    # The robot that made a scan got out of where it began, so a small part shut off there is a flaw of the map.
    return label if likely_m2[label] >= (least_m2 if drawn.scanned else min(least_m2, ROOM_M2)) else 0


def _dark_floor(floor: Floor, shades: Array, enclosed: bool) -> str | None:
    middling = (shades < LIGHT) & (shades > np.quantile(shades, 0.002) + DISTINCT)
    patches = ndimage.label(~_grown(~middling, floor.margin))[0]
    # What reaches the picture's edge is a background.
    inner = ~np.isin(patches, [0, *np.unique(rim(patches))])
    area_m2 = _grown(inner, floor.margin).sum() * floor.cell_m**2
    if area_m2 < (floor.area_m2 / 2 if enclosed else min(floor.area_m2 / 2, ROOM_M2)):
        return None
    shade = int(np.quantile(shades[inner], 0.05))
    return (
        f"{area_m2:.1f} square metres of it have a shade of about {shade}, too dark for floor but lighter than "
        f"the walls. If that is floor, set course.floor_shade={shade - FAINT}. If not, set course.floor_shade={LIGHT}."
    )


def _faint_walls(floor: Floor, shades: Array, enclosed: bool) -> str | None:
    lightest = int(shades[floor.cells].max())
    # Smoothing and JPEG leave a pale fringe along every dark line.
    faint = floor.cells & (shades <= lightest - FAINT) & ~_grown(shades < LIGHT - FAINT // 2, 2)
    if enclosed and faint.any():  # Indoors, a broad patch is a rug or a room's colour.
        window = round(WALL_THICKNESS_M / floor.cell_m) | 1
        faint &= ndimage.black_tophat(shades, (window, window)) >= FAINT
    if not (_spans(faint) * floor.cell_m >= WALL_LENGTH_M).any():
        return None
    shade = int(np.median(shades[faint]))
    return (
        f"it has lines with a shade of about {shade}, light enough to be driven over. If they are walls, set "
        f"course.floor_shade={(shade + lightest) // 2}. If not, set course.floor_shade={LIGHT}."
    )


def _inverted(floor: Floor, light: Bools, clearance: Array) -> str | None:
    widest_m = (2 * clearance[floor.centres].max() - 1) * floor.cell_m
    if light.mean() > 0.5 or (floor.cells.sum() > light.sum() / 2 and widest_m > WALL_THICKNESS_M):
        return None
    return (
        "most of it is dark, and what is light looks like walls. The floor must be light and the walls dark, so invert "
        f"the picture, or change `negate` in a ROS map. If it is right as it is, {_SAY_WHERE}."
    )


def _rival(rival_m2: float, chosen_m2: float, enclosed: bool) -> str | None:
    if rival_m2 < (RIVAL_SHARE * chosen_m2 if enclosed else ROOM_M2):
        return None
    return f"it has another large floor that the vehicle cannot get to. Open the doors between them, or {_SAY_WHERE}."


def _outdoors(floor: Floor, light: Bools) -> str | None:
    if rim(floor.cells).mean() < 0.5 or _spans(~light).prod(axis=1).max(initial=0) < DRAWING_SHARE * light.size:
        return None
    return (
        "it takes in the paper around the drawing. Close the gaps in the outer walls, and leave the floor light. "
        f"To drive out there, {_SAY_WHERE}."
    )


def _grown(cells: Bools, by: int) -> Bools:
    grown: Bools = ndimage.maximum_filter(cells, 2 * by + 1)
    return grown


def _spans(cells: Bools) -> Array:
    """(shape, 2): the rows and the columns that each connected shape spans."""
    boxes = ndimage.find_objects(ndimage.label(cells, np.ones((3, 3)))[0])
    return np.array([[side.stop - side.start for side in box] for box in boxes]).reshape(-1, 2)
