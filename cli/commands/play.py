from ..options import Force, Json, Overrides, PolicyName, Seed, Steps, Terms
from ..viewing import Assist, Record, Size, Speed, parse_size, report, show, steer


def command(
    policy: PolicyName = "classic",
    seed: Seed = 0,
    overrides: Overrides = None,
    terms: Terms = None,
    assist: Assist = False,
    speed: Speed = 1,
    steps: Steps = None,
    record: Record = None,
    size: Size = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Drive with the arrow keys, and try to pass more than a policy does on the same seed."""
    from raydrive.agent.viewing.saved import open_episode
    from raydrive.sim.view.kit import Screen
    from raydrive.sim.view.player import Game

    episode, left_out = open_episode(policy, seed, overrides, terms)
    if assist:
        steer(episode, left_out, speed, steps, record, parse_size(size), force, json)
        return
    advice = "Playing needs one. To see the policy drive without it: raydrive watch --record drive.gif"
    with Screen("raydrive play", record, parse_size(size), force=force, suggestion=advice) as screen:
        game = Game(episode, screen, speed)
        show(game, steps, left_out)
    now, rival = game.episode.now, game.rival
    theirs = {"passed": rival.passed, "score": rival.passed, "return": rival.score}
    facts = {"score": now.passed, "return": now.score, "policy": theirs, "winner": game.winner}
    report(game, record, json, game.standing, **facts)
