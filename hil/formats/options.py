"""What a user states about a stream that does not describe itself."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError

from . import FORMATS

Unit = Literal["mm", "cm", "m"]
MAX_MOUNT_M = 5.0
METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0}


@dataclass(frozen=True)
class Reading:
    """The options of `run` and `probe` that say how to read scans. Lists are written as on the command line."""

    format: str | None = None  # Unset, a port speaks the native protocol and a file is recognised.
    unit: Unit | None = None
    columns: str | None = None  # "3-8", "1,2,5" or "front,left". Numbers count from 1.
    angles: str | None = None  # "0,-45,45", "FIRST:STEP" or "even". Degrees clockwise from ahead.
    pattern: str | None = None  # A regular expression whose groups are the fields of a line.
    zero: Literal["unknown", "clear"] = "unknown"
    min_range_m: float | None = None
    max_range_m: float | None = None  # A reading this far or farther means that nothing is in range.
    beam_deg: float = 0.0
    mask: str | None = None  # "170:190,85:95": clockwise spans in which a lidar sees its own robot.
    mount: str | None = None  # "0.1,-0.05": where a lidar stands, in metres ahead and left of the robot's centre.

    def __post_init__(self) -> None:
        if self.unit is not None and self.unit not in METRES:
            raise InputError(f"--unit must be mm, cm or m, not {self.unit!r}.")
        if self.format not in (None, *FORMATS):
            raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {self.format!r}.")
        for name, value in ("--min-range", self.min_range_m), ("--max-range", self.max_range_m):
            if value is not None and not 0.001 <= value <= 60:
                raise InputError(f"{name} is in metres, from 0.001 to 60, so {value:g} cannot be right.")
        if (self.min_range_m or 0) >= (self.max_range_m or math.inf):
            raise InputError("--min-range must be below --max-range.")
        if not 0 <= self.beam_deg <= 90:
            raise InputError("--beam is in degrees, from 0 to 90.")

    def refuse_unused(self, what: str, *used: str, otherwise: str = "check --format") -> None:
        """An option that would be ignored is most likely a mistake about the format."""
        for name, default in vars(Reading()).items():
            if name not in (*used, "format") and getattr(self, name) != default:
                option = name.removesuffix("_m").removesuffix("_deg").replace("_", "-")
                raise InputError(f"--{option} does not apply to {what}. Drop it, or {otherwise}.")

    @property
    def listed_angles(self) -> tuple[float, ...] | None:
        """The angles, if they are written out and so give the number of channels too."""
        if self.angles is None or self.angles.lower() == "even" or ":" in self.angles:
            return None
        angles = _degrees("--angles", re.split(r"[,;\s]+", self.angles.strip(" ,;[]")))
        if len(angles) > MAX_CHANNELS:
            raise InputError(f"--angles lists {len(angles):,} channels, and the limit is {MAX_CHANNELS}.")
        return tuple(angle % 360 for angle in angles)

    def angles_for(self, count: int) -> tuple[float, ...] | None:
        if self.angles is None or self.listed_angles:
            return self.listed_angles
        first, step = _degrees("--angles", self.angles.split(":", 1)) if ":" in self.angles else (0, 360 / count)
        return tuple((first + step * k) % 360 for k in range(count))

    @property
    def facing(self) -> tuple[float, int] | None:
        """For a lidar, where its zero points, and -1 if it is upside down."""
        if not self.angles:
            return None
        first, _, sense = self.angles.partition(":")
        if sense.strip() not in ("1", "-1"):
            raise InputError(
                "For a lidar, --angles is FIRST:1, where its zero points, or FIRST:-1 if it is upside down."
            )
        return _degrees("--angles", [first])[0], int(sense)

    @property
    def mount_m(self) -> tuple[float, float] | None:
        if self.mount is None:
            return None
        with suppress(ValueError):
            ahead_m, left_m = map(float, re.split(r"[,;\s]+", self.mount.strip(" ()[]")))
            if math.hypot(ahead_m, left_m) <= MAX_MOUNT_M:
                return ahead_m, left_m
        raise InputError(
            f"--mount is X,Y: the lidar's place in metres ahead and left of the robot's centre, up to "
            f"{MAX_MOUNT_M:g}. An example is 0.1,-0.05, but not {self.mount!r}."
        )

    def masked(self, angles_deg: Sequence[float]) -> list[bool]:
        spans = [_degrees("--mask", span.split(":")) for span in self.mask.split(",")] if self.mask else []
        if any(len(span) != 2 for span in spans):
            raise InputError(f"--mask takes clockwise spans of degrees, such as 170:190,85:95, not {self.mask!r}.")
        return [any((angle - start) % 360 <= (end - start) % 360 for start, end in spans) for angle in angles_deg]


def _degrees(option: str, words: list[str]) -> list[float]:
    for word in words:
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", word.strip()) or abs(float(word)) > 360:
            raise InputError(f"{option} takes degrees from -360 to 360, and {word!r} is not one.")
    return [float(word) for word in words]
