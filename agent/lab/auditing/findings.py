"""Holding each bad driver's returns against the competent one's, and saying what that shows."""

from dataclasses import dataclass

import numpy as np

from raydrive.sim.arrays import Bools
from raydrive.sim.config import Config, ConfigSource, load_config, preset_names
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError
from raydrive.sim.rewards import Reward, TermsSource, check_weights, load_terms

from .bad_drivers import BadDriver, bad_drivers
from .rollouts import Rollout, competent, horizon, roll_out, visited_states

STATES, QUICK_STATES, MAX_STATES = 200, 100, 100_000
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


@dataclass(frozen=True)
class Finding:
    kind: str
    driver: str
    share: float
    term: str | None  # The one that does most to put the bad driver ahead.
    message: str


@dataclass(frozen=True)
class Audit:
    name: str
    gamma: float
    states: int
    horizon: int  # Decisions.
    drivers: list[DriverResult]  # The competent one first.
    findings: list[Finding]
    notes: list[str]


def audit(
    config: ConfigSource = "classic",
    *,
    overrides: Overrides = None,
    terms: TermsSource = None,
    states: int = STATES,
    seed: int = 0,
) -> Audit:
    """Roll out every driver from the same states. A bad one that wins in over half of them is a finding."""
    if not 1 <= states <= MAX_STATES:
        raise InputError(f"An audit takes from 1 to {MAX_STATES:,} states, not {states}.")
    config, terms = load_config(config, overrides), load_terms(terms)
    check_weights([config.reward], terms)
    reward = Reward(config.reward, terms)
    start = visited_states(config, states, seed)
    good = roll_out(start, competent, reward)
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
    return Audit(config.name, config.learner.gamma, states, horizon(config), results, findings, notes)


def audit_if_changed(config: Config, terms: TermsSource = None) -> list[str]:
    """What a quick audit has to say before training, or nothing if the reward is that of a preset like this one."""
    if _reward_of(config) in (_reward_of(load_config(name)) for name in preset_names()):
        return []
    result = audit(config, terms=terms, states=QUICK_STATES)
    if not result.findings:
        shares = ", ".join(f"{driver.name} {driver.win_share:.0%}" for driver in result.drivers[1:])
        return [f"A quick audit of this reward has no findings. Share of states that each bad driver wins: {shares}."]
    lines = [f"  {finding.kind}: {finding.message}" for finding in result.findings]
    return ["A quick audit of this reward has findings. `raydrive audit` shows them term by term.", *lines]


def _reward_of(config: Config) -> object:
    """The weights, and the settings that give them their meaning."""
    weights = {name: weight for name, weight in config.reward.items() if weight}
    return weights, config.learner.gamma, config.episode.period_s, config.course.kind


def _drives_worse(bad: Rollout, good: Rollout) -> bool:
    return bool(bad.passes.mean() < 0.9 * good.passes.mean() or bad.crashed.mean() > good.crashed.mean() + 0.05)


def _result(name: str, rollout: Rollout, reward: Reward, win_share: float | None) -> DriverResult:
    terms = dict(zip(reward.names, rollout.returns.mean(axis=1).tolist(), strict=True))
    passes, crash_rate = float(rollout.passes.mean()), float(rollout.crashed.mean())
    return DriverResult(name, sum(terms.values(), 0.0), terms, passes, crash_rate, win_share)


def _finding(driver: BadDriver, wins: Bools, bad: Rollout, good: Rollout, reward: Reward) -> Finding:
    theirs, ours = bad.returns[:, wins].mean(axis=1), good.returns[:, wins].mean(axis=1)
    index = int((theirs - ours).argmax())
    term, paid, charged = reward.names[index], theirs[index], ours[index]
    how = (
        f"it pays that driver {paid:.3g}, against {charged:.3g} for driving well"
        if abs(paid) > abs(charged)
        else f"it charges {-charged:.3g} for driving well, against {0 - paid:.3g} for that driver"
    )
    message = (
        f"{driver.habit} earns more than driving well in {wins.mean():.1%} of states "
        f"({theirs.sum():.3g} against {ours.sum():.3g} there). The term {term!r} does most to cause it: {how}."
    )
    return Finding(driver.kind, driver.name, float(wins.mean()), term, message)
