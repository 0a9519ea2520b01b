from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..options import BatchSeed, ConfigName, Force, Json, Overrides, Terms
from ..output import note, print_json, print_table

if TYPE_CHECKING:
    from raydrive.agent.lab import Audit
    from raydrive.agent.lab.auditing.conduct import Conduct
    from raydrive.agent.lab.auditing.scripted import DriverResult


def command(
    config: ConfigName = "classic",
    overrides: Overrides = None,
    terms: Terms = None,
    states: Annotated[
        int | None, Option(help="How many states each scripted driver starts from.", show_default="200; 48 with a goal")
    ] = None,
    seed: BatchSeed = 0,
    quick: Annotated[bool, Option("--quick", help="Try only the scripted drivers, and train nothing.")] = False,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Save a .gif or a .png of what the training learnt.")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Check a reward in seconds: does bad driving pay, and what does a short training learn from it?"""
    from raydrive.agent.lab import audit

    result = audit(
        config, overrides=overrides, terms=terms, states=states, seed=seed, quick=quick, record=record, force=force
    )
    if record and result.training:
        note(f"Saved {record}")
    if json:
        print_json(result)
    else:
        _print_audit(result)


def _print_audit(result: "Audit") -> None:
    drivers, training = result.drivers, result.training
    title = f"{result.name}: gamma {result.gamma:g}, {result.horizon:,} decisions from each of {result.states:,} states"
    _print_drivers(title, drivers, [["Wins in", "", *(f"{driver.win_share:.1%}" for driver in drivers[1:])]])
    if training:
        rows = [
            ["Stuck", *(f"{driver.stuck_rate:.0%}" for driver in training.drivers)],
            ["Reflex", *(f"{driver.filtered_share:.0%}" for driver in training.drivers)],
            ["Speed, m/s", *(f"{driver.speed_m_s:.2f}" for driver in training.drivers)],
            ["Nearest, m", *(f"{driver.nearest_m:.2f}" for driver in training.drivers)],
        ]
        title = f"After {training.updates:,} updates, in episodes of {training.seconds:.0f} s"
        _print_drivers(title, training.drivers, rows)
    lines = [f"{finding.kind}: {finding.message}" for finding in result.findings]
    clear = "No findings: no bad driving pays in over half of the states"
    clear += ", and a short training shows no flaw." if training else "."
    for line in (lines or ["No findings." if result.stateful else clear]) + result.notes:
        print(fill(line, 100, subsequent_indent="  "))


def _print_drivers(title: str, drivers: Sequence["DriverResult | Conduct"], more: list[list[str]]) -> None:
    from raydrive.agent.lab.auditing.findings import figure

    rows = [[name, *(figure(driver.terms[name]) for driver in drivers)] for name in drivers[0].terms]
    rows += [
        ["Return", *(figure(driver.mean_return) for driver in drivers)],
        ["Passes", *(f"{driver.passes:.3g}" for driver in drivers)],
        ["Crashes", *(f"{driver.crash_rate:.0%}" for driver in drivers)],
    ]
    print_table(["Term", *(driver.name for driver in drivers)], rows + more, title)
