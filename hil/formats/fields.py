"""One line of text, cut into fields. No character that could be part of a number is left out."""

import csv
import json
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

SEPARATORS = ";\t|,"  # In this order, so that a comma beside any of the others is a decimal comma.
SPACES = " "
LONGEST_CACHED = 128

_CLEAR = r"out[ _]of[ _]range|no[ _]echo|oor|clear|\+?inf(?:inity)?"
_UNKNOWN = r"time[ _]?out|null|none|-?nan|#?n/?a|ovf|error|err|unknown|-inf|-+"
_FAILED = r"(?:0|-1|655[\d.]+)(?: ?[mc]?m)? +time[ _]?out"  # After any other number, the word is the next field.
_UNIT = r"[mc]m|(?-i:m)|in|inch|inches"  # "M" is a sensor in the middle.
_NUMBER = r"[-+]?(?:[0-9]{1,30}(?:[.,][0-9]*+)?|\.[0-9]++)(?:e[-+]?[0-9]+)?"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?: ?[ap]m|z| ?[-+]\d\d:?\d\d)?"
_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
_OTHER = rf"(?:{_DATE})(?:[t ]{_CLOCK})?|{_CLOCK}|{_NUMBER}(?: ?(?:[muµ]s|hz|deg|°c?|%|mv|ma|rpm)|[vs]| [vs]$)"
_WORD = r"[^\W\d][\w.()\[\]#/'-]{0,40}+"
_LABEL = (
    rf"(?P<name>{_WORD}(?: [(\[]?{_WORD}){{0,6}}(?: #?\d{{1,3}}(?: \(\w+\))?)?|[-+]?\d{{1,3}}(?:°| ?deg)?) *[:=] *"
    rf"|(?P<word>{_WORD}(?: {_WORD})??) +"
)
_FIELD = re.compile(
    rf"(?:{_LABEL})??(?:(?P<clear>{_CLEAR})|(?P<unknown>{_UNKNOWN})|(?P<other>{_OTHER})"
    rf"|(?P<failed>{_FAILED})|(?P<number>{_NUMBER})(?: *(?P<unit>{_UNIT}))?)(?!\S| +[:=])|\S+",
    re.IGNORECASE,
)
_MONITOR_STAMP = re.compile(rf"\s*(?:\[(?:(?:{_DATE})[t ])?{_CLOCK}\]|{_CLOCK} *-?>) *", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


class Field(NamedTuple):
    text: str
    label: str = ""
    value: float | None = None  # In the line's own unit, inf or nan. None if this is no reading.
    unit: str = ""
    number: bool = False  # The reading is written in digits, not as a word.
    stray: bool = False  # It holds digits that are not a reading, a time or another quantity.


def is_comment(line: str) -> bool:
    return line.startswith("#") and not line.startswith("#N/A")


def unwrap(line: str) -> str:
    """Without the time that a serial monitor puts in front, or brackets round the whole."""
    if stamp := _MONITOR_STAMP.match(line):
        line = line[stamp.end() :]
    body = line.strip()
    return body[1:-1] if body[:1] + body[-1:] in ("<>", "()") else line


def separator_of(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "", line.rstrip(" \t;|"))
    return next((mark for mark in SEPARATORS if mark in unquoted), SPACES)


def split(line: str, separator: str | None = None) -> list[str]:
    return next(csv.reader([line], delimiter=separator or separator_of(line), skipinitialspace=True), [])


def cut(line: str, separator: str, pattern: re.Pattern[str] | None = None, *, table: bool = False) -> list[Field]:
    """Empty fields are kept, so that a line that lost its end has fewer. In a `table`, each cell is one field."""
    if pattern:
        return [_whole(text) for match in pattern.finditer(line) for text in match.groups("") or [match[0]]]
    if line.lstrip()[:1] in ("{", "["):
        try:
            return _flatten(json.loads(line, parse_int=float), "")
        except (ValueError, RecursionError):
            pass
    if separator == SPACES:
        return _scan(line.replace('"', " ").rstrip(" \t;|"))
    cells = split(line, separator)
    if table:
        return [_text(field.text) if field.label else field for field in map(_whole, cells)]
    return [field for cell in cells for field in _cell(cell)]


def show(fields: Sequence[Field], roles: Sequence[str] = ()) -> str:
    """The fields as `--columns` counts them, one to a line, each with what it was taken for."""
    roles = [*roles, *[""] * len(fields)]
    rows = [f"  {k + 1:>3}  {field.text[:40]!r:<16} {roles[k]}".rstrip() for k, field in enumerate(fields[:40])]
    return "\n".join(rows + [f"  and {len(fields) - 40:,} more"] * (len(fields) > 40))


def _scan(text: str) -> list[Field]:
    return list(map(_field, _FIELD.finditer(text)))


def _field(match: re.Match[str]) -> Field:
    text, label = match[0], match["name"] or match["word"] or ""
    if number := match["number"]:
        return Field(text, label, float(number.replace(",", ".")), (match["unit"] or "").lower(), number=True)
    if match["clear"] or match["unknown"] or match["failed"]:
        return Field(text, label, math.inf if match["clear"] else math.nan)
    return Field(text, label) if match["other"] else _text(text)


def _text(text: str) -> Field:
    return Field(text, stray=bool(_DIGIT.search(text)))


def _cell(cell: str) -> Sequence[Field]:
    return _short_cell(cell) if len(cell) <= LONGEST_CACHED else _short_cell.__wrapped__(cell)


@lru_cache(maxsize=2**14)
def _short_cell(cell: str) -> Sequence[Field]:
    fields = _scan(cell := cell.strip())
    readings = [field for field in fields if field.value is not None]
    # "1 200", or the "5 cm right: 51" that a decimal comma leaves, cannot be told from two readings.
    if len(fields) > 1 and (not readings or (len(readings) > 1 and not all(field.label for field in readings))):
        return [Field(cell, stray=bool(readings) or any(field.stray for field in fields))]
    return fields or [Field("", value=math.nan)]


def _whole(cell: str) -> Field:
    fields = _cell(cell)
    return fields[0] if len(fields) == 1 else _text(cell.strip())


def _flatten(value: object, label: str) -> list[Field]:
    if isinstance(value, dict):
        return [field for key, item in value.items() for field in _flatten(item, f"{label}.{key}" if label else key)]
    if isinstance(value, list):
        return [field for k, item in enumerate(value) for field in _flatten(item, f"{label}[{k}]" if label else "")]
    field = _whole(str(value).removesuffix(".0"))
    return [(_text(field.text) if field.label else field)._replace(label=label)]
