"""The options that say where to go, and the words of `run` on how that went."""

import cmath
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from raydrive.sim.errors import InputError

if TYPE_CHECKING:
    from raydrive.agent.policy import Policy
    from raydrive.hil import Report
    from raydrive.hil.devices import Goal
    from raydrive.hil.protocol import Pose
    from raydrive.sim.routes.grid import Walls


def _going(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Goals", **settings)


Goals = Annotated[
    list[str] | None, _going(metavar="X,Y", help="Metres ahead and left of where the robot stands. Repeat for a route.")
]
Plan = Annotated[bool | None, _going(help="Build a grid from the scans, and follow the shortest safe route over it.")]
Map = Annotated[Path | None, _going(help="Plan on this ROS map or picture. Goals are then in its frame.")]
At = Annotated[str | None, _going(metavar="X,Y,YAW_DEG", help="Where the robot stands on --map. Yaw is anticlockwise.")]
CellM = Annotated[float | None, _going(help="The side of a pixel of --map in metres, if it is a plain picture.")]


def parse_goals(texts: list[str] | None) -> "list[Goal] | None":
    what = "--goal takes X,Y in metres, such as 2,-0.5"
    return [(x_m, y_m) for x_m, y_m in (_numbers(text, 2, what) for text in texts)] if texts else None


def parse_at(text: str | None, map: Path | None, replay: Path | None) -> "Pose | None":
    if text is None:
        if map and not replay:  # A recording says where its run began.
            raise InputError("--map needs --at X,Y,YAW_DEG, because the robot cannot find itself on a map.")
        return None
    x_m, y_m, yaw_deg = _numbers(text, 3, "--at takes X,Y,YAW_DEG in metres and degrees, such as 1.5,-2,90")
    return x_m, y_m, math.radians(yaw_deg)


def rehearse(
    policy: "Policy",
    goals: "list[Goal] | None",
    plan: bool | None,
    map: Path | None,
    cell_m: float | None,
    at: "Pose | None",
) -> "Walls | None":
    """Refuse what cannot work before any port is opened. Returns the map, so that it is read only once."""
    if not (policy.spec.goal or goals or plan or map or at or cell_m is not None):
        return None
    from raydrive.hil.loop.journey import Errand

    errand = Errand.of(goals, plan, map, cell_m, at)
    errand.rehearse(policy)
    return errand.walls


def on_map(policy: "Policy", map: Path, walls: "Walls", at: "Pose") -> "Policy":
    """With the map as its simulated world."""
    inside = (complex(*at[:2]) - walls.corner) * cmath.rect(1, -walls.yaw_rad)
    return policy.with_settings(
        {"course.map": str(map), "course.cell_m": walls.cell_m, "course.inside_m": [inside.real, inside.imag]}
    )


def summary(report: "Report") -> str:
    assert report.status and report.pose
    total, (x_m, y_m, yaw_rad) = report.goals_reached + len(report.goals_left), report.pose
    lines = [
        f"{report.status.capitalize()}: {report.reason}. Goals reached: {report.goals_reached}"
        + f" of {total}" * bool(report.goals_left),
        f"Last pose, by {'dead reckoning' if report.dead_reckoning else 'odometry'}: "
        f"x {x_m:z.2f} m, y {y_m:z.2f} m, yaw {math.degrees(yaw_rad):z.0f} degrees",
    ]
    if report.true_pose:
        lines[-1] += f", which is {math.dist(report.true_pose[:2], (x_m, y_m)):.2f} m from the truth"
    return "\n".join(lines)


def failure(report: "Report", planned: bool) -> str:
    if report.outcome and report.status == "driving":
        return f"Did not arrive: the robot {'crashed' if report.crashed else 'ran out of episode.time_limit_s'}."
    cure = " Add --plan, so that it finds its way round walls." if report.status == "stuck" and not planned else ""
    return f"Did not arrive: {report.status}, because {report.reason}.{cure}"


def _numbers(text: str, count: int, what: str) -> list[float]:
    try:
        numbers = [float(word) for word in re.split(r"\s*[,;]\s*|\s+", text.replace("\u2212", "-").strip(" ()[]"))]
    except ValueError:
        numbers = []
    if len(numbers) != count or not math.isfinite(sum(numbers)):
        raise InputError(f"{what}, not {text[:80]!r}.")
    return numbers
