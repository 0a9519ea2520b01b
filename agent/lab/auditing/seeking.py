"""Letting a short training seek the reward, to find the habits that no scripted driver was written to try.

A short training can also just be too short. So the reward is blamed only if a still shorter one, with a reward that
is known to work, does far better.
"""

import math
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from raydrive.sim.config import Config, Learner, Road, Slider, for_practice
from raydrive.sim.fleet import Fleet
from raydrive.sim.rewards import Reward, Terms
from raydrive.sim.seeds import evaluation_seeds
from raydrive.sim.task import Task
from raydrive.sim.world.plans import OccupancyGrids

from ...dqn import Diverged, Network, Trainer
from ...judging import Driver, greedy
from ..paying import payments
from .conduct import CARS, Conduct, decisions
from .findings import Finding, blame, figure
from .rollouts import competent
from .yardsticks import nearest_preset, shipped_driver

STRETCH = 4000  # Updates, after which the policy is tried. The control has one stretch.
STRETCHES, SLIDER_STRETCHES = 2, 4  # At most. A slider's updates cost half as much.
GOOD, BAD = 0.8, 0.45  # Training stops at this share of the competent driver's result, and fails under that.
SMALL, LARGE = 0.2, 20.0  # Returns beyond these are tried again at a scale of 1.
WHOLE_EPISODE = 20_000  # The most decisions for which a silent term is waited for.


@dataclass(frozen=True)
class Training:
    updates: int
    seconds: float  # Of each episode that the drivers drove.
    drivers: list[Conduct]  # The competent one, the trained one, and any controls.


class Learnt(NamedTuple):
    network: Network
    conduct: Conduct
    updates: int


class Seeker:
    """After `run`, `findings` and `notes` say what was learnt, and `fired` holds the terms that ever paid anything."""

    def __init__(self, config: Config, terms: Terms | None, seed: int) -> None:
        self.config, self._terms, self._seed = with_quick_learner(config), terms, seed
        self._preset, self._fleet, self._reward = (
            nearest_preset(config),
            Fleet(config, CARS),
            Reward(config.reward, terms),
        )
        self._plans: OccupancyGrids | None = None  # Of training, which a control need not make again.
        self._able: list[Driver] = [competent, *filter(None, [shipped_driver(config)])]
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self.fired: set[str] = set()
        self.learnt: Learnt | None = None

    def run(self, scale: float) -> Training | None:
        """`scale` is how large the returns are. None if the training diverged."""
        config = self.config
        self._good = good = max((self._try("competent", one) for one in self._able), key=_merit)
        try:
            stretches = SLIDER_STRETCHES if isinstance(config.vehicle, Slider) else STRETCHES
            self.learnt = self._train("trained", config, stretches)
        except Diverged:
            message = "Training on this reward diverges. Lower its weights, or learner.gamma."
            self.findings.append(Finding("too_large", "trained", None, None, message))
            return None
        trained = self.learnt.conduct
        controls = self._judge(trained, scale) if trained.falls_short(good, BAD) else []
        if not controls and trained.falls_short(good, GOOD):
            self.notes.append(
                "The trained policy is worse than the competent driver, but not by enough to blame the reward after so "
                "short a training. `raydrive compare` can hold it against another."
            )
        return Training(self.learnt.updates, decisions(config) * config.episode.period_s, [good, trained, *controls])

    def silent_terms(self) -> list[str]:
        """Those that have never paid, even after a competent driver has gone on to the ends of some episodes."""
        names, seeds = np.array(self._reward.names), evaluation_seeds(self._seed, CARS)
        steps = islice(payments(self._fleet, self._able[-1], self._reward, seeds), WHOLE_EPISODE)
        while not self.fired.issuperset(names) and (paid := next(steps, None)) is not None:
            self.fired.update(names[paid.any(axis=1)].tolist())
        return [name for name in self._reward.names if name not in self.fired]

    def _judge(self, trained: Conduct, scale: float) -> list[Conduct]:
        """Say why the trained policy drives badly. Returns the controls that it took."""
        config, good, controls = self.config, self._good, []
        if scale and not SMALL < scale < LARGE:
            factor = 10.0 ** -round(math.log10(scale))
            weights = {name: factor * weight for name, weight in config.reward.items()}
            controls.append(self._train("rescaled", replace(config, reward=weights), 1).conduct)
            if trained.falls_short(controls[0], BAD):
                self.findings.append(_out_of_scale(trained, controls[0], scale, factor))
                return controls
        controls.append(self._train("control", self._with_presets_reward(), 1).conduct)
        if trained.falls_short(controls[-1], BAD):
            self.findings.append(_bad_habit(trained, good, controls[-1], config, self._preset.name))
        else:
            self.notes.append(
                f"The trained policy {trained.habit(good, config)[1]}, but a training as short with the reward of "
                f"{self._preset.name} did little better. Only a whole training can judge this reward."
            )
        return controls

    def _train(self, name: str, config: Config, stretches: int) -> Learnt:
        """The best policy of each stretch, as `train` keeps the best of its checks."""
        # With `enough_passes` set, the learning rate falls to nothing by the end of each stretch.
        stretch = STRETCH // 2 if config.goal else STRETCH  # Trips cost more to simulate, and are learnt sooner.
        schedule = {"checks": stretches, "enough_passes": 0, "explore_share": 0.15 / stretches}
        learner = replace(config.learner, updates=stretches * stretch, **schedule)
        task = Task(for_practice(replace(config, learner=learner)), CARS, self._terms, plans=self._plans)
        self._plans = task.fleet.simulator.plans
        trainer, tried = Trainer(task, learner, self._seed), []
        for _ in range(stretches):
            trainer.advance(stretch)
            tried.append((trainer.policy.copy(), self._try(name, greedy(trainer.policy))))
            if not tried[-1][1].falls_short(self._good, GOOD):
                break
        log = dict(zip(trainer.columns, trainer.log.T, strict=True))
        for term, unfinished in zip(task.reward.names, task.totals, strict=True):
            if unfinished.any() or log[f"reward.{term}"].any():
                self.fired.add(term)
        return Learnt(*max(tried, key=lambda both: _merit(both[1])), trainer.updates)

    def _try(self, name: str, driver: Driver) -> Conduct:
        conduct = Conduct.of(name, self._fleet, driver, self._reward, self._seed)
        self.fired.update(term for term, paid in conduct.terms.items() if paid)
        return conduct

    def _with_presets_reward(self) -> Config:
        config, preset = self.config, self._preset
        gamma = preset.learner.gamma ** (config.episode.period_s / preset.episode.period_s)
        learner = replace(with_quick_learner(preset).learner, gamma=gamma)
        episode = replace(config.episode, cruise_m_s=config.episode.cruise_m_s or preset.episode.cruise_m_s)
        return replace(config, reward=preset.reward, learner=learner, episode=episode)


