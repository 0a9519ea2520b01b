"""Lines of ranges, as sketches print them and spreadsheets save them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from .columns import Columns, unit_in
from .fields import Field, cut
from .options import Reading
from .parser import Parser
from .shapes import Shape, Shapes
from .units import Units

MAX_LINE_BYTES = 16_384
MISCOUNTED_LINES = 5
_GROUPED = re.compile(r"([1-9]\d?[, \xa0\u202f']|[1-9]\.)\d{3}")


class TextParser(Parser):
    """`frames` counts the lines that were scans, and `bad_frames` those dropped. `problem` describes the first."""

    takes_commands = True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        reading.refuse_unused("text", *vars(reading).keys() - {"mask"})
        self.frames = self.bad_frames = 0
        self.problem = ""
        self._units = Units(reading)
        self._columns = Columns(reading.columns, len(reading.listed_angles or ()))
        self._shapes = Shapes(self._columns)
        try:
            self._pattern = re.compile(reading.pattern) if reading.pattern else None
        except re.error as error:
            raise InputError(f"--pattern is not a regular expression: {error}.") from None
        self._tail = b""
        self._skipping = False
        self._learning = True
        self._held: list[tuple[str, Sequence[Field]]] = []  # Lines that came before the usual shape was known.

    @staticmethod
    def recognises(data: bytes) -> bool:
        text = data.decode(errors="replace")
        return sum(c.isspace() or (c.isprintable() and c != "\ufffd") for c in text) > 0.8 * len(text)

    def feed_file(self, chunks: Iterable[bytes]) -> Iterator[list[Floats]]:
        yield from (self.feed(chunk, patient=True) for chunk in chunks)
        yield self.finish()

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
            lines += [self._tail] * (not self._skipping)
            self.skip_line()
        scans: list[Floats] = []
        for raw in filter(None, lines):
            line = raw.decode(errors="replace").removeprefix("\ufeff")
            if len(raw) > MAX_LINE_BYTES:
                self._drop(line, f"it is longer than {MAX_LINE_BYTES:,} bytes")
            elif line.startswith("#") and not line.startswith("#N/A"):
                self._shapes.take_header(cut(line.lstrip("# "), self._pattern))
            elif line.strip(' \t,;"'):
                self._take(line, patient)
                scans += self._release()
        return scans

    def finish(self) -> list[Floats]:
        """The scans that are left at the end of a file."""
        scans = self.feed(b"\n", patient=True)
        self._shapes.settle(at_last=True)
        return scans + self._release()

    def refuse_miscount(self, at_last: bool) -> None:
        """Refuse angles that fit no line. Lines with too few numbers may be a boot banner, so they wait `at_last`."""
        listed = self._columns.count
        for held, lines in self._columns.miscounts.most_common(1):
            if not self.frames and lines >= MISCOUNTED_LINES and (held > listed or at_last):
                cure = "Give an angle for each" + (", or pick some with --columns" if held > listed else "")
                raise InputError(f"Each line holds {held} ranges, but --angles lists {listed}. {cure}.")

    def explain_unknown(self, channels: Iterable[int]) -> str:
        return self._units.explain_unknown(channels)

    def _take(self, line: str, patient: bool) -> None:
        fields, shapes = cut(line, self._pattern), self._shapes
        if not fields:
            self._drop(line, "it does not match --pattern" if self._pattern else "it cannot be split into fields")
        elif not self._learning:
            self._held.append((line, fields))
        elif not shapes.take_header(fields):
            if reason := shapes.vote(fields):
                self._drop(line, reason)
                return
            self._held.append((line, fields))
            self._learning = shapes.learning
            if not (patient and self._learning):
                shapes.settle(at_last=not self._learning)

    def _release(self) -> list[Floats]:
        if not (shape := self._shapes.usual):
            return []
        held, self._held = self._held, []
        return [scan for line, fields in held if (scan := self._convert(line, fields, shape)) is not None]

    def _convert(self, line: str, fields: Sequence[Field], shape: Shape) -> Floats | None:
        labels, values, units, texts = zip(*fields, strict=True)
        if labels != shape.labels:
            # A line with a label of its own above a header is a title, such as "Run 3".
            if self.frames or not shape.header:
                alike = len(labels) == len(shape.labels)
                wrong = "its labels differ from most lines'" if alike else f"it has {len(labels)} fields"
                self._drop(line, wrong if alike else f"{wrong}, and most lines have {len(shape.labels)}")
            return None
        ranges = [values[index] for index in shape.chosen]
        if None in ranges:
            self._drop(line, f"{texts[shape.chosen[ranges.index(None)]]!r} is not a range")
            return None
        if not self.frames:
            self._check_units(fields, shape)
        elif any(units) and any(units[index] not in ("", self._units.unit) for index in shape.chosen):
            self._drop(line, f"it is not all in {self._units.unit}")
            return None
        scan = self._units.to_metres(ranges)
        if self._units.unit == "mm" and not "".join(texts).isdecimal():
            for index, text in enumerate(texts):
                if (index in shape.chosen or values[index] is None) and _GROUPED.fullmatch(text):
                    raise InputError(
                        f"In the line {line[:60]!r}, {text!r} may be thousands or decimals. "
                        "Save it without separators for thousands, or check --unit."
                    )
        self.frames += 1
        return scan

    def _check_units(self, fields: Sequence[Field], shape: Shape) -> None:
        for index in shape.chosen:
            self._units.check_stated(fields[index].unit, repr(fields[index].text))
            for name in (*shape.header[index : index + 1], fields[index].label):
                self._units.check_stated(unit_in(name), f"The column {name!r}")

    def _drop(self, line: str, reason: str) -> None:
        self.bad_frames += 1
        self.problem = self.problem or f"{line[:70]!r}: {reason}"
