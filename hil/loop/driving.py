"""sensors -> controller -> supervisor -> motors, until the scans end or a person says so."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from time import perf_counter

import numpy as np

from raydrive.agent.policy import Policy
from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError, LinkError
from raydrive.sim.pilot import STOP

from ..advice import for_rate, recipe_of
from ..beams import BeamMap, LidarMap, list_angles, map_beams
from ..controller import Controller, require_rig_inputs
from ..devices import Ended, Motors, NoMotors, Rig, Sample, Sensors
from ..recording import GUARD, LATCHED, NO_Q, STALE, Recorder
from ..sources.replay import ReplaySource
from .pace import LivePace, Pace
from .remote import Remote, State, on_termination
from .report import MAX_DIFFERENCES, Report, percentiles
from .supervisor import Supervisor

RETRY_S = 0.25
TIMED_STEPS = 100_000  # Latency is reported over the last so many.


def drive(
    policy: str | Path | Policy,
    source: Sensors,
    *,
    motors: Motors | None = None,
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

    `motors` are for a source that has none of its own, and are closed too.
    With `reconnect`, a lost link is restored, and the motors stay stopped until `remote.arm()`. `real_time` slows
    a simulator or a file to the policy's rate. `notify` is told of each event that a person should hear of.
    Unset, `reflex` is on, or as it was when a recording was made.
    """
    if reflex is None:
        reflex = source.reflex if isinstance(source, ReplaySource) else True
    with on_termination(lambda: sys.exit(143)), ExitStack() as stack, source, motors or nullcontext():
        recorder = Recorder(Path(record), force=force, reflex=reflex) if record else None
        if recorder:
            stack.callback(recorder.close)
        loop = Loop(Policy.load(policy), source, motors, arm, reflex, real_time, recorder, remote or Remote(), notify)
        with suppress(Ended):
            loop.run(steps or math.inf, reconnect)
    return loop.finish()


