"""What a label or a column's name says: that it is no range, or its unit, or its direction."""

import math
import re
from collections.abc import Sequence

_OTHER_THINGS = re.compile(
    r"ts|time|timestamp|datetime|date|elapsed|uptime|stamp|millis|micros|index|idx|id|step|seq|sequence|count|counter"
    r"|row|unnamed|label|class|action|note|notes|comment|comments|status|mode|battery|batt|vbat|volts|voltage|temp"
    r"|temperature|humidity|speed|heading|yaw|pitch|roll|rssi|crc|checksum|ms|us|sec|secs|seconds|hz|mv|rpm"
)
_COUNTERS = re.compile(r"(scan|frame|sample|tick)( (no|nr|num|number))?")
_UNITS = {"mm", "cm", "m", "in", "inch", "inches"}
_ANGLE = re.compile(r"([-+]?\d+(?:\.\d+)?) ?_?(?:°|deg)|^([-+]\d+(?:\.\d+)?)$|@([-+]?\d+(?:\.\d+)?)$", re.IGNORECASE)
_SIDE = re.compile(r"(front|forward|ahead|bow|nose)?(rear|back|behind|stern)?(left)?(right|starboard)?")
_INITIALS = {"l": "left", "f": "front", "b": "back", "c": "", "m": "", "t": "", "r": "right"} | {
    end[0] + side[0]: f"{end} {side}" for end in ("front", "rear", "back") for side in ("left", "right")
}


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def unit_in(name: str) -> str:
    """The unit that a name such as "front_mm" or "Left (cm)" states, if any. "M" alone is the middle."""
    said = words(name)
    named = [word for word in said if word in ("mm", "cm")] or said[1:][-1:]
    return named[0] if named and named[0] in _UNITS else ""


def is_counter(name: str) -> bool:
    """Whether this word may stand for a line's number, and yet be a tag in front of its ranges."""
    return bool(_COUNTERS.fullmatch(" ".join(words(name))))


def is_other(name: str) -> bool:
    """Whether this names a time, an index or another quantity. "T" alone is as likely to be a sensor on top."""
    said = words(name)
    if not said or unit_in(name):
        return False
    in_other_unit = len(said) > 1 and said[-1] in ("s", "v") and (said[0] == "t" or not _sides(name))
    return name == "#" or in_other_unit or is_counter(name) or any(map(_OTHER_THINGS.fullmatch, (said[0], said[-1])))


def is_direction(name: str) -> bool:
    return any(_sides(name) or ()) or bool(_ANGLE.search(name))


def is_range(name: str) -> bool:
    """Whether this name is surely a range's."""
    return not is_other(name) and (is_direction(name) or bool(unit_in(name)))


def disagreement(names: Sequence[str], angles_deg: Sequence[float]) -> int | None:
    """The first channel whose name says that it points elsewhere."""
    # Among sensors that are lettered from A, the F and the L mean nothing.
    initials = all(name.lower() in _INITIALS for name in names)
    for channel, (name, angle) in enumerate(zip(names, angles_deg, strict=True)):
        meanings = [_INITIALS[name.lower()], *["rear"] * (name.lower() == "r")] if initials else [name]
        if not any(_agrees(meaning, angle, len(set(angles_deg)) == 1) for meaning in meanings):
            return channel
    return None


def _sides(name: str) -> tuple[int, int] | None:
    """How far ahead and how far right a name points, each as -1, 0 or 1."""
    said = words(name)
    if not any(map(str.isdecimal, said)):  # "Port 2" is a socket.
        said = ["left" if word == "port" else word for word in said]
    found = [match.groups() for word in said if (match := _SIDE.fullmatch(word))]
    if not found:
        return None
    front, rear, left, right = map(any, zip(*found, strict=True))
    return front - rear, right - left


def _agrees(name: str, angle_deg: float, parallel: bool) -> bool:
    if stated := _ANGLE.search(name):
        return abs((float(stated[1] or stated[2] or stated[3]) - angle_deg + 180) % 360 - 180) <= 1
    ahead, right = _sides(name) or (0, 0)
    along = ahead * math.cos(math.radians(angle_deg)), right * math.sin(math.radians(angle_deg))
    # A sensor at the front left corner may point straight ahead or straight left.
    return min(along) > -1e-6 and (max(along) > 1e-6 or parallel or not (ahead or right))
