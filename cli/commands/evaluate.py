from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from raydrive.sim.errors import InputError, command_line

from ..options import BatchSeed, Force, Json, Overrides, PolicyName
from ..output import check_picture, note, note_floor, print_json, print_table, progress_bar
from ..rig_options import Baud

if TYPE_CHECKING:
    from raydrive.agent.judging import Habits, Score

EPISODES, BOARD_EPISODES = 1000, 1  # An Uno takes over a minute for each.
SEEDS_SHOWN = 8
ADVICE = {
    "circling": "a negative reward.circling discourages that",
    "dithering": "a negative reward.reversal discourages that",
    "stalling": "raise reward.progress, or see whether a dead channel makes the guard stop it",
}


def command(
    policy: PolicyName = "classic",
    episodes: Annotated[
        int | None, Option(min=1, max=1_000_000, help="How many episodes to score.", show_default="1000; 1 on a board")
    ] = None,
    seed: BatchSeed = 0,
    overrides: Overrides = None,
    port: Annotated[str | None, Option(help="Score the board on this port, loaded with --mode processor.")] = None,
    baud: Baud = None,
    plan: Annotated[bool, Option("--plan", help="Show a policy with a goal the planner's route.")] = False,
    reflex: Annotated[bool, Option(help="Off, the score is only a diagnostic: robots run with it on.")] = True,
    out: Annotated[Path | None, Option(help="Draw the paths on the floor plan: .png, .svg or .pdf.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Score a policy on unseen episodes, beside scripts and drivers that have learnt nothing."""
    if port and (out or not reflex):
        raise InputError("A board is scored with its reflex on, and with no picture. Leave out --no-reflex and --out.")
    if port:
        _score_board(policy, port, baud, episodes, seed, overrides, json)
        return
    episodes = episodes or EPISODES
    from raydrive.agent.judging import Habits, baselines, evaluate, paths, sketch, winning_script
    from raydrive.agent.policy import Policy

    loaded = Policy.load(policy)
    if plan:
        loaded.require_goal()
        overrides = [*(overrides or ()), "goal.plan=true"]
    loaded = loaded.with_settings(overrides)
    if out:
        check_picture(out, force)
        paths.require_plan(loaded.config)
    result = evaluate(loaded, episodes, seed, reflex=reflex)
    floor_m2 = note_floor(result.config)
    habits, tuned = Habits.of(result.played, result.config), sketch.tune(result.config)
    others = baselines(result.config, episodes, seed, reflex=reflex, thresholds=tuned)
    winner = winning_script(result, others)
    if out:
        paths.draw_paths(loaded, result, out, reflex=reflex)
        note(f"Saved {out}")
    if json:
        print_json(
            asdict(result.score)
            | asdict(habits)
            | {
                "reflex": reflex,
                "baselines": others,
                "sketch_thresholds": tuned and tuned._asdict(),
                "winning_script": winner,
            }
            | ({"floor_m2": floor_m2} if floor_m2 else {})
        )
        return
    _print_scores({"policy": result.score} | others)
    if not reflex:
        print("This is a diagnostic, with the reflex off. A robot runs with it on.")
    if tuned:
        print(f"The sketch is bump and turn, tuned to {tuned.ahead_m:g} m ahead and {tuned.aside_m:g} m aside.")
    if winner:
        print(f"A script wins: {winner!r} does better here than the policy, and needs no training.")
    _print_habits(habits)
    settings = [word for override in overrides or () for word in ("--set", override)]
    for what, seeds in ("the earliest crashes", habits.crash_seeds), ("stuck episodes", habits.stuck_seeds):
        if seeds:
            print(f"Seeds of {what}: {', '.join(map(str, seeds[:SEEDS_SHOWN]))}")
        if seeds and reflex:
            print("To see one:", command_line("watch", policy, "--seed", seeds[0], *settings))


def _score_board(
    policy: str, port: str, baud: int | None, episodes: int | None, seed: int, overrides: list[str] | None, json: bool
) -> None:
    from raydrive import hil

    with progress_bar("Driving") as update:
        result = hil.evaluate_board(
            policy, hil.PortSettings(port, baud), episodes or BOARD_EPISODES, seed, overrides, update
        )
    if result.mismatches is None:
        note("Another computer or release built it, so its decisions were not compared with the reference.")
    elif result.mismatches:
        note(f"Warning: {result.mismatches:,} decisions differ from the reference. Check the board's build.")
    if json:
        facts = {name: value for name, value in vars(result).items() if name != "evaluation"}
        print_json(asdict(result.evaluation.score) | facts)
        return
    _print_scores({f"board, {result.precision}": result.evaluation.score})
    checked = ", each the same as the reference's" if result.mismatches == 0 else ""
    print(f"{result.decisions:,} decisions{checked}")
    print("Time to decide: median {p50:,.0f} us, longest {max:,.0f} us".format(**result.decision_us))


def _print_scores(scores: dict[str, "Score"]) -> None:
    episodes = next(iter(scores.values())).episodes
    if next(iter(scores.values())).trips:
        _print_trips(scores, episodes)
        return
    rows = [
        [
            name,
            f"{score.passed_mean:.1f} ±{max(abs(end - score.passed_mean) for end in score.passed_ci):.1f}",
            f"{score.success_rate:.1%} ({100 * score.success_ci[0]:.0f}-{100 * score.success_ci[1]:.0f})",
            f"{score.crash_rate:.1%}",
            f"{score.stuck_rate:.1%}",
            f"{score.filtered_share:.1%}",
            f"{score.speed_mean:.2f}",
        ]
        for name, score in scores.items()
    ]
    print_table(
        ["Driver", "Passes", "Success", "Crashes", "Stuck", "Reflex", "m/s"],
        rows,
        f"{episodes:,} episodes, with 95% intervals",
    )
    if fewer := [f"{name} {score.episodes}" for name, score in scores.items() if score.episodes != episodes]:
        print(f"These drove only the first few episodes: {', '.join(fewer)}.")


def _print_trips(scores: dict[str, "Score"], episodes: int) -> None:
    rows = [
        [
            name if score.episodes == episodes else f"{name} ({score.episodes})",
            f"{score.success_rate:.1%} [{100 * score.success_ci[0]:.0f}, {100 * score.success_ci[1]:.0f}]",
            *(f"{rate:.1%}" for rate in (score.crash_rate, score.stuck_rate, score.trips.missed_rate)),
            f"{score.trips.arrival_s:.1f}" if score.trips.arrival_s else "-",
            f"{score.trips.path_ratio:.2f}" if score.trips.path_ratio else "-",
        ]
        for name, score in scores.items()
        if score.trips
    ]
    heads = ["Driver", "Arrived", "Contact", "Stuck", "Missed", "Seconds", "Path"]
    print_table(heads, rows, f"{episodes:,} episodes, with 95% intervals")
    print("Path is the way driven over the shortest. The scripts pursue a planned route, or the goal's bearing.")


def _print_habits(habits: "Habits") -> None:
    print("Crashes: {wall:,} into a wall, {obstacle:,} into an obstacle".format(**habits.hit))
    print(f"Reversals: {habits.reversals_per_s:.1f} a second. Changes of steering side: {habits.swerves_per_s:.2f}.")
    for name in habits.habits:
        print(f"It is {name} in {getattr(habits, name):.0%} of episodes: {ADVICE[name]}.")
