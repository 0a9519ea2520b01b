"""`raydrive eval --port`: the score of a processor in the loop."""

from dataclasses import asdict

from .output import note, print_json, progress_bar

EPISODES = 1  # An Uno takes over a minute for each.


def score_board(
    policy: str, port: str, baud: int | None, episodes: int | None, seed: int, overrides: list[str] | None, json: bool
) -> None:
    from raydrive import hil

    from .commands.evaluate import print_scores

    with progress_bar("Driving") as update:
        result = hil.evaluate_board(policy, hil.PortSettings(port, baud), episodes or EPISODES, seed, overrides, update)
    if result.mismatches is None:
        note("Its weights were rounded on another computer, so its decisions were not compared with the reference.")
    elif result.mismatches:
        note(f"Warning: {result.mismatches:,} decisions differ from the reference. Check the board's build.")
    if json:
        facts = {name: value for name, value in vars(result).items() if name != "evaluation"}
        print_json(asdict(result.evaluation.score) | facts)
        return
    print_scores({f"board, {result.precision}": result.evaluation.score})
    checked = ", each the same as the reference's" if result.mismatches == 0 else ""
    print(f"{result.decisions:,} decisions{checked}")
    print("Time to decide: median {p50:,.0f} us, longest {max:,.0f} us".format(**result.decision_us))
