"""A comparison as one HTML file, with its pictures inside it and no scripts."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from raydrive.sim.config import to_toml

from .results import HEADER, PAIR_HEADER, Entry, Failure, Pair, Result

TEMPLATE = Path(__file__).with_name("report.html")
SIGNATURE = b'<meta name="generator" content="raydrive compare">'
MOST_PLOTTED = 12  # More curves than this cannot be told apart, so only the best configs have theirs drawn.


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
) -> str:
    failures = _table(["Config", "Error", "Seed"], ([one.name, one.error, str(one.seed)] for one in failed), 2)
    best = sorted((result for result in results if result.seeds), key=lambda result: -result.iqm)[:MOST_PLOTTED]
    plotted = [entry for entry in entries if entry.name in {result.name for result in best}]
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        _pictures(plotted, [result for result in results if result.seeds]),
        title=escape(", ".join(entry.name for entry in entries[:4]) + (" and more" if entries[4:] else "")),
        episodes=f"{episodes:,}",
        notes="".join(f"<p>{escape(note)}</p>" for note in notes),
        results=_table(HEADER, (result.cells for result in results), 1),
        pairs=_table(PAIR_HEADER, (pair.cells for pair in pairs), 3) if pairs else "",
        failures=f"<h2>Runs that failed</h2><p>They are left out of every figure.</p>{failures}" if failed else "",
        left_out=f"Only the best {MOST_PLOTTED} configs are drawn." if len(entries) > MOST_PLOTTED else "",
        configs="\n".join(
            f"<details><summary>{escape(entry.name)}</summary><pre>{escape(to_toml(entry.config))}</pre></details>"
            for entry in entries
        ),
    )


def _pictures(entries: Sequence[Entry], results: Sequence[Result]) -> dict[str, str]:
    """Data URLs, by their names in the template."""
    from matplotlib import rc_context

    from . import plots

    urls = {}
    # A name in a script that the font lacks is still right in the tables.
    with rc_context(plots.STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figures = {"held_out": plots.held_out(results), "paper_plots": plots.paper_plots(entries)}
        figures |= {"learning_curves": plots.learning_curves(entries), "reward_terms": plots.reward_terms(entries)}
        for name, figure in figures.items():
            figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
            urls[name] = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return urls


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        kinds = ["text"] * text_columns + ["number"] * (len(cells) - text_columns)
        return "".join(f'<{tag} class="{kind}">{escape(cell)}</{tag}>' for kind, cell in zip(kinds, cells, strict=True))

    body = "\n".join(f"<tr>{row('td', cells)}</tr>" for cells in rows)
    return f'<div class="wide"><table>\n<tr>{row("th", header)}</tr>\n{body}\n</table></div>'
