"""What each field of a scan is for. Text has no checksum, so this is all that tells a damaged line from a good one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError

from ..devices import Fields
from .columns import AS_SHOWN, Columns
from .fields import SPACES, Field, cut, separator_of, show
from .headers import header_in
from .names import is_counter, is_direction, is_other, is_range


class Unaccounted(InputError):
    """A line whose numbers cannot all be accounted for. It may yet be only a part of a boot banner."""

    def __init__(self, line: str, why: str, fields: Sequence[Field], roles: Sequence[str] = (), cure: str = "") -> None:
        cure = cure or "Pick the ranges with --columns, or describe the line with --pattern"
        super().__init__(f"The line {line[:70]!r} {why}. {cure}. Its fields are:\n{show(fields, roles)}")


@dataclass(eq=False, slots=True)
class Slot:
    field: Field  # As it was in the line that set the layout.
    name: str  # Its label, or its column's name.
    is_range: bool = False
    free: bool = False  # Its name or --columns accounts for whatever it holds.
    awaits_label: bool = False  # It has held only words, which may have stood in for its label.
    tag: bool = False  # It tells this kind of line from others, so it never changes.

    @property
    def role(self) -> str:
        kind = "a range" if self.is_range else "not understood" if self.field.stray and not self.free else "no range"
        return f"{kind} ({self.name})" if self.name and not self.field.label else kind

    def holds(self, field: Field) -> bool:
        mine = self.field
        if self.is_range:
            # "Out of range" is often printed in place of the label as well as the number.
            lost_label = not field.number and mine.label.startswith(field.label)
            found_label = self.awaits_label and field.label.startswith(mine.label) and not is_other(field.label)
            return field.value is not None and (field.label == mine.label or lost_label or found_label)
        if self.tag:
            return field.text == mine.text
        if self.free:
            return field.label == mine.label or not (mine.number and field.number)
        return not (field.number or (field.stray and not (self.name and _is_word(field))))


class Line:
    """One kind of line: how it is cut, and a slot for each field."""

    def __init__(self, text: str, above: Sequence[str], pattern: re.Pattern[str] | None) -> None:
        self.text, self._pattern, self._separator = text, pattern, separator_of(text)
        self._above = above
        header = header_in(above, self._separator) if not pattern and _is_bare(cut(text, self._separator)) else []
        self.header: list[str] = []
        self.misfit_header: list[str] = []
        fields = self._cut_first(header)
        filled = _without_empty_end([field.text for field in fields])
        if header and (filled > len(header) or not self._only_notes(header[len(fields) :])):
            self.misfit_header, fields = header, self._cut_first([])
        names = self.header + [""] * len(fields)
        self.slots = [Slot(field, field.label or name) for field, name in zip(fields, names, strict=False)]

    def cut(self, text: str) -> list[Field]:
        fields = cut(text, self._separator, self._pattern, table=bool(self.header))
        if self.tagged and fields and (label := fields[0].label):
            rest = fields[0].text.removeprefix(label).lstrip(" :=")
            fields[:1] = Field(label), fields[0]._replace(text=rest, label="")
        return fields

    def misfit(self, fields: list[Field]) -> str:
        """Why these fields are not this kind of line, or nothing if they are."""
        slots = self.slots
        if len(fields) != len(slots) and not self._is_only_ragged(fields):
            return f"has {len(fields)} fields, not {len(slots)}"
        for slot, field in zip(slots, fields, strict=False):
            if not ((field.number and slot.is_range and field.label == slot.field.label) or slot.holds(field)):
                place = slots.index(slot) + 1
                return f"has {field.text[:40]!r} in field {place}, where a scan has {slot.field.text[:40]!r}"
        return ""

    def is_header(self, text: str) -> bool:
        return bool(self.header) and text in self._above and bool(header_in([text], self._separator))

    def resembles(self, text: str) -> bool:
        """Whether a line that does not fit was meant as a scan, and not as a title or a header."""
        labels = {slot.field.label for slot in self.slots}
        numbers = sum(field.number and field.label in labels for field in self.cut(text))
        return 2 * numbers > sum(slot.field.number for slot in self.slots) > 1

    def _cut_first(self, header: list[str]) -> list[Field]:
        self.header = header
        self.tagged = _has_tag(cut(self.text, self._separator, self._pattern, table=bool(header)))
        return self.cut(self.text)

    def _is_only_ragged(self, fields: Sequence[Field]) -> bool:
        """Whether the fields that this row has more or fewer of are empty, or a table's notes."""
        missing, spare = self.slots[len(fields) :], self.header[len(self.slots) :]
        if missing:
            return bool(self.header) and not any(slot.is_range for slot in missing)
        notes = len(spare) if all(map(is_other, spare)) else 0
        return not any(field.text for field in fields[len(self.slots) + notes :])

    def _only_notes(self, names: Sequence[str]) -> bool:
        """Whether a row may leave out these last columns."""
        return all(not name or (is_other(name) and self._separator != SPACES) for name in names)


