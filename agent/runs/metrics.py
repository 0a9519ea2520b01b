"""A run's numbers, as CSV, as a picture, and for TensorBoard."""

import csv
import io
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from raydrive.sim.arrays import Doubles
from raydrive.sim.errors import InputError
from raydrive.sim.files import write_atomically
from raydrive.sim.world import Outcome

from .session import Check, Session

EPISODES_FILE, CHECKS_FILE, CURVES_FILE, TENSORBOARD_FOLDER = "metrics.csv", "checks.csv", "curves.png", "tensorboard"
WINDOW = 100  # Episodes in a running mean, as in the paper.
MAX_POINTS = 4000


def running_mean(values: Doubles, window: int = WINDOW) -> Doubles:
    """The mean of each value and those before it, up to `window` in all."""
    sums = np.cumsum(values, dtype=np.float64)
    sums[window:] -= sums[:-window].copy()
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


def write_reports(folder: Path, session: Session) -> list[Path]:
    """Write the tables, and the curves of a finished run. Returns the files that could not be written.

    Windows does not let a file be replaced while a spreadsheet has it open, which is no reason to stop training.
    """
    reports = {EPISODES_FILE: _episodes(session), CHECKS_FILE: _table(Check._fields, session.checks)}
    unwritten = []
    for name, content in (reports | {CURVES_FILE: _curves(session)} if session.finished else reports).items():
        try:
            write_atomically(folder / name, content)
        except OSError:
            unwritten.append(folder / name)
    return unwritten


def best_success_rate(folder: Path) -> float:
    """Of the checks of the run in `folder`. One whose table cannot be read is given the benefit of the doubt."""
    try:
        with (folder / CHECKS_FILE).open(encoding="utf-8") as file:
            return max(float(row["success_rate"]) for row in csv.DictReader(file))
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return 1.0


def _episodes(session: Session) -> bytes:
    columns, log = session.trainer.columns, session.trainer.log
    outcome = columns.index("outcome")
    rows = [[number, *row] for number, row in enumerate(log.tolist(), 1)]
    for row in rows:
        row[outcome + 1] = Outcome(int(row[outcome + 1])).name.lower()
    return _table(["episode", *columns], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([f"{cell:.10g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _curves(session: Session) -> bytes:
    from matplotlib.figure import Figure

    log = dict(zip(session.trainer.columns, session.trainer.log.T, strict=True))
    shown = slice(None, None, len(log["update"]) // MAX_POINTS + 1)
    figure = Figure(figsize=(10, 3.6))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.14, top=0.9, wspace=0.2)
    passes, score = figure.subplots(1, 2)
    for axes, name in (passes, "passes"), (score, "score"):
        updates = log["update"][shown]
        axes.plot(updates, log[name][shown], ".", color="#56b4e9", markersize=2, label="training episode")
        axes.plot(updates, running_mean(log[name])[shown], color="#0072b2", label=f"mean of {WINDOW}")
        axes.set(xlabel="update", ylabel=name)
        axes.spines[["top", "right"]].set_visible(False)
    checked = [check.update for check in session.checks], [check.passed_mean for check in session.checks]
    passes.plot(*checked, "o-", color="#d55e00", label="policy, on unseen episodes")
    figure.legend(*passes.get_legend_handles_labels(), loc="upper center", ncols=3, frameon=False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return picture.getvalue()


def require_tensorboard() -> None:
    if find_spec("tensorboardX") is None:
        raise InputError('TensorBoard logs need an extra. In raydrive\'s folder, run: pip install ".[tensorboard]"')


class TensorBoardLog:
    """Appends whatever the session has gained since the last call."""

    def __init__(self, folder: Path, session: Session) -> None:
        from tensorboardX import SummaryWriter

        self._writer, self._session = SummaryWriter(str(folder / TENSORBOARD_FOLDER)), session
        self._episodes, self._checks = len(session.trainer.log), len(session.checks)

    def catch_up(self) -> None:
        trainer, checks = self._session.trainer, self._session.checks
        for number, row in enumerate(trainer.log[self._episodes :].tolist(), self._episodes + 1):
            for name, value in zip(trainer.columns, row, strict=True):
                self._writer.add_scalar(f"episode/{name}", value, number)
        for check in checks[self._checks :]:
            for name, value in check._asdict().items():
                self._writer.add_scalar(f"check/{name}", value, int(check.update))
        self._episodes, self._checks = len(trainer.log), len(checks)
        self._writer.flush()

    def close(self) -> None:
        self.catch_up()
        self._writer.close()
