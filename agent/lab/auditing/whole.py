"""The audit: scripted drivers, then a short training, then what never paid."""

from dataclasses import dataclass
from pathlib import Path

from raydrive.sim.config import Config, ConfigSource, load_config, preset_names
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError
from raydrive.sim.probing import stateful_terms
from raydrive.sim.rewards import Reward, TermsSource, check_weights, load_terms

from .findings import Finding, figure
from .rollouts import horizon
from .scripted import DriverResult, race
from .seeking import Seeker, Training, with_quick_learner
from .yardsticks import nearest_preset

STATES, GOAL_STATES, MAX_STATES = 200, 48, 100_000  # Each trip needs a plan, and its way worked out.
HOPELESS = 0.002  # With no training to go by, returns under this are too small.


@dataclass(frozen=True)
class Audit:
    name: str
    gamma: float
    states: int
    horizon: int  # Decisions.
    drivers: list[DriverResult]  # The scripted ones, the competent one first.
    findings: list[Finding]
    notes: list[str]
    stateful: list[str]  # The terms that keep state, which the scripted drivers leave out.
    training: Training | None  # None if the audit was quick, or the training diverged.


def audit(
    config: ConfigSource = "classic",
    *,
    overrides: Overrides = None,
    terms: TermsSource = None,
    states: int | None = None,
    seed: int = 0,
    quick: bool = False,
    record: str | Path | None = None,
    force: bool = False,
) -> Audit:
    """A `quick` audit trains nothing. `record` is a .gif or a .png for a film of the trained policy."""
    if states is not None and not 1 <= states <= MAX_STATES:
        raise InputError(f"An audit takes from 1 to {MAX_STATES:,} states, not {states}.")
    if quick and record:
        raise InputError("A quick audit trains no policy, so it has nothing to film. Leave out --quick or --record.")
    config, terms = load_config(config, overrides), load_terms(terms)
    states = states or _usual_states(config)
    check_weights([config.reward], terms)
    if record:
        from raydrive.sim.view.kit.recorder import check_target

        from ...viewing.film import film

        check_target(Path(record), force)
    stateful = stateful_terms(with_quick_learner(config), terms)
    plain = {name: weight for name, weight in config.reward.items() if name not in stateful}
    drivers, findings, notes = race(config, Reward(plain, terms), states, seed)
    scale, training = max(sum(map(abs, driver.terms.values())) for driver in drivers), None
    if stateful:  # What is left of the reward may have flaws that the whole has not.
        findings, notes, scale = [], [*map(_keeps_state, stateful)], 0
    if quick and 0 < scale < HOPELESS:
        message = f"The reward is too small to learn from: its returns are about {figure(scale)}. Make them about 1."
        findings.append(Finding("too_small", None, None, None, message))
    if not quick:
        seeker = Seeker(config, terms, seed)
        seeker.fired.update(name for driver in drivers for name, paid in driver.terms.items() if paid)
        training = seeker.run(scale)
        findings, notes = findings + seeker.findings, notes + seeker.notes
        for name in seeker.silent_terms():
            message = f"The term {name!r} was 0 on every tick, for every driver and all through a training."
            if name in nearest_preset(config).reward:
                notes.append(f"{message} It comes with the preset, and does no harm.")
            else:
                findings.append(Finding("never_fires", None, None, name, f"{message} It teaches nothing here."))
        if record and seeker.learnt:
            film(config, seeker.learnt.network, seeker.learnt.conduct.typical_seed, terms, Path(record), force)
    return Audit(
        config.name, config.learner.gamma, states, horizon(config), drivers, findings, notes, stateful, training
    )


def _usual_states(config: Config) -> int:
    return GOAL_STATES if config.goal else STATES


def _keeps_state(name: str) -> str:
    return (
        f"The term {name!r} keeps state: given the same facts twice, it paid differently. The scripted drivers jump "
        "between states, so they leave it out and give no findings. Such a term also carries its state from one "
        "episode into the next, and is not saved with a run. `facts.previous` gives the tick before, with no state."
    )


def audit_if_changed(config: Config, terms: TermsSource = None) -> list[str]:
    """What a quick audit has to say before training, or nothing if the reward is that of a preset like this one."""
    if _reward_of(config) in (_reward_of(load_config(name)) for name in preset_names()):
        return []
    result = audit(config, terms=terms, states=_usual_states(config) // 2, quick=True)
    if result.stateful:
        return result.notes
    if not result.findings:
        shares = ", ".join(f"{driver.name} {driver.win_share:.0%}" for driver in result.drivers[1:])
        return [f"A quick audit of this reward has no findings. Share of states that each bad driver wins: {shares}."]
    lines = [f"  {finding.kind}: {finding.message}" for finding in result.findings]
    return ["A quick audit of this reward has findings. `raydrive audit` shows them term by term.", *lines]


def _reward_of(config: Config) -> object:
    """The weights, and the settings that give them their meaning."""
    weights = {name: weight for name, weight in config.reward.items() if weight}
    return weights, config.learner.gamma, config.episode.period_s, config.course.kind, bool(config.goal)