def with_quick_learner(config: Config) -> Config:
    """It keeps the settings that say what is sought, and has the defaults for those that say how fast."""
    kept = ("gamma", "n_step", "loss", "action_gap", "priority_error", "mirror", "reflex")
    settings = {name: getattr(config.learner, name) for name in kept}
    return replace(config, learner=Learner(cars=CARS, replay=600_000, epsilon_end=0.05, **settings))


def _merit(conduct: Conduct) -> float:
    return conduct.passes * (1 - conduct.filtered_share)


def _out_of_scale(trained: Conduct, rescaled: Conduct, scale: float, factor: float) -> Finding:
    size = "small" if factor > 1 else "large"
    message = (
        f"The reward is too {size} to learn from: its returns are about {figure(scale)}. A short training made "
        f"{trained.passes:.3g} passes with it, and {rescaled.passes:.3g} with every weight multiplied by {factor:g}."
    )
    return Finding(f"too_{size}", "trained", None, None, message)


def _bad_habit(trained: Conduct, good: Conduct, control: Conduct, config: Config, preset: str) -> Finding:
    kind, words = trained.habit(good, config)
    seen = (
        f"A policy trained on this reward {words}. It makes {trained.passes:.3g} passes, against {good.passes:.3g} "
        f"for driving well and {control.passes:.3g} after a training on the reward of {preset}."
    )
    earnings = f"{figure(trained.mean_return)} against {figure(good.mean_return)}"
    gaps = np.array([trained.terms[name] - good.terms[name] for name in trained.terms])
    margin = 0.02 * sum(map(abs, good.terms.values()))
    if gaps.sum() > margin:
        term, why = blame(trained.terms, good.terms)
        return Finding(f"{kind}_pays", "trained", None, term, f"{seen} That earns more: {earnings}. {why}")
    if gaps.sum() >= -margin:
        why = f"That earns as much: {earnings}. No term pays enough for driving well."
        return Finding(f"{kind}_pays", "trained", None, None, f"{seen} {why}")
    # A road comes on by itself, so there it is enough to pay for surviving.
    if not (
        isinstance(config.course, Road)
        or any(0 < paid > 1.5 * trained.terms[name] for name, paid in good.terms.items())
    ):
        why = "No term pays much more for getting on, so nothing teaches it to. Add one, such as 'progress'."
        return Finding("progress_unpaid", "trained", None, None, f"{seen} {why}")
    why = f"That earns less ({earnings}), so the reward is hard to learn from."
    if gaps.max() <= 0:  # No term favours the habit.
        term = max(trained.terms, key=lambda name: abs(trained.terms[name]))
        return Finding("hard_to_learn", "trained", None, term, f"{seen} {why} Its largest term is {term!r}.")
    term, how = blame(trained.terms, good.terms)
    return Finding("hard_to_learn", "trained", None, term, f"{seen} {why} {how}")
