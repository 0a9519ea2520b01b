"""The checkpoint: a NumPy archive of plain arrays, with a JSON header. Nothing in it is pickled."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from raydrive.sim.arrays import Array
from raydrive.sim.errors import InputError, check_version
from raydrive.sim.files import replacing

from ..dqn.replay import MAX_BYTES as MAX_REPLAY_BYTES
from ..policy import CHECKPOINT_FILE

FORMAT_VERSION = 2  # Arrays and their fields are restored by name, so version 1 only lacks some.
MAX_BYTES = 2 * MAX_REPLAY_BYTES


class Header(msgspec.Struct, frozen=True):
    config: dict[str, Any]
    seed: int
    terms: dict[str, str] | None  # The name and hash of the user's reward terms.
    format_version: int = FORMAT_VERSION


class Checkpoint(NamedTuple):
    header: Header
    arrays: dict[str, Array]


def save_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    header = np.frombuffer(msgspec.json.encode(checkpoint.header), np.uint8)
    with replacing(folder / CHECKPOINT_FILE) as file:
        np.savez(file, header=header, allow_pickle=False, **checkpoint.arrays)


def find_checkpoint(folder: Path) -> Path:
    path = folder / CHECKPOINT_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no {CHECKPOINT_FILE}, so there is nothing to resume. Start it with --out.")
    return path


def load_checkpoint(folder: Path) -> Checkpoint:
    path = find_checkpoint(folder)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 30} GB")
        with np.load(path, allow_pickle=False) as archive:
            fields = msgspec.json.decode(archive["header"].tobytes(), type=dict[str, Any])
            check_version(str(path), fields.get("format_version"), FORMAT_VERSION)
            return Checkpoint(msgspec.convert(fields, Header), dict(archive))
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, MemoryError, NotImplementedError) as error:
        raise InputError(f"{path} is damaged, or is not a checkpoint ({error}).") from None
