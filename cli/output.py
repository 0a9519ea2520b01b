"""Results go to standard output; notes and progress go to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(result: object) -> None:
    """Print dicts, dataclasses and structs, with any paths and NumPy values in them. NaN becomes null."""
    import msgspec

    plain = msgspec.json.encode(result, enc_hook=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    print(plain.decode(), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left")
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", overflow="fold")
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
    with Progress(TextColumn(label, markup=False), *columns, console=Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task(label, total=1.0, remark="")
        yield lambda share, remark: bar.update(task, completed=share, remark=remark)
