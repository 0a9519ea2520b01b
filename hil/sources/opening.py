"""From what a user names to an open source."""

from contextlib import ExitStack
from pathlib import Path

from raydrive.sim.errors import InputError

from ..devices import Sensors
from ..formats import parser_for
from ..formats.options import Reading
from ..link.port import USUAL_BAUD, Port, PortSettings
from ..ros.finding import find_bag, needing_the_extra
from ..ros.settings import RosSettings
from .board import BoardSource
from .replay import ReplaySource
from .rplidar import RplidarSource
from .stream import StreamSource


def open_port(
    port: PortSettings | str,
    reading: Reading | None = None,
    commands: PortSettings | None = None,
    *,
    velocity_lines: bool = False,
) -> Sensors:
    """A board, a sketch or a lidar. `commands` is a second port for the motors, which a lidar needs to drive.

    With `velocity_lines`, a sketch is sent velocities even if the policy has the usual five actions.
    """
    settings, reading = PortSettings(port) if isinstance(port, str) else port, reading or Reading()
    with ExitStack() as on_failure:

        def opened(settings: PortSettings, usual_baud: int = USUAL_BAUD) -> Port:
            link = Port(settings, usual_baud)
            on_failure.callback(link.close)
            return link

        source: Sensors
        if reading.format is None or reading.format == "native":
            reading.refuse_unused("a board that describes itself")
            if commands:
                raise InputError("A second port for commands needs the --format of a lidar or of a sketch.")
            if velocity_lines:
                raise InputError("--velocity-lines needs the --format of a sketch or of a lidar.")
            source = BoardSource(opened(settings))
        else:
            parser = parser_for(reading.format)(reading)
            motors = opened(commands) if commands else None
            sensors = opened(settings, parser.baud or USUAL_BAUD)
            kind = RplidarSource if reading.format == "rplidar" else StreamSource
            source = kind(sensors, parser, motors or (sensors if parser.takes_commands else None), velocity_lines)
        on_failure.pop_all()
    return source


def open_ros(settings: RosSettings | None = None, reading: Reading | None = None) -> Sensors:
    """A live ROS 2 robot, which is also its own motors. This waits for its first scan."""
    with needing_the_extra("A ROS robot"):
        from ..ros.robot import RosRobot
    return RosRobot(settings or RosSettings(), reading or Reading())


def open_replay(path: Path | str, reading: Reading | None = None, ros: RosSettings | None = None) -> Sensors:
    """`ros` chooses among the topics of a bag."""
    reading, ros = reading or Reading(), ros or RosSettings()
    if bag := find_bag(Path(path)):
        with needing_the_extra(f"The bag {path}"):
            from ..ros.bags import BagSource
        return BagSource(*bag, reading, ros)
    ros.refuse_unused("a file that is not a bag")
    return ReplaySource(Path(path), reading)
