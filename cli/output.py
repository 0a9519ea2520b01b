"""Results go to standard output; notes and progress go to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from raydrive.sim.errors import InputError
from raydrive.sim.files import check_writable

if TYPE_CHECKING:
    from raydrive.sim.config import Config

PICTURE_FORMATS = (".png", ".svg", ".pdf")


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def note_floor(config: "Config") -> float | None:
    """Say what floor was found in the config's map, if it has one, so that a wrong scale or a misreading shows.

    Returns its area.
    """
    from raydrive.sim.world.plans import mapped_grid

    if grid := mapped_grid(config):
        floor = grid.floor()
        note(f"The floor found in the map is {floor}." + (f" It is in doubt: {floor.doubt}" if floor.doubt else ""))
        return floor.area_m2
    return None


def check_picture(out: Path, force: bool) -> None:
    if out.suffix.lower() not in PICTURE_FORMATS:
        raise InputError(f"--out is a picture's file, and must end in one of: {', '.join(PICTURE_FORMATS)}.")
    check_writable(out, force)


def print_json(result: object) -> None:
    """Print dicts, dataclasses and structs, with any paths and NumPy values in them. NaN becomes null."""
    import msgspec

    plain = msgspec.json.encode(result, enc_hook=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    print(plain.decode(), flush=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None, text_columns: int = 1
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left")
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    # Markup is off because cells hold users' names for things.
    Console(markup=False, highlight=False, emoji=False).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, str], None]]:
    """Yields `update(share_done, remark)`."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.fields[remark]}", markup=False)
    bar = Progress(TextColumn(label, markup=False), *columns, console=Console(stderr=True), refresh_per_second=4)
    task = bar.add_task(label, total=1.0, remark="")

    def update(share: float, remark: str) -> None:
        bar.update(task, completed=share, remark=remark)
        bar.start()  # Not before there is progress, so that a refusal is not printed under an empty bar.

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