class Loop:
    def __init__(
        self,
        policy: Policy,
        sensors: Sensors,
        motors: Motors | None,
        arm: bool,
        reflex: bool,
        real_time: bool,
        recorder: Recorder | None,
        remote: Remote,
        notify: Callable[[str], object],
    ) -> None:
        if motors and not isinstance(sensors.motors, NoMotors):
            raise InputError(f"{sensors.name} has motors of its own, so it cannot be given others.")
        self._devices = [sensors, motors] if motors else [sensors]
        self._sensors, self._motors = sensors, (motors := motors or sensors.motors)
        if not sensors.gives_progress:
            require_rig_inputs(policy)
        only_watching = sensors.live and isinstance(motors, NoMotors)
        if arm and only_watching:
            raise InputError("A lidar takes no commands. To arm, name the motors' port with --command-port.")
        for device in dict.fromkeys([sensors, motors]):
            if notice := device.check(policy):
                notify(notice)
        self.report = Report(armed=arm and motors.needs_arming)
        self._arm = arm or not (motors.needs_arming or only_watching)
        self._supervisor = Supervisor(motors, remote, arm=self._arm, period_s=policy.spec.period_s)
        self._policy, self._recipe, self._recorder, self._remote = policy, recipe_of(policy), recorder, remote
        self._reflex, self._real_time, self._notify = reflex, real_time, notify
        self._controller = Controller(policy, reflex=reflex)
        self._beams: BeamMap | LidarMap | None = None
        self._rig: Rig | None = None
        self._stopped_for = ""  # The cause of the stop that is going on, which may yet latch.
        self._told_rate = self._told_latch = self._recorded_latch = False
        self._latencies_s: deque[float] = deque(maxlen=TIMED_STEPS)
        self._start_s: float | None = None
        self._ranges_m: Floats = np.full(policy.spec.sensors.count, np.nan, np.float32)
        self._pace = self._new_pace()
        if sensors.rig:
            self._fit(sensors.rig)

    def run(self, steps: float, reconnect: bool) -> None:
        try:
            while self.report.steps < steps and not self._remote.quitting:
                try:
                    self._step()
                except LinkError as error:
                    if not (reconnect and self.report.steps):
                        raise
                    self._reconnect(error)
        finally:
            self._supervisor.disarm()

    def finish(self) -> Report:
        report, sensors = self.report, self._sensors
        report.frames, report.bad_frames = sensors.frames, sensors.bad_frames
        report.passed, report.outcome, report.crashed = sensors.passed, sensors.outcome, sensors.outcome == "crashed"
        report.latency_us, report.latched_by = percentiles(self._latencies_s, 1e6), self._supervisor.cause or None
        report.dead_channels.sort()
        if sensors.problem:
            self._notify(f"Dropped {sensors.bad_frames:,} bad frames. The first: {sensors.problem}.")
        return report

    def _step(self) -> None:
        supervisor = self._supervisor
        if supervisor.restart():
            self._start_again()
        sample = self._pace.next_sample()
        if self._remote.quitting:
            return
        self._observe(sample)
        supervisor.watch(perf_counter(), self._pace.proven)
        scan, held = sample.scan_m, bool(supervisor.cause) or sample.recorded_latch
        action = self._controller.command(halt=held or scan is None)
        # A wire that carries only the action has no way but a stop to say wait.
        usual = self._controller.usual_action if self._motors.takes_velocity or action != STOP else None
        sent = supervisor.send(self._controller.velocity, usual)
        if not sent.armed:
            self._controller.withhold()
        # All else waits until the command is on its way.
        answered = self._motors.encoded or perf_counter()
        if scan is None or not held:
            self._stopped_for = self._why_stopped(scan) if action == STOP else ""
        if supervisor.cause:
            self._report_latch("" if self._remote.stopped else self._stopped_for)
        stop = STALE if scan is None else LATCHED if held else GUARD if action == STOP else ""
        if self._rig and (scan is not None or self.report.steps):
            latency_s = math.nan if scan is None else answered - sample.arrived
            self._account(sample, action, stop, sent.armed and not held, latency_s)

    def _observe(self, sample: Sample) -> None:
        if self._recorded_latch and not sample.recorded_latch:  # The recorded run was armed again here.
            self._controller.reset()
        self._recorded_latch = sample.recorded_latch
        if sample.scan_m is not None:
            if self._rig is None and self._sensors.rig:
                self._fit(self._sensors.rig)
            self._ranges_m = self._beams(sample.scan_m) if self._beams else sample.scan_m
            self._controller.observe(self._ranges_m[None], sample.progress)

    def _account(self, sample: Sample, action: int, stop: str, armed: bool, latency_s: float) -> None:
        report, controller, scan, recorded = self.report, self._controller, sample.scan_m, sample.recorded_action
        now_s = self._sensors.time_of(sample)
        now_s = report.steps * controller.period_s if now_s is None else now_s
        self._start_s = now_s if self._start_s is None else self._start_s
        time_s = now_s - self._start_s
        if recorded is not None:
            report.differed = (report.differed or 0) + (recorded != action)
            if recorded != action and len(report.differences) < MAX_DIFFERENCES:
                where = {"step": report.steps, "time_s": round(time_s, 6)}
                report.differences.append(where | {"recorded": recorded, "action": action})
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
            time_s,
            report.steps,
            *sensed,
            q,
            action,
            controller.velocity,
            armed,
            status,
            layout.range_m,
            latency_s,
            controller.pilot.table,
        )

    def _status(self, stop: str, armed: bool) -> str:
        if stop == GUARD:
            return "stopped: dead channels" if self._controller.pilot.blind[0] else "stopped by the guard"
        if stop:
            cause = self._supervisor.cause
            return f"stopped by {cause}" if cause else "stopped: no scan" if stop == STALE else "stopped"
        return "not armed" if not armed else "blocked ahead" if self._controller.pilot.did[0] else "driving"

    def _why_stopped(self, scan: Floats | None) -> str:
        pilot = self._controller.pilot
        if scan is None:
            return "no scan"
        if pilot.blind[0]:
            return f"no reading at {self._directions(self._controller.dead)}"
        return "an obstacle ahead" if pilot.did[0] else "an output that is not finite"

    def _directions(self, channels: list[int]) -> str:
        angles = self._controller.spec.sensors.angles_deg
        return f"{list_angles([angles[channel] for channel in channels])} degrees"

    def _report_dead(self, scan: Floats) -> None:
        if fresh := [channel for channel in self._controller.dead if channel not in self.report.dead_channels]:
            self.report.dead_channels += fresh
            effect = ", so the guard holds the motors stopped" if self._controller.pilot.blind[0] else ""
            unknown = np.flatnonzero(np.isnan(scan)).tolist()
            cure = self._sensors.explain_unknown(unknown) if unknown else ""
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
        self._beams = map_beams(rig, self._policy.spec, self._recipe)
        min_range_m = self._beams.min_range_m if isinstance(self._beams, LidarMap) else rig.min_range_m
        self._controller = Controller(
            self._policy, reflex=self._reflex, min_range_m=min_range_m, reverses=self._motors.takes_velocity
        )
        self._rig = rig
        if self._recorder:
            self._recorder.start(rig, self._motors.takes_velocity)

    def _new_pace(self) -> Pace:
        sensors, period_s = self._sensors, self._policy.spec.period_s
        return LivePace(sensors, period_s) if sensors.live else Pace(sensors, period_s, self._real_time)

    def _report_latch(self, origin: str = "") -> None:
        cause = self._supervisor.cause
        if not self._told_latch:
            self._told_latch = True
            self._notify(f"Stopped by {cause}, until armed again." + (f" The cause: {origin}." if origin else ""))
        if self._remote.newest:
            self._remote.newest = self._remote.newest._replace(armed=False, status=f"stopped by {cause}")

    def _start_again(self) -> None:
        self._controller.reset()
        self._told_latch, self._stopped_for, self._pace = False, "", self._new_pace()
        self._notify("Armed again." if self._arm else "Going on, still not armed.")

    def _reconnect(self, error: LinkError) -> None:
        self._supervisor.lose_link()
        self._report_latch()
        self._notify(f"{error} Waiting for it to come back.")
        while not self._remote.quitting:
            time.sleep(RETRY_S)
            with suppress(LinkError):
                for device in self._devices:
                    device.reconnect()
                self._supervisor.regain_link()
                self._pace = self._new_pace()
                self.report.reconnects += 1
                self._notify("The link is back. The motors stay stopped until they are armed again.")
                return
