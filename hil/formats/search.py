"""Finding the layout in the first lines of a stream, after whatever banner, title or header comes first."""

import re
from contextlib import suppress

from raydrive.sim.errors import InputError

from .columns import Columns
from .fields import Field, cut, is_comment, separator_of
from .headers import header_in, is_numbered_header
from .layout import Layout, Line, Unaccounted
from .names import disagreement, is_other
from .options import Reading

AGREEING_SCANS = 3
LONGEST_BANNER = 40  # A banner may print a number on each of many lines.
HEADER_LINES = 20  # How far above the first scan a header is looked for.
MAX_LINES = 2000


class Search:
    """The first three scans in a row that have one layout set it."""

    def __init__(self, reading: Reading, pattern: re.Pattern[str] | None) -> None:
        self.live = True  # False for a file, which begins with the first line of a scan.
        self._reading, self._pattern = reading, pattern
        self._columns = Columns(reading.columns, len(reading.listed_angles or ()))
        self._lines: list[str] = []
        self._rows: list[int] = []  # The lines that hold a reading or another number.
        self._last_row: dict[tuple[str, ...], int] = {}  # By their labels.
        self._refusal: Unaccounted | None = None
        self._doubts = 0  # For how many rows the scans have agreed, and yet not been taken.

    def add(self, text: str) -> Layout | None:
        self._lines.append(text)
        if len(self._lines) > MAX_LINES:
            self.refuse()
        fields = self._cut(text)
        if not self._is_row(text, fields):
            return None
        labels, row = tuple(field.label for field in fields if field.number), len(self._rows)
        cycle = row - self._last_row.get(labels, row) if any(labels) else 0  # If each sensor has a line of its own.
        self._last_row[labels] = row
        self._rows.append(len(self._lines) - 1)
        doubts, self._doubts = self._doubts + 1, 0
        for length in sorted({1, cycle or 1}):
            try:
                layout = self._try(row + 1 - AGREEING_SCANS * length, length, AGREEING_SCANS)
            except Unaccounted as refusal:
                self._refusal, self._doubts = refusal, doubts
                no_banner = len(fields) > 1 and all(field.value is not None and not field.label for field in fields)
                if doubts > (AGREEING_SCANS if no_banner else LONGEST_BANNER):
                    raise
                continue
            if layout and (len(layout.places) > 1 or self._columns.count or doubts + AGREEING_SCANS > LONGEST_BANNER):
                return layout
            if layout:
                cure = "If there is one sensor, say so with --angles 0"
                self._refusal, self._doubts = layout.refusal("holds one range", cure), doubts
        return None

    def finish(self) -> Layout | None:
        """The layout of a file that ended before three scans agreed."""
        layouts, rows = list[Layout | None](), len(self._rows)
        for start in range(max(rows - LONGEST_BANNER, 0), rows):
            try:
                layouts.append(self._try(start, 1, scans=1))
            except Unaccounted as refusal:
                self._refusal = refusal
            with suppress(Unaccounted):
                layouts.append(self._try(start, max((rows - start) // 2, 1), scans=2))
        if rows and not any(layouts):
            self.refuse()
        # A title or a line that was cut short holds fewer ranges than a scan. Of equals, the later is the table's.
        found = filter(None, reversed(layouts))
        return max(found, key=lambda it: (bool(it.lines[0].header), len(it.places)), default=None)

    def table(self, layout: Layout) -> tuple[list[str], list[str]]:
        """The damaged rows above the first scan, and all lines from that on. The rest were a banner or a header."""
        first, lines = layout.lines[0], self._lines
        start = min(lines.index(line.text) for line in layout.lines)
        top = next((k for k in range(start) if first.is_header(lines[k])), -1)
        rows = [row for row in self._rows if top < row < start]
        start = next((row for row in rows if not first.misfit(first.cut(lines[row]))), start)
        return [lines[row] for row in rows if row < start and first.resembles(lines[row])], lines[start:]

    def refuse(self) -> None:
        """Say why no line so far was a scan, if any might have been."""
        if self._refusal:
            raise self._refusal
        if len(self._rows) >= AGREEING_SCANS:
            text = self._lines[self._rows[-1]]
            cure = "Start the lines that are not scans with #"
            raise Unaccounted(text, "is laid out unlike the lines before it", self._cut(text), cure=cure)
        if len(self._lines) >= AGREEING_SCANS and not self._rows:
            why = "does not match --pattern" if self._pattern else "holds no range"
            raise InputError(f"There are no scans. For example, the line {self._lines[-1][:70]!r} {why}.")

    def _cut(self, text: str) -> list[Field]:
        return [] if is_comment(text) else cut(text, separator_of(text), self._pattern)

    def _is_row(self, text: str, fields: list[Field]) -> bool:
        if not any(field.stray or (field.value is not None and field.text.strip("-")) for field in fields):
            return False
        separator = separator_of(text)
        if self._pattern or not is_numbered_header(text, separator):
            return True
        above = self._lines[-2:-1]
        return bool(header_in(above, separator)) or any(Line(text, (), None).resembles(line) for line in above)

    def _try(self, start: int, length: int, scans: int) -> Layout | None:
        """The layout of `length` rows from the one at `start`, if it is that of so many scans."""
        texts = [self._lines[row] for row in self._rows[start : start + length * scans]]
        if start < 0 or len(texts) < length * scans:
            return None
        above = self._above(self._rows[start]) if length == 1 else []
        lines = [Line(text, above, self._pattern) for text in texts[:length]]
        if len({tuple(slot.name for slot in line.slots) for line in lines}) < length:
            return None
        rows = [(line, line.cut(text)) for line, text in zip(lines * scans, texts, strict=True)]
        if any(len(fields) != len(line.slots) and not line.header for line, fields in rows):
            return None
        layout = Layout(lines, self._columns)
        if any(line.misfit(fields) for line, fields in rows):
            return None
        return self._in_order(layout) if length > 1 else layout

    def _above(self, row: int) -> list[str]:
        """The lines that may hold this row's header: those above the first row, and those just above this one."""
        first = self._rows[0]
        return self._lines[max(first - HEADER_LINES, 0) : first] + self._lines[max(row - HEADER_LINES, first) : row]

    def _in_order(self, layout: Layout) -> Layout:
        """A port is joined at any line, so which sensor is the first must follow from their names."""
        lines, angles = list(layout.lines), self._reading.angles_for(len(layout.places))
        if self._columns.by_name:
            return layout
        turns = [lines[k:] + lines[:k] for k in range(len(lines))]
        fitting = [turn for turn in turns if _count_up(_names(turn))]
        if not fitting and self.live and angles:
            whole = [turn for turn in turns if len(_names(turn)) == len(angles)]
            fitting = [turn for turn in whole if disagreement(_names(turn), angles) is None]
            if len(fitting) != 1:
                cure = f"Name them in the order of --angles, such as --columns {','.join(layout.names)!r}"
                raise InputError(f"Each sensor has a line of its own, and nothing shows which is the first. {cure}.")
        return Layout(fitting[0], self._columns) if fitting else layout


def _names(lines: list[Line]) -> list[str]:
    return [slot.name for line in lines for slot in line.slots if slot.name and not is_other(slot.name)]


def _count_up(names: list[str]) -> bool:
    numbers = [int(found[-1]) for name in names if (found := re.findall(r"\d{1,9}", name))]
    return len(numbers) == len(names) and numbers == sorted(set(numbers))
