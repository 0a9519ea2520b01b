"""sensors -> controller -> supervisor -> motors, until the scans end or a person says so."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from raydrive.agent.policy import Policy
from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError, LinkError
from raydrive.sim.pilot import Pilot
from raydrive.sim.pilot.actions import HOLD
from raydrive.sim.pilot.assist import LET_GO, require_assistable

from ..advice import recipe_of
from ..beams import BeamMap, LidarMap, map_beams
from ..controller import Controller, load_kernels, require_rig_inputs
from ..devices import Ended, Motors, NoMotors, Rig, Sample, Sensors
from ..protocol import AT_REST
from ..recording import GUARD, LATCHED, REFLEX, RELEASED, STALE, WAITING, Recorder
from ..sources.replay import ReplaySource
from .account import Account
from .pace import LivePace, Pace
from .remote import Remote, on_termination
from .report import Report, percentiles
from .supervisor import Supervisor

if TYPE_CHECKING:  # These bring Numba.
    from raydrive.sim.routes.grid import Walls

    from .journey import Journey

RETRY_S = 0.25


def drive(
    policy: str | Path | Policy,
    source: Sensors,
    *,
    motors: Motors | None = None,
    arm: bool = False,
    steps: int | None = None,
    reflex: bool | None = None,
    assist: bool = False,
    goals: Iterable[Sequence[float]] | None = None,
    plan: bool | None = None,
    map: "str | Path | Walls | None" = None,
    cell_m: float | None = None,
    at: Sequence[float] | None = None,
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
    With `assist`, a person steers through `remote.steer`. A recording of such a run is replayed with their wishes.
    `goals` are each (x_m ahead, y_m left) of where the robot stands, and the run ends at the last. With `plan`, it
    maps and plans. It may start from a `map`, whose pixels are `cell_m` wide if it is a plain picture. The robot then
    stands `at` (x_m, y_m, yaw_rad), and the goals are in the map's frame.
    """
    assist = source.assisted if isinstance(source, ReplaySource) else assist
    if reflex is None:
        reflex = source.reflex if isinstance(source, ReplaySource) else True
    with on_termination(lambda: sys.exit(143)), ExitStack() as stack, source, motors or nullcontext():
        recorder = Recorder(Path(record), force=force, reflex=reflex, assisted=assist) if record else None
        if recorder:
            stack.callback(recorder.close)
        loaded, remote, journey = Policy.load(policy), remote or Remote(), None
        directed = bool(plan) or any(option is not None for option in (goals, map, cell_m, at))
        if directed and assist:
            raise InputError("With --assist you steer, so the robot takes no goal, plan or map.")
        if directed or (loaded.spec.goal and not assist):
            from .journey import Errand, Journey

            journey = Journey(Errand.of(goals, plan, map, cell_m, at), loaded, source, remote, notify)
        loop = Loop(loaded, source, motors, arm, reflex, real_time, recorder, remote, notify, assist, journey)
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
        assist: bool = False,
        journey: "Journey | None" = None,
    ) -> None:
        if assist:
            require_assistable(policy.spec, reflex)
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
        spec, self._moves = policy.spec, not isinstance(motors, NoMotors)
        if self._moves and not (motors.takes_velocity or spec.table.usual):
            raise InputError(f"{motors.name} takes only the usual five actions, and {policy.path.name} has others.")
        self.report = Report(actions=[0] * spec.stop, action_names=spec.actions, armed=arm and motors.needs_arming)
        self.report.assisted = assist
        if isinstance(sensors, ReplaySource):
            self.report.recorded_names = sensors.actions
        self._arm = arm or not (motors.needs_arming or only_watching)
        self._supervisor = Supervisor(motors, remote, arm=self._arm, period_s=spec.period_s)
        self._account = Account(self.report, sensors, recorder, remote, notify, journey)
        self._policy, self._recorder, self._remote, self._journey = policy, recorder, remote, journey
        self._reflex, self._real_time, self._notify = reflex, real_time, notify
        self._controller: Controller | None = None  # It is built for the rig, which some sensors learn from a scan.
        self._beams: BeamMap | LidarMap | None = None
        self._ranges_m: Floats = np.full(spec.sensors.count, np.nan, np.float32)
        if sensors.rig:
            self._fit(sensors.rig)
        else:
            load_kernels(Pilot(spec))
        if arm:
            motors.enable()
        self._pace = self._new_pace()

    def run(self, steps: float, reconnect: bool) -> None:
        try:
            while self.report.steps < steps and not self._remote.quitting:
                try:
                    self._step()
                except LinkError as error:
                    if not (reconnect and self.report.steps):
                        raise
                    self._reconnect(error)
                if self._journey and self._controller and self._journey.over:
                    return
        finally:
            self._supervisor.disarm()

    def finish(self) -> Report:
        report, sensors = self.report, self._sensors
        report.frames, report.bad_frames = sensors.frames, sensors.bad_frames
        report.passed, report.outcome, report.crashed = sensors.passed, sensors.outcome, sensors.outcome == "crashed"
        if report.assisted and report.outcome == "stuck":  # A person may stay where they like.
            report.outcome = "out_of_time"
        report.latency_us = percentiles(self._account.latencies_s, 1e6)
        report.latched_by = self._supervisor.cause or None
        report.filtered_share = sum(report.reflex.values()) / max(report.steps, 1)
        report.dead_channels.sort()
        if self._journey and self._controller:
            self._journey.report_to(report)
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
        if self._controller is None and sample.scan_m is not None and self._sensors.rig:
            self._fit(self._sensors.rig)
        if self._controller:
            self._answer(self._controller, sample)
        else:
            supervisor.watch(perf_counter(), proven=False)
            supervisor.send(AT_REST, None)
        for notice in self._sensors.take_notices():
            self._notify(notice)
        if supervisor.cause:
            self._account.tell_latch(supervisor.cause, "" if self._remote.stopped else self._account.stopped_for)

    def _answer(self, controller: Controller, sample: Sample) -> None:
        supervisor, account, journey, recorded = self._supervisor, self._account, self._journey, sample.recorded
        self._observe(controller, sample)
        supervisor.watch(perf_counter(), self._pace.proven)
        stale, held = sample.scan_m is None, bool(supervisor.cause or (recorded and recorded.latched))
        stop = STALE if stale else LATCHED if held else journey.stop if journey else ""
        if controller.wish:
            controller.wish = (recorded.wish or LET_GO) if recorded else self._remote.wish
        if controller.command(halt=bool(stop)) == controller.spec.stop and not stop:
            stop = REFLEX if controller.reflex else RELEASED if controller.resting else GUARD
        action = HOLD if stop == WAITING else controller.usual_action
        sent = supervisor.send(controller.velocity, action, waiting=stop in (REFLEX, RELEASED, WAITING))
        # All else waits until the command is on its way.
        latency_s = math.nan if stale else (self._motors.encoded or perf_counter()) - sample.arrived
        armed = sent.armed and not held and (recorded.armed if recorded else self._moves)
        # The robot in a recording moved as that run told it to, whatever is decided now.
        obeyed = armed and (not recorded or recorded.velocity == controller.velocity)
        if journey and not stale and (stop == GUARD or not obeyed):
            journey.navigator.withhold()
        elif not obeyed:
            controller.withhold()
        if stop != LATCHED:
            account.note_stop(controller, stop)
        if stop == GUARD and (controller.fault or (journey and (journey.fault if self._arm else journey.lost))):
            supervisor.distrust()
        if not stale or self.report.steps:
            account.add(controller, sample, self._ranges_m, stop, armed, obeyed, latency_s, supervisor.cause)
        if self._pace.slow_hz:
            account.tell_rate(controller, self._pace.slow_hz)

    def _observe(self, controller: Controller, sample: Sample) -> None:
        if sample.recorded and sample.recorded.restarted:
            self._forget()
        if sample.scan_m is not None and not self._sensors.whole_mm:  # So that a recording holds what was decided on.
            sample.scan_m = np.rint(sample.scan_m * 1000, dtype=np.float32) * np.float32(0.001)
        if self._journey:
            ranges_m = self._journey.locate(sample)
        else:
            ranges_m = self._beams(sample.scan_m) if self._beams and sample.scan_m is not None else sample.scan_m
        if ranges_m is not None:
            self._ranges_m = ranges_m
            controller.observe(ranges_m[None], sample.progress)

    def _fit(self, rig: Rig) -> None:
        if rig.angles_deg is None:
            raise InputError(
                f"Say where the {rig.channels} sensors point, in degrees clockwise from ahead: "
                "--angles 0,45,-45,... or --angles FIRST:STEP or --angles even."
            )
        policy, motors = self._policy, self._motors
        self._beams = map_beams(rig, policy.spec, recipe_of(policy))
        takes_velocity = motors.takes_velocity or not policy.spec.table.usual
        self._controller = controller = Controller(
            policy,
            reflex=self._reflex,
            min_range_m=self._beams.min_range_m if isinstance(self._beams, LidarMap) else rig.min_range_m,
            reverses=takes_velocity,
            limits=motors.limits,
            refresh_s=rig.refresh_s,
            assisted=self.report.assisted,
        )
        if self._journey:
            self._journey.fit(controller, rig)
        if self._recorder:
            # Only what bears on the decisions, so that the simulator and a board that matches it record alike.
            clamps = motors.limits and (np.abs(controller.pilot.velocities) > motors.limits).any()
            rig = rig._replace(refresh_s=controller.spec.sensors.refresh_s)
            setting = self._journey.setting if self._journey else None
            self._recorder.start(rig, takes_velocity, motors.limits if clamps else None, policy.spec.actions, setting)

    def _new_pace(self) -> Pace:
        sensors, period_s = self._sensors, self._policy.spec.period_s
        return LivePace(sensors, period_s) if sensors.live else Pace(sensors, period_s, self._real_time)

    def _forget(self) -> None:
        if self._controller and self._journey:
            self._journey.restart()
        elif self._controller:
            self._controller.reset()
        self._account.restart()

    def _start_again(self) -> None:
        self._forget()
        self._pace = self._new_pace()
        self._notify("Armed again." if self._arm else "Going on, still not armed.")

    def _reconnect(self, error: LinkError) -> None:
        self._supervisor.lose_link()
        self._account.tell_latch(self._supervisor.cause)
        if self._journey:
            self._journey.lose("the link was lost, which may have reset the odometry")
            if self._journey.over:
                raise error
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
