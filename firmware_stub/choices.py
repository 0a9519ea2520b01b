"""The kinds of firmware. The command line reads this at start-up, so it imports nothing heavy."""

from enum import StrEnum


class Target(StrEnum):
    """Each has a folder in ports/."""

    ARDUINO = "arduino"
    HOST = "host"
