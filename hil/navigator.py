"""One robot's way to a goal: scan and pose -> planner, if there is one -> guide -> controller -> velocity."""

import cmath
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from raydrive.agent.policy import Policy
from raydrive.sim.arrays import Doubles, Floats
from raydrive.sim.config import Room
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Layout
from raydrive.sim.pilot.guide import Trip
from raydrive.sim.pilot.records import MEASURED

from .beams import map_beams, spacing_deg
from .controller import Controller, as_scan
from .devices import MAX_BEAMS, Rig
from .formats.options import MAX_MOUNT_M

if TYPE_CHECKING:
    from raydrive.sim.routes.grid import Walls
    from raydrive.sim.routes.planner import Planner

MOST_M = 1e7  # Room for UTM coordinates.
LIDAR_FROM = 33  # So many beams come from one place, and not from a ring of sensors.
_TRIPS = tuple(Trip)
_A_POSE = "A pose is x and y in metres, and yaw in radians"


class Navigator:
    """Call `go_to`, and then `step` once every `period_s`. Poses and goals are as in ROS: y left, yaw anticlockwise.

    `rig` is the robot's own beams, if they are not the policy's. `walls` is a map to plan on, in the poses' frame.
    """

    def __init__(
        self, controller: Controller, *, rig: Rig | None = None, plan: bool = False, walls: "Walls | None" = None
    ) -> None:
        controller.policy.require_goal()
        assert controller.pilot.guide and controller.pilot.nearby
        self.controller, self.period_s, spec = controller, controller.period_s, controller.spec
        self._guide, self._nearby = controller.pilot.guide, controller.pilot.nearby
        self._beams, self._count = rig and map_beams(rig, spec), rig.channels if rig else spec.sensors.count
        self._least_m = np.float32(rig.min_range_m if rig else controller.pilot.min_range_m)
        self._plans_on_rig = bool(rig and rig.mount_m)
        self.planner: Planner | None = None
        if plan or walls:
            from raydrive.sim.routes import planner

            planner.load_kernels(spec)
            self.planner = planner.Planner(spec, _layout(rig, spec.sensors) if rig and rig.mount_m else None, walls)
        self._poses, self._courses = np.zeros((1, 3)), self._guide.no_courses.copy()
        self._guide.locate(self._poses, self._courses)  # The first call is slow, and must not fall on the first scan.
        self.goals: list[tuple[float, float]] = []  # The present one, and those after it.
        self.reached = 0
        self.reset()

    @classmethod
    def load(
        cls,
        policy: str | Path | Policy,
        *,
        angles_deg: Sequence[float] | None = None,
        plan: bool = False,
        mount_m: tuple[float, float] | None = None,
        min_range_m: float | None = None,
        map: str | Path | None = None,
        cell_m: float | None = None,
        pursue: bool = False,
    ) -> Self:
        """`angles_deg` are the beams', clockwise from ahead. A lidar stands at `mount_m`, x ahead and y left, or else
        where the policy's sensors do. With `map`, it plans from that, and the poses must be in the map's frame.
        With `pursue`, the pursuit rule drives in the network's place.
        """
        loaded = Policy.load(policy)
        loaded.require_goal()
        if mount_m is not None and angles_deg is None:
            raise InputError("mount_m is the place of a lidar, so it needs that lidar's angles_deg.")
        rig = None if angles_deg is None else _rig(loaded, angles_deg, mount_m, min_range_m)
        beams = rig and map_beams(rig, loaded.spec)
        controller = Controller(loaded, min_range_m=getattr(beams, "min_range_m", min_range_m))
        controller.pursues = pursue
        return cls(controller, rig=rig, plan=plan, walls=None if map is None else read_walls(map, cell_m))

    def start_at(self, pose: Sequence[float]) -> None:
        """Say where the robot stands before its first step. Dead reckoning goes on from there."""
        self._poses[0], self._located = as_pose(pose), True
        if self.planner:
            self.planner.check_on_map(self._place, "The start ({:g}, {:g})".format(*self.pose))

    def go_to(self, x_m: float, y_m: float) -> None:
        """Make for this place in the frame of the poses, in place of any other."""
        self.go_through([(x_m, y_m)])

    def go_through(self, goals: Iterable[Sequence[float]]) -> None:
        """Make for each of these in turn. If one is refused, nothing changes."""
        checked = as_goals(goals)
        if not checked:
            raise InputError("A route needs at least one goal.")
        before = [self._place if self._located else None, *(complex(*goal) for goal in checked)]
        if self.planner:
            for here, goal in zip(before, checked, strict=False):
                self.planner.check(complex(*goal), here)
        self.goals, self.reached = checked, 0
        self._set_out()

    def step(
        self, ranges_m: ArrayLike, pose: Sequence[float] | None, velocity: Sequence[float] | None = None
    ) -> tuple[float, float]:
        """The forward speed and the anticlockwise turn for the motors. They are zero unless `status` is "driving".

        As in ROS, a range of inf is clear, nan is unknown, and -inf is a thing too near to measure.
        `pose` is (x_m, y_m, yaw_rad), or None to reckon it from the commands. `velocity` is as measured, if it is.
        """
        scan_m = as_scan(ranges_m, self._count, "Give one for each of the angles_deg that `Navigator.load` had.")[0]
        scan_m = np.where(scan_m == -np.inf, self._least_m, scan_m)
        self.controller.observe(self.locate(scan_m, pose, velocity)[None])
        self.controller.command()
        forward_mm_s, _, clockwise_mrad_s = self.controller.velocity
        return forward_mm_s / 1000, -clockwise_mrad_s / 1000

    def locate(self, scan_m: Floats, pose: Sequence[float] | None, velocity: Sequence[float] | None = None) -> Floats:
        """The first part of `step`. Returns the scan in the policy's channels, for the controller to observe."""
        if pose is None:
            self._reckon()
        else:
            self._poses[0] = _numbers(pose, 3, _A_POSE, finite=False)
        if velocity is not None:
            self._nearby.correct(_numbers(velocity, 2, "A velocity is metres and radians a second", finite=False)[0])
        channels_m = self._beams(scan_m) if self._beams else scan_m
        x_m, y_m, yaw_rad = self._poses[0].tolist()
        if self.planner and self.trip is Trip.DRIVING and abs(x_m) + abs(y_m) + abs(yaw_rad) < 3 * MOST_M:
            self._courses[0] = self.planner.step(
                scan_m if self._plans_on_rig else channels_m, complex(x_m, y_m), yaw_rad
            )
        self._guide.locate(self._poses, self._courses)
        self._located = True
        self._nearby.steps[0, MEASURED] &= pose is not None
        if self.goals and self.trip is Trip.ARRIVED:
            self.goals, self.reached = self.goals[1:], self.reached + 1
            self._set_out()
        return channels_m

    def reset(self) -> None:
        """Forget the scans, the commands and the last pose, as after a pause. The goals and the grid are kept."""
        self.controller.reset()
        self._located = False
        self._set_out()

    def resume(self) -> None:
        """As `reset`, but the next pose must still follow from the last."""
        located, known = self._guide.records["located"].item(), self._located
        self.reset()
        self._guide.records["located"], self._located = located, known
        self.miss()

    def miss(self) -> None:
        """Say that a period has gone by with no step, so that the next pose may be further on."""
        self._guide.records["still"] += 2

    def withhold(self) -> None:
        """Say that the motors were not given the last velocity, so that the period counts towards no giving up."""
        self.controller.withhold()
        self._guide.records["idle"] = max(self._guide.records["idle"].item() - 1, 0)
        if self.planner:
            self.planner.withhold()

    def abandon(self) -> None:
        """Drop the goals, and all that the scans have added to the grid."""
        self.goals, self._guide.trips[:], self._guide.halted[:] = [], Trip.IDLE, True
        if self.planner:
            self.planner.grid.forget()

    @property
    def followed(self) -> bool:
        """Whether the latest pose was given, and could be believed after the one before."""
        return bool(self._nearby.steps[0, MEASURED])

    @property
    def trip(self) -> Trip:
        trip: int = self._guide.trips.item()
        return _TRIPS[trip]

    @property
    def status(self) -> str:
        """One of "driving", "arrived", "stuck" and "stopped". `why` says more."""
        return "stopped" if self._guard_words() else self.trip.status

    @property
    def why(self) -> str:
        return self._guard_words() or self._planner_words() or self.trip.words

    @property
    def pose(self) -> tuple[float, float, float]:
        """The latest that it was given, or has reckoned."""
        x_m, y_m, yaw_rad = self._poses[0].tolist()
        return x_m, y_m, yaw_rad

    @property
    def route_m(self) -> Doubles:
        """(points, [x, y]): what is left of the planned route."""
        route = self.planner.route_m if self.planner and self.goals else np.empty(0, complex)
        return np.column_stack([route.real, route.imag])

    @property
    def _place(self) -> complex:
        return complex(*self.pose[:2])

    def _guard_words(self) -> str | None:
        if self.trip is not Trip.DRIVING or not self._located:
            return None
        if self.controller.pilot.blind[0]:
            return "too many of the sensors give no readings"
        return self.controller.fault.words if self.controller.fault else None

    def _planner_words(self) -> str | None:
        """Why there is no route, if the pose is the cause. A goal is often given before the first pose is known."""
        if self.trip is Trip.NO_ROUTE and self.planner and self.goals:
            try:
                self.planner.check_on_map(self._place, "its own place ({:z.2f}, {:z.2f})".format(*self.pose))
                self.planner.check(complex(*self.goals[0]), self._place)
            except InputError as error:
                cause = str(error).removesuffix(".")
                return f"{self.trip.words}: {cause[0].lower()}{cause[1:]}"
        return None

    def _set_out(self) -> None:
        if self.goals:
            self._guide.go_to(slice(None), complex(*self.goals[0]))
            if self.planner:
                self.planner.go_to(complex(*self.goals[0]))

    def _reckon(self) -> None:
        forward_m, turn_rad = self._nearby.expected_step(0)
        x_m, y_m, yaw_rad = self.pose
        moved = cmath.rect(forward_m, yaw_rad + turn_rad / 2)
        self._poses[0] = x_m + moved.real, y_m + moved.imag, math.remainder(yaw_rad + turn_rad, math.tau)


