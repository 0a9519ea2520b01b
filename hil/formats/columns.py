"""The fields that a user picks with --columns."""

import re
from collections.abc import Sequence

from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError

AS_SHOWN = "fields:"  # In front of numbers, it says that a tag such as SCAN has been counted.


class Columns:
    """`wanted` lists numbers from 1, names, and spans of either. `count` is the number of channels, or 0 if open."""

    def __init__(self, wanted: str | None, count: int) -> None:
        wanted = (wanted or "").strip().lower()
        self.as_shown, wanted = wanted.startswith(AS_SHOWN), wanted.removeprefix(AS_SHOWN)
        if self.as_shown and not wanted.strip(", "):
            raise InputError(f"--columns needs numbers after {AS_SHOWN}, such as {AS_SHOWN}2-4.")
        self.wanted = [word.strip() for word in wanted.strip(", ").split(",")] if wanted else []
        self.count = count
        spans = [word.split("-") for word in self.wanted]
        self.by_name = bool(spans) and not any(len(span) > 1 or span[0].isdecimal() for span in spans)
        if spans and all(len(span) <= 2 and all(end.isdecimal() and len(end) < 9 for end in span) for span in spans):
            ends = [(int(span[0]), int(span[-1])) for span in spans]
            if min(map(min, ends)) < 1:
                raise InputError("--columns counts from 1, so there is no column 0.")
            self.count = sum(abs(last - first) + 1 for first, last in ends)
            if self.count > MAX_CHANNELS:
                raise InputError(f"--columns picks {self.count:,} channels, and the limit is {MAX_CHANNELS}.")
            if count not in (0, self.count):
                raise InputError(f"--columns picks {self.count} channels, but --angles lists {count}.")

    def pick(self, names: Sequence[str]) -> list[int]:
        """The places of the wanted fields among these. Raises `KeyError` with a word that fits none."""
        names, places = [name.lower() for name in names], list[int]()
        for word in self.wanted:
            ends = [_places(end.strip(), names) for end in ([word] if word in names else word.split("-", 1))]
            if not all(ends):
                raise KeyError(word)
            first, last = ends[0][0], ends[-1][-1]
            step = 1 if first <= last else -1
            places += ends[0] if len(ends) == 1 else range(first, last + step, step)
        return places


def _places(word: str, names: Sequence[str]) -> list[int]:
    if word.isdecimal():
        return [int(word) - 1] if len(word) < 9 and 1 <= int(word) <= len(names) else []
    if word in names:
        return [names.index(word)]
    return [k for k, name in enumerate(names) if word and word in re.split(r" ?[()\[\].]", name)]
