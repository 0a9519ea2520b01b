"""A run that has somewhere to go: the loop's dealings with a `Navigator`."""

import cmath
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from raydrive.agent.policy import Policy
from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError
from raydrive.sim.pilot.guide import Trip
from raydrive.sim.routes.grid import Walls
from raydrive.sim.view.way import Way

from ..controller import Controller
from ..devices import Goal, Rig, Sample, Sensors
from ..navigator import MOST_M, Navigator, as_goals, as_pose, read_walls
from ..protocol import Pose
from ..recording import GUARD, ODOMETRY_DECIMALS, WAITING, Setting
from ..sources.replay import ReplaySource
from .pace import STALE_PERIODS
from .remote import Remote
from .report import Report

MOST_GOALS = 1000
FIRST_POSE_S = 1.0  # A rig that gives no pose in this time is taken to have no odometry.
ORIGIN = 0.0, 0.0, 0.0
RECKONING = (
    "No odometry has come, so the pose is reckoned from the commands. That is worth little: with cheap motors the "
    "error grows as large as the trip, and the robot will still say that it has arrived."
)


class Errand(NamedTuple):
    """What a user asks for. Goals are in the frame in which the robot starts `at`."""

    goals: Sequence[Goal] = ()
    plan: bool | None = None  # Unset, it is as the recording or the policy's config says.
    walls: Walls | None = None
    at: Pose | None = None

    @classmethod
    def of(
        cls,
        goals: Iterable[Sequence[float]] | None,
        plan: bool | None,
        map: str | Path | Walls | None,
        cell_m: float | None,
        at: Sequence[float] | None,
    ) -> Self:
        route = as_goals(() if goals is None else goals)
        if len(route) > MOST_GOALS:
            raise InputError(f"A route has at most {MOST_GOALS:,} goals, not {len(route):,}.")
        if map is None and cell_m is not None:
            raise InputError("--cell-m is the scale of a map, so it needs --map.")
        if map is not None and plan is False:
            raise InputError("A map is for the planner, so --map cannot go with --no-plan.")
        walls = map if map is None or isinstance(map, Walls) else read_walls(map, cell_m)
        return cls(route, plan, walls, None if at is None else as_pose(at))

    def navigator(self, controller: Controller, rig: Rig | None = None) -> Navigator:
        """One that stands at the start and has the goals, unless it refuses them."""
        navigator = Navigator(controller, rig=rig, plan=bool(self.plan), walls=self.walls)
        if self.at or not self.walls:
            navigator.start_at(self.at or ORIGIN)
        if self.goals:
            navigator.go_through(self.goals)
        return navigator

    def rehearse(self, policy: Policy) -> None:
        """Refuse what can be refused, and load the kernels, before there is a link to keep waiting."""
        policy.require_goal()
        assert policy.config.goal
        self._replace(plan=self.plan or policy.config.goal.plan).navigator(Controller(policy))


class Shift(NamedTuple):
    """From one frame to another: a turn about the origin, and then a move."""

    move_m: complex
    turn_rad: float

    @classmethod
    def between(cls, pose: Pose, same_pose: Pose) -> Self:
        turn_rad = same_pose[2] - pose[2]
        return cls(complex(*same_pose[:2]) - complex(*pose[:2]) * cmath.rect(1, turn_rad), turn_rad)

    def place(self, x_m: float, y_m: float) -> Goal:
        moved = self.move_m + complex(x_m, y_m) * cmath.rect(1, self.turn_rad)
        return moved.real, moved.imag

    def pose(self, x_m: float, y_m: float, yaw_rad: float) -> Pose:
        return *self.place(x_m, y_m), math.remainder(yaw_rad + self.turn_rad, math.tau)


