"""Lines of ranges, as sketches print them and spreadsheets save them."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from ..advice import signed
from ..devices import Fields
from .fields import Field, is_comment, unwrap
from .files import MAX_LINE_BYTES, rows_of
from .layout import Layout, Unaccounted
from .names import disagreement, is_range, unit_in
from .options import Reading
from .parser import Parser
from .search import Search
from .units import Units

CLOCK_SCANS = 6  # An end field that rises evenly through so many first scans is a clock.
_GROUPED = re.compile(r"([1-9]\d?[, ']|[1-9]\.)\d{3}")


class TextParser(Parser):
    """`frames` counts the scans that were read, and `bad_frames` the lines that were not."""

    takes_commands = True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        reading.refuse_unused("text", *vars(reading).keys() - {"mask"})
        self._units = Units(reading)
        try:
            pattern = re.compile(reading.pattern) if reading.pattern else None
        except re.error as error:
            raise InputError(f"--pattern is not a regular expression: {error}.") from None
        self._search = Search(reading, pattern)
        self._layout: Layout | None = None
        self._tail = b""
        self._skipping = False
        self._parts: dict[int, list[Field]] = {}  # The lines of the scan in hand, by their place in it.
        self._unnamed: list[int] = []  # The channels that have shown only words, and so perhaps not their labels.
        self._first_scans: list[list[float]] = []
        self._unread = ""  # What was wrong with the newest line.
        self._example: Unaccounted | None = None

    @staticmethod
    def recognises(data: bytes) -> bool:
        text = data.decode(errors="replace")
        return sum(c.isspace() or (c.isprintable() and c != "\ufffd") for c in text) > 0.8 * len(text)

    @property
    def fields(self) -> Fields | None:
        return self._layout.fields if self._layout else None

    def skip_line(self) -> None:
        """Ignore all up to the next line's start, as when joining a stream at an unknown place."""
        self._tail, self._skipping, self._parts = b"", True, {}

    def feed(self, chunk: bytes) -> list[Floats]:
        *lines, self._tail = (self._tail + chunk).replace(b"\r", b"\n").split(b"\n")
        if self._skipping and lines:
            del lines[0]
            self._skipping = False
        if len(self._tail) > MAX_LINE_BYTES:
            lines += [self._tail] * (not self._skipping)
            self.skip_line()
        return [scan for raw in filter(None, lines) for scan in self._take(raw.decode(errors="replace"))]

    def feed_file(self, chunks: Iterable[bytes]) -> Iterator[list[Floats]]:
        self._search.live = False
        yield from map(self._take, rows_of(chunks))
        if not self._layout and (layout := self._search.finish()):
            yield self._adopt(layout)
        if self._example and self.bad_frames > max(self.frames / 2, 1):
            raise InputError(f"{self.bad_frames:,} lines cannot be read, and {self.frames:,} can. {self._example}")

    def refuse_unread(self) -> None:
        """Say why no line so far was a scan, if lines have come."""
        if not self._layout:
            self._search.refuse()

    def explain_unknown(self, channels: Iterable[int]) -> str:
        if self._unread:
            return f"Lines cannot be read: {self._unread}. Start those that are not scans with #."
        return self._units.explain_unknown(channels)

    def _take(self, text: str) -> list[Floats]:
        if len(text) > MAX_LINE_BYTES:
            return self._unknown(text, f"is longer than {MAX_LINE_BYTES:,} bytes")
        text = text.removeprefix("\ufeff")
        if not (text := text if self.reading.pattern else unwrap(text)).strip(' \t,;"'):
            return []
        if self._layout:
            return self._read(text, self._layout)
        layout = self._search.add(text)
        return self._adopt(layout) if layout else []

    def _adopt(self, layout: Layout) -> list[Floats]:
        self._layout = layout
        self._unnamed = [place for place in layout.places if layout.slots[place].awaits_label]
        self._check_names(layout)
        damaged, lines = self._search.table(layout)
        return [scan for text in damaged + lines for scan in self._read(text, layout)]

    def _read(self, text: str, layout: Layout) -> list[Floats]:
        if is_comment(text):
            return []
        lines, due, why = layout.lines, max(self._parts, default=-1) + 1, ""
        for place in (*range(due, len(lines)), *range(due)):
            fields = lines[place].cut(text)
            if self._units.unit == "mm":
                self._refuse_thousands(text, fields, layout)
            if misfit := lines[place].misfit(fields):
                why = why or misfit
                continue
            scans = self._convert(text, layout) if place < due else []  # The last scan lost its end.
            self._parts[place] = fields
            return scans + (self._convert(text, layout) if place == len(lines) - 1 else [])
        if lines[0].is_header(text) or not any(map(str.isalnum, text)):
            return []
        self._example = self._example or Unaccounted(text, why, fields)
        return self._unknown(text, why)

    def _convert(self, text: str, layout: Layout) -> list[Floats]:
        parts, self._parts = self._parts, {}
        if len(parts) < len(layout.lines) and not self.frames:
            return []  # The stream was joined in the middle of a scan.
        fields = parts[0] if len(layout.lines) == 1 else layout.join(parts)
        if self._unnamed:
            self._learn_labels(fields, layout)
        values, unit = [], self._units.unit
        for place in layout.places:
            field = fields[place]
            if field.unit and field.unit != unit:
                if not self.frames:
                    self._units.check_stated(field.unit, repr(field.text))
                return self._unknown(text, f"is not all in {unit}")
            values.append(math.nan if field.value is None else field.value)
        if self.frames < CLOCK_SCANS:
            self._refuse_clock(values, layout)
        scan = self._units.to_metres(values)
        self.frames, self._unread = self.frames + 1, ""
        return [scan]

    def _unknown(self, text: str, why: str) -> list[Floats]:
        self.bad_frames += 1
        self._unread = f"{text[:70]!r} {why}"
        self.problem = self.problem or self._unread
        begun = self.frames or not self._search.live  # A port's first line is often only the end of one.
        return [np.full(len(self._layout.places), np.nan, np.float32)] if self._layout and begun else []

    def _learn_labels(self, fields: Sequence[Field], layout: Layout) -> None:
        for place in [place for place in self._unnamed if fields[place].number]:
            slot, field = layout.slots[place], fields[place]
            slot.field, slot.name, slot.awaits_label = field, field.label or slot.name, False
            self._unnamed.remove(place)
            self._units.check_stated(field.unit, repr(field.text))
            self._check_names(layout)

    def _check_names(self, layout: Layout) -> None:
        for slot in layout.slots:
            if slot.is_range or slot.tag:
                name = slot.name or slot.field.text
                self._units.check_stated(unit_in(name), f"The column {name!r}")
        angles, names = self.reading.angles_for(len(layout.places)), layout.names
        if angles and (channel := disagreement(names, angles)) is not None:
            raise layout.refusal(
                f"has a range named {names[channel]!r}, which --angles points at {signed(angles[channel]):g} degrees",
                "Angles run clockwise from ahead, so the left is negative. Change --angles, or the name",
            )

    def _refuse_clock(self, values: list[float], layout: Layout) -> None:
        self._first_scans.append(values)
        if len(self._first_scans) < CLOCK_SCANS or self.reading.columns or len(values) < 2:
            return
        counting = [k for k, column in enumerate(zip(*self._first_scans, strict=True)) if _counts(column)]
        if counting in ([0], [len(values) - 1]) and not is_range(layout.names[counting[0]]):
            raise layout.refusal(f"has a field {layout.places[counting[0]] + 1} that counts like a clock or an index")

    def _refuse_thousands(self, text: str, fields: Sequence[Field], layout: Layout) -> None:
        for slot, field in zip(layout.slots, fields, strict=False):
            if len(field.text) > 4 and slot.is_range and _GROUPED.fullmatch(field.text):
                raise InputError(
                    f"In the line {text[:60]!r}, {field.text!r} may be thousands or decimals. "
                    "Save it without separators for thousands, or check --unit."
                )


def _counts(values: Sequence[float]) -> bool:
    """Whether they rise evenly, or count and start again from 0 or 1."""
    steps = [after - before for before, after in pairwise(values)]
    in_rounds = all(step == 1 or after in (0, 1) for step, after in zip(steps, values[1:], strict=True))
    return all(0 < step <= 1.25 * min(steps) for step in steps) or (in_rounds and 1 in steps and 0 not in steps)
