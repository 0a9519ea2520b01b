"""One line of text, cut into fields that each hold a reading or something else."""

import csv
import json
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

SEPARATORS = ";\t|,"  # In this order, so that a comma beside any of the others is a decimal comma.

_CLEAR = r"out[ _]of[ _]range|no[ _]echo|oor|clear|\+?inf(?:inity)?"
_UNKNOWN = r"time[ _]?out|null|none|-?nan|#?n/?a|ovf|error|err|unknown|-inf|-+"
_LABEL = r"(?P<name>[a-z_][\w.]{0,30}(?: \w{1,30})?|\d{1,3}) *[:=] *|(?P<word>[a-z_]\w{0,30}) +"
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?"
_READING = (
    rf"(?:{_LABEL})??(?:(?P<clear>{_CLEAR})|(?P<unknown>{_UNKNOWN})"
    rf"|(?P<number>{_NUMBER})(?: *(?P<unit>[mc]?m|in|inch|inches))?(?P<failed> +time[ _]?out)?)"
)
_FIELD = re.compile(_READING, re.IGNORECASE | re.ASCII)
_SPACED = re.compile(rf"(?P<field>{_READING}(?!\S)|\S+)", re.IGNORECASE | re.ASCII)
_PLAIN = re.compile(r"[-\d. ]*")


class Field(NamedTuple):
    label: str
    value: float | None  # In the line's own unit, inf or nan. None if this is no reading.
    unit: str = ""
    text: str = ""


def cut(line: str, pattern: re.Pattern[str] | None = None) -> Sequence[Field]:
    """Empty fields are kept, so that a line that lost its end has fewer fields than a whole one."""
    if pattern:
        found = (match.groups("") or [match[0]] for match in pattern.finditer(line))
        return [_field(text) for groups in found for text in groups]
    if line.lstrip()[:1] in ("{", "["):
        try:
            return _flatten(json.loads(line, parse_int=float), "")
        except (ValueError, RecursionError):
            return ()
    return list(map(_field, split(line)))


def split(line: str) -> list[str]:
    body = line.rstrip(" \t;|")
    separator = next((mark for mark in SEPARATORS if mark in body), None)
    if '"' in line:
        unquoted = re.sub(r'"[^"]*"', "", body)
        separator = next((mark for mark in SEPARATORS if mark in unquoted), " ")
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if separator:
        return (line if separator != "," else body).split(separator)
    return body.split() if _PLAIN.fullmatch(body) else [match["field"] for match in _SPACED.finditer(body)]


@lru_cache(maxsize=2**14)
def _short_field(text: str) -> Field:
    text = text.strip(" \t\xa0")
    match = _FIELD.fullmatch(text)
    if not match:
        return Field("", None if text else math.nan, text=text)
    value = math.inf if match["clear"] else math.nan
    if match["number"] and not match["failed"]:
        value = float(match["number"].replace(",", "."))
    return Field((match["name"] or match["word"] or "").lower(), value, (match["unit"] or "").lower(), text)


def _field(text: str) -> Field:
    return _short_field(text) if len(text) <= 128 else Field("", None)


def _flatten(value: object, label: str) -> list[Field]:
    if isinstance(value, dict):
        return [field for key, item in value.items() for field in _flatten(item, key.lower())]
    if isinstance(value, list):
        return [field for item in value for field in _flatten(item, label)]
    return [_field(str(value))._replace(label=label)]
