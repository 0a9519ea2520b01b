"""A saved policy, ready to be watched or raced."""

from pathlib import Path

import msgspec

from raydrive.sim.config.loading import Overrides
from raydrive.sim.rewards import TERMS, TermsFile
from raydrive.sim.view.episode import Episode

from ..policy import Policy


def open_episode(
    name: str | Path,
    seed: int = 0,
    overrides: Overrides = None,
    terms: Path | None = None,
    epsilon: float = 0,
    plan: bool = False,
) -> tuple[Episode, list[str]]:
    """The episode, and the user's own reward terms that it leaves out because their file was not given."""
    policy = Policy.load(name).with_settings(overrides)
    if plan:
        policy.require_goal()
        policy = policy.with_settings({"goal.plan": True})
    config = policy.config
    own = TermsFile.read(terms).load() if terms else None
    missing = [] if own else [term for term in policy.config.reward if term not in TERMS]
    reward = {term: weight for term, weight in config.reward.items() if term not in missing}
    return Episode(
        msgspec.structs.replace(config, reward=reward), policy.q_values, seed, epsilon, own, policy.spec
    ), missing
