"""A ROS 1 or ROS 2 bag as a source. It is read in order, a chunk at a time."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags import rosbag2
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from raydrive.sim.errors import InputError, RaydriveError

from ..devices import Ended, Sample
from ..formats.options import Reading
from .frames import frame_name
from .ros1 import Ros1Reader
from .sensors import GOAL, ODOMETRY, SCAN, TRANSFORMS, RosSensors, list_topics
from .settings import RosSettings

READERS: dict[str, Any] = {"ros1": Ros1Reader, "folder": rosbag2.Reader, "mcap": McapReader, "db3": Sqlite3Reader}
OLD_TRANSFORMS = "tf/msg/tfMessage"  # It has the same fields.
MOUNT_WAIT_S = 10.0  # Older robots repeat their lidar's mount on /tf. So much of that is searched.


class BagSource(RosSensors):
    """`kind` is one of `READERS`. Times are those at which the bag's messages were recorded."""

    live = False

    def __init__(self, path: Path, kind: str, reading: Reading, settings: RosSettings) -> None:
        settings.refuse_unused("a bag", "namespace", "scan_topic", "odom_topic", "goal_topic", "base_frame")
        store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
        if TRANSFORMS not in store.fielddefs:
            store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
        super().__init__(settings, reading, store.deserialize_ros1 if kind == "ros1" else store.deserialize_cdr)
        self.name, self._cure = str(path), "rosbag reindex" if kind == "ros1" else "ros2 bag reindex` or `mcap recover"
        with self._blaming_the_bag():
            self._bag = READERS[kind](path)
            self._bag.open()
        self._open = True
        try:
            self._choose_topics()
            self._fit_to_the_start()
        except BaseException:
            self.close()
            raise
        self._stream = self._messages(*self._kinds)

    def read(self, timeout_s: float) -> list[Sample]:
        for topic, time_s, data in self._stream:
            if topic != self._scans:
                self._hear(data, self._kinds[topic], math.inf if topic == self._static else time_s)
            elif sample := self._sample(data, time_s):
                sample.time_s = time_s
                return [sample]
        raise Ended

    def close(self) -> None:
        if self._open:
            self._open = False
            self._bag.close()

    def _choose_topics(self) -> None:
        settings = self._settings
        self._types = {_full(each.topic): each.msgtype for each in self._bag.connections if each.msgcount}
        scans = self._choose(SCAN, settings.scan_topic, "--scan-topic")
        if len(scans) > 1:
            raise InputError(
                f"{self.name} has several topics of scans: {', '.join(scans)}. Name one with --scan-topic."
            )
        if not scans:
            raise InputError(f"{self.name} holds no LaserScan{self._within}. {self._contents}")
        self._scans = scans[0]
        odometry = self._choose(ODOMETRY, settings.odom_topic, "--odom-topic")
        if len(odometry) > 1:
            usual = self._beside_the_scans("odom")
            if usual not in odometry:
                self._notices.append(f"Name one of {', '.join(odometry)} with --odom-topic, to use its odometry.")
            odometry = [usual]
        self._static, self._moving = self._beside_the_scans("tf_static"), self._beside_the_scans("tf")
        goals = settings.topic(settings.goal_topic) if settings.goal_topic else self._beside_the_scans("goal_pose")
        wanted = {self._scans: SCAN, self._static: TRANSFORMS, self._moving: TRANSFORMS, goals: GOAL}
        self._kinds = {
            topic: kind
            for topic, kind in (dict.fromkeys(odometry, ODOMETRY) | wanted).items()
            if self._types.get(topic, "").replace(OLD_TRANSFORMS, TRANSFORMS) == kind
        }

    def _choose(self, kind: str, named: str | None, option: str) -> list[str]:
        topics = sorted(topic for topic, its_kind in self._types.items() if its_kind == kind)
        if not named:
            return [topic for topic in topics if topic.startswith(self._settings.topic("x")[:-1])]
        if (topic := self._settings.topic(named)) not in topics:
            raise InputError(f"{self.name} has no {kind} on {topic}. Check {option}. {self._contents}")
        return [topic]

    def _beside_the_scans(self, name: str) -> str:
        """In the innermost of the scans' namespaces that has such a topic."""
        parts = self._scans.split("/")
        nearby = ("/".join([*parts[:depth], name]) for depth in range(len(parts) - 1, 0, -1))
        return next((topic for topic in nearby if topic in self._types), f"/{name}")

    @property
    def _within(self) -> str:
        return f" within {self._settings.topic('')}" if self._settings.namespace else ""

    @property
    def _contents(self) -> str:
        return f"Its topics are {list_topics(self._types)}." if self._types else "It is empty."

    def _fit_to_the_start(self) -> None:
        """The mount and the odometry may be recorded after the first scans, so they are looked for beforehand."""
        with closing(self._messages(self._scans)) as scans:
            parsed = ((time_s, self._parse(data, SCAN)) for _, time_s, data in scans)
            start_s, first = next(((time_s, scan) for time_s, scan in parsed if scan), (0.0, None))
        if first is None:
            raise InputError(f"{self.name} holds no scan that can be read: {self.problem or 'it is cut short'}.")
        frame = frame_name(first.header.frame_id)
        for topic in [topic for topic, kind in self._kinds.items() if kind == ODOMETRY]:
            with closing(self._messages(topic)) as messages:
                for _, _, data in islice(messages, 1):
                    self._hear(data, ODOMETRY, -math.inf)
        for topic, heard_s, until_s in (self._static, math.inf, math.inf), (self._moving, -math.inf, MOUNT_WAIT_S):
            with closing(self._messages(topic)) as messages:
                for _, time_s, data in messages:
                    if self._find_mount(frame) is not None or time_s > start_s + until_s:
                        break
                    self._hear(data, TRANSFORMS, heard_s)
        self._fit(first)
        self.bad_frames = 0  # They will be met again.

    def _messages(self, *topics: str) -> Generator[tuple[str, float, bytes], None, None]:
        chosen = [
            each
            for each in self._bag.connections
            if (topic := _full(each.topic)) in topics and topic in self._kinds and each.msgtype == self._types[topic]
        ]
        with self._blaming_the_bag():
            for connection, time_ns, data in self._bag.messages(chosen) if chosen else ():
                yield _full(connection.topic), time_ns / 1e9, data

    @contextmanager
    def _blaming_the_bag(self) -> Iterator[None]:
        try:
            yield
        except (RaydriveError, PermissionError):
            raise
        except Exception as error:  # Each container and each decompressor has errors of its own.
            where = f" after {self.frames:,} scans" if self.frames else ""
            raise InputError(
                f"{self.name} is a damaged bag{where}: {str(error).rstrip('.') or 'its records do not agree'}. "
                f"If its recording was cut short, `{self._cure}` may mend it."
            ) from None


def _full(topic: str) -> str:
    return "/" + topic.lstrip("/")
