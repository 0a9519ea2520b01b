"""From what a user names to an open source."""

from contextlib import ExitStack
from pathlib import Path

from raydrive.sim.errors import InputError

from ..formats import ld06
from ..formats.options import Reading
from ..link.port import USUAL_BAUD, Port, PortSettings
from .base import Source
from .board import BoardSource
from .replay import ReplaySource
from .stream import StreamSource, make_parser


def open_port(port: PortSettings | str, reading: Reading | None = None, commands: PortSettings | None = None) -> Source:
    """A board, a sketch or a lidar. `commands` is a second port for the motors, which a lidar needs to drive."""
    settings, reading = PortSettings(port) if isinstance(port, str) else port, reading or Reading()
    with ExitStack() as on_failure:

        def opened(settings: PortSettings, usual_baud: int = USUAL_BAUD) -> Port:
            link = Port(settings, usual_baud)
            on_failure.callback(link.close)
            return link

        source: Source
        if reading.format in (None, "native"):
            reading.refuse_unused("a board that describes itself")
            if commands:
                raise InputError("A second port for commands needs --format ld06 or --format text.")
            source = BoardSource(opened(settings))
        else:
            parser, lidar = make_parser(reading, reading.format), reading.format == "ld06"
            motors = opened(commands) if commands else None
            sensors = opened(settings, ld06.BAUD if lidar else USUAL_BAUD)
            source = StreamSource(sensors, parser, reading, motors or (None if lidar else sensors))
        on_failure.pop_all()
    return source


def open_replay(path: Path | str, reading: Reading | None = None) -> ReplaySource:
    return ReplaySource(Path(path), reading or Reading())
