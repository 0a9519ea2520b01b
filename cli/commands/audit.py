from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..options import BatchSeed, ConfigName, Json, Overrides, Terms
from ..output import print_json, print_table

if TYPE_CHECKING:
    from raydrive.agent.lab import Audit


def command(
    config: ConfigName = "classic",
    overrides: Overrides = None,
    terms: Terms = None,
    states: Annotated[int, Option(help="How many states each driver starts from.")] = 200,
    seed: BatchSeed = 0,
    json: Json = False,
) -> None:
    """Check a reward with no training: does a bad driver earn more than a competent one?"""
    from raydrive.agent.lab import audit

    result = audit(config, overrides=overrides, terms=terms, states=states, seed=seed)
    if json:
        print_json(result)
    else:
        _print_audit(result)


def _print_audit(result: "Audit") -> None:
    drivers = result.drivers
    rows = [[name, *(f"{driver.terms[name]:.3f}" for driver in drivers)] for name in drivers[0].terms]
    rows += [
        ["Return", *(f"{driver.mean_return:.3f}" for driver in drivers)],
        ["Passes", *(f"{driver.passes:.1f}" for driver in drivers)],
        ["Crashes", *(f"{driver.crash_rate:.0%}" for driver in drivers)],
        ["Wins in", "", *(f"{driver.win_share:.1%}" for driver in drivers[1:])],
    ]
    title = f"{result.name}: gamma {result.gamma:g}, {result.horizon:,} decisions from each of {result.states:,} states"
    print_table(["Term", *(driver.name for driver in drivers)], rows, title)
    lines = [f"{finding.kind}: {finding.message}" for finding in result.findings]
    for line in (lines or ["No findings: no bad driving pays in over half of the states."]) + result.notes:
        print(fill(line, 100, subsequent_indent="  "))
