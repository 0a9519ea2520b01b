"""A run's folder: who may write to it, and what is in it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from raydrive.sim.errors import InputError
from raydrive.sim.files import PARTIAL

from ..policy import CHECKPOINT_FILE, POLICY_FILE
from .metrics import CHECKS_FILE, CURVES_FILE, EPISODES_FILE, TENSORBOARD_FOLDER

CONFIG_FILE, FLOOR_FILE, LOCK_FILE = "config.toml", "floor-found.png", ".lock"
RESULTS = (POLICY_FILE, EPISODES_FILE, CHECKS_FILE, CURVES_FILE, FLOOR_FILE, TENSORBOARD_FOLDER)
RUN_FILES = (CHECKPOINT_FILE, CONFIG_FILE, *RESULTS)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Be the only process that writes to `folder`. The system lifts the lock if we are killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is writing to {folder}. Wait for it, or choose another folder.") from None
    with lock:
        for leftover in folder.glob(f".*{PARTIAL}"):
            leftover.unlink()
        yield


def refuse_to_overwrite(folder: Path) -> None:
    if found := [name for name in RUN_FILES if (folder / name).exists()]:
        raise InputError(
            f"{folder} already holds {found[0]}. Choose another --out, go on with --resume, or replace it with --force."
        )


def clear_results(folder: Path) -> None:
    """Remove what an earlier run left, so that it cannot be taken for this one's. Other files stay."""
    for name in POLICY_FILE, EPISODES_FILE, CHECKS_FILE, CURVES_FILE:
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / TENSORBOARD_FOLDER, ignore_errors=True)


def unused_folder(name: str) -> Path:
    """runs/NAME, or runs/NAME-2 and so on if that is taken."""
    stem = "".join(letter if letter.isalnum() or letter in "-_" else "-" for letter in name)[:80] or "run"
    folder, number = Path("runs", stem), 1
    while folder.exists():
        number += 1
        folder = Path("runs", f"{stem}-{number}")
    return folder
