"""A comparison as one HTML file, with its pictures inside it and no scripts."""

import base64
import io
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

from raydrive.sim.config import to_toml

from .results import DRIVING_HEADER, HEADER, PAIR_HEADER, Entry, Failure, Pair, Result, by_episodes

TEMPLATE = Path(__file__).with_name("report.html")
SIGNATURE = b'<meta name="generator" content="raydrive compare">'
MOST_PLOTTED = 12  # More curves than this cannot be told apart, so only the best configs have theirs drawn.
CAPTIONS = {
    "held_out": "The passes of each run, and how its episodes ended",
    "learning_curves": "Passes, success, crashes and speed at each check during training",
    "paper_plots": "Passes and score, for each episode and as a mean",
    "reward_terms": "The total of each reward term in an episode",
}
PAPER_BY_EPISODES = "These are the training episodes, exploring included, as in the paper."
PAPER_BY_CHECKS = (
    "These are the checks' episodes. Those of training would mislead: with many cars at once, the long ones have not "
    "ended when training does."
)


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE in file.read(500)


def render_report(
    entries: Sequence[Entry],
    results: Sequence[Result],
    pairs: Sequence[Pair],
    failed: Sequence[Failure],
    episodes: int,
    notes: Sequence[str],
    figures: Mapping[str, bytes],
) -> str:
    failures = _table(["Config", "Error", "Seed"], ([one.name, one.error, str(one.seed)] for one in failed), 2)

    def picture(name: str) -> str:
        content, caption = base64.b64encode(figures[f"{name}.svg"]).decode(), CAPTIONS.get(name, "Passes by the value")
        return f'<img alt="{caption}" src="data:image/svg+xml;base64,{content}">'

    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        {name: picture(name) for name in CAPTIONS},
        title=escape(", ".join(entry.name for entry in entries[:4]) + (" and more" if entries[4:] else "")),
        episodes=f"{episodes:,}",
        notes="".join(f"<p>{escape(note)}</p>" for note in notes),
        results=_table(HEADER, (result.cells for result in results), 1),
        driving=_table(DRIVING_HEADER, (result.driving_cells for result in results if result.seeds), 2),
        sweeps="".join(f"<h2>Passes by {escape(key)}</h2>{picture(_sweep_name(key))}" for key in entries[0].swept),
        paper=PAPER_BY_EPISODES if by_episodes(entries) else PAPER_BY_CHECKS,
        pairs=_table(PAIR_HEADER, (pair.cells for pair in pairs), 3) if pairs else "",
        failures=f"<h2>Runs that failed</h2><p>They are left out of every figure.</p>{failures}" if failed else "",
        left_out=f"Only the best {MOST_PLOTTED} configs are drawn." if len(entries) > MOST_PLOTTED else "",
        configs="\n".join(
            f"<details><summary>{escape(entry.name)}</summary><pre>{escape(to_toml(entry.config))}</pre></details>"
            for entry in entries
        ),
    )


def draw_figures(entries: Sequence[Entry], results: Sequence[Result]) -> dict[str, bytes]:
    """Files by name: each figure as SVG, for the page, and as PDF, for a paper."""
    from matplotlib import rc_context

    from . import plots

    scored = [(entry, result) for entry, result in zip(entries, results, strict=True) if result.seeds]
    best = {result.name for _, result in sorted(scored, key=lambda both: -both[1].iqm)[:MOST_PLOTTED]}
    plotted, files = [entry for entry in entries if entry.name in best], {}
    # A name in a script that the font lacks is still right in the tables.
    with rc_context(plots.STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figures = {"held_out": plots.held_out([result for _, result in scored])}
        figures |= {name: getattr(plots, name)(plotted) for name in CAPTIONS.keys() - figures}
        figures |= {_sweep_name(key): plots.sweep(key, scored) for key in entries[0].swept}
        for name, figure in figures.items():
            for kind, undated in ("svg", "Date"), ("pdf", "CreationDate"):
                figure.savefig(picture := io.BytesIO(), format=kind, metadata={undated: None})
                figure.set_layout_engine("none")  # It is laid out now, and that is half of the work.
                files[f"{name}.{kind}"] = picture.getvalue()
    return files


def _sweep_name(key: str) -> str:
    return "sweep_" + re.sub(r"[^\w.]", "_", key)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        kinds = ["text"] * text_columns + ["number"] * (len(cells) - text_columns)
        return "".join(f'<{tag} class="{kind}">{escape(cell)}</{tag}>' for kind, cell in zip(kinds, cells, strict=True))

    body = "\n".join(f"<tr>{row('td', cells)}</tr>" for cells in rows)
    return f'<div class="wide"><table>\n<tr>{row("th", header)}</tr>\n{body}\n</table></div>'
