"""Writing a folder of source files without harm to what is already there."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically


def check_free(folder: Path, names: Iterable[str], force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if not force and (taken := [name for name in names if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {taken[0]}. Choose another --out, or replace it with --force.")


def write_folder(folder: Path, files: Mapping[str, str], force: bool) -> None:
    """Other files in the folder stay."""
    check_free(folder, files, force)
    for name, text in files.items():
        write_atomically(folder / name, text)
