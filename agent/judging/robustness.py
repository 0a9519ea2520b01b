"""Where a policy breaks: its score as one thing at a time gets worse than in its own scenario."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from raydrive.sim.config import Config, with_overrides
from raydrive.sim.config.fields import Span, bounds
from raydrive.sim.config.loading import Overrides
from raydrive.sim.files import replacing
from raydrive.sim.pilot import Spec
from raydrive.sim.seeds import evaluation_seeds

from ..policy import Policy
from .drivers import greedy
from .evaluation import Score
from .rollout import drive, plans_of

BREAKS_UNDER = 0.8  # Of the success rate that the policy has in its own scenario.


class Trial(NamedTuple):
    factor: str
    level: str
    settings: dict[str, object]


@dataclass(frozen=True)
class Row:
    factor: str
    level: str
    settings: dict[str, object]  # What `--set` needs to repeat it.
    score: Score
    broken: bool


@dataclass(frozen=True)
class Stress:
    name: str
    nominal: Score
    rows: list[Row]

    @property
    def factors(self) -> dict[str, list[Row]]:
        return {factor: list(rows) for factor, rows in groupby(self.rows, lambda row: row.factor)}

    @property
    def breaks_at(self) -> dict[str, str | None]:
        """For each factor, the first level at which the policy breaks."""
        return {name: next((row.level for row in rows if row.broken), None) for name, rows in self.factors.items()}


def stress(
    policy: Policy | str | Path,
    episodes: int = 100,
    seed: int = 0,
    overrides: Overrides = None,
    progress: Callable[[float, str], None] = lambda share, remark: None,
) -> Stress:
    """Every row drives the same episodes, so that rows differ by their settings and not by luck."""
    policy = Policy.load(policy).with_settings(overrides)
    config, seeds, driver = policy.config, evaluation_seeds(seed, episodes), greedy(policy)
    plans = plans_of(config)

    def score(settings: dict[str, object]) -> Score:
        return Score.of(drive(with_overrides(config, settings), driver, seeds, spec=policy.spec, plans=plans), config)

    nominal, rows, planned = score({}), [], list(trials(config))
    for done, trial in enumerate(planned):
        progress((done + 1) / (len(planned) + 1), f"{trial.factor} {trial.level}")
        result = score(trial.settings)
        rows.append(Row(*trial, result, result.success_rate < BREAKS_UNDER * nominal.success_rate))
    progress(1, "")
    return Stress(config.name, nominal, rows)


def trials(config: Config) -> Iterator[Trial]:
    sensors, vehicle = config.sensors, config.vehicle
    for share in 0.01, 0.02, 0.05, 0.1:
        more_m = share * sensors.range_m
        yield Trial("noise", f"+{100 * more_m:.2g} cm", {"sensors.noise_m": _moved(sensors.noise_m, more_m, 1000)})
    for more in 0.05, 0.1, 0.2, 0.4:
        yield Trial("dropouts", f"+{more:.0%}", {"sensors.dropout_share": _moved(sensors.dropout_share, more, 1)})
    for periods in 1, 2, 3, 5:
        more_s = periods * config.episode.period_s
        yield Trial("delay", f"+{1000 * more_s:g} ms", {"vehicle.delay_s": _moved(vehicle.delay_s, more_s, 10)})
    for more in (0.01, 0.03, 0.06, 0.1) if config.goal else ():
        assert config.goal
        yield Trial("odometry", f"+{more:.0%}", {"goal.odometry_share": _moved(config.goal.odometry_share, more, 1)})
    # Losing a guarded channel, or over a quarter of them all, only shows that the guard stops. The worst go first.
    spec = Spec.of(config)
    spare = [k for k, guarded in enumerate(spec.guarded) if not guarded and k not in sensors.dead]
    spare.sort(key=lambda k: abs((spec.sensors.angles_deg[k] + 180) % 360 - 180))
    most = min(sensors.count // 4 - len(sensors.dead), len(spare))
    for count in sorted(set(np.linspace(1, most, 4).round().astype(int).tolist())) if most > 0 else ():
        yield Trial("dead channels", str(count), {"sensors.dead": [*sensors.dead, *spare[:count]]})
    for factor, errors in ("too slow", (-0.1, -0.25, -0.5)), ("too fast", (0.1, 0.25, 0.5)):
        for error in errors:
            yield Trial(factor, f"{error:+.0%}", {"vehicle.speed_factor": _moved(vehicle.speed_factor, error, 10)})


def _moved(span: Span, by: float, most: float) -> float | list[float]:
    low, high = (round(min(max(bound + by, 0), most), 9) for bound in bounds(span))
    return low if low == high else [low, high]


def write_plot(result: Stress, path: Path) -> None:
    from matplotlib.figure import Figure

    factors = result.factors
    figure = Figure(figsize=(11, 6), layout="constrained")
    figure.suptitle(
        f"{result.name}: success in {result.nominal.episodes:,} episodes, with 95% intervals", parse_math=False
    )
    for index, (factor, rows) in enumerate(factors.items()):
        axes = figure.add_subplot(-(-len(factors) // 3), 3, index + 1)
        scores, levels = [result.nominal, *(row.score for row in rows)], ["as it is", *(row.level for row in rows)]
        low, high = 100 * np.array([score.success_ci for score in scores]).T
        axes.fill_between(levels, low, high, color="#56b4e9", alpha=0.3, linewidth=0)
        axes.plot(levels, [100 * score.success_rate for score in scores], "o-", color="#0072b2", clip_on=False)
        broken = [row for row in rows if row.broken]
        marks = [row.level for row in broken], [100 * row.score.success_rate for row in broken]
        if broken:
            axes.plot(*marks, "X", color="#d55e00", markersize=10, clip_on=False)
        verdict = f"breaks at {broken[0].level}" if broken else "holds"
        axes.set(title=f"{factor}: {verdict}", ylim=(0, 100), ylabel="" if index % 3 else "success, %")
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=100)
