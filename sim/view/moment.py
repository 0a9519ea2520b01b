"""One car at one decision: a copy of all that a picture needs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Array, Bools, Doubles, Floats
from ..fleet import Fleet
from ..pilot import Fault
from ..task import Task
from ..world import Outcome
from .cards import Choice
from .scene.camera import Pose
from .way import Way

HISTORY = 64  # Decisions in the trail, and in each reward term's chart.


@dataclass(frozen=True)
class Moment:
    seed: int
    seconds: float
    passed: int
    outcome: Outcome
    pose: Pose
    steer: float
    speed_m_s: float
    rolled_m: float  # How far a road has moved under the field.
    trail: Doubles  # (decisions, pose) on the ground, oldest first.
    obstacles: Array
    dropped: Bools  # Which of them a person put there.
    plan: Array | None  # A room's clearance, not copied.
    visited: Array
    ranges_m: Floats
    proximity: Floats
    dead: Bools
    blind: bool
    fault: Fault
    stuck: bool
    points_m: Doubles  # The nearby points, as [ahead, right].
    paid: Floats  # (decisions, terms), oldest first.
    totals: Doubles
    choice: Choice
    way: Way | None = None  # In the plan's own frame.

    @classmethod
    def of(cls, task: Task, index: int, choice: Choice, before: "Moment | None" = None) -> Self:
        """`before` is an earlier moment of the same car. If it is of this episode, its history is carried on."""
        simulator, pilot = task.fleet.simulator, task.fleet.pilot
        car, world = simulator.cars[index], simulator.world[0]
        seconds, pose = float(car["tick"] * world["tick_s"]), Pose(*(float(car[name]) for name in Pose._fields))
        rolled_m = float(seconds * world["road_speed"])
        trail = np.array([[pose.x, pose.y + rolled_m, pose.heading]])
        paid = task.paid[None, :, index] * (seconds > 0)
        if before and before.seed == car["seed"] and before.seconds == seconds:
            trail, paid = before.trail, before.paid
        elif before and before.seed == car["seed"] and before.seconds < seconds:
            trail, paid = np.vstack([before.trail, trail])[-HISTORY:], np.vstack([before.paid, paid])[-HISTORY:]
        ranges_m = simulator.scan[index]
        return cls(
            seed=int(car["seed"]),
            seconds=seconds,
            passed=int(car["passed"]),
            outcome=Outcome(int(car["outcome"])),
            pose=pose,
            steer=float(car["steer"]),
            speed_m_s=float(car["forward"] + world["road_speed"]),
            rolled_m=rolled_m,
            trail=trail,
            obstacles=simulator.obstacles[index].copy(),
            dropped=np.arange(simulator.obstacles.shape[1]) >= world["slots"],
            plan=simulator.plans.clearance[car["plan"]] if simulator.plans else None,
            visited=simulator.visited[index].copy(),
            ranges_m=np.where(pilot.observer.unknown_for[index] > 0, np.float32(np.nan), ranges_m),
            proximity=pilot.observer.proximity[index].copy(),
            dead=pilot.dead[index],
            blind=bool(pilot.blind[index]),
            fault=Fault(pilot.fault[index]),
            stuck=bool(car["stuck"]),
            points_m=pilot.points_m(index),
            paid=paid,
            totals=task.totals[:, index].copy(),
            choice=choice,
            way=_way(task.fleet, index),
        )

    @property
    def score(self) -> float:
        return float(self.totals.sum())

    def approached(self, before: "Moment", share: float) -> Self:
        """This moment, with all that moves only `share` of the way here from `before`. It smooths slow decisions."""

        def between(start: Array | float, end: Array | float) -> Array:
            return np.asarray(start + (end - start) * share)

        obstacles, old = self.obstacles.copy(), before.obstacles
        same = old["present"] & (old["number"] == obstacles["number"]) & (old["y"] >= obstacles["y"])
        for axis in "xy":
            obstacles[axis][same] = between(old[axis], obstacles[axis])[same]
        both = np.isfinite(before.ranges_m) & np.isfinite(self.ranges_m)
        ranges_m = self.ranges_m.copy()
        ranges_m[both] = between(before.ranges_m[both], self.ranges_m[both])
        return replace(
            self,
            pose=Pose(*between(np.array(before.pose), np.array(self.pose)).tolist()),
            rolled_m=float(between(before.rolled_m, self.rolled_m)),
            trail=np.vstack([self.trail[:-1], between(before.trail[-1], self.trail[-1])]),
            obstacles=obstacles,
            ranges_m=ranges_m,
        )


def _way(fleet: Fleet, index: int) -> Way | None:
    """The goal is the true one. The route and the grid are laid out from where the car really is, so drift shows."""
    trips, goal = fleet.simulator.trips, fleet.config.goal
    if not (trips and goal and fleet.travel):
        return None
    trip = trips.records[index]
    pose = trip["odometry"].real, trip["odometry"].imag, trip["odometry_yaw"]
    believed = Way.of(pose, [trip["told_goal"]], goal.within_m, fleet.travel.planners[index])
    return believed.placed(trip["place"], trip["yaw"])._replace(goals=np.array([trip["goal"]]))
