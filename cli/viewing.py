"""What the commands that show a picture have in common."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from raydrive.sim.errors import InputError

from .output import note, print_json

if TYPE_CHECKING:
    from raydrive.sim.view.player import Player

FILM_S = 15

Record = Annotated[
    Path | None, Option(metavar="FILE", help="Save a .gif, or the last frame as a .png. Needs no display.")
]
Size = Annotated[str | None, Option(metavar="WxH", help="In pixels.", show_default="1200x720")]
Speed = Annotated[float, Option(min=0.125, max=32, help="Times real time.")]
Replace = Annotated[bool, Option("--force", help="Replace the file at --record.")]


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[x\u00d7,]\s*(\d{1,9})\s*", text.lower())):
        raise InputError(f"--size takes a width and a height, such as 1200x720, not {text!r}.")
    return int(sides[1]), int(sides[2])


def show(player: "Player", steps: int | None, left_out: list[str]) -> None:
    if left_out:
        note(f"The score leaves out your own reward terms ({', '.join(left_out)}). Give their file with --terms.")
    if steps is None and player.screen.recording and not player.screen.attended:
        steps = max(1, round(FILM_S * player.speed / player.episode.period_s))
    player.run(steps)


def report(player: "Player", record: Path | None, json: bool, **others: object) -> None:
    from raydrive.sim.view.dashboard import ending
    from raydrive.sim.view.player import tally

    now = player.episode.now
    if record:
        note(f"Saved {record}")
    if json:
        facts = {"seed": now.seed, "steps": player.steps, "seconds": now.seconds, "passed": now.passed}
        print_json(facts | {"score": now.score, "outcome": now.outcome.name.lower()} | others)
    else:
        print(f"{ending(now).words} after {now.seconds:.1f} s of seed {now.seed}: {tally(now)}.")
