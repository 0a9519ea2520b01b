"""A comparison as tidy CSV files: a column for each variable, and a row for each thing observed."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence

from .results import Entry, Pair, Result

Row = Mapping[str, object]
_FORMULA = re.compile(r"(?![-+]?[\d._]+([eE][-+]?\d+)?$)[-+=@\t\r]")


def csv_files(
    entries: Sequence[Entry], results: Sequence[Result], pairs: Sequence[Pair], learnt: float
) -> dict[str, bytes]:
    """By name."""
    runs: list[Row] = []
    curves: list[Row] = []
    for entry in entries:
        for trial in entry.trials:
            run = {"config": entry.name, **entry.swept, "seed": trial.seed}
            updates, seconds = trial.time_to(learnt)
            timing = {"updates_to_learn": updates, "seconds_to_learn": seconds, "cpu_s": trial.cpu_s}
            runs.append(run | {"passes": trial.passed_mean} | trial.measures | timing | {"policy": trial.policy})
            curves += [
                run | dict(zip(trial.curve, point, strict=True)) for point in zip(*trial.curve.values(), strict=True)
            ]
    configs = [
        {"config": entry.name, **entry.swept, "runs": len(result.seeds)} | _figures(result)
        for entry, result in zip(entries, results, strict=True)
    ]
    tables: dict[str, Sequence[Row]] = {
        "runs": runs,
        "curves": curves,
        "configs": configs,
        "pairs": [_figures(pair) for pair in pairs],
    }
    return {f"{name}.csv": _csv(rows) for name, rows in tables.items() if rows}


def _figures(record: Result | Pair) -> dict[str, object]:
    figures: dict[str, object] = {}
    for name, value in vars(record).items():
        if name == "ci":
            figures["ci_low"], figures["ci_high"] = value
        elif name != "name" and not isinstance(value, list | dict):
            figures[name] = value
    return figures


def _csv(rows: Sequence[Row]) -> bytes:
    columns = list({name: None for row in rows for name in row})
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    """What is not known is empty. A name that a spreadsheet would take for a formula gets a quote before it."""
    if isinstance(value, float):
        return f"{value:.10g}" if math.isfinite(value) else ""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
