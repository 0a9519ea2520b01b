"""A run that trains on the user's map keeps a copy of it, so that the folder is complete wherever it goes."""

import io
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from raydrive.sim.arrays import Bools
from raydrive.sim.config import Config
from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically
from raydrive.sim.world.plans import mapped_grid

from .folder import FLOOR_FILE, RUN_FILES

WALL, OUT_OF_REACH, FOUND = (40, 44, 52), (255, 255, 255), (86, 180, 233)


def pin_map(config: Config) -> tuple[Config, dict[str, bytes]]:
    """The config with the hash of its map, if it has one, and by name that map's files and a picture of its floor."""
    if not ((grid := mapped_grid(config)) and (drawn := grid.map)):
        return config, {}
    for name in drawn.files:
        if name.lower() in RUN_FILES:
            raise InputError(f"A run writes a {name} of its own, so give the map another name.")
    files = drawn.files | {FLOOR_FILE: _picture(drawn.floor, grid.floor().cells)}
    return replace(config, course=replace(config.course, map_sha256=drawn.sha256)), files


def _picture(free: Bools, found: Bools) -> bytes:
    from PIL import Image

    picture = Image.fromarray((free.astype(np.uint8) + found)[::-1])
    picture.putpalette([*WALL, *OUT_OF_REACH, *FOUND])
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def refuse_another_map(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise InputError(
                f"{folder} already holds another {name}. Choose another --out, or replace it with --force."
            )


def copy_map(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != content:
            write_atomically(folder / name, content)
