"""The user's floor plan: a picture with a scale, or a ROS map_server YAML file with its picture."""

import hashlib
import io
import math
import warnings
from pathlib import Path, PureWindowsPath
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array, Bools, Doubles
from ...config import Room
from ...config.fields import Share, demand
from ...errors import InputError

MAX_CELLS = 25_000_000
MAX_PICTURE_BYTES, MAX_YAML_BYTES = 200_000_000, 100_000
FORMATS = ("PNG", "PPM", "BMP", "JPEG")  # Pillow's PPM takes in PGM and PBM.
ROS_UNKNOWN = 205  # The grey in which map_saver draws what was never seen.
LIGHT = 210  # In a plain picture, floor is at least this light. So ROS's unknown is not floor.


class Frame(NamedTuple):
    """The pose of the picture's bottom left corner in the map's frame, which is ROS's `origin`.

    The simulator works in metres from that corner, with x along the rows. Points are (..., 2).
    """

    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0  # Anticlockwise.

    def to_map(self, points_m: ArrayLike) -> Doubles:
        return np.asarray(np.matmul(points_m, self._axes) + self[:2])

    def to_grid(self, points_m: ArrayLike) -> Doubles:
        return np.asarray(np.subtract(points_m, self[:2]) @ self._axes.T)

    @property
    def _axes(self) -> Doubles:
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return np.array([[cos, sin], [-sin, cos]])


class FloorMap(NamedTuple):
    floor: Bools  # (row, column), with row 0 at the bottom of the picture.
    cell_m: float
    files: dict[str, bytes]  # All that it was read from, by name.
    sha256: str  # Of those files, one after the other.
    frame: Frame
    shades: Array | None  # Like `floor`, from 0 to 255. None for a ROS map, which says itself what they mean.
    scanned: bool  # A robot made it, so what lies outside the building is unknown, and not blank paper.


class _RosMap(msgspec.Struct):
    image: str
    resolution: Annotated[float, msgspec.Meta(ge=0.001, le=1)]
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    negate: bool = False
    free_thresh: Share = 0.196
    mode: str = "trinary"

    def __post_init__(self) -> None:
        self.mode = self.mode.lower()
        demand(self.mode in ("trinary", "scale", "raw"), "mode must be trinary, scale or raw")
        x, y, yaw = self.origin
        self.origin = x, y, 0.0 if math.isnan(yaw) else yaw  # A map with no orientation is saved with a yaw of nan.
        demand(all(abs(number) < 1e9 for number in self.origin), "origin must be three numbers: [x, y, yaw]")

    def floor(self, grey: Array, alpha: Array) -> Bools:
        """Only what the map calls free is floor: the unknown is as solid as the occupied."""
        shades = np.arange(256)
        occupancy = shades / 100 if self.mode == "raw" else (shades if self.negate else 255 - shades) / 255
        free = occupancy < self.free_thresh
        # ROS 2's map_saver has written a free_thresh of 0.25, under which its own grey for unknown would be free.
        free[ROS_UNKNOWN] &= self.mode != "trinary"
        floor: Bools = free[grey] & (alpha == 255)
        return floor


def read_map(room: Room) -> FloorMap:
    assert room.map is not None
    path = Path(room.map)
    if path.suffix.lower() in (".yaml", ".yml"):
        text = _read(path, MAX_YAML_BYTES)
        ros = _parse_yaml(path, text)
        if room.cell_m not in (None, ros.resolution):
            raise InputError(f"course.cell_m is {room.cell_m}, but {path} says {ros.resolution}. Leave cell_m out.")
        if room.floor_shade is not None:
            raise InputError(f"course.floor_shade is for a plain picture. Change free_thresh in {path} instead.")
        picture = _find_picture(path, ros.image, copied=room.map_sha256 is not None)
        files = {path.name: text, picture.name: _read(picture, MAX_PICTURE_BYTES)}
        grey, alpha = _decode(picture, files[picture.name])
        floor, cell_m, frame, shades = ros.floor(grey, alpha), ros.resolution, Frame(*ros.origin), None
    else:
        files = {path.name: _read(path, MAX_PICTURE_BYTES)}
        grey, alpha = _decode(path, files[path.name])
        if room.cell_m is None:
            raise InputError(f"{path} has no scale. Set course.cell_m to the side of a pixel in metres, such as 0.05.")
        # What is transparent shows white paper.
        grey = (255 - ((255 - grey).astype(np.uint16) * alpha + 254) // 255).astype(np.uint8)
        floor, cell_m, frame, shades = grey >= (room.floor_shade or LIGHT), room.cell_m, Frame(), grey[::-1]
    sha256 = hashlib.sha256(b"".join(files.values())).hexdigest()
    if room.map_sha256 not in (None, sha256):
        raise InputError(
            f"{path} is not the map that was trained on: its hash differs. "
            "Restore it, or use it as it is now by naming it with --set course.map=FILE."
        )
    scanned = bool(np.mean(rim(grey) == ROS_UNKNOWN) > 0.1)
    return FloorMap(floor[::-1], cell_m, files, sha256, frame, shades, scanned)


def rim(cells: Array) -> Array:
    """The cells along a plan's four edges."""
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])


def _read(path: Path, most_bytes: int) -> bytes:
    if not path.is_file():
        raise InputError(f"The map file {path} is missing. Put it there, or give the map with --set course.map=FILE.")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path} is too large for a map (the limit is {most_bytes:,} bytes).")
    return path.read_bytes()


def _parse_yaml(path: Path, text: bytes) -> _RosMap:
    import yaml

    try:
        fields = yaml.safe_load(text)
        demand(isinstance(fields, dict), "it has no `image:` and `resolution:` lines")
        return msgspec.convert({str(key).lower(): value for key, value in fields.items()}, _RosMap, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a ROS map: {error}") from None


def _find_picture(yaml_path: Path, image: str, copied: bool) -> Path:
    """map_saver often writes a path that only the robot had. A run keeps its copy of the picture beside the YAML."""
    named, beside = yaml_path.parent / image, yaml_path.parent / PureWindowsPath(image).name
    return next(filter(Path.is_file, (beside, named) if copied else (named, beside)), named)


def _decode(path: Path, content: bytes) -> tuple[Array, Array]:
    """The picture's grey and its opacity, from 0 to 255."""
    from PIL import Image, ImageOps

    too_large = InputError(f"{path} has over {MAX_CELLS:,} pixels. Scale it down, and its pixel size up.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if picture.width * picture.height > MAX_CELLS:
            raise too_large
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 8, and not scale them.
            return (np.asarray(picture) >> 8).astype(np.uint8), np.array(255, np.uint8)
        grey, alpha = picture.convert("RGBA").convert("LA").split()
        return np.asarray(grey), np.asarray(alpha)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{path} is damaged, or is not a PNG, PGM, BMP or JPEG picture or a ROS .yaml map.") from None
