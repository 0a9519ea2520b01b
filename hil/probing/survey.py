"""Reading a source with no policy, and summing up what came. Nothing here can arm a motor."""

import math
import time
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.pilot import STOP

from ..devices import DISARMED, Ended, Rig, Sample, Sensors
from ..loop.remote import Remote, State
from ..loop.report import percentiles
from ..onboard import Standalone
from ..protocol import AT_REST, Pose
from ..recording import Decision, Recorder
from ..sources.board import BoardSource
from .fitting import NoFit, fit_config
from .lidars import SHOWN_SECTOR_DEG, LidarFacts, Sectors, fit_lidar

KEPT_READINGS = 1_000_000  # Statistics cover the newest so many, so that memory stays flat.
DEAD_SCANS = 10
MAX_NOTICES = 20
GAP = 3  # Times the usual interval. Such a gap in a file says nothing of the rate.
WAIT_S, PING_S = 0.1, 0.2


@dataclass
class Findings:
    frames: int = 0  # Scans; for a lidar, packets.
    bad_frames: int = 0
    scans: int = 0
    rate_hz: float | None = None  # Of scans. A table of ranges has no clock.
    jitter_ms: float | None = None
    round_trip_ms: float | None = None
    angles_deg: tuple[float, ...] | None = None
    fields: list[str] | None = None  # For text, the field that each channel comes from,
    other_fields: list[str] | None = None  # and those that are not ranges.
    ranges_m: list[float | str] = field(default_factory=list)  # The last scan, with "clear" and "unknown".
    unknown_share: list[float] = field(default_factory=list)
    dead_channels: list[int] = field(default_factory=list)
    advice: str | None = None  # The likely cure for them.
    problem: str | None = None  # What was wrong with a bad frame.
    notices: list[str] = field(default_factory=list)
    lidar: LidarFacts | None = None
    pose: Pose | None = None  # The last, by odometry.
    standalone: Standalone | None = None
    config: dict[str, Any] | None = None  # Fitted to a rig at rest,
    no_config: str | None = None  # or why none could be.


