"""Writing files so that nothing is replaced unasked, and a crash or a full disk leaves the old contents whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

PARTIAL = ".partial"


def check_writable(path: Path, force: bool, option: str = "--out") -> None:
    """Refuse a folder, and a file that is already there unless `force` is set."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give {option} the name of a file.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another {option}, or replace it with --force.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
