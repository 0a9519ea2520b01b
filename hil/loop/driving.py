"""source -> scan -> controller -> command, until the scans end or a person says so."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from raydrive.agent.policy import Policy
from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError, LinkError
from raydrive.sim.pilot import STOP

from ..advice import for_rate, recipe_of
from ..beams import BeamMap, list_angles, map_beams
from ..controller import Controller, require_rig_inputs
from ..recording import GUARD, LATCHED, NO_Q, STALE, Recorder
from ..sources.base import Ended, Rig, Source
from ..sources.board import BoardSource
from ..sources.resident import check_resident
from .pace import LivePace, Pace
from .remote import Remote, State, on_termination
from .report import MAX_DIFFERENCES, Report, percentiles

RETRY_S = 0.25
TIMED_STEPS = 100_000  # Latency is reported over the last so many.


def drive(
    policy: str | Path | Policy,
    source: Source,
    *,
    arm: bool = False,
    steps: int | None = None,
    reflex: bool | None = None,
    record: str | Path | None = None,
    force: bool = False,
    reconnect: bool = False,
    real_time: bool = False,
    remote: Remote | None = None,
    notify: Callable[[str], object] = lambda _: None,
) -> Report:
    """Run `policy` on `source`, and close the source. Motors move only with `arm`, and are stopped on every way out.

    With `reconnect`, a lost link is restored, and the motors stay stopped until `remote.arm()`. `real_time` slows
    a simulator or a file to the policy's rate. `notify` is told of each event that a person should hear of.
    Unset, `reflex` is on, or as it was when a recording was made.
    """
    reflex = source.reflex if reflex is None else reflex
    with on_termination(lambda: sys.exit(143)), ExitStack() as files, source:
        recorder = Recorder(Path(record), force=force, reflex=reflex) if record else None
        if recorder:
            files.callback(recorder.close)
        loop = Loop(Policy.load(policy), source, arm, reflex, real_time, recorder, remote or Remote(), notify)
        with suppress(Ended):
            loop.run(steps or math.inf, reconnect)
    return loop.finish()


class Loop:
    def __init__(
        self,
        policy: Policy,
        source: Source,
        arm: bool,
        reflex: bool,
        real_time: bool,
        recorder: Recorder | None,
        remote: Remote,
        notify: Callable[[str], object],
    ) -> None:
        if source.progress is None:
            require_rig_inputs(policy)
        if arm and source.live and not source.motors:
            raise InputError("A lidar takes no commands. To arm, name the motors' port with --command-port.")
        if isinstance(source, BoardSource) and source.info.resident:
            check_resident(source.info.resident, policy, source.name)
            notify("This board decides for itself. The host only starts and stops it; the counts below are the host's.")
        self._recipe = recipe_of(policy)
        source.check(policy.spec, self._recipe)
        self.report = Report(armed=arm and source.motors)
        self._policy, self._source, self._recorder, self._remote = policy, source, recorder, remote
        self._arm, self._reflex, self._real_time, self._notify = arm or not source.motors, reflex, real_time, notify
        self._controller = Controller(policy, reflex=reflex)
        self._beams: BeamMap | None = None
        self._rig: Rig | None = None
        self._latch = ""
        self._stopped_for = ""  # The cause of the stop that is going on, which may yet latch.
        self._told_rate = False
        self._latencies_s: deque[float] = deque(maxlen=TIMED_STEPS)
        self._start_s: float | None = None
        self._ranges_m: Floats = np.full(policy.spec.sensors.count, np.nan, np.float32)
        self._pace = self._new_pace()
        if source.rig:
            self._fit(source.rig)

    def run(self, steps: float, reconnect: bool) -> None:
        while self.report.steps < steps and not self._remote.quitting:
            try:
                self._step()
            except LinkError as error:
                if not (reconnect and self.report.steps):
                    raise
                self._hold("a lost link")
                self._notify(f"{error} Waiting for it to come back.")
                self._reconnect()

    def finish(self) -> Report:
        report, source = self.report, self._source
        report.frames, report.bad_frames = source.frames, source.bad_frames
        report.passed, report.outcome, report.crashed = source.passed, source.outcome, source.outcome == "crashed"
        report.latency_us, report.latched_by = percentiles(self._latencies_s, 1e6), self._latch or None
        report.dead_channels.sort()
        if source.problem:
            self._notify(f"Dropped {source.bad_frames:,} bad frames. The first: {source.problem}.")
        return report

    def _step(self) -> None:
        source, remote = self._source, self._remote
        if remote.arming:
            self._rearm()
        was_latched, scan = source.latch, self._pace.next_scan()
        if was_latched and not source.latch:  # A recorded run was armed again here.
            self._controller.reset()
        if remote.quitting:
            return
        if scan is not None:
            if self._rig is None and source.rig:
                self._fit(source.rig)
            self._ranges_m = self._beams(scan) if self._beams else scan
            self._controller.observe(self._ranges_m[None], source.progress)
        held = bool(self._latch or source.latch or remote.stopped)
        action = self._controller.command(bare=source.bare, halt=held or scan is None)
        armed = self._arm and self._pace.proven and not held
        source.send(action, self._controller.velocity, armed)
        # All else waits until the command is on its way.
        if action == STOP and not held:
            self._stopped_for = self._why_stopped(scan)
        if remote.stopped or (source.latch and source.motors):
            self._hold(*("the user", "") if remote.stopped else (source.latch, self._stopped_for))
            action, armed, held = STOP, False, True
        if action != STOP:
            self._stopped_for = ""
        stop = STALE if scan is None else LATCHED if held else GUARD if action == STOP else ""
        if self._rig and (scan is not None or self.report.steps):
            self._account(scan, action, stop, armed)

    def _account(self, scan: Floats | None, action: int, stop: str, armed: bool) -> None:
        report, source, controller = self.report, self._source, self._controller
        now_s = source.arrived if source.live else source.time_s
        now_s = report.steps * controller.period_s if now_s is None else now_s
        self._start_s = now_s if self._start_s is None else self._start_s
        time_s, latency_s = now_s - self._start_s, math.nan if scan is None else source.answered - source.arrived
        if source.recorded is not None:
            report.differed = (report.differed or 0) + (source.recorded != action)
            if source.recorded != action and len(report.differences) < MAX_DIFFERENCES:
                where = {"step": report.steps, "time_s": round(time_s, 6)}
                report.differences.append(where | {"recorded": source.recorded, "action": action})
        if stop:
            report.stops += 1
        else:
            report.actions[action] += 1
        if scan is not None:
            report.steps += 1
            self._latencies_s.append(latency_s)
        if scan is not None and not controller.pilot.observer.all_known:
            self._report_dead(scan)
        if self._pace.slow_hz and not self._told_rate:
            self._report_rate(self._pace.slow_hz)
        q = NO_Q if scan is None else controller.q
        if self._recorder:
            self._recorder.add(time_s, scan, action, stop, armed, controller.velocity, latency_s, q)
        layout, status = controller.spec.sensors, self._status(stop, armed)
        sensed = layout.angles_deg, self._ranges_m.copy(), controller.pilot.dead[0]
        self._remote.newest = State(
            time_s, report.steps, *sensed, q, action, controller.velocity, armed, status, layout.range_m, latency_s
        )

    def _status(self, stop: str, armed: bool) -> str:
        if stop == GUARD:
            return "stopped: dead channels" if self._controller.pilot.blind[0] else "stopped by the guard"
        if stop:
            return f"stopped by {self._latch}" if self._latch else "stopped: no scan" if stop == STALE else "stopped"
        return "not armed" if not armed else "blocked ahead" if self._controller.pilot.blocked[0] else "driving"

    def _why_stopped(self, scan: Floats | None) -> str:
        pilot = self._controller.pilot
        if scan is None:
            return "no scan"
        if pilot.blind[0]:
            return f"no reading at {self._directions(self._controller.dead)}"
        return "an obstacle ahead" if pilot.blocked[0] else "an output that is not finite"

    def _directions(self, channels: list[int]) -> str:
        angles = self._controller.spec.sensors.angles_deg
        return f"{list_angles([angles[channel] for channel in channels])} degrees"

    def _report_dead(self, scan: Floats) -> None:
        if fresh := [channel for channel in self._controller.dead if channel not in self.report.dead_channels]:
            self.report.dead_channels += fresh
            effect = ", so the guard holds the motors stopped" if self._controller.pilot.blind[0] else ""
            unknown = np.flatnonzero(np.isnan(scan)).tolist()
            cure = self._source.explain_unknown(unknown) if unknown else ""
            self._notify(f"No reading at {self._directions(fresh)}{effect}. {cure}".rstrip())

    def _report_rate(self, rate_hz: float) -> None:
        self._told_rate = True
        self._notify(
            f"Scans come at {rate_hz:g} Hz, and the policy was trained at {1 / self._controller.period_s:.3g} Hz, "
            f"so it will react late. {for_rate(self._recipe, rate_hz)}"
        )

    def _fit(self, rig: Rig) -> None:
        if rig.angles_deg is None:
            raise InputError(
                f"Say where the {rig.channels} sensors point, in degrees clockwise from ahead: "
                "--angles 0,45,-45,... or --angles FIRST:STEP or --angles even."
            )
        self._beams = map_beams(rig.angles_deg, rig.beam_deg, self._policy.spec, self._recipe)
        self._controller = Controller(self._policy, reflex=self._reflex, min_range_m=rig.min_range_m)
        self._rig = rig
        if self._recorder:
            self._recorder.start(rig, self._source.bare)

    def _new_pace(self) -> Pace:
        period_s = self._policy.spec.period_s
        return LivePace(self._source, period_s) if self._source.live else Pace(self._source, period_s, self._real_time)

    def _hold(self, cause: str, origin: str = "") -> None:
        if not self._latch:
            self._latch, self._remote.arming = cause, False  # A wish to arm from before the stop does not count.
            self._notify(f"Stopped by {cause}, until armed again." + (f" The cause: {origin}." if origin else ""))
        if self._remote.newest:
            self._remote.newest = self._remote.newest._replace(armed=False, status=f"stopped by {self._latch}")

    def _rearm(self) -> None:
        self._remote.arming = False
        if self._latch:
            self._source.rearm()
            self._controller.reset()
            self._latch, self._stopped_for, self._pace = "", "", self._new_pace()
            self._notify("Armed again." if self._arm else "Going on, still not armed.")

    def _reconnect(self) -> None:
        while not self._remote.quitting:
            with suppress(LinkError):
                self._source.reconnect()
                self._pace, self._remote.arming = self._new_pace(), False
                self.report.reconnects += 1
                self._notify("The link is back. The motors stay stopped until they are armed again.")
                return
            time.sleep(RETRY_S)
