"""The errors that users are meant to see. Each message gives the cause and the next step."""

import os
import shlex
from collections.abc import Iterable


class RaydriveError(Exception):
    """An expected failure, shown as a short message and never as a traceback."""

    exit_status = 1
    label = "error: "


class InputError(RaydriveError, ValueError):
    """A config, file or option that cannot be used."""

    exit_status = 2


class LinkError(RaydriveError):
    """The link to a board could not be opened, or was lost."""

    exit_status = 3


def check_version(what: str, found: object, known: int) -> None:
    """Refuse a stored format that this release cannot read."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{what} has no valid format version (found {found!r}).")
    if found > known:
        raise InputError(
            f"{what} is in format version {found}, and this raydrive reads up to {known}. Upgrade raydrive."
        )


def suggest(word: str, known: Iterable[str], list_all: bool = True) -> str:
    """A sentence that offers the nearest of `known` to a mistyped word."""
    from difflib import get_close_matches

    known, word = list(known), word.lower()[:200]
    # A dotted key may have been put in the wrong table, so its last part is matched first.
    last = get_close_matches(word.rpartition(".")[2], {key.rpartition(".")[2] for key in known}, n=1)
    alike = [key for key in known if [key.rpartition(".")[2]] == last]
    nearest = get_close_matches(word, alike or known, n=1, cutoff=0.6 if list_all and not alike else 0)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(known)}."


def command_line(*words: object) -> str:
    """A raydrive command for a user to paste, in which each word stays one word of plain text."""
    texts = ["raydrive", *map(str, words)]
    if os.name == "nt":
        from subprocess import list2cmdline

        return list2cmdline(texts)
    return shlex.join(texts)