class Journey:
    """Gives the navigator its goals and its poses, and says when the robot must wait, stop or be done.

    `given` is the route that was set since the last row of a recording. It is empty if the goals were dropped.
    """

    navigator: Navigator

    def __init__(
        self, errand: Errand, policy: Policy, sensors: Sensors, remote: Remote, notify: Callable[[str], object]
    ) -> None:
        policy.require_goal()
        assert policy.config.goal
        recorded = sensors.setting if isinstance(sensors, ReplaySource) else None
        if recorded:
            if recorded.mapped and not errand.walls and errand.plan is None:
                raise InputError(f"{sensors.name} was driven on a map. Give it again with --map, or say --no-plan.")
            errand = errand._replace(at=errand.at or recorded.at)
        if errand.plan is None:
            errand = errand._replace(plan=recorded.plan if recorded else policy.config.goal.plan)
        if errand.walls and not errand.at:
            raise InputError("The robot cannot find itself on a map. Say where it stands, with --at X,Y,YAW_DEG.")
        if not (errand.goals or sensors.gives_goals or remote.gives_goals):
            raise InputError(
                f"{policy.path.name} drives to a goal, and none can come from {sensors.name}. "
                "Give --goal X,Y, or add --view and click on the radar."
            )
        self._errand, self._sensors, self._remote, self._notify = errand, sensors, remote, notify
        self.setting = Setting(bool(errand.plan or errand.walls), bool(errand.walls), errand.at or ORIGIN)
        self._check(errand.goals)
        if not sensors.rig:
            errand.rehearse(policy)
        self._stays = not errand.goals and (remote.gives_goals or not sensors.gives_progress)  # For the next goal.
        self._patience = math.ceil(FIRST_POSE_S / policy.spec.period_s)
        self._shift: Shift | None = None  # From the odometry's frame, once there has been a pose.
        self._without_pose = self._reached_before = 0
        self._heard: Goal | None = None
        self._clicked: Goal | None = None
        self.lost, self._begun = "", False
        self.given: Sequence[Goal] | None = errand.goals or None

    def fit(self, controller: Controller, rig: Rig) -> None:
        self.navigator = self._errand.navigator(controller, rig)
        if self._stays and self._sensors.live:
            self._notify("Waiting for a goal.")

    def locate(self, sample: Sample) -> Floats | None:
        """Returns the scan in the policy's channels, if there is one."""
        navigator = self.navigator
        if sample.recorded and (route := sample.recorded.goals) is not None:
            if not route:
                self.lose("the recorded run lost its place")
            elif not self._errand.goals:
                self._go(route)
        if sample.scan_m is None:
            navigator.miss()
            return None
        pose, reached = self._pose_of(sample), navigator.reached
        self._hear_goals(sample)
        ranges_m = navigator.locate(sample.scan_m, pose, sample.measured)
        if self._begun and pose and not navigator.followed:
            self.lose(Trip.JUMPED.words)
        elif navigator.reached > reached and (navigator.goals or self._stays):
            self._notify(f"Reached goal {self._reached_before + navigator.reached}.")
        self._begun = True
        return ranges_m

    def lose(self, why: str) -> None:
        """The odometry's frame may not be the one that the goals were given in, so they lead nowhere now."""
        if not self.lost:
            self.lost, self.given = why, ()
            self.navigator.abandon()
            self._notify(f"The goals are dropped, because {why}, and the robot no longer knows where they are.")

    def restart(self) -> None:
        """A person has armed the run again."""
        self.navigator.resume()
        if self._stays and not self.setting.mapped:
            self.lost = ""

    @property
    def fault(self) -> str:
        """What is wrong with the odometry, if that should latch."""
        if self.lost:
            return self.lost
        if self._shift and self._without_pose >= STALE_PERIODS:
            return "the odometry has stopped coming, or is not a number"
        return Trip.STALE.words if self.navigator.trip is Trip.STALE else ""

    @property
    def stop(self) -> str:
        """Why the robot may not move now, in a recording's words, if the journey is the reason."""
        if self.fault or (self._shift and self._without_pose):
            return GUARD
        pilot = self.navigator.controller.pilot
        assert pilot.guide
        if pilot.guide.halted[0] or not (self._shift or self._reckons):
            return GUARD if pilot.blind[0] or pilot.fault[0] else WAITING
        return ""

    @property
    def over(self) -> bool:
        if self.lost:
            return not self._stays or self.setting.mapped
        status = self.navigator.trip.status
        return status == "stuck" or (status == "arrived" and not self._stays)

    @property
    def way(self) -> Way:
        navigator = self.navigator
        assert navigator.controller.spec.goal
        within_m, words = navigator.controller.spec.goal.within_m, self.fault or navigator.why
        planner = navigator.planner if self._remote.watched else None
        return Way.of(navigator.pose, [complex(*goal) for goal in navigator.goals], within_m, planner, words)

    def report_to(self, report: Report) -> None:
        navigator, fault = self.navigator, self.fault
        report.status, report.reason = ("stopped", fault) if fault else (navigator.status, navigator.why)
        if report.status == "driving" and report.latched_by:
            report.status, report.reason = "stopped", f"the motors were held by {report.latched_by}"
        report.goals_reached, report.goals_left = self._reached_before + navigator.reached, navigator.goals
        report.pose, report.dead_reckoning, report.passed = navigator.pose, self._reckons, None
        if true_pose := self._sensors.true_pose:
            report.true_pose = Shift.between(ORIGIN, self.setting.at).pose(*true_pose)
        report.failed = report.status == "stuck" or bool(fault) or (bool(report.outcome) and bool(navigator.goals))

    @property
    def _reckons(self) -> bool:
        return not self._shift and self._without_pose > self._patience

    def _pose_of(self, sample: Sample) -> Pose | None:
        """None asks for dead reckoning, which only a rig that has never had odometry gets."""
        # Rounded, so that a recording holds just what was decided on.
        if sample.measured:
            forward, turn = (round(float(rate), ODOMETRY_DECIMALS) for rate in sample.measured)
            sample.measured = (forward, turn) if math.isfinite(forward + turn) else None
        if sample.pose:
            x_m, y_m, yaw_rad = (round(float(part), ODOMETRY_DECIMALS) for part in sample.pose)
            sample.pose = x_m, y_m, yaw_rad
            if abs(x_m) + abs(y_m) + abs(yaw_rad) < 3 * MOST_M:
                self._shift = self._shift or Shift.between(sample.pose, self.navigator.pose)
                self._without_pose = 0
                return self._shift.pose(*sample.pose)
        self._without_pose += 1
        if not self._reckons:
            return self.navigator.pose
        if self._without_pose == self._patience + 1:
            self._notify(RECKONING)
        return None

    def _hear_goals(self, sample: Sample) -> None:
        if sample.goal and sample.goal is not self._heard and self._shift:
            self._heard = sample.goal
            if self._begun or not self._errand.goals:  # One that was there already does not overrule the user's.
                self._go([self._shift.place(*sample.goal)])
        if (clicked := self._remote.goal) and clicked is not self._clicked:
            self._clicked = clicked
            self._go([clicked])

    def _go(self, goals: Sequence[Goal]) -> None:
        """A bad goal that comes during a run does not end it."""
        reached = self.navigator.reached
        try:
            if self.fault:
                raise InputError(f"A goal was ignored, because {self.fault}. Arm again first.")
            self._check(goals)
            self.navigator.go_through(goals)
        except InputError as error:
            self._notify(str(error))
            return
        self._reached_before, self.given = self._reached_before + reached, goals
        self._notify("Going to " + ", then ".join(f"({x_m:z.2f}, {y_m:z.2f})" for x_m, y_m in goals) + ".")

    def _check(self, goals: Sequence[Goal]) -> None:
        back = Shift.between(self.setting.at, ORIGIN)
        for x_m, y_m in goals:
            if trouble := self._sensors.why_unreachable(*back.place(x_m, y_m)):
                raise InputError(f"The goal ({x_m:g}, {y_m:g}) is {trouble}.")
