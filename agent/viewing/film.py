"""A short film of a network that has no file, as the audit's has not."""

from pathlib import Path

from raydrive.sim.config import Config
from raydrive.sim.rewards import Terms
from raydrive.sim.view.episode import MEMORY_S, Episode
from raydrive.sim.view.kit import Screen
from raydrive.sim.view.player import Player

from ..dqn import Network

SETTLED_S = 15  # A habit shows by this far into an episode.


def film(config: Config, network: Network, seed: int, terms: Terms | None, path: Path, force: bool) -> None:
    """The seconds after the habit has set in, or those before the end if that comes sooner."""
    episode = Episode(config, network.q_values, seed, terms=terms)
    episode.seek(SETTLED_S + MEMORY_S)
    episode.rewind(MEMORY_S)
    with Screen("raydrive audit", path, force=force) as screen:
        Player(episode, screen).run(round(MEMORY_S / episode.period_s))
