"""Recordings: plain CSV, one row for each command, written as it goes so that a kill loses one row at most."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from raydrive.sim.arrays import Doubles, Floats
from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError, check_version
from raydrive.sim.files import check_writable
from raydrive.sim.pilot import ACTIONS, STOP, Fault, Reflex
from raydrive.sim.pilot.assist import Wish, wish_of

from .devices import MAX_BEAMS, Goal, Recorded, Rig, Sample
from .formats.fields import split
from .formats.options import MAX_MOUNT_M
from .protocol import AT_REST, Pose, Velocity

FORMAT_VERSION = 2
MAX_ROW_BYTES = 2**18
RANGE, SCORE = "range_m@", "q_"  # Followed by a channel's angle, or "?" and its number; and by an action's name.
VELOCITY = "forward_mm_s", "right_mm_s", "turn_mrad_s"
POSE, MEASURED = ("x_m", "y_m", "yaw_rad"), ("measured_forward_m_s", "measured_yaw_rad_s")
LIMITS = tuple(f"max_{name}" for name in VELOCITY)
MOUNT = "mount_x_m", "mount_y_m"  # Only a lidar has these.
WISH = "wish_forward", "wish_turn"  # Only an assisted run has these.
# Only a run to goals has these.
TRIP, SETTING = ("trip", "new_goals"), ("plan", "mapped", "at_x_m", "at_y_m", "at_yaw_rad")
DROPPED = "none"  # In place of new goals.
ODOMETRY_DECIMALS = 5
# Why a row's action is stop. The first two are the policy's own affair; the others would have stopped any policy.
REFLEX, GUARD, STALE, LATCHED, PROBE = "reflex", "guard", "stale", "latched", "probe"
RELEASED = "released"  # The person who steers has let go.
WAITING = "waiting"  # For a goal, a route or a first pose.
NO_POINTS = np.empty((0, 2))
_REFLEX_WORDS, _FAULT_WORDS = ([each.name.lower() * bool(each) for each in kind] for kind in (Reflex, Fault))


class Setting(NamedTuple):
    """How a run made for its goals."""

    plan: bool
    mapped: bool
    at: Pose  # Where it started, in the frame of its goals.


class Decision(NamedTuple):
    """What was done about a sample. The defaults are those of a probe."""

    action: int = STOP
    stop: str = PROBE  # Why, if the action is stop.
    armed: bool = False
    velocity: Velocity = AT_REST
    latency_s: float = math.nan
    q: Floats = np.full(len(ACTIONS), np.nan, np.float32)
    reflex: Reflex = Reflex.FOLLOWED
    fault: Fault = Fault.SOUND
    points_m: Doubles = NO_POINTS
    restarted: bool = False
    wish: Wish | None = None
    trip: tuple[str, Sequence[Goal] | None] | None = None  # Its status, and any new goals.


class Recorder:
    """Never replaces a file unless `force` is set, and leaves none behind if there was nothing to record."""

    def __init__(self, path: Path, *, force: bool = False, reflex: bool = False, assisted: bool = False) -> None:
        check_writable(path, force, "--record")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._mode, self._reflex = path, "wb" if force else "xb", reflex
        self._assisted = assisted
        self._file: BinaryIO | None = None

    def start(
        self,
        rig: Rig,
        takes_velocity: bool,
        limits: Velocity | None,
        actions: Sequence[str] = ACTIONS,
        setting: Setting | None = None,
    ) -> None:
        names = (
            [f"{angle:g}" for angle in rig.angles_deg] if rig.angles_deg else [f"?{k + 1}" for k in range(rig.channels)]
        )
        settings = {"reflex": self._reflex, "bare": not takes_velocity, "min_range_m": rig.min_range_m}
        settings |= {"beam_deg": rig.beam_deg, "refresh_s": rig.refresh_s}
        columns = {"format_version": str(FORMAT_VERSION), "time_s": "%.6f", "action": "%d", "stop": "%s", "armed": "%d"}
        columns |= dict.fromkeys(VELOCITY, "%d") | {"latency_us": "%.1f"} | {SCORE + name: "%.6g" for name in actions}
        columns |= {"restarted": "%d", "reflex_did": "%s", "fault": "%s", ",".join(POSE + MEASURED): "%s,%s"}
        columns |= dict.fromkeys(WISH * self._assisted, "%g")
        if setting:
            values = int(setting.plan), int(setting.mapped), *setting.at
            columns |= dict.fromkeys(TRIP, "%s") | dict(zip(SETTING, map(str, values), strict=True))
        columns |= {name: f"{value:g}" for name, value in settings.items()}
        columns |= {name: f"{metres:.9g}" for name, metres in zip(MOUNT, rig.mount_m or (), strict=False)}
        columns |= {name: str(limits[k]) if limits else "" for k, name in enumerate(LIMITS)} | {"points_cm": "%s"}
        self._header = ",".join([*columns, *(RANGE + name for name in names)]) + "\n"
        self._row = ",".join(columns.values()) + ",%.6g" * rig.channels + "\n"
        self._no_scan = [math.nan] * rig.channels

    def add(self, time_s: float, sample: Sample, did: Decision) -> None:
        command = time_s, did.action, did.stop, did.armed, *did.velocity, 1e6 * did.latency_s, *did.q.tolist()
        safeguards = did.restarted, _REFLEX_WORDS[did.reflex], _FAULT_WORDS[did.fault]
        odometry = _decimals(sample.pose, len(POSE)), _decimals(sample.measured, len(MEASURED))
        points_cm = np.rint(100 * did.points_m).astype(int).ravel().tolist() if len(did.points_m) else ()
        ranges = self._no_scan if sample.scan_m is None else sample.scan_m.tolist()
        aim = (did.trip[0], _route_cell(did.trip[1])) if did.trip else did.wish or ()
        self._write(self._row % (*command, *safeguards, *odometry, *aim, " ".join(map(str, points_cm)), *ranges))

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


def _decimals(values: Sequence[float] | None, count: int) -> str:
    return ",".join(str(round(value, ODOMETRY_DECIMALS)) for value in values) if values else "," * (count - 1)


def _route_cell(goals: Sequence[Goal] | None) -> str:
    return "" if goals is None else " ".join(f"{x_m} {y_m}" for x_m, y_m in goals) or DROPPED


def _route(cell: str) -> list[Goal] | None:
    numbers = [float(word) for word in cell.removeprefix(DROPPED).split()]
    return list(zip(numbers[::2], numbers[1::2], strict=True)) if cell else None


def is_recording(head: bytes) -> bool:
    return b"format_version" in head.lower()


class Recording:
    """Reads one row at a time. `bad_rows` counts those that are damaged, or were cut short by a kill.

    Version 1 lacks some columns, and is otherwise the same.
    """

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
        self.actions = tuple(column.removeprefix(SCORE) for column in header if column.startswith(SCORE)) or ACTIONS
        try:
            self._head = itemgetter(*map(header.index, ("stop", "time_s", "action", "armed", *VELOCITY)))
            self.rig = _rig([header[k].removeprefix(RANGE) for k in self._ranges], settings)
            self.reflex, self.takes_velocity = bool(float(settings["reflex"])), not float(settings["bare"])
            self.limits = _limits([settings.get(column, "") for column in LIMITS])
            self.setting = _setting([settings[column] for column in SETTING]) if TRIP[1] in header else None
        except (KeyError, ValueError, OverflowError) as error:
            raise InputError(f"{name} is a damaged recording: its header or first row is wrong ({error}).") from None
        self._optional = [
            [header.index(column) for column in group] if set(group) <= set(header) else []
            for group in (("restarted",), POSE, MEASURED)
        ]
        self._wish = [header.index(column) for column in WISH if column in header]
        self.assisted = len(self._wish) == len(WISH)
        self._goals = header.index(TRIP[1]) if self.setting else None
        self._first, self._latched = first, False

    def __iter__(self) -> Iterator[Sample]:
        yield from self._parse(self._first)
        for line in self._lines:
            # With no line end, the last number may have lost digits.
            if line.endswith(b"\n"):
                yield from self._parse(_cells(line))
            else:
                self.bad_rows += 1

    def _parse(self, cells: list[str]) -> Iterator[Sample]:
        try:
            sample = self._sample(cells)
        except (IndexError, ValueError, OverflowError):
            self.bad_rows += any(cells)
        else:
            yield sample

    def _sample(self, cells: list[str]) -> Sample:
        stop, time_s, *numbers = self._head(cells)
        action, armed, forward, right, turn = map(int, map(float, numbers))
        if len(cells) != self._width or not 0 <= action <= len(self.actions) or not abs(float(time_s)) < 1e12:
            raise ValueError("implausible row")
        metres = [float(cells[k] or "nan") for k in self._ranges]
        scan_m = np.array([math.inf if value > 1e6 else -1.0 if value < -1 else value for value in metres], np.float32)
        sample = Sample(None if stop == STALE else scan_m, float(time_s))
        restarted, pose, measured = (_numbers(cells, places) for places in self._optional)
        if pose:
            sample.pose = pose[0], pose[1], pose[2]
        if measured:
            sample.measured = measured[0], measured[1]
        was_latched, self._latched = self._latched, self._latched if stop == STALE else stop == LATCHED
        if stop != PROBE:
            again = bool(restarted[0]) if restarted else was_latched and not self._latched
            wish = wish_of(*(float(cells[k]) for k in self._wish)) if self.assisted else None
            goals = None if self._goals is None else _route(cells[self._goals])
            sample.recorded = Recorded(action, (forward, right, turn), bool(armed), self._latched, again, wish, goals)
        return sample


def _numbers(cells: list[str], places: list[int]) -> list[float]:
    """Empty unless all are there."""
    if not (places and cells[places[0]]):
        return []
    numbers = [float(cells[k] or "nan") for k in places]
    return numbers if math.isfinite(sum(numbers)) else []


def _cells(line: bytes) -> list[str]:
    text = line.decode("utf-8-sig", errors="replace").strip("\r\n").lower()
    cells = list(map(str.strip, split(text.replace("\r", " "))))
    return [cell.replace(",", ".") for cell in cells] if "," in "".join(cells) else cells


def _setting(cells: list[str]) -> Setting:
    plan, mapped, x_m, y_m, yaw_rad = map(float, cells)
    return Setting(bool(plan), bool(mapped), (x_m, y_m, yaw_rad))


def _limits(cells: list[str]) -> Velocity | None:
    if not any(cells):
        return None
    forward, right, turn = (int(float(cell)) for cell in cells)
    if not all(0 <= limit <= 0xFFFF for limit in (forward, right, turn)):
        raise ValueError("a limit is out of bounds")
    return forward, right, turn


def _rig(names: list[str], settings: dict[str, str]) -> Rig:
    angles = None if names[0].startswith("?") else tuple(map(float, names))
    min_range_m, beam_deg = float(settings["min_range_m"]), float(settings["beam_deg"])
    refresh_s = float(settings.get("refresh_s") or 0)
    if not (0 < min_range_m <= 60 and 0 <= beam_deg <= 90 and all(abs(angle) <= 360 for angle in angles or ())):
        raise ValueError("an angle or a range is out of bounds")
    if not 0 <= refresh_s <= 5000:
        raise ValueError("the refresh is out of bounds")
    mount_m = (float(settings[MOUNT[0]]), float(settings[MOUNT[1]])) if MOUNT[0] in settings else None
    if mount_m and not (angles and math.hypot(*mount_m) <= MAX_MOUNT_M):
        raise ValueError("the lidar's mount is out of bounds")
    return Rig(len(names), angles, min_range_m, beam_deg, mount_m, refresh_s)
