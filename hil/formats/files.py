"""The rows of a text file. Unlike a sketch, a spreadsheet may break a row inside a quoted cell."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator

from raydrive.sim.errors import InputError

from .fields import separator_of

MAX_LINE_BYTES = 16_384


def rows_of(chunks: Iterable[bytes]) -> Iterator[str]:
    """Each row as one line. Its cells are cut later, since a title need not share the table's separator."""
    lines = _lines(chunks)
    for line in lines:
        if line.count('"') % 2 and not line.startswith(("#", "{")):
            yield _whole_row(line, lines)
        else:
            yield line


def _whole_row(first: str, lines: Iterator[str]) -> str:
    taken = [first]

    def offered() -> Iterator[str]:
        yield first
        size = len(first)
        for line in lines:
            if (size := size + len(line)) > MAX_LINE_BYTES:
                break
            taken.append(line)
            yield line
        raise InputError(f"The line {first[:60]!r} opens a quote that is never closed.")

    next(csv.reader(offered(), delimiter=separator_of(first), skipinitialspace=True))
    return " ".join(taken)


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    tail = ""
    for text in codecs.iterdecode(chunks, "utf-8-sig", errors="replace"):
        *lines, tail = re.split(r"[\r\n]+", tail + text)
        tail = tail[: MAX_LINE_BYTES + 1]  # Cut short, it is still too long to be read.
        yield from (line[: MAX_LINE_BYTES + 1] for line in lines)
    yield tail
