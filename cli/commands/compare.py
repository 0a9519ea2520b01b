from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from raydrive.sim.errors import RaydriveError

from ..options import Episodes, Json, Overrides, Terms
from ..output import note, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from raydrive.agent.lab import Comparison

MOST_PAIRS = 15  # Beyond this, only the pairs with the best config are printed.


def command(
    configs: Annotated[list[str], Argument(metavar="CONFIG...", help="Presets' names or TOML files.")],
    seeds: Annotated[int, Option(help="How many runs of each config.")] = 10,
    out: Annotated[Path, Option(help="The folder for the report, its tables and the policies.")] = Path("runs/compare"),
    vary: Annotated[list[str] | None, Option(metavar="KEY=A,B,C", help="Sweep a setting.")] = None,
    overrides: Overrides = None,
    terms: Terms = None,
    episodes: Episodes = 100,
    workers: Annotated[int | None, Option(min=1, max=1024, help="Runs at once.", show_default="all cores")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this dask.distributed cluster.")] = None,
    json: Json = False,
) -> None:
    """Train configs on the same seeds, rank them by passes on unseen episodes, and write a report."""
    from raydrive.agent.lab import compare
    from raydrive.agent.lab.comparing.variants import parse_sweep

    try:
        with progress_bar("Comparing") as update:
            comparison = compare(
                *(configs, out, seeds),
                episodes=episodes,
                overrides=overrides,
                vary=parse_sweep(vary or []),
                terms=terms,
                workers=workers,
                scheduler=scheduler,
                progress=lambda done, runs: update(done / runs, f"{done} of {runs} runs"),
            )
    except KeyboardInterrupt:
        note(f"Stopped. The runs that finished are kept in {out}; the same command does the rest.")
        raise Exit(130) from None
    for line in comparison.notes:
        note(line)
    for failure in comparison.failed:
        note(f"{failure.name}, seed {failure.seed}, failed and is left out: {failure.error}")
    if json:
        print_json(comparison)
    else:
        _print_comparison(comparison)
    if missing := [result.name for result in comparison.results if not result.seeds]:
        raise RaydriveError(f"Every run of {', '.join(missing)} failed, so the comparison is incomplete.")


def _print_comparison(comparison: "Comparison") -> None:
    from raydrive.agent.lab.comparing.results import DRIVING_HEADER, HEADER, remarks

    columns = zip(HEADER, *(result.cells for result in comparison.results), strict=True)
    header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    print_table(header, rows)
    print_table(DRIVING_HEADER, [result.driving_cells for result in comparison.results if result.seeds], text_columns=2)
    print(*remarks(comparison.results, comparison.learnt_passes), "", sep="\n")
    best = max((result for result in comparison.results if result.seeds), key=lambda result: result.iqm)
    for pair in comparison.pairs:
        if len(comparison.pairs) <= MOST_PAIRS or pair.better == best.name:
            better, worse, verdict, probability = pair.cells
            print(f"Is {better} better than {worse}?\n  {verdict}. P(a run of it wins) = {probability}")
    counts = f"Runs: {comparison.trained} trained, {comparison.reused} reused and {len(comparison.failed)} failed"
    print(f"{counts}. The report is {comparison.report}")
    print(f"Its tables and figures are in {comparison.files}, and runs.csv there names each run's policy.")
