"""What a live robot and a bag share: scans, odometry, transforms and goals, put together into samples."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from rosbags.serde import SerdeError

from raydrive.sim.arrays import Doubles
from raydrive.sim.errors import InputError

from ..advice import signed
from ..devices import Sample, Sensors
from ..formats.options import Reading
from ..protocol import Twist
from .frames import Frames, Message, frame_name, matrix_of, on_the_floor
from .scans import BadMessage, Lidar, check_scan
from .settings import RosSettings

SCAN, ODOMETRY = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry"
TRANSFORMS, GOAL = "tf2_msgs/msg/TFMessage", "geometry_msgs/msg/PoseStamped"
BASE_FRAMES = ("base_link", "base_footprint")
OLD_ODOMETRY_S = 0.5
GOAL_WAIT_S = 2.0  # For the transform from a goal's frame.
LISTED_TOPICS = 40
_USED_OPTIONS = ("mask", "min_range_m", "max_range_m", "angles", "mount", "zero")


def list_topics(types: Mapping[str, str]) -> str:
    named = [f"{topic} ({kind.rpartition('/')[2]})" for topic, kind in sorted(types.items())]
    return ", ".join(named[:LISTED_TOPICS]) + (
        f", and {len(named) - LISTED_TOPICS} more" * (len(named) > LISTED_TOPICS)
    )


class Odometry(NamedTuple):
    frame: str
    child: str
    matrix: Doubles  # The child within the frame.
    measured: Twist | None
    stamp: Message
    heard_s: float

    @classmethod
    def of(cls, message: Message, heard_s: float) -> Self:
        header, pose, twist = message.header, message.pose.pose, message.twist.twist
        measured = (twist.linear.x, twist.angular.z) if math.isfinite(twist.linear.x + twist.angular.z) else None
        frames = frame_name(header.frame_id), frame_name(message.child_frame_id)
        return cls(*frames, matrix_of(pose.position, pose.orientation), measured, header.stamp, heard_s)


class RosSensors(Sensors):
    """Each time is when a message came, and never its stamp. `decode` takes a message's bytes and its type."""

    gives_goals = True

    def __init__(self, settings: RosSettings, reading: Reading, decode: Callable[[bytes, str], Message]) -> None:
        reading.refuse_unused("a ROS lidar", *_USED_OPTIONS, otherwise="read another source")
        if reading.format:
            raise InputError("--format does not apply to a ROS lidar, whose scans describe themselves. Drop it.")
        self._settings, self._reading, self._decode = settings, reading, decode
        self._transforms, self._notices = Frames(), list[str]()
        self._odometry: Odometry | None = None
        self._goal: Message = None
        self._placed_goal: tuple[float, float] | None = None
        self._goal_s = -math.inf
        self._base: str | None = None

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def explain_unknown(self, channels: Iterable[int]) -> str:
        if (self._scan.ranges == 0).any() and self._reading.zero == "unknown":
            return "If this lidar reads 0 where nothing is in range, as a TurtleBot's does, add --zero clear."
        return ""

    def _parse(self, data: bytes, kind: str) -> Message:
        """None if it is bad, and then it has been counted."""
        try:
            message = self._decode(data, kind)
            if kind == SCAN:
                check_scan(message)
        except BadMessage as error:
            return self._count_bad(str(error))
        except SerdeError:
            return self._count_bad(f"a message of the type {kind} is damaged")
        return message

    def _count_bad(self, problem: str) -> None:
        self.bad_frames, self.problem = self.bad_frames + 1, self.problem or problem

    def _hear(self, data: bytes, kind: str, heard_s: float) -> None:
        """Take in anything but a scan. A static transform is heard at infinity."""
        if (message := self._parse(data, kind)) is None:
            return
        if kind == TRANSFORMS:
            self._transforms.hear(message, heard_s)
        elif kind == ODOMETRY:
            self._odometry = Odometry.of(message, heard_s)
        else:
            self._goal, self._goal_s = message, heard_s

    def _find_base(self, frame: str) -> str | None:
        if self._settings.base_frame:
            return frame_name(self._settings.base_frame)
        moved = self._odometry.child if self._odometry else ""
        usual = [name for name in self._transforms.lineage(frame) if name.rpartition("/")[2] in BASE_FRAMES]
        # Odometry may be of a camera, whose frame is no place to steer from.
        named = [moved, *usual] if "base" in moved else [*usual, moved]
        return next((name for name in named if name and self._transforms.find(frame, name)), None)

    def _find_mount(self, frame: str) -> Doubles | None:
        base = self._find_base(frame)
        found = self._transforms.find(frame, base) if base else None
        return found.matrix if found else None

    def _fit(self, first: Message) -> None:
        """Settle on the lidar's beams and mount."""
        frame, reading = frame_name(first.header.frame_id), self._reading
        mount = self._find_mount(frame)
        self._lidar = lidar = Lidar(first, np.eye(4) if mount is None else mount, reading)
        self.rig, self._base, self._scan = lidar.rig, self._find_base(frame), first
        self._guessed_mount = mount is None and not (reading.mount or reading.angles)
        assert lidar.rig.mount_m
        if self._guessed_mount:
            self._notices.append(
                f"{self._no_mount()} It is taken to be at the centre, facing ahead. If it is not, give --mount X,Y, "
                "and --angles FIRST:1 for where its zero points."
            )
        else:
            ahead_m, left_m = lidar.rig.mount_m
            self._notices.append(
                f"The lidar has {lidar.rig.channels:,} beams, and stands {ahead_m + 0:g} m ahead and {left_m + 0:g} m "
                f"left of the centre{', upside down' * lidar.upside_down}, with its zero at "
                f"{signed(lidar.zero_deg) + 0:g} degrees."
            )

    def _no_mount(self) -> str:
        known = ", ".join(self._transforms.names[:LISTED_TOPICS])
        base = self._settings.base_frame or BASE_FRAMES[0]
        others = f" The frames are {known}: --base-frame names the robot's." if known else ""
        return (
            f"No transform leads from the lidar's frame, {self._lidar.frame or 'which has no name'}, to {base}.{others}"
        )

    def _sample(self, data: bytes, heard_s: float) -> Sample | None:
        """None if the scan is bad."""
        if (scan := self._parse(data, SCAN)) is None:
            return None
        try:
            sample = Sample(self._lidar(scan))
        except BadMessage as error:
            self._count_bad(str(error))
            return None
        self.frames, self._scan = self.frames + 1, scan
        if (place := self._locate(heard_s)) is not None:
            sample.pose, sample.measured = on_the_floor(place), self._odometry.measured if self._odometry else None
        if self._goal:
            self._placed_goal = self._place_goal(heard_s) or self._placed_goal
        sample.goal = self._placed_goal  # On every sample, because the loop answers only the newest.
        return sample

    @property
    def _odometry_frame(self) -> str | None:
        if self._odometry:
            return self._odometry.frame
        above = self._transforms.lineage(self._base) if self._base else []
        return next((name for name in above if "odom" in name.rpartition("/")[2]), None)

    def _locate(self, now_s: float) -> Doubles | None:
        """The robot in the frame of its odometry, unless that is old."""
        if not (odometry := self._odometry):
            frame = self._odometry_frame
            found = self._transforms.find(self._base, frame) if self._base and frame else None
            return found.matrix if found and now_s - found.heard_s <= OLD_ODOMETRY_S else None
        if now_s - odometry.heard_s > OLD_ODOMETRY_S:
            return None
        base = (
            self._transforms.find(self._base, odometry.child) if self._base and self._base != odometry.child else None
        )
        return odometry.matrix @ base.matrix if base else odometry.matrix

    def _place_goal(self, now_s: float) -> tuple[float, float] | None:
        """The waiting goal in the frame of the odometry, as soon as that can be told."""
        frame, wanted = frame_name(self._goal.header.frame_id), self._odometry_frame
        matrix = None
        if wanted and (found := self._transforms.find(frame or wanted, wanted)):
            matrix = found.matrix
        elif self._base and (found := self._transforms.find(frame, self._base)):
            matrix = None if (robot := self._locate(now_s)) is None else robot @ found.matrix
        goal = self._goal.pose
        if matrix is not None and (pose := on_the_floor(matrix @ matrix_of(goal.position, goal.orientation))):
            self._goal = None
            return pose[:2]
        if now_s - self._goal_s > GOAL_WAIT_S:
            self._goal = None
            self._notices.append(
                f"A goal was ignored: no transform leads from its frame, {frame}, to {wanted or 'any odometry'}."
            )
        return None
