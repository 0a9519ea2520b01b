"""Holding each bad driver's returns against the competent one's, and saying what that shows."""

from dataclasses import dataclass

import numpy as np

from raydrive.sim.arrays import Bools
from raydrive.sim.config import Config
from raydrive.sim.rewards import Reward

from .bad_drivers import BadDriver, bad_drivers
from .findings import Finding, blame, figure
from .rollouts import Rollout, competent, roll_out, visited_states
from .yardsticks import shipped_driver

MARGIN = 0.01  # To win, a driver must lead by this share of all that the competent one is paid and charged.


@dataclass(frozen=True)
class DriverResult:
    """Means over the states."""

    name: str
    mean_return: float
    terms: dict[str, float]
    passes: float
    crash_rate: float
    win_share: float | None  # Of the states, in which it earns more than the competent driver.


def race(config: Config, reward: Reward, states: int, seed: int) -> tuple[list[DriverResult], list[Finding], list[str]]:
    """Roll out every driver from the same states. A bad one that wins in over half of them is a finding.

    Returns the results, the findings and any notes.
    """
    # The script that pursues a goal leaves all avoiding to the reflex, which a sound reward may well charge for.
    shipped = shipped_driver(config) if config.goal else None
    start = visited_states(config, states, seed, shipped or competent)
    good = roll_out(start, shipped or competent, reward)
    margin = MARGIN * np.abs(good.returns).sum(axis=0)
    results, findings, notes = [_result("competent", good, reward, None)], [], []
    for driver in bad_drivers(config):
        bad = roll_out(start, driver.choose, reward)
        lead = (bad.returns - good.returns).sum(axis=0)
        wins, loses = lead > margin, lead < -margin
        if driver.kind == "hiding_pays":
            wins &= 2 * bad.passes < good.passes  # Keeping its distance and still passing is good driving.
        results.append(_result(driver.name, bad, reward, float(wins.mean())))
        if wins.mean() > 0.5 and _drives_worse(bad, good):
            findings.append(_finding(driver, wins, bad, good, reward))
        elif wins.mean() > 0.5:
            notes.append(f"{driver.habit} wins here, but that is no flaw: it drives as well as the competent driver.")
        elif driver.kind == "crash_pays" and (free := (~loses & bad.crashed).mean()) > 0.5:
            message = f"{driver.habit} costs nothing in {free:.0%} of states. Give the term 'crash' a negative weight."
            findings.append(Finding("crash_is_free", driver.name, float(free), None, message))
    if (crash_rate := good.crashed.mean()) > 0.25:
        notes.append(f"The competent driver itself crashed from {crash_rate:.0%} of states, so it is a weak yardstick.")
    if config.goal and not shipped and findings:
        doubt = "No shipped policy fits this robot, so the competent driver is only a script, and a weak yardstick."
        return results, [], [*notes, *(finding.message for finding in findings), doubt]
    return results, findings, notes


def _drives_worse(bad: Rollout, good: Rollout) -> bool:
    return bool(bad.passes.mean() < 0.9 * good.passes.mean() or bad.crashed.mean() > good.crashed.mean() + 0.05)


def _result(name: str, rollout: Rollout, reward: Reward, win_share: float | None) -> DriverResult:
    terms = dict(zip(reward.names, rollout.returns.mean(axis=1).tolist(), strict=True))
    passes, crash_rate = float(rollout.passes.mean()), float(rollout.crashed.mean())
    return DriverResult(name, sum(terms.values(), 0.0), terms, passes, crash_rate, win_share)


def _finding(driver: BadDriver, wins: Bools, bad: Rollout, good: Rollout, reward: Reward) -> Finding:
    theirs, ours = bad.returns[:, wins].mean(axis=1), good.returns[:, wins].mean(axis=1)
    term, why = blame(*(dict(zip(reward.names, paid.tolist(), strict=True)) for paid in (theirs, ours)))
    message = (
        f"{driver.habit} earns more than driving well in {wins.mean():.1%} of states "
        f"({figure(theirs.sum())} against {figure(ours.sum())} there). {why}"
    )
    return Finding(driver.kind, driver.name, float(wins.mean()), term, message)