def as_goals(goals: Iterable[Sequence[float]]) -> list[tuple[float, float]]:
    return [(x_m, y_m) for x_m, y_m in (_numbers(goal, 2, "A goal is x and y, in metres") for goal in goals)]


def as_pose(pose: Sequence[float]) -> tuple[float, float, float]:
    x_m, y_m, yaw_rad = _numbers(pose, 3, _A_POSE)
    return x_m, y_m, yaw_rad


def read_walls(path: str | Path, cell_m: float | None = None) -> "Walls":
    """A ROS map, or a picture whose pixels are `cell_m` wide."""
    from raydrive.sim.routes.grid import Walls
    from raydrive.sim.world.plans.maps import read_map

    if cell_m is not None and not 0.001 <= cell_m <= 1:
        raise InputError(f"A pixel of a map is from 0.001 to 1 m wide, not {cell_m}.")
    if cell_m is None and Path(path).suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path} has no scale. Give the side of a pixel in metres, with --cell-m or cell_m.")
    if not Path(path).is_file():
        raise InputError(f"The map file {path} is missing.")
    drawn = read_map(Room(map=str(path), cell_m=cell_m))
    return Walls(~drawn.floor, drawn.cell_m, complex(*drawn.frame[:2]), drawn.frame.yaw_rad)


