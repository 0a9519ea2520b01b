"""A run's folder: who may write to it, and what is in it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from raydrive.sim.errors import InputError
from raydrive.sim.files import PARTIAL, write_atomically

from ..policy import CHECKPOINT_FILE, POLICY_FILE
from .metrics import CHECKS_FILE, CURVES_FILE, EPISODES_FILE, TENSORBOARD_FOLDER

CONFIG_FILE, FLOOR_FILE, LOCK_FILE = "config.toml", "floor-found.png", ".lock"
REPLACEMENT_FOLDER = ".replacement"  # Inside a run's folder: the run that will take its place, until that is ready.
REPORTS = (EPISODES_FILE, CHECKS_FILE, CURVES_FILE)  # What a user may have open in another program.
RUN_FILES = (CHECKPOINT_FILE, POLICY_FILE, CONFIG_FILE, FLOOR_FILE, *REPORTS, TENSORBOARD_FOLDER)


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


def clear_for_run(folder: Path) -> Path:
    """Where a new run may be written. A policy that is in `folder` stays until `replace_run`."""
    _remove(folder / REPLACEMENT_FOLDER)
    if (folder / POLICY_FILE).exists():
        return folder / REPLACEMENT_FOLDER
    (folder / CONFIG_FILE).unlink(missing_ok=True)
    _clear_reports(folder)
    return folder


def replace_run(folder: Path) -> None:
    """Put the finished replacement in the old run's place. It is copied, so that --resume can do this again."""
    new = folder / REPLACEMENT_FOLDER
    _clear_reports(folder)
    for path in sorted(new.iterdir(), key=lambda path: path.name == POLICY_FILE):
        if path.is_dir():
            shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
        elif path.name not in REPORTS and not path.name.endswith(PARTIAL):
            write_atomically(folder / path.name, path.read_bytes())
    _remove(new)


def _clear_reports(folder: Path) -> None:
    """Remove what an earlier run left, so that it cannot be taken for this one's. Other files stay."""
    for name in *REPORTS, FLOOR_FILE:
        with suppress(OSError):
            (folder / name).unlink()
    shutil.rmtree(folder / TENSORBOARD_FOLDER, ignore_errors=True)


def _remove(run: Path) -> None:
    (run / CHECKPOINT_FILE).unlink(missing_ok=True)  # First, so that what is left of it is never resumed.
    shutil.rmtree(run, ignore_errors=True)


def unused_folder(name: str) -> Path:
    """runs/NAME, or runs/NAME-2 and so on if that is taken."""
    stem = "".join(letter if letter.isalnum() or letter in "-_" else "-" for letter in name)[:80] or "run"
    folder, number = Path("runs", stem), 1
    while folder.exists():
        number += 1
        folder = Path("runs", f"{stem}-{number}")
    return folder
