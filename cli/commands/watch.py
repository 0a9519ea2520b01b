from typing import Annotated

from typer import Option

from ..options import Force, Json, Overrides, PolicyName, Seed, Steps, Terms
from ..viewing import Record, Size, Speed, parse_size, report, show


def command(
    policy: PolicyName = "classic",
    seed: Seed = 0,
    overrides: Overrides = None,
    terms: Terms = None,
    plan: Annotated[bool, Option("--plan", help="For a policy with a goal: map and plan, and show both.")] = False,
    epsilon: Annotated[float, Option(min=0, max=1, help="The share of actions that are random.")] = 0,
    start: Annotated[
        float, Option(min=-15, metavar="SECONDS", help="Begin at this time. -3 is three seconds before the end.")
    ] = 0,
    speed: Speed = 1,
    steps: Steps = None,
    record: Record = None,
    size: Size = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Watch a policy drive, with what it sees and why it acts."""
    from raydrive.agent.viewing.saved import open_episode
    from raydrive.sim.view.guided import GuidedPlayer
    from raydrive.sim.view.kit import Screen
    from raydrive.sim.view.player import Player

    episode, left_out = open_episode(policy, seed, overrides, terms, epsilon, plan)
    with Screen("raydrive watch", record, parse_size(size), force=force) as screen:
        episode.seek(start)
        player = (GuidedPlayer if episode.config.goal else Player)(episode, screen, speed)
        show(player, steps, left_out)
    report(player, record, json)
