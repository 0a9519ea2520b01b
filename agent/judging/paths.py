"""A picture of where a policy drove on a floor plan, where it crashed, and where it got stuck."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from raydrive.sim.arrays import Doubles
from raydrive.sim.config import Config, Room
from raydrive.sim.errors import InputError
from raydrive.sim.files import replacing
from raydrive.sim.fleet import Fleet

from ..policy import Policy
from .evaluation import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PATHS, MOST_MARKS = 6, 200  # Episodes that are drawn whole, and failed ones that are marked.
MOST_POINTS = 4000  # Of a path.
COLOURS = "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#8c6d31", "#6b6ecf"
CRASH, STUCK = "#d55e00", "#f0b400"


class Trace(NamedTuple):
    fleet: Fleet
    places: Doubles  # (moment, episode, [x, y]) in the plan.
    stuck_at: Doubles  # (episode, [x, y]), or nan.


def require_plan(config: Config) -> None:
    if not isinstance(config.course, Room):
        raise InputError(
            f"--out draws paths on a floor plan, and a {config.course.kind} has none. "
            "Leave it out, or add --set course.kind=room --set episode.passes=0."
        )


def draw_paths(policy: Policy, result: Evaluation, path: Path, *, reflex: bool = True) -> None:
    """A map is drawn once, with every failure. Generated plans differ, so each of a few episodes gets its own."""
    from matplotlib.figure import Figure

    played, score = result.played, result.score
    failed, others = (played["seed"][played["succeeded"] == wanted] for wanted in (False, True))
    one_plan = isinstance(result.config.course, Room) and result.config.course.map is not None
    seeds = (
        np.r_[played["seed"][:PATHS], failed[:MOST_MARKS]]
        if one_plan
        else np.r_[failed[: PATHS // 2], others, failed[PATHS // 2 :]][:PATHS]
    )
    trace = _retrace(Fleet(policy.config, len(seeds), reflex=reflex, spec=policy.spec), policy, seeds.tolist())
    figure = Figure(figsize=(10, 10) if one_plan else (13, 9), layout="constrained")
    shares = f"{score.crash_rate:.1%} crashed (cross) and {score.stuck_rate:.1%} got stuck (square)"
    figure.suptitle(f"{result.config.name}: of {score.episodes:,} episodes, {shares}", parse_math=False)
    if one_plan:
        _draw(figure.add_subplot(), trace, range(len(seeds)), min(PATHS, len(played)))
    for car in () if one_plan else range(len(seeds)):
        axes = figure.add_subplot(2, PATHS // 2, car + 1)
        _draw(axes, trace, range(car, car + 1), 1)
        axes.set_title(f"seed {seeds[car]}: {trace.fleet.simulator.passed[car]} passed", fontsize=10)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=100)


def _retrace(fleet: Fleet, policy: Policy, seeds: list[int]) -> Trace:
    simulator, episode = fleet.simulator, fleet.config.episode
    every = math.ceil(episode.time_limit_s / episode.period_s / MOST_POINTS)
    fleet.reset(seeds)
    places: list[Doubles] = []
    stuck_at, step = np.full((len(seeds), 2), np.nan), 0
    while True:
        here = np.column_stack([simulator.cars["x"], simulator.cars["y"]])
        np.copyto(stuck_at, here, where=simulator.stuck[:, None] & np.isnan(stuck_at))
        if simulator.ended == len(seeds):
            return Trace(fleet, np.array([*places, here]), stuck_at)
        places += [here] * (step % every == 0)
        fleet.step(policy.q_values(fleet.obs))
        step += 1


def _draw(axes: "Axes", trace: Trace, cars: range, paths: int) -> None:
    """In the map's own frame, which may be turned."""
    from matplotlib.transforms import Affine2D

    simulator, plans = trace.fleet.simulator, trace.fleet.simulator.plans
    assert plans
    free = plans.clearance[simulator.cars["plan"][cars[0]]] > 0
    size_m, frame = np.array(free.shape[::-1]) * plans.cell_m, plans.frame
    to_map = Affine2D().rotate(frame.yaw_rad).translate(*frame.to_map(np.zeros(2))) + axes.transData
    axes.imshow(free, "gray", origin="lower", extent=(0, size_m[0], 0, size_m[1]), vmin=-0.6, vmax=1, transform=to_map)
    places = frame.to_map(trace.places[:, cars])
    for index in range(paths):
        axes.plot(*places[:, index].T, color=COLOURS[index], linewidth=1.1)
        axes.plot(*places[0, index], "o", color=COLOURS[index], markersize=6)
    axes.plot(*frame.to_map(trace.stuck_at[cars]).T, "s", color=STUCK, markersize=9, markeredgecolor="black")
    axes.plot(*places[-1, simulator.crashed[cars]].T, "X", color=CRASH, markersize=11, markeredgecolor="black")
    rows, columns = np.nonzero(plans.floor(simulator.cars["plan"][cars[0]]).cells)
    x, y = frame.to_map(np.column_stack([columns, rows]) * plans.cell_m).T
    axes.set(xlim=(x.min() - 0.3, x.max() + 0.3), ylim=(y.min() - 0.3, y.max() + 0.3), xlabel="x, m", ylabel="y, m")