class Layout:
    """The lines of one scan, which are several if each sensor has its own, and the slots of its channels."""

    def __init__(self, lines: Sequence[Line], columns: Columns) -> None:
        self.lines = lines
        self.slots = [slot for line in lines for slot in line.slots]
        for line in lines:
            _account(line)
        self.places = self._pick(columns) if columns.wanted else self._check()
        ranges = [self.slots[place] for place in self.places]
        if not any(slot.field.number and not slot.field.label for slot in ranges):
            for slot in ranges:
                slot.awaits_label = not slot.field.number
        if len(self.places) > MAX_CHANNELS:
            raise InputError(f"A line holds {len(self.places):,} ranges, and the limit is {MAX_CHANNELS}.")
        if not self.places:
            raise self.refusal("holds no range")
        if columns.count not in (0, len(self.places)):
            why = f"holds {len(self.places)} ranges, but --angles lists {columns.count}"
            raise self.refusal(why, "Give an angle for each, or pick some with --columns")

    @property
    def names(self) -> list[str]:
        return [self.slots[place].name for place in self.places]

    @property
    def fields(self) -> Fields:
        shown = [
            f"{k + 1} {slot.name or slot.field.text * (not slot.is_range)}".strip() for k, slot in enumerate(self.slots)
        ]
        others = [shown[k] for k, slot in enumerate(self.slots) if not slot.is_range and slot.field.text]
        return Fields([shown[place] for place in self.places], others)

    def join(self, parts: dict[int, list[Field]]) -> list[Field]:
        """The fields of a scan, from those of its lines that came."""
        rows = (
            [*parts.get(k, ()), *[Field("")] * len(line.slots)][: len(line.slots)] for k, line in enumerate(self.lines)
        )
        return [field for row in rows for field in row]

    def refusal(self, why: str, cure: str = "") -> Unaccounted:
        fields, roles = [slot.field for slot in self.slots], [slot.role for slot in self.slots]
        return Unaccounted(" / ".join(line.text for line in self.lines), why, fields, roles, cure)

    def _pick(self, columns: Columns) -> list[int]:
        try:
            places = columns.pick([slot.name for slot in self.slots])
        except KeyError as word:
            raise self.refusal(f"has no column {word}", "Check --columns") from None
        for place in places:
            if self.slots[place].field.value is None:
                raise self.refusal(f"has no range in field {place + 1}", "Check --columns")
        if self.lines[0].tagged and not columns.as_shown:
            self._refuse_two_counts(columns, places)
        chosen = set(places)
        for place, slot in enumerate(self.slots):
            slot.is_range, slot.free = place in chosen, place not in chosen
        return places

    def _refuse_two_counts(self, columns: Columns, places: list[int]) -> None:
        """Numbers may or may not count a leading tag. If both ways pick ranges, either could be a shifted rig."""
        try:
            others = [place + 1 for place in columns.pick([slot.name for slot in self.slots[1:]])]
        except KeyError:
            return
        if others != places and all(self.slots[place].field.value is not None for place in others):
            counted, skipped = (AS_SHOWN + ",".join(str(place + 1) for place in way) for way in (places, others))
            raise self.refusal(
                f"starts with {self.slots[0].field.text!r}, and --columns picks other ranges if that counts as a field",
                f"Give --columns {counted} if you counted it, or --columns {skipped} if you did not",
            )

    def _check(self) -> list[int]:
        """The places of the ranges, if nothing else on the line might be one."""
        places = [place for place, slot in enumerate(self.slots) if slot.is_range]
        for place, slot in enumerate(self.slots):
            field = slot.field
            if slot.is_range or slot.free:
                continue
            between = bool(places) and places[0] < place < places[-1] and not slot.name and _is_word(field)
            pointing = is_range(slot.name) or (bool(re.search("[:=]", field.text)) and is_direction(field.text))
            if not slot.holds(field) or between or pointing:
                raise self.refusal(f"has {field.text[:40]!r} in field {place + 1}, which may be meant as a range")
        labelled = {bool(slot.field.label) for slot in self.slots if slot.is_range and slot.field.number}
        several = sum(any(slot.is_range for slot in line.slots) for line in self.lines) > 1
        if len(labelled) > 1 or (several and False in labelled):
            raise self.refusal("has labels on only some of its numbers")
        if re.fullmatch(r"[^,]*\d,\d+ ?[mc]?m", self.lines[0].text) and len(places) == 2:
            raise self.refusal("may hold two ranges, or one with a decimal comma")
        if sum(map(is_range, header := self.lines[0].misfit_header)) > 1:
            raise self.refusal(f"does not fit the {len(header)} names in the header above it")
        return places


def _account(line: Line) -> None:
    """Every reading is a range, unless its name says otherwise or it is only a separator at the end."""
    end = _without_empty_end([slot.field.text or slot.name for slot in line.slots])
    leading = not line.header
    for place, slot in enumerate(line.slots):
        field = slot.field
        unnamed = bool(line.header) and not slot.name and (place == 0 or not field.text)  # As pandas saves its index.
        slot.free = is_other(slot.name) or (unnamed and place == 0)
        slot.is_range = field.value is not None and place < end and not (slot.free or unnamed)
        leading &= not slot.is_range
        slot.tag = leading and not (slot.name or field.stray) and _is_word(field)


def _is_bare(fields: Sequence[Field]) -> bool:
    """Whether a line leaves it to a header to name its numbers."""
    named = bool(fields and fields[0].label) and bool(re.search("[:=]", fields[0].text))
    return not named and any(field.value is not None and not field.label for field in fields)


def _has_tag(fields: Sequence[Field]) -> bool:
    """Whether the first word belongs to the whole line, as in "SCAN 15 150 90", and not to its first number."""
    if len(fields) < 2 or fields[1].label or fields[1].value is None or not fields[1].text:
        return False
    label = fields[0].label
    return label[:1].isalpha() and not is_direction(label) and (is_counter(label) or not is_other(label))


def _is_word(field: Field) -> bool:
    return field.text.lstrip("$[<(")[:1].isalpha()


def _without_empty_end(texts: Sequence[str]) -> int:
    return max((place + 1 for place, text in enumerate(texts) if text), default=0)
