from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..board_scores import score_board
from ..options import Json, Overrides, PolicyName, Seed
from ..output import print_json, print_table
from ..rig_options import Baud

if TYPE_CHECKING:
    from raydrive.agent.judging import Score


def command(
    policy: PolicyName = "classic",
    episodes: Annotated[
        int | None, Option(min=1, max=1_000_000, help="How many episodes to score.", show_default="1000; 3 on a board")
    ] = None,
    seed: Seed = 0,
    overrides: Overrides = None,
    port: Annotated[str | None, Option(help="Score the board on this port, loaded with --mode processor.")] = None,
    baud: Baud = None,
    json: Json = False,
) -> None:
    """Score a policy on unseen episodes, beside drivers that have learnt nothing."""
    if port:
        score_board(policy, port, baud, episodes, seed, overrides, json)
        return
    episodes = episodes or 1000
    from raydrive.agent.judging import baselines, evaluate

    result = evaluate(policy, episodes, seed, overrides)
    others = baselines(result.config, episodes, seed)
    if json:
        print_json(asdict(result.score) | {"baselines": others})
    else:
        print_scores({"policy": result.score} | others)


def print_scores(scores: dict[str, "Score"]) -> None:
    rows = [
        [
            name,
            f"{score.passed_mean:.1f} [{score.passed_ci[0]:.1f}, {score.passed_ci[1]:.1f}]",
            f"{score.success_rate:.1%} [{100 * score.success_ci[0]:.1f}, {100 * score.success_ci[1]:.1f}]",
            f"{score.crash_rate:.1%}",
            f"{score.speed_mean:.2f}",
        ]
        for name, score in scores.items()
    ]
    episodes = next(iter(scores.values())).episodes
    print_table(["Driver", "Passes", "Success", "Crashes", "m/s"], rows, f"{episodes:,} episodes, with 95% intervals")
