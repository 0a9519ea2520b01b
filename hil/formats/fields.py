"""One line of text, cut into fields. No character that could be part of a number is left out."""

import csv
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

SEPARATORS = ";\t|,"  # In this order, so that a comma beside any of the others is a decimal comma.
SPACES = " "
CACHED_CELLS = 2**13  # Readings recur, and a cell is far cheaper to look up than to cut.

_CLEAR = r"out[ _]of[ _]range|no[ _]echo|oor|clear|\+?inf(?:inity)?"
_CELL_ERROR = r"#N/A|#[A-Z/0]+[!?]"  # A spreadsheet's.
_UNKNOWN = rf"time[ _]?out|null|none|-?nan|n/?a|ovf|error|err|unknown|-inf|-+|{_CELL_ERROR}"
_FAILED = r"(?:0|-1|655[\d.]+)(?: ?[mc]?m)? +time[ _]?out"  # After any other number, the word is the next field.
_UNIT = r"[mc]m|(?-i:m)|in|inch|inches"  # "M" is a sensor in the middle.
_NUMBER = r"[-+]?(?:[0-9]{1,30}(?:[.,][0-9]*+)?|\.[0-9]++)(?:e[-+]?[0-9]+)?"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?: ?[ap]m|z| ?[-+]\d\d:?\d\d)?"
_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
_OTHER = rf"(?:{_DATE})(?:[t ]{_CLOCK})?|{_CLOCK}|{_NUMBER}(?: ?(?:[mu\u03bc]s|hz|deg|°c?|%|mv|ma|rpm)|[vs]| [vs]$)"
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
_PLAIN = re.compile(r"[-\d. ]*")
_DIGIT = re.compile(r"\d")


class Field(NamedTuple):
    text: str
    label: str = ""
    value: float | None = None  # In the line's own unit, inf or nan. None if this is no reading.
    unit: str = ""
    number: bool = False  # The reading is written in digits, not as a word.
    stray: bool = False  # It holds digits that are not a reading, a time or another quantity.


def is_comment(line: str) -> bool:
    return line.startswith("#") and not re.match(_CELL_ERROR, line)


def unwrap(line: str) -> str:
    """With plain digits and spaces, and without a serial monitor's time in front or brackets round the whole."""
    line = unicodedata.normalize("NFKC", line)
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
        body = line.replace('"', " ").rstrip(" \t;|")
        return list(map(_column, body.split())) if _PLAIN.fullmatch(body) else _scan(body)
    cells = split(line, separator)
    if table:
        return list(map(_column, cells))
    return list(chain.from_iterable(map(_cell, cells)))


def show(fields: Sequence[Field], roles: Sequence[str] = ()) -> str:
    """The fields as `--columns` counts them, one to a line, each with what it was taken for."""
    roles = [*roles, *[""] * len(fields)]
    rows = [f"  {k + 1:>3}  {field.text[:40]!r:<16} {roles[k]}".rstrip() for k, field in enumerate(fields[:40])]
    return "\n".join(rows + [f"  and {len(fields) - 40:,} more"] * (len(fields) > 40))


def _scan(text: str) -> list[Field]:
    return [_field(match[0]) for match in _FIELD.finditer(text)]


@lru_cache(maxsize=CACHED_CELLS)
def _field(text: str) -> Field:
    match = _FIELD.fullmatch(text)
    assert match
    label = match["name"] or match["word"] or ""
    if number := match["number"]:
        return Field(text, label, float(number.replace(",", ".")), (match["unit"] or "").lower(), number=True)
    if match["clear"] or match["unknown"] or match["failed"]:
        return Field(text, label, math.inf if match["clear"] else math.nan)
    return Field(text, label) if match["other"] else _text(text)


def _text(text: str) -> Field:
    return Field(text, stray=bool(_DIGIT.search(text)))


@lru_cache(maxsize=CACHED_CELLS)
def _cell(cell: str) -> Sequence[Field]:
    fields = _scan(cell := cell.strip())
    readings = [field for field in fields if field.value is not None]
    # "1 200", or the "5 cm right: 51" that a decimal comma leaves, cannot be told from two readings.
    if len(fields) > 1 and (not readings or (len(readings) > 1 and not all(field.label for field in readings))):
        return [Field(cell, stray=bool(readings) or any(field.stray for field in fields))]
    return fields or [Field("", value=math.nan)]


def _whole(cell: str) -> Field:
    fields = _cell(cell)
    return fields[0] if len(fields) == 1 else _text(cell.strip())


@lru_cache(maxsize=CACHED_CELLS)
def _column(cell: str) -> Field:
    """Its header names it, so a cell such as "room 3" is text, and no labelled reading."""
    field = _whole(cell)
    return _text(field.text) if field.label else field


def _flatten(value: object, label: str) -> list[Field]:
    if isinstance(value, dict):
        return [field for key, item in value.items() for field in _flatten(item, f"{label}.{key}" if label else key)]
    if isinstance(value, list):
        return [field for k, item in enumerate(value) for field in _flatten(item, f"{label}[{k}]" if label else "")]
    return [_column(str(value).removesuffix(".0"))._replace(label=label)]
