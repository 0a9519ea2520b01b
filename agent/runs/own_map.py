"""A run that trains on the user's map keeps a copy of it, so that the folder is complete wherever it goes."""

from pathlib import Path

from msgspec.structs import replace

from raydrive.sim.config import Config, Room
from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically
from raydrive.sim.world.plans import read_map

from .folder import RUN_FILES


def pin_map(config: Config) -> tuple[Config, dict[str, bytes]]:
    """The config with the hash of its map, if it has one, and that map's files by name."""
    if not (isinstance(config.course, Room) and config.course.map):
        return config, {}
    drawn = read_map(config.course)
    for name in drawn.files:
        if name.lower() in RUN_FILES:
            raise InputError(f"A run writes a {name} of its own, so give the map another name.")
    return replace(config, course=replace(config.course, map_sha256=drawn.sha256)), drawn.files


def copy_map(files: dict[str, bytes], folder: Path, force: bool) -> None:
    there = {name: (folder / name).read_bytes() for name in files if (folder / name).exists()}
    for name, content in there.items():
        if content != files[name] and not force:
            raise InputError(
                f"{folder} already holds another {name}. Choose another --out, or replace it with --force."
            )
    for name, content in files.items():
        if content != there.get(name):
            write_atomically(folder / name, content)
