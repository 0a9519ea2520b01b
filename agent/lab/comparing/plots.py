"""The pictures of a comparison."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from raydrive.sim.arrays import Doubles

from ...runs.metrics import WINDOW
from .results import Entry, Result
from .statistics import iqm

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333")
ENDINGS = {
    "goal": ("reached the goal", "#009e73"),
    "time": ("lasted to the time limit", "#56b4e9"),
    "obstacle": ("hit an obstacle", "#e69f00"),
    "wall": ("hit a wall", "#d55e00"),
}
PAPER_PLOTS = {
    "passes": "Passes in each episode",
    "mean.passes": f"Passes, mean of {WINDOW} episodes",
    "score": "Score in each episode",
    "mean.score": f"Score, mean of {WINDOW} episodes",
}
WIDTH = 10
STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "text.parse_math": False,
}


def held_out(results: Sequence[Result]) -> Figure:
    """Each run's passes beside how its episodes ended."""
    figure = Figure((WIDTH, 1.5 + 0.4 * len(results)), layout="constrained")
    passes, endings = figure.subplots(1, 2, sharey=True)
    rows, left = np.arange(len(results)), np.zeros(len(results))
    for row, (result, colour) in enumerate(zip(results, _colours(len(results)), strict=True)):
        passes.plot(result.ci, [row, row], color=colour, alpha=0.3, linewidth=14, solid_capstyle="butt")
        passes.plot(result.passes, row + np.linspace(-0.12, 0.12, len(result.passes)), ".", color=colour)
        passes.plot(result.iqm, row, "k|", markersize=18)
    passes.set(title="Passes: each run, the IQM and its interval", ylim=(len(results) - 0.5, -0.5))
    passes.set_yticks(rows, [result.name for result in results])
    for ending, (label, colour) in ENDINGS.items():
        shares = 100 * np.array([result.outcomes.get(ending, 0) for result in results])
        endings.barh(rows, shares, 0.6, left=left, color=colour, label=label)
        left += shares
    endings.set(title="How the episodes ended, in percent", xlim=(0, 100))
    figure.legend(loc="outside lower right", ncols=len(ENDINGS), frameon=False)
    return figure


def paper_plots(entries: Sequence[Entry]) -> Figure:
    figure = Figure((WIDTH, 6.2 + 0.25 * (len(entries) // 3)), layout="constrained")
    along = _time_axis(entries)
    for axes, (measure, title) in zip(figure.subplots(2, 2).flat, PAPER_PLOTS.items(), strict=True):
        lines = [
            _band(axes, [(trial.curves[along], trial.curves[measure]) for trial in entry.trials], colour)
            for entry, colour in zip(entries, _colours(len(entries)), strict=True)
        ]
        axes.set(title=title, xlabel=along)
    figure.legend(lines, [entry.name for entry in entries], loc="outside upper center", ncols=3, frameon=False)
    return figure


def learning_curves(entries: Sequence[Entry]) -> Figure:
    figure = Figure((WIDTH, 3.4 + 0.25 * (len(entries) // 3)), layout="constrained")
    axes, along = figure.subplots(), _time_axis(entries)
    column = "episodes" if along == "episode" else along
    lines = [
        _band(axes, [(trial.checks[column], trial.checks["passed_mean"]) for trial in entry.trials], colour, "o")
        for entry, colour in zip(entries, _colours(len(entries)), strict=True)
    ]
    axes.set(xlabel=along, ylabel="passes", xlim=(0, None))
    figure.legend(lines, [entry.name for entry in entries], loc="outside upper center", ncols=3, frameon=False)
    return figure


def reward_terms(entries: Sequence[Entry]) -> Figure:
    columns = min(len(entries), 3)
    rows, along = -(-len(entries) // columns), _time_axis(entries)
    figure = Figure((WIDTH, 3.8 * rows), layout="constrained")
    for index, entry in enumerate(entries, 1):
        axes = figure.add_subplot(rows, columns, index)
        names = [name for name, weight in entry.config.reward.items() if weight]
        lines = [
            _band(axes, [(trial.curves[along], trial.curves[f"mean.reward.{name}"]) for trial in entry.trials], colour)
            for name, colour in zip(names, _colours(len(names)), strict=True)
        ]
        axes.set_title(entry.name.replace(" ", "\n"))
        axes.set(xlabel=along)
        axes.legend(lines, names, fontsize=8, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.22))
    return figure


def _time_axis(entries: Sequence[Entry]) -> str:
    """Episodes, as in the paper, if that is what ends every run. Otherwise runs share only their updates."""
    return "episode" if all(entry.config.learner.episodes for entry in entries) else "update"


def _band(axes: Axes, runs: Sequence[tuple[list[float], list[float]]], colour: str, marker: str = "") -> Line2D:
    """The IQM over the runs, in a band that holds the middle half of them."""
    runs = [run for run in runs if run[0]]
    if not runs:
        return axes.plot([], color=colour)[0]
    x: Doubles = np.unique(np.concatenate([times for times, _ in runs]))
    x = x if len(x) <= 400 else np.linspace(x[0], x[-1], 400)
    y = np.column_stack([np.interp(x, *run) for run in runs])
    axes.fill_between(x, *np.quantile(y, [0.25, 0.75], axis=1), color=colour, alpha=0.2, linewidth=0)
    return axes.plot(x, iqm(y), color=colour, linewidth=1.2, marker=marker if len(x) < 30 else "")[0]


def _colours(count: int) -> Sequence[str]:
    if count <= len(COLOURS):
        return COLOURS[:count]
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0.05, 0.95, count))]
