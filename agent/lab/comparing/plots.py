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
from .results import Entry, Result, by_episodes
from .statistics import iqm

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333")
ENDINGS = {
    "goal": ("reached the goal", "#009e73"),
    "time": ("lasted to the time limit", "#56b4e9"),
    "missed": ("stopped short of the goal", "#cc79a7"),
    "obstacle": ("hit an obstacle", "#e69f00"),
    "wall": ("hit a wall", "#d55e00"),
}
PAPER_PLOTS = {
    "passes": "Passes in each episode",
    "mean.passes": f"Passes, mean of {WINDOW} episodes",
    "score": "Score in each episode",
    "mean.score": f"Score, mean of {WINDOW} episodes",
}
CURVES = {"passes": "Passes", "success": "Share of successes", "crash": "Share of crashes", "speed_m_s": "Speed, m/s"}
MOST_DOTS = 2000
WIDTH = 10
STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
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
    passes.set(title="Passes: each run, the IQM and any interval", ylim=(len(results) - 0.5, -0.5))
    passes.set_yticks(rows, [result.name for result in results])
    for ending, (label, colour) in ENDINGS.items():
        shares = 100 * np.array([result.outcomes.get(ending, 0) for result in results])
        if any(ending in result.outcomes for result in results):
            endings.barh(rows, shares, 0.6, left=left, color=colour, label=label)
        left += shares
    endings.set(title="How the episodes ended, in percent", xlim=(0, 100))
    figure.legend(loc="outside lower right", ncols=len(ENDINGS), frameon=False)
    return figure


def paper_plots(entries: Sequence[Entry]) -> Figure:
    figure, panels = _four_panels(entries)
    for axes, (measure, title) in zip(panels, PAPER_PLOTS.items(), strict=True):
        for entry, colour in zip(entries, _colours(len(entries)), strict=True):
            if by_episodes(entries):
                _band(axes, [(trial.curves["episode"], trial.curves[measure]) for trial in entry.trials], colour)
            elif measure.startswith("mean."):
                _band(axes, _checks(entry, measure.removeprefix("mean.")), colour)
            else:
                x, y = np.hstack([(trial.checked["update"], trial.checked[measure]) for trial in entry.trials])
                shown = slice(None, None, len(x) * len(entries) // MOST_DOTS + 1)
                axes.plot(x[shown], y[shown], ".", color=colour, markersize=4, alpha=0.3)
        if by_episodes(entries):
            axes.set(title=title, xlabel="episode")
        else:
            axes.set(title=title.replace(f"{WINDOW} episodes", "each check"), xlabel="update")
    return figure


def learning_curves(entries: Sequence[Entry]) -> Figure:
    figure, panels = _four_panels(entries)
    for axes, (measure, title) in zip(panels, CURVES.items(), strict=True):
        for entry, colour in zip(entries, _colours(len(entries)), strict=True):
            _band(axes, _checks(entry, measure), colour)
        axes.set(title=title, xlabel="update")
        axes.update_datalim([(0, 0), (0, title.startswith("Share"))])
        axes.autoscale_view()
    return figure


def reward_terms(entries: Sequence[Entry]) -> Figure:
    columns = min(len(entries), 3)
    rows = -(-len(entries) // columns)
    figure = Figure((WIDTH, 3.8 * rows), layout="constrained")
    for index, entry in enumerate(entries, 1):
        axes = figure.add_subplot(rows, columns, index)
        names = [name for name, weight in entry.config.reward.items() if weight]
        for name, colour in zip(names, _colours(len(names)), strict=True):
            _band(axes, _checks(entry, f"reward.{name}"), colour)
        axes.set_title(entry.name.replace(" ", "\n"))
        axes.set(xlabel="update")
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.22)}
        axes.legend(_keys(len(names)), names, fontsize=8, frameon=False, ncols=2, **place)
    return figure


def sweep(key: str, scored: Sequence[tuple[Entry, Result]]) -> Figure:
    """Passes against one swept setting, with a line for each combination of everything else."""
    values = list(dict.fromkeys(entry.swept[key] for entry, _ in scored))
    try:
        places = np.array(values, float)
    except ValueError:
        places = np.arange(len(values), dtype=float)
    series: dict[str, list[tuple[float, Result]]] = {}
    for entry, result in scored:
        others = entry.name.replace(f" {key}={entry.swept[key]}", "", 1)
        series.setdefault(others, []).append((places[values.index(entry.swept[key])], result))
    figure = Figure((WIDTH, 3.8 + 0.25 * (len(series) // 3)), layout="constrained")
    axes = figure.subplots()
    for points, colour in zip(series.values(), _colours(len(series)), strict=True):
        points.sort(key=lambda point: point[0])
        axes.plot([x for x, _ in points], [result.iqm for _, result in points], "o-", color=colour)
        for x, result in points:
            axes.plot([x, x], result.ci, color=colour, alpha=0.3, linewidth=10, solid_capstyle="butt")
            axes.plot([x] * len(result.passes), result.passes, ".", color=colour, alpha=0.5)
    if 0 < 30 * places.min() < places.max():
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(places, values)
    axes.set(xlabel=key, ylabel="passes: each run, the IQM and any interval")
    figure.legend(_keys(len(series)), list(series), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _four_panels(entries: Sequence[Entry]) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, 6.2 + 0.25 * (len(entries) // 3)), layout="constrained")
    names = [entry.name for entry in entries]
    figure.legend(_keys(len(entries)), names, loc="outside upper center", ncols=3, frameon=False)
    return figure, list(figure.subplots(2, 2).flat)


def _checks(entry: Entry, measure: str) -> list[tuple[list[float], list[float]]]:
    return [(trial.curve["update"], trial.curve[measure]) for trial in entry.trials]


def _band(axes: Axes, runs: Sequence[tuple[list[float], list[float]]], colour: str) -> None:
    """The IQM over the runs, in a band that holds the middle half of them, for as long as they all went on.

    The runs that went on longer are not a fair sample, so each is drawn alone.
    """
    end = min(times[-1] for times, _ in runs)
    x: Doubles = np.unique(np.concatenate([times for times, _ in runs]))
    x = x[x <= end] if len(x) <= 400 else np.linspace(x[0], end, 400)
    y = np.column_stack([np.interp(x, *run) for run in runs])
    axes.fill_between(x, *np.quantile(y, [0.25, 0.75], axis=1), color=colour, alpha=0.2, linewidth=0)
    axes.plot(x, iqm(y), color=colour, linewidth=1.4, marker="o" if len(x) < 30 else "", markersize=3)
    for times, values in runs:
        if later := [time for time in times if time > end]:
            axes.plot([end, *later], np.interp([end, *later], times, values), color=colour, linewidth=0.6, alpha=0.6)


def _keys(count: int) -> list[Line2D]:
    return [Line2D([], [], color=colour) for colour in _colours(count)]


def _colours(count: int) -> Sequence[str]:
    if count <= len(COLOURS):
        return COLOURS[:count]
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0.05, 0.95, count))]
