"""Giving an account of each decision: in the report, in a recording, to the radar and to a person."""

import math
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from raydrive.sim.arrays import Floats

from ..advice import for_rate, recipe_of
from ..beams import list_angles
from ..controller import Controller
from ..devices import Recorded, Sample, Sensors
from ..recording import GUARD, NO_POINTS, STALE, WAITING, Decision, Recorder
from .remote import RESTING, Remote, State
from .report import MAX_DIFFERENCES, Report

if TYPE_CHECKING:
    from .journey import Journey

TIMED_STEPS = 100_000  # Latency is reported over the last so many.


class Account:
    """It is called only once the command is on its way, and has no say in it."""

    def __init__(
        self,
        report: Report,
        sensors: Sensors,
        recorder: Recorder | None,
        remote: Remote,
        notify: Callable[[str], object],
        journey: "Journey | None" = None,
    ) -> None:
        self._journey = journey
        self._report, self._sensors, self._recorder = report, sensors, recorder
        self._remote, self._notify = remote, notify
        self.latencies_s: deque[float] = deque(maxlen=TIMED_STEPS)
        self.stopped_for = ""  # The cause of the stop that is going on, which may yet latch.
        self._start_s: float | None = None
        self._told_rate = self._told_latch = self._restarted = False

    def add(
        self,
        controller: Controller,
        sample: Sample,
        ranges_m: Floats,
        stop: str,
        armed: bool,
        obeyed: bool,
        latency_s: float,
        latched_by: str,
    ) -> None:
        """`ranges_m` is the last scan in the policy's directions. `stop` says why the action is stop, if it is."""
        report, pilot, scan, layout = self._report, controller.pilot, sample.scan_m, controller.spec.sensors
        action, velocity, reflex, fault = controller.action, controller.velocity, controller.reflex, controller.fault
        time_s, q = self._time_of(sample, controller.period_s), controller.q
        points_m = controller.points_m if pilot.nearby else NO_POINTS
        if sample.recorded:
            self._compare(sample.recorded, controller, time_s)
        if reflex:
            report.reflex[reflex.name.lower()] += 1
        if fault:
            report.fault = fault.name.lower()
        if not stop:
            report.actions[action] += 1
        elif not reflex:
            report.stops += 1
        if scan is None:
            q[:] = math.nan
        else:
            report.steps += 1
            self.latencies_s.append(latency_s)
            if not pilot.observer.all_known:
                self._tell_dead(controller, scan)
        if self._recorder:
            did = Decision(action, stop, obeyed, velocity, latency_s, q, reflex, fault, points_m, self._restarted)
            if journey := self._journey:
                did = did._replace(trip=("stopped" if journey.fault else journey.navigator.status, journey.given))
                journey.given = None
            self._recorder.add(time_s, sample, did._replace(wish=controller.wish) if controller.wish else did)
        self._restarted = False
        self._remote.newest = State(
            *(time_s, report.steps, layout.angles_deg, ranges_m.copy(), pilot.dead[0], q, action, velocity, armed),
            *(_status(controller, stop, armed, latched_by), layout.range_m, latency_s, pilot.table, layout.mounts_m),
            *(points_m, reflex, fault, sample.pose, sample.measured),
            wish=controller.wish,
            way=self._journey.way if self._journey else None,
        )

    def note_stop(self, controller: Controller, stop: str) -> None:
        """Keep the cause of a stop, to be told if it latches."""
        if stop != GUARD:
            self.stopped_for = "no scan" if stop == STALE else ""
        elif self._journey and self._journey.stop == GUARD and not (controller.pilot.blind[0] or controller.fault):
            self.stopped_for = self._journey.fault or "a scan with no pose"
        elif controller.pilot.blind[0]:
            self.stopped_for = f"no reading at {_directions(controller, controller.dead)}"
        else:
            self.stopped_for = controller.fault.words if controller.fault else "an output that is not finite"

    def tell_latch(self, cause: str, origin: str = "") -> None:
        if not self._told_latch:
            self._told_latch = True
            self._notify(f"Stopped by {cause}, until armed again." + (f" The cause: {origin}." if origin else ""))
        if self._remote.newest:
            self._remote.newest = self._remote.newest._replace(armed=False, status=f"stopped by {cause}")

    def tell_rate(self, controller: Controller, rate_hz: float) -> None:
        if not self._told_rate:
            self._told_rate = True
            self._notify(
                f"Scans come at {rate_hz:g} Hz, and the policy was trained at {1 / controller.period_s:.3g} Hz, "
                f"so it will react late. {for_rate(recipe_of(controller.policy), rate_hz)}"
            )

    def restart(self) -> None:
        self._restarted, self._told_latch, self.stopped_for = True, False, ""

    def _time_of(self, sample: Sample, period_s: float) -> float:
        now_s = self._sensors.time_of(sample)
        now_s = self._report.steps * period_s if now_s is None else now_s
        self._start_s = now_s if self._start_s is None else self._start_s
        return now_s - self._start_s

    def _compare(self, recorded: Recorded, controller: Controller, time_s: float) -> None:
        """Numbers from two different tables say nothing of each other, so there the velocities are compared."""
        report = self._report
        same_table = report.recorded_names == report.action_names
        differs = recorded.action != controller.action if same_table else recorded.velocity != controller.velocity
        report.differed = (report.differed or 0) + differs
        if differs and len(report.differences) < MAX_DIFFERENCES:
            where = {"step": report.steps, "time_s": round(time_s, 6)}
            report.differences.append(where | {"recorded": recorded.action, "action": controller.action})

    def _tell_dead(self, controller: Controller, scan: Floats) -> None:
        if fresh := [channel for channel in controller.dead if channel not in self._report.dead_channels]:
            self._report.dead_channels += fresh
            effect = ", so the guard holds the motors stopped" if controller.pilot.blind[0] else ""
            unknown = np.flatnonzero(np.isnan(scan)).tolist()
            cure = self._sensors.explain_unknown(unknown) if unknown else ""
            self._notify(f"No reading at {_directions(controller, fresh)}{effect}. {cure}".rstrip())


def _status(controller: Controller, stop: str, armed: bool, latched_by: str) -> str:
    if controller.resting:
        return RESTING if armed else "not armed"
    if stop == WAITING:
        return WAITING if armed else "not armed"
    if stop and not controller.reflex:
        if latched_by:
            return f"stopped by {latched_by}"
        if stop == GUARD:
            return "stopped: dead channels" if controller.pilot.blind[0] else "stopped by the guard"
        return "stopped: no scan" if stop == STALE else "stopped"
    return "not armed" if not armed else controller.reflex.words if controller.reflex else "driving"


def _directions(controller: Controller, channels: list[int]) -> str:
    angles = controller.spec.sensors.angles_deg
    return f"{list_angles([angles[channel] for channel in channels])} degrees"
