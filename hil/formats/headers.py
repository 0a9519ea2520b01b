"""Telling a table's header from its title and its rows."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from .fields import SPACES, cut, separator_of, split
from .names import is_range

_UNIT = re.compile(r"[(\[]?([mc]?m|in|[mu]?s|sec|deg|v|-|)[)\]]?", re.IGNORECASE)


def header_in(lines: Sequence[str], separator: str) -> list[str]:
    """The names in the last of these lines that can be a header, with the units from a row below it."""
    header: list[str] = []
    for line in lines:
        names = _names(line.lstrip("# ") if line[:2] != f"#{separator}" or separator == SPACES else line, separator)
        if names and len(names) == len(header) and all(map(_UNIT.fullmatch, names)):
            header = [
                f"{name} ({unit.strip('()[]')})" if unit else name for name, unit in zip(header, names, strict=True)
            ]
        elif names and (not header or not line.startswith("#")):
            header = names
    return header


def is_numbered_header(line: str, separator: str) -> bool:
    """Numbers that step as no scan would: the "0,1,2" of pandas, or angles such as "-30,0,30"."""
    fields = [field for field in cut(line, separator, table=True) if field.text]
    numbers = [field.value or 0 for field in fields if field.number]
    steps = {after - before for before, after in pairwise(numbers)}
    if len(numbers) < 3 or len(steps) != 1 or (step := steps.pop()) <= 0:
        return False
    return numbers[0] < -1 or (numbers[0] in (0, 1) and step == 1 and numbers[-1] > 1 + 2 * numbers[0])


@lru_cache(maxsize=64)  # The same lines are looked at again for each row, until the layout is found.
def _names(line: str, separator: str) -> list[str]:
    if separator_of(line) != separator:
        return []
    if separator == SPACES:
        line = re.sub(r" +(?=[(\[])", "\xa0", line.strip())  # "front (mm)" is one name.
    names = [name.replace("\xa0", " ").strip()[:200] for name in split(line, separator)]
    if is_numbered_header(line, separator):
        return names
    if any(field.number and not field.label for field in cut(line, separator, table=True)):
        return []
    if separator == SPACES:  # Any sentence has words between spaces, as "Time of flight" has.
        return names if any(is_range(name) or name[-1:].isdecimal() for name in names) else []
    return names if sum(map(bool, names)) > 1 or any(map(is_range, names)) else []