def _rig(
    policy: Policy, angles_deg: Sequence[float], mount_m: tuple[float, float] | None, min_range_m: float | None
) -> Rig:
    if not 0 < len(angles_deg) <= MAX_BEAMS:
        raise InputError(f"angles_deg needs from 1 to {MAX_BEAMS:,} beams, not {len(angles_deg):,}.")
    angles, sensors = tuple(_numbers(angles_deg, len(angles_deg), "angles_deg are degrees")), policy.spec.sensors
    if len(angles) >= LIDAR_FROM and max(map(abs, angles)) < 1.1 * math.tau:
        raise InputError("angles_deg look like radians. From a LaserScan's angles, give -np.degrees(angles).")
    if mount_m is not None:
        ahead_m, left_m = _numbers(mount_m, 2, "mount_m is metres ahead and to the left")
        if math.hypot(ahead_m, left_m) > MAX_MOUNT_M:
            raise InputError(f"mount_m is in metres, and must be within {MAX_MOUNT_M:g} of the robot's centre.")
        mount_m = ahead_m, left_m
    elif len(angles) >= LIDAR_FROM:
        right_m, ahead_m = policy.config.sensors.mount_m
        mount_m = ahead_m, -right_m
    return Rig(len(angles), angles, min_range_m or sensors.min_range_m, mount_m=mount_m)


def _layout(lidar: Rig, sensors: Layout) -> Layout:
    assert lidar.angles_deg and lidar.mount_m
    mounts_m = ((-lidar.mount_m[1], lidar.mount_m[0]),) * lidar.channels
    return Layout(lidar.angles_deg, mounts_m, max(sensors.range_m, 4.0), lidar.min_range_m, spacing_deg(lidar))


def _numbers(given: Sequence[float], count: int, what: str, *, finite: bool = True) -> list[float]:
    try:
        numbers = [] if isinstance(given, str) else [float(number) for number in given]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if len(numbers) != count or (finite and not all(abs(number) <= MOST_M for number in numbers)):
        raise InputError(f"{what}, and {str(given)[:80]} is not.")
    return numbers
