"""Lines of ranges, as sketches print them and spreadsheets save them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from raydrive.sim.arrays import Floats
from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError

from .columns import Columns, unit_in
from .fields import Field, cut
from .options import Reading
from .units import Units

MAX_LINE_BYTES = 16_384
LEARNING_LINES = 200
AGREEING_LINES = 3
AGREEING_BARE_NUMBERS = 40  # A boot banner may print a number on each of many lines.


class Shape(NamedTuple):
    """What whole lines have in common. Text has no checksum, so this is all that tells a damaged line."""

    labels: tuple[str, ...]
    chosen: tuple[int, ...]


class TextParser:
    """`frames` counts the lines that were scans, and `bad_frames` those dropped. `problem` describes the first."""

    def __init__(self, reading: Reading) -> None:
        reading.refuse_unused("text", *vars(reading).keys() - {"mask"})
        self.frames = self.bad_frames = 0
        self.problem = ""
        self._units = Units(reading)
        self._columns = Columns(reading.columns, len(reading.listed_angles or ()))
        try:
            self._pattern = re.compile(reading.pattern) if reading.pattern else None
        except re.error as error:
            raise InputError(f"--pattern is not a regular expression: {error}.") from None
        self._tail = b""
        self._skipping = False
        self._header: list[str] = []
        self._shapes: Counter[Shape] = Counter()
        self._shape: Shape | None = None
        self._held: list[tuple[str, Sequence[Field]]] = []  # Lines that came before the shape was known.
        self._to_learn = LEARNING_LINES

    def skip_line(self) -> None:
        """Ignore all up to the next line's start, as when joining a stream at an unknown place."""
        self._tail, self._skipping = b"", True

    def feed(self, chunk: bytes, *, patient: bool = False) -> list[Floats]:
        """`patient` is for files, where scans can wait until many lines have shown what the usual one is like."""
        *lines, self._tail = (self._tail + chunk).replace(b"\r", b"\n").split(b"\n")
        if self._skipping and lines:
            del lines[0]
            self._skipping = False
        if len(self._tail) > MAX_LINE_BYTES:
            if not self._skipping:
                self._drop("", f"a line is longer than {MAX_LINE_BYTES:,} bytes")
            self.skip_line()
        scans: list[Floats] = []
        for raw in filter(None, lines):
            line = raw.decode(errors="replace").removeprefix("\ufeff")
            if len(raw) > MAX_LINE_BYTES:
                self._drop("", f"a line is longer than {MAX_LINE_BYTES:,} bytes")
            elif line.strip(' \t,;"'):
                fields = cut(line, self._pattern)
                if self._to_learn > 0 or self._shape is None:
                    self._learn(line, fields, patient)
                elif not line.startswith("#"):
                    self._held.append((line, fields))
                if self._shape:
                    self._release(self._shape, scans)
        return scans

    def finish(self) -> list[Floats]:
        """The scans that are left at the end of a file."""
        scans = self.feed(b"\n", patient=True)
        if self._shapes:
            self._release(self._shape or self._shapes.most_common(1)[0][0], scans)
        return scans

    def _learn(self, line: str, fields: Sequence[Field], patient: bool) -> None:
        readings = sum(field.value is not None and bool(field.text) for field in fields)
        names = [field.text.lstrip("# ").lower() for field in fields]
        if not self._shapes and len(names) >= len(self._header) and _is_header(fields):
            self._header = names
        elif not line.startswith("#") and (readings or self._shapes):
            chosen = self._columns.choose(fields, self._header if len(self._header) > 1 else [])
            if isinstance(chosen, str):
                self._drop(line, chosen)
                return
            if len(chosen) > MAX_CHANNELS:
                raise InputError(f"A line holds {len(chosen):,} ranges, and the limit is {MAX_CHANNELS}.")
            self._shapes[Shape(tuple(field.label for field in fields), chosen)] += 1
            self._held.append((line, fields))
            self._to_learn -= 1
            self._settle(patient)

    def _settle(self, patient: bool) -> None:
        shape, votes = self._shapes.most_common(1)[0]
        needed = 1 if self._columns.count else AGREEING_LINES if len(shape.chosen) > 1 else AGREEING_BARE_NUMBERS
        ready = self._to_learn <= 0 or (votes >= needed and not patient)
        if ready and len(shape.chosen) == len((self._shape or shape).chosen):
            self._shape = shape

    def _release(self, shape: Shape, scans: list[Floats]) -> None:
        for line, fields in self._held:
            if len(fields) != len(shape.labels):
                self._drop(line, f"it has {len(fields)} fields, and most lines have {len(shape.labels)}")
                continue
            labels, values, units, _ = zip(*fields, strict=True)
            ranges = [values[index] for index in shape.chosen]
            if labels != shape.labels or None in ranges:
                self._drop(line, "a field is not a range, or has another label than on most lines")
                continue
            if any(units) or self._to_learn > 0 or not self.frames:
                self._check_units(fields, shape)
            if self._units.unit == "mm" and self._grouped(line, fields, shape):
                raise InputError(f"In {line[:60]!r}, a comma may mark thousands or decimals. Save it without grouping.")
            scans.append(self._units.to_metres(ranges))
            self.frames += 1
        self._held.clear()

    @staticmethod
    def _grouped(line: str, fields: Sequence[Field], shape: Shape) -> bool:
        return (
            line.count(",") > 0
            and ('"' in line or ";" in line or "\t" in line)
            and any(fields[index].may_be_grouped for index in shape.chosen)
        )

    def _check_units(self, fields: Sequence[Field], shape: Shape) -> None:
        for index in shape.chosen:
            self._units.check_stated(fields[index].unit, repr(fields[index].text))
            for name in (*self._header[index : index + 1], fields[index].label):
                self._units.check_stated(unit_in(name), f"The column {name!r}")

    def _drop(self, line: str, reason: str) -> None:
        self.bad_frames += 1
        self.problem = self.problem or (f"{line[:70]!r}: {reason}" if line else reason)


def _is_header(fields: Sequence[Field]) -> bool:
    """Names, or names with a number each, such as "Sensor 1", which count up as no scan would."""
    filled = [field for field in fields if field.text]
    numbered = [field for field in filled if field.value is not None]
    counting = [field.value for field in numbered] in (list(range(len(numbered))), list(range(1, len(numbered) + 1)))
    return bool(filled) and counting and len(numbered) != 1 and all(field.label for field in numbered)
