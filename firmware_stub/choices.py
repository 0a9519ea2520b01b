"""The kinds of firmware. The command line reads this at start-up, so it imports nothing heavy."""

from enum import StrEnum


class Target(StrEnum):
    """Each has a folder in ports/."""

    ARDUINO = "arduino"
    HOST = "host"
    CORTEX_M = "cortex-m"


class Mode(StrEnum):
    SENSOR = "sensor"  # The board senses and drives, and a host decides.
    STANDALONE = "standalone"  # The board does all three.
    PROCESSOR = "processor"  # The board only decides, for a host's simulator.
