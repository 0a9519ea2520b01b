"""Which fields of a line are the ranges."""

import re
from collections import Counter
from collections.abc import Sequence

from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError

from .fields import Field

_BOOKKEEPING = re.compile(r"(t|ts|time|timestamp|date|ms|millis|micros|index|id|step|seq|frame|scan)?([\W_].*)?")
_UNIT = re.compile(r"[\W_](mm|cm|m)\W*$")


def unit_in(name: str) -> str:
    """The unit that a name such as "front_mm" or "Left (cm)" states, if any."""
    match = _UNIT.search(name)
    return match[1] if match else ""


class Columns:
    """`wanted` lists numbers from 1, names, and spans of either. `count` is the number of channels, or 0 if open."""

    def __init__(self, wanted: str | None, count: int) -> None:
        self._wanted = [word.strip().lower() for word in wanted.strip(", ").split(",")] if wanted else []
        self.count = count
        self.miscounts: Counter[int] = Counter()  # Lines with another number of ranges, by that number.
        spans = [word.split("-") for word in self._wanted]
        if spans and all(len(span) <= 2 and all(end.isdecimal() and len(end) < 9 for end in span) for span in spans):
            ends = [(int(span[0]), int(span[-1])) for span in spans]
            if min(map(min, ends)) < 1:
                raise InputError("--columns counts from 1, so there is no column 0.")
            self.count = sum(abs(last - first) + 1 for first, last in ends)
            if self.count > MAX_CHANNELS:
                raise InputError(f"--columns picks {self.count:,} channels, and the limit is {MAX_CHANNELS}.")
            if count not in (0, self.count):
                raise InputError(f"--columns picks {self.count} channels, but --angles lists {count}.")

    def choose(self, fields: Sequence[Field], header: Sequence[str]) -> tuple[int, ...] | str:
        """The places of the ranges in this line, or why it has none."""
        names = [field.label or (header[k] if k < len(header) else None) for k, field in enumerate(fields)]
        if self._wanted:
            chosen: list[int] = []
            for word in self._wanted:
                ends = [_place(end.strip(), names) for end in ([word] if word in names else word.split("-", 1))]
                if ends[0] is None or ends[-1] is None:
                    return f"it has no column {word!r}"
                step = 1 if ends[0] <= ends[-1] else -1
                chosen += range(ends[0], ends[-1] + step, step)
            if any(fields[k].value is None for k in chosen):
                return "a chosen column does not hold a range"
        else:
            # An empty field at the end is a trailing separator, unless the header names it.
            last = max((k for k, field in enumerate(fields) if field.text or names[k]), default=-1)
            chosen = [k for k in range(last + 1) if fields[k].value is not None and not _is_bookkeeping(names[k])]
        if not chosen or self.count not in (0, len(chosen)):
            self.miscounts[len(chosen)] += bool(chosen)
            wanted = f", but --angles lists {self.count} (--columns picks some)" if chosen else ""
            return f"it holds {len(chosen)} ranges{wanted}"
        return tuple(chosen)


def _place(word: str, names: Sequence[str | None]) -> int | None:
    if word.isdecimal():
        return int(word) - 1 if len(word) < 9 and 1 <= int(word) <= len(names) else None
    return next((k for k, name in enumerate(names) if name and word in (name, *re.split(r" ?[()]", name))), None)


def _is_bookkeeping(name: str | None) -> bool:
    # "T" alone is as likely to be a sensor on top as the time.
    return name not in (None, "t") and bool(_BOOKKEEPING.fullmatch(name or ""))
