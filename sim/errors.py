"""The errors that users are meant to see. Each message gives the cause and the next step."""


class RaydriveError(Exception):
    """An expected failure, shown as a short message and never as a traceback."""

    exit_status = 1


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
        raise InputError(f"{what} is in format version {found}, and this raydrive reads up to {known}. Upgrade raydrive.")
