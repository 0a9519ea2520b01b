"""What the commands that show a picture have in common."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from raydrive.sim.errors import InputError

from .output import note, print_json

if TYPE_CHECKING:
    from raydrive.agent.viewing.window import TrainingWindow
    from raydrive.hil import Remote
    from raydrive.hil.viewing.link import RadarLink
    from raydrive.sim.view.episode import Episode
    from raydrive.sim.view.player import Player
    from raydrive.sim.view.sidecar import Sidecar

FILM_S = 15

Record = Annotated[
    Path | None, Option(metavar="FILE", help="Save a .gif, or the last frame as a .png. Needs no display.")
]
Size = Annotated[str | None, Option(metavar="WxH", help="In pixels.", show_default="1200x720")]
Assist = Annotated[bool, Option("--assist", help="You steer, with keys or a gamepad, and the robot keeps clear.")]
Speed = Annotated[float, Option(help="Times real time, from 0.125 to 32.")]


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[x\u00d7,]\s*(\d{1,9})\s*", text.lower())):
        raise InputError(f"--size takes a width and a height, such as 1200x720, not {text!r}.")
    return int(sides[1]), int(sides[2])


def training_window(
    watch: bool, terms: Path | None, record: Path | None, force: bool
) -> AbstractContextManager["TrainingWindow | None"]:
    if not (watch or record):
        return nullcontext()
    from raydrive.agent.viewing.window import TrainingWindow

    return TrainingWindow(terms, record, force)


@contextmanager
def radar(
    remote: "Remote", view: bool, record: Path | None, force: bool, assist: bool = False
) -> Iterator["RadarLink | None"]:
    """The radar, if `view`, `assist` or the kind of file to `record` asks for it."""
    picture = record if is_picture(record) else None
    if not (view or assist or picture):
        yield None
        return
    from raydrive.hil.viewing.link import RadarLink

    with RadarLink(remote, picture, force, assist) as link:
        yield link
        link.ended = True
        if link.source and not link.source.motors.needs_arming and not remote.quitting:
            linger(link)
    if picture:
        note(f"Saved {picture}")


def linger(window: "Sidecar") -> None:
    """Leave the window up for a person at a terminal. A script is never kept waiting."""
    if window.attended and not window.record and os.isatty(0) and os.isatty(2):
        note("Close the window, or press Ctrl-C, to end.")
        window.wait()


def is_picture(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".gif", ".png")


def show(player: "Player", steps: int | None, left_out: list[str]) -> None:
    if left_out:
        note(f"The score leaves out your own reward terms ({', '.join(left_out)}). Give their file with --terms.")
    if steps is None and player.screen.recording and not player.screen.attended:
        steps = max(1, round(FILM_S * player.speed / player.episode.period_s))
    player.run(steps)


def steer(
    episode: "Episode",
    left_out: list[str],
    speed: float,
    steps: int | None,
    record: Path | None,
    size: tuple[int, int] | None,
    force: bool,
    json: bool,
) -> None:
    """The whole of `play --assist`."""
    from raydrive.sim.view.assisted import AssistedEpisode, AssistedPlayer
    from raydrive.sim.view.kit import Screen

    assisted = AssistedEpisode.like(episode)
    with Screen("raydrive play", record, size, force=force, steered=True) as screen:
        player = AssistedPlayer(assisted, screen, speed)
        show(player, steps, left_out)
    report(player, record, json)


def report(player: "Player", record: Path | None, json: bool, result: str = "", **others: object) -> None:
    from raydrive.sim.view.dashboard import ending
    from raydrive.sim.view.player import tally

    now = player.episode.now
    if record:
        note(f"Saved {record}")
    if json:
        facts: dict[str, object] = {
            "seed": now.seed,
            "steps": player.steps,
            "seconds": now.seconds,
            "passed": now.passed,
            "stuck": now.stuck,
        }
        facts |= {"score": now.score, "dead_channels": now.dead.nonzero()[0].tolist()}
        print_json(facts | {"outcome": now.outcome.name.lower()} | others)
    else:
        print(
            f"{ending(now).words} after {now.seconds:.1f} s of seed {now.seed}"
            + (f". {result}" if result else f": {tally(now)}.")
        )