class Survey:
    """`findings` may be called from another thread while `run` goes on."""

    def __init__(self, source: Sensors) -> None:
        self.source = source
        self._rig: Rig | None = None
        self._sectors: Sectors | None = None  # A lidar is shown as these,
        self._trained: Sectors | None = None  # and fitted as these.
        self._trained_scans: deque[Floats] = deque()
        self._notices: list[str] = []
        self._pose: Pose | None = None
        self._scans: deque[Floats] = deque()
        self._times_s: deque[float] = deque(maxlen=100_000)
        self._count = 0

    def run(self, steps: float, seconds: float, recorder: Recorder | None, remote: Remote, real_time: bool) -> None:
        source, ends_at, ping_at = self.source, math.inf, 0.0
        while self._count < steps and (now := time.monotonic()) < ends_at and not remote.quitting:
            if isinstance(source, BoardSource) and now >= ping_at:
                source.ping()
                ping_at = now + PING_S
            samples = source.read(WAIT_S)
            self._notices = (self._notices + source.take_notices())[:MAX_NOTICES]
            scans = [(source.time_of(sample), sample) for sample in samples if sample.scan_m is not None]
            for clock_s, sample in scans:
                if self._rig is None:
                    self._start(clock_s, recorder)
                    ends_at = time.monotonic() + seconds
                if self._count < steps:
                    self._add(clock_s, sample, recorder, remote)
            if scans and not source.live:
                source.motors.send(DISARMED)  # In lockstep, time passes only when a scan is answered.
            if scans and real_time and not source.live:
                time.sleep(min(self._times_s[-1] - self._times_s[-2], 1) if len(self._times_s) > 1 else WAIT_S)

    def findings(self, fit: bool = False) -> Findings:
        source = self.source
        found = Findings(source.frames, source.bad_frames, self._count, problem=source.problem or None)
        found.notices, found.pose = self._notices, self._pose
        if not (self._rig and self._scans):
            return found
        scans, times_s = np.array(self._scans.copy()), np.array(self._times_s.copy())
        if len(times_s) > 3:
            times_s = times_s[times_s > times_s[0]]  # The first scans may have waited in a buffer.
        if len(times_s) > 1 and times_s[-1] > times_s[0]:
            gaps_s = np.diff(times_s)
            usual_s = np.quantile(gaps_s, 0.75, method="lower")
            if not source.live and usual_s > gaps_s.mean() / 30:  # Otherwise the scans came in bursts.
                gaps_s = gaps_s[(gaps_s >= 0) & (gaps_s <= GAP * usual_s)]
            found.rate_hz, found.jitter_ms = round(1 / float(gaps_s.mean()), 3), round(1000 * float(gaps_s.std()), 3)
        if isinstance(source, BoardSource):
            found.round_trip_ms = percentiles(source.round_trips_s.copy(), 1000)["p50"]
            if onboard := source.info.resident:
                found.standalone = Standalone.of(onboard, source.state, source.obeyed)
        found.angles_deg = self._rig.angles_deg
        if not self._sectors and (fields := source.fields):
            found.fields, found.other_fields = fields
        found.ranges_m = [_plain(value) for value in scans[-1].tolist()]
        found.unknown_share = np.isnan(scans).mean(axis=0).round(4).tolist()
        found.dead_channels = np.flatnonzero(np.isnan(scans[-DEAD_SCANS:]).all(axis=0)).tolist()
        if found.dead_channels:
            found.advice = source.explain_unknown(found.dead_channels) or None
        if self._sectors and source.rig:
            found.lidar = LidarFacts.of(source.rig)
        if fit:
            self._fit(found, scans, self._rig)
        return found

    def _fit(self, found: Findings, scans: Floats, rig: Rig) -> None:
        try:
            if self._trained and found.lidar:
                found.config = fit_lidar(np.array(self._trained_scans), self._trained.rig, found.lidar, found.rate_hz)
            else:
                found.config = fit_config(scans, rig, found.rate_hz)
        except NoFit as reason:
            found.no_config = str(reason)
            if found.lidar:  # A sector that is trained on may be dead while the wider one that is shown is not.
                found.advice = self.source.explain_unknown([]) or None

    def _start(self, clock_s: float | None, recorder: Recorder | None) -> None:
        rig = self.source.rig
        assert rig
        if recorder:
            recorder.start(rig, self.source.motors.takes_velocity, self.source.motors.limits)
        if rig.angles_deg and rig.is_lidar:
            self._sectors, self._trained = Sectors(rig, SHOWN_SECTOR_DEG), Sectors.to_train_on(rig)
            self._trained_scans, rig = deque(maxlen=KEPT_READINGS // self._trained.rig.channels), self._sectors.rig
        self._scans = deque(maxlen=KEPT_READINGS // rig.channels)
        self._angles_deg = rig.angles_deg or tuple(360 * k / rig.channels for k in range(rig.channels))
        self._unknown_for = np.zeros(rig.channels, np.int64)
        self._start_s = clock_s or 0.0
        self._rig = rig

    def _add(self, clock_s: float | None, sample: Sample, recorder: Recorder | None, remote: Remote) -> None:
        assert self._rig and sample.scan_m is not None
        time_s = (clock_s or 0.0) - self._start_s
        if clock_s is not None:
            self._times_s.append(time_s)
        if recorder:
            recorder.add(time_s, sample, Decision())
        if self._trained:
            self._trained_scans.append(self._trained.read(sample.scan_m))
        self._pose = sample.pose
        scan = self._sectors.read(sample.scan_m) if self._sectors else sample.scan_m
        valid = scan >= self._rig.min_range_m - 1e-6
        self._scans.append(shown := np.where(valid, scan, np.float32("nan")))
        self._count += 1
        self._unknown_for = (self._unknown_for + 1) * ~valid
        sensed = self._angles_deg, shown, self._unknown_for >= DEAD_SCANS
        state = State(time_s, self._count, *sensed, None, STOP, AT_REST, False, "probing", 2.0)
        remote.newest = state._replace(pose=sample.pose, measured=sample.measured)


def probe(
    source: Sensors | Survey,
    *,
    steps: int | None = None,
    seconds: float | None = None,
    record: str | Path | None = None,
    force: bool = False,
    real_time: bool = False,
    remote: Remote | None = None,
) -> Findings:
    """Read `source` until it ends, or for so many scans or seconds, and close it."""
    survey = source if isinstance(source, Survey) else Survey(source)
    with ExitStack() as files, survey.source, suppress(Ended):
        recorder = Recorder(Path(record), force=force) if record else None
        if recorder:
            files.callback(recorder.close)
        survey.run(steps or math.inf, seconds or math.inf, recorder, remote or Remote(), real_time)
    return survey.findings(fit=True)


def _plain(range_m: float) -> float | str:
    return "unknown" if math.isnan(range_m) else "clear" if math.isinf(range_m) else round(range_m, 4)
