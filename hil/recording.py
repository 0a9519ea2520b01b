"""Recordings: plain CSV, one row for each command, written as it goes so that a kill loses one row at most."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError, check_version
from raydrive.sim.files import check_writable
from raydrive.sim.pilot import ACTIONS, STOP

from .devices import MAX_BEAMS, Rig
from .formats.fields import split
from .formats.options import MAX_MOUNT_M
from .protocol import Velocity

FORMAT_VERSION = 1
MAX_ROW_BYTES = 2**18
RANGE = "range_m@"  # Followed by the channel's angle, or by "?" and its number.
COLUMNS = (
    *("format_version", "time_s", "action", "stop", "armed", "forward_mm_s", "right_mm_s", "turn_mrad_s"),
    *("latency_us", *(f"q_{name}" for name in ACTIONS), "reflex", "bare", "min_range_m", "beam_deg"),
)
MOUNT = ("mount_x_m", "mount_y_m")  # Only a lidar has these.
# Why a row's action is stop. The guard's are the policy's own affair; the others would have stopped any policy.
GUARD, STALE, LATCHED, PROBE = "guard", "stale", "latched", "probe"
NO_Q = np.full(len(ACTIONS), np.nan, np.float32)


class Recorder:
    """Never replaces a file unless `force` is set, and leaves none behind if there was nothing to record."""

    def __init__(self, path: Path, *, force: bool = False, reflex: bool = False) -> None:
        check_writable(path, force, "--record")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._mode, self._reflex = path, "wb" if force else "xb", reflex
        self._file: BinaryIO | None = None

    def start(self, rig: Rig, takes_velocity: bool) -> None:
        names = (
            [f"{angle:g}" for angle in rig.angles_deg] if rig.angles_deg else [f"?{k + 1}" for k in range(rig.channels)]
        )
        settings = f"{self._reflex:d},{not takes_velocity:d},{rig.min_range_m:g},{rig.beam_deg:g}"
        settings += "".join(f",{metres:.9g}" for metres in rig.mount_m or ())
        self._row = f"{FORMAT_VERSION},%.6f,%d,%s,%d,%d,%d,%d,%.1f{',%.6g' * len(ACTIONS)},{settings}"
        self._row += ",%.6g" * rig.channels + "\n"
        self._no_scan = [math.nan] * rig.channels
        self._header = ",".join([*COLUMNS, *(MOUNT if rig.mount_m else ()), *(RANGE + name for name in names)]) + "\n"

    def add(
        self,
        time_s: float,
        scan_m: Floats | None,
        action: int,
        stop: str,
        armed: bool,
        velocity: Velocity,
        latency_s: float,
        q: Floats,
    ) -> None:
        ranges = self._no_scan if scan_m is None else scan_m.tolist()
        self._write(self._row % (time_s, action, stop, armed, *velocity, 1e6 * latency_s, *q.tolist(), *ranges))

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # Every row was flushed, so any failure has been raised already.
                self._file.close()

    def _write(self, text: str) -> None:
        try:
            if self._file is None:  # Only now, so that a run with no scan leaves an older recording whole.
                self._file, text = cast(BinaryIO, self.path.open(self._mode)), self._header + text
            self._file.write(text.encode())
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None


class Row(NamedTuple):
    time_s: float
    action: int
    stop: str
    scan_m: Floats


def is_recording(head: bytes) -> bool:
    return b"format_version" in head.lower()


class Recording:
    """Reads one row at a time. `bad_rows` counts those that are damaged, or were cut short by a kill."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name, self.bad_rows = file, name, 0
        self._lines = iter(lambda: file.readline(MAX_ROW_BYTES), b"")
        header = _cells(next((line for line in self._lines if is_recording(line)), b""))
        first = next((cells for cells in map(_cells, self._lines) if any(cells)), [])
        settings = dict(zip(header, first, strict=False))
        if "format_version" not in settings:
            raise InputError(f"{name} is a recording with no scans in it.")
        version = settings["format_version"].removesuffix(".0")
        check_version(name, int(version) if version.isdecimal() and len(version) < 9 else version, FORMAT_VERSION)
        self._width, self._ranges = len(header), [k for k, column in enumerate(header) if column.startswith(RANGE)]
        if not 0 < len(self._ranges) <= (most := MAX_BEAMS if MOUNT[0] in header else MAX_CHANNELS):
            raise InputError(f"{name} must have from 1 to {most} columns named {RANGE}ANGLE.")
        try:
            self._places = [header.index(column) for column in ("time_s", "action", "stop")]
            self.rig = _rig([header[k].removeprefix(RANGE) for k in self._ranges], settings)
            self.reflex, self.takes_velocity = bool(float(settings["reflex"])), not float(settings["bare"])
        except (KeyError, ValueError) as error:
            raise InputError(f"{name} is a damaged recording: its header or first row is wrong ({error}).") from None
        self._first = first

    def __iter__(self) -> Iterator[Row]:
        yield from self._parse(self._first)
        for line in self._lines:
            # With no line end, the last number may have lost digits.
            if line.endswith(b"\n"):
                yield from self._parse(_cells(line))
            else:
                self.bad_rows += 1

    def _parse(self, cells: list[str]) -> Iterator[Row]:
        try:
            time_s, action, stop = (cells[k] for k in self._places)
            scan_m = np.array([float(cells[k] or "nan") for k in self._ranges]).clip(-1, None)
            row = Row(float(time_s), int(float(action)), stop, np.where(scan_m > 1e6, np.inf, scan_m).astype("f4"))
            if len(cells) != self._width or not 0 <= row.action <= STOP or not abs(row.time_s) < 1e12:
                raise ValueError("implausible row")
        except (IndexError, ValueError, OverflowError):
            self.bad_rows += any(cells)
        else:
            yield row


def _cells(line: bytes) -> list[str]:
    text = line.decode("utf-8-sig", errors="replace").strip("\r\n").lower()
    return [cell.strip().replace(",", ".") for cell in split(text.replace("\r", " "))]


def _rig(names: list[str], settings: dict[str, str]) -> Rig:
    angles = None if names[0].startswith("?") else tuple(map(float, names))
    min_range_m, beam_deg = float(settings["min_range_m"]), float(settings["beam_deg"])
    if not (0 < min_range_m <= 60 and 0 <= beam_deg <= 90 and all(abs(angle) <= 360 for angle in angles or ())):
        raise ValueError("an angle or a range is out of bounds")
    mount_m = (float(settings[MOUNT[0]]), float(settings[MOUNT[1]])) if MOUNT[0] in settings else None
    if mount_m and not (angles and math.hypot(*mount_m) <= MAX_MOUNT_M):
        raise ValueError("the lidar's mount is out of bounds")
    return Rig(len(names), angles, min_range_m, beam_deg, mount_m)
