"""The options that `run` and `probe` share: where scans come from, and how to read them."""

from enum import StrEnum
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from raydrive.hil.formats import FORMATS
from raydrive.sim.errors import InputError

if TYPE_CHECKING:
    from raydrive.hil import Reading, RosSettings, Sensors

Format = StrEnum("Format", list(FORMATS))  # type: ignore[misc]
Unit = StrEnum("Unit", ["mm", "cm", "m"])
Zero = StrEnum("Zero", ["unknown", "clear"])


def _link(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Serial link", **settings)


def _ros(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="ROS robots and bags", **settings)


def _reading(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Other sensors and files", case_sensitive=False, **settings)


PortName = Annotated[str | None, Option("--port", help="A serial port, a pyserial URL, or auto.")]
Replay = Annotated[Path | None, Option(help="A recording, a CSV of ranges, a ROS bag, or bytes captured from a port.")]
Ros = Annotated[bool, Option("--ros", help="A ROS 2 robot on the network.")]
Namespace = Annotated[str | None, _ros(help="The robot's namespace, if it has one.")]
Domain = Annotated[int | None, _ros(help="If unset, ROS_DOMAIN_ID, or else 0.")]
ScanTopic = Annotated[str | None, _ros(help="If unset, scan, or a bag's only topic of scans.")]
OdomTopic = Annotated[str | None, _ros(help="If unset, odom. With no such topic, the pose comes from /tf.")]
CmdTopic = Annotated[str | None, _ros(help="If unset, cmd_vel.")]
GoalTopic = Annotated[str | None, _ros(help="If unset, goal_pose.")]
BaseFrame = Annotated[str | None, _ros(help="The robot's own frame. If unset, base_link or base_footprint.")]
CommandPort = Annotated[str | None, _link(help="A second port for the motors, beside a lidar.")]
CommandBaud = Annotated[int | None, _link(min=50, max=100_000_000, help="For --command-port. 115200 if unset.")]
VelocityLines = Annotated[bool, _link("--velocity-lines", help="Send a sketch velocities, in place of 0 to 4.")]
Baud = Annotated[int | None, _link(min=50, max=100_000_000, help="If unset, 115200, or a lidar's own rate.")]
Dtr = Annotated[bool, _link(help="A Pico needs DTR on. Some ESP boards need it off.")]
Rts = Annotated[bool, _link(help="Some ESP boards need RTS off.")]
Timeout = Annotated[float, _link(help="Seconds to wait for a board to answer, or for a scan.")]
FormatName = Annotated[Format | None, _reading("--format", help="A port is native if unset; a file is recognised.")]
UnitName = Annotated[Unit | None, _reading(help="The unit of the ranges in text.")]
Columns = Annotated[str | None, _reading(help="Which fields are ranges: 3-8 or 1,2,5 (from 1), or front,left.")]
Angles = Annotated[str | None, _reading(help="Degrees clockwise from ahead: 0,-45,45 or FIRST:STEP or even.")]
Pattern = Annotated[str | None, _reading(help="A regular expression whose groups are the fields of a line.")]
ZeroMeans = Annotated[Zero, _reading(help="What a reading of 0 means. Say clear if the sketch prints 0 for no echo.")]
MinRange = Annotated[float | None, _reading(help="Metres. Nearer readings are not trusted.")]
MaxRange = Annotated[float | None, _reading(help="Metres. Readings this far or farther mean nothing in range.")]
Beam = Annotated[float, _reading(help="The width of each sensor's cone, in degrees.")]
Mask = Annotated[str | None, _reading(help="Spans of degrees where a lidar sees its own robot: 170:190,85:95.")]
Mount = Annotated[str | None, _reading(help="Where a lidar stands, in metres ahead and left of the centre: 0.1,0.")]


def reading_from(given: dict[str, Any]) -> "Reading":
    """`given` holds a command's parameters, by name."""
    from raydrive.hil import Reading

    same = {name: given[name] for name in ("format", "unit", "columns", "angles", "pattern", "zero", "mask", "mount")}
    return Reading(**same, min_range_m=given["min_range"], max_range_m=given["max_range"], beam_deg=given["beam"])


def ros_from(given: dict[str, Any]) -> "RosSettings":
    from raydrive.hil import RosSettings

    names = ("namespace", "domain", "scan_topic", "odom_topic", "cmd_topic", "goal_topic", "base_frame")
    return RosSettings(**{name: given.get(name) for name in names}, timeout_s=given["timeout"])


def check_files_differ(**files: Path | None) -> None:
    """`files` are by option. --force is no licence to write over the input, or one output over another."""
    named = [(option, path) for option, path in files.items() if path]
    for (option, path), (other, its_path) in combinations(named, 2):
        if path.samefile(its_path) if path.exists() and its_path.exists() else path.resolve() == its_path.resolve():
            raise InputError(f"--{option} and --{other} must name different files.")


def open_source(given: dict[str, Any]) -> "Sensors":
    """The port, the robot or the file that a command's parameters name."""
    from raydrive.hil import PortSettings, open_port, open_replay, open_ros

    reading, ros = reading_from(given), ros_from(given)
    if given["ros"]:
        return open_ros(ros, reading)
    if given["replay"]:
        return open_replay(given["replay"], reading, ros)
    ros.refuse_unused("a serial port")
    pins = given["dtr"], given["rts"], given["timeout"]
    commands = PortSettings(given["command_port"], given["command_baud"], *pins) if given.get("command_port") else None
    port = PortSettings(given["port"], given["baud"], *pins)
    return open_port(port, reading, commands, velocity_lines=given.get("velocity_lines", False))
