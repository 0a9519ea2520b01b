"""What must be known before the extra `ros` is imported: whether a path is a bag, and whether the extra is there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from raydrive.sim.errors import InputError

MAGIC = {b"#ROSBAG V": "ros1", b"\x89MCAP": "mcap", b"SQLite format 3\0": "db3"}
SUFFIXES = {".bag": "ros1", ".mcap": "mcap", ".db3": "db3"}
METADATA = "metadata.yaml"


def find_bag(path: Path) -> tuple[Path, str] | None:
    """What to open, and the kind of bag that it is."""
    if path.is_dir():
        if (path / METADATA).is_file():
            return path, "folder"
        # A recorder that was killed wrote no metadata.
        parts = sorted(part for part in path.iterdir() if part.suffix.lower() in SUFFIXES and part.is_file())
        if len(parts) > 1:
            raise InputError(f"{path} holds several bags, and no {METADATA} that joins them. Name one: {parts[0]}")
        return find_bag(parts[0]) if parts else None
    if not path.is_file():
        return None
    if path.name == METADATA or (path.suffix == ".zstd" and path.with_name(METADATA).is_file()):
        return path.parent, "folder"
    with path.open("rb") as file:
        head = file.read(16)
    if head.startswith(b"#ROSRECORD"):
        raise InputError(
            f"{path} is a bag in version 1 of the format, and only version 2 is read. `rosbag fix` converts it."
        )
    kind = next((kind for magic, kind in MAGIC.items() if head.startswith(magic)), SUFFIXES.get(path.suffix.lower()))
    return (path, kind) if kind else None


@contextmanager
def needing_the_extra(what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        missing = str(error.name).partition(".")[0]
        raise InputError(
            f"{what} needs the extra `ros`, and {missing} is not installed. "
            'In raydrive\'s folder, run: pip install ".[ros]"'
        ) from None
