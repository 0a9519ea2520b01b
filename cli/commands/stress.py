from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..options import BatchSeed, Episodes, Force, Json, Overrides, PolicyName
from ..output import check_picture, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from raydrive.agent.judging import Score, Stress


def command(
    policy: PolicyName = "classic",
    episodes: Episodes = 100,
    seed: BatchSeed = 0,
    overrides: Overrides = None,
    out: Annotated[Path | None, Option(help="The plot: .png, .svg or .pdf.", show_default="a new stress.png")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find where a policy breaks, under noise, dropouts, delay, dead channels and speed error."""
    out = out or _unused_name()
    check_picture(out, force)
    from raydrive.agent.judging import robustness

    with progress_bar("Stressing") as update:
        result = robustness.stress(policy, episodes, seed, overrides, update)
    if not json:
        _print(result)
    robustness.write_plot(result, out)
    if json:
        print_json({"nominal": result.nominal, "rows": result.rows, "breaks_at": result.breaks_at, "plot": out})
    else:
        print(f"Saved {out}")


def _print(result: "Stress") -> None:
    def cells(score: "Score") -> list[str]:
        return [
            f"{score.passed_mean:.1f}",
            f"{score.success_rate:.0%}",
            f"{score.crash_rate:.0%}",
            f"{score.stuck_rate:.0%}",
            f"{score.filtered_share:.0%}",
            f"{score.speed_mean:.2f}",
        ]

    rows = [["none", "", *cells(result.nominal), ""]]
    rows += [[row.factor, row.level, *cells(row.score), "breaks" if row.broken else ""] for row in result.rows]
    header = ["Stress", "Level", "Passes", "Success", "Crashes", "Stuck", "Reflex", "m/s", ""]
    print_table(header, rows, f"{result.nominal.episodes:,} episodes a row")
    breaks = [f"{factor} {level}" for factor, level in result.breaks_at.items() if level]
    if not result.nominal.success_rate:
        print("It never succeeds in its own scenario, so there is nothing to break. Compare the passes instead.")
    else:
        print(f"It breaks at: {'; '.join(breaks)}." if breaks else "It holds under all of these.")


def _unused_name() -> Path:
    path, number = Path("stress.png"), 1
    while path.exists():
        number += 1
        path = Path(f"stress-{number}.png")
    return path
