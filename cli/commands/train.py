from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from raydrive.sim.errors import InputError, command_line

from ..options import Force, Json, Overrides, Terms
from ..output import note, note_floor, print_json, progress_bar
from ..viewing import Record, linger, training_window

if TYPE_CHECKING:
    from raydrive.agent.runs import Session
    from raydrive.agent.runs.training import Run, Watcher


def command(
    config: Annotated[
        str | None, Argument(metavar="CONFIG", help="A preset's name or a TOML file.", show_default="classic")
    ] = None,
    out: Annotated[Path | None, Option(help="The run's folder.", show_default="a new one in runs/")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same policy.", show_default="0")] = None,
    overrides: Overrides = None,
    terms: Terms = None,
    resume: Annotated[Path | None, Option(metavar="DIR", help="Go on with a run that was stopped.")] = None,
    force: Force = False,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Also write TensorBoard logs.")] = False,
    watch: Annotated[bool, Option("--watch", help="Show the policy driving as it learns.")] = False,
    record: Record = None,
    json: Json = False,
) -> None:
    """Train a policy, and write it with its config, metrics, curves and checkpoint."""
    if resume and (config or out or overrides or force or seed is not None):
        raise InputError("--resume goes on with the run's own config, seed and folder. Leave those options out.")
    view = training_window(watch, terms, record, force)  # Its process loads while this one does.
    from raydrive.agent import runs

    if not resume:
        _review(config or "classic", overrides, terms)
    with view as window:
        if window and window.attended:
            note("Training is slowed down, so that you can see it learn. Close the window to go on at full speed.")
        with training_bar(window.update if window else None) as watcher:
            if resume:
                run = runs.resume(resume, terms=terms, tensorboard=tensorboard, watcher=watcher)
            else:
                run = runs.train(
                    *(config or "classic", out, seed or 0),
                    overrides=overrides,
                    terms=terms,
                    force=force,
                    tensorboard=tensorboard,
                    watcher=watcher,
                )
        if json:
            facts = {"out": run.folder, "policy": run.policy_path, "seed": run.seed}
            print_json(
                run.kept._asdict() | facts | {"updates": run.updates, "episodes": run.episodes, "failed": run.failed}
            )
        elif not run.failed:
            print(f"Saved {run.policy_path}: {_score(run)}.")
            print(f"Next:\n  {command_line('eval', run.folder)}\n  {command_line('watch', run.folder)}")
        _note_shortcomings(run, terms)
        if window:
            linger(window)
    if record:
        note(f"Saved {record}")
    if run.failed:
        raise Exit(1)


def _score(run: "Run") -> str:
    return (
        f"{run.kept.passed_mean:.1f} passes on average in {run.config.learner.check_episodes} unseen episodes, "
        f"of which {run.kept.success_rate:.0%} were a success and {run.kept.crash_rate:.0%} crashed"
    )


def _note_shortcomings(run: "Run", terms: Path | None) -> None:
    from raydrive.agent.runs import FIT_FROM
    from raydrive.agent.runs.folder import REPLACEMENT_FOLDER

    for path in run.unwritten:
        again = command_line("train", "--resume", run.folder, *(["--terms", terms] if terms else []))
        note(f"{path} could not be written. If another program has it open, close it, and run: {again}")
    if run.failed:
        note(f"error: The policy has not learnt to drive: {_score(run)}. It is kept as {run.policy_path}.")
        if run.folder.name == REPLACEMENT_FOLDER:
            note(f"The old run in {run.folder.parent} did better, so it has not been replaced.")
        note("Raise learner.updates, or look for a flaw in the reward with `raydrive audit`.")
    elif run.kept.success_rate < FIT_FROM:
        note("This policy fails in most episodes, so it is not fit to drive a robot.")


def _review(source: str, overrides: list[str] | None, terms: Path | None) -> None:
    """Say what the user should know before the wait."""
    from raydrive.agent.lab import audit_if_changed
    from raydrive.sim.config import for_practice, load_config
    from raydrive.sim.rewards import load_terms
    from raydrive.sim.task import why_no_mirror

    config, user_terms = load_config(source, overrides), load_terms(terms)
    note_floor(config)
    for line in audit_if_changed(config, user_terms):
        note(line)
    if config.learner.mirror and (reason := why_no_mirror(for_practice(config), user_terms)):
        note(f"learner.mirror is off for this run, since {reason}.")


@contextmanager
def training_bar(also: "Watcher | None" = None) -> Iterator["Watcher"]:
    with progress_bar("Training") as update:

        def watcher(session: "Session") -> None:
            score = f", {session.checks[-1].passed_mean:.1f} passes" if session.checks else ""
            update(
                1.0 if session.finished else session.trainer.stretch_progress,
                f"{session.trainer.updates:,} updates{score}",
            )
            if also:
                also(session)

        yield watcher
