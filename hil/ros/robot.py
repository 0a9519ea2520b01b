"""A live ROS 2 robot: its lidar and odometry are the sensors, and cmd_vel is the motors."""

import math
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

import numpy as np
from cyclonedds.core import DDSException

from raydrive.sim.errors import InputError, LinkError

from ..devices import Motors, Sample, Setpoint
from ..formats.options import Reading
from .frames import Message, frame_name
from .graph import STORE, Endpoint, Graph, refused_policy, take, write
from .sensors import GOAL, ODOMETRY, SCAN, TRANSFORMS, RosSensors, list_topics
from .settings import RosSettings, keeps_to_localhost

TWIST, STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
POLL_S = 0.01
GRACE_S = 2.0  # For the odometry and the mount, which may come from other nodes than the scans.
KEPT_SCANS, KEPT_TRANSFORMS = 64, 100
LITTLE_ENDIAN_CDR = b"\0\1\0\0"
LAST_STOP_NS = 500_000_000


class RosRobot(RosSensors, Motors):
    """It waits for the robot's first scan. Until the run is armed it has no publisher at all."""

    haste_periods = 0.2

    def __init__(self, settings: RosSettings, reading: Reading) -> None:
        super().__init__(settings, reading, STORE.deserialize_cdr)
        self._domain, topic = settings.domain_id(), settings.topic
        self._scan_topic, self._cmd_topic = topic(settings.scan_topic or "scan"), topic(settings.cmd_topic or "cmd_vel")
        self._odom_topic, self.name = topic(settings.odom_topic or "odom"), f"the ROS robot on {self._scan_topic}"
        self._inbox: deque[tuple[bytes, float]] = deque(maxlen=KEPT_SCANS)
        self._news, self._heard = threading.Event(), perf_counter()
        self._reading_scans = False
        self._publishers: dict[str, Any] = {}
        self._graph = graph = Graph(self._domain)
        try:
            self._scans = graph.subscribe(self._scan_topic, SCAN, KEPT_SCANS, on_data=self._on_scan)
            self._odometries = graph.subscribe(self._odom_topic, ODOMETRY, 1, on_data=self._on_odometry)
            self._goals = graph.subscribe(topic(settings.goal_topic or "goal_pose"), GOAL, 1)
            self._trees = [
                (
                    graph.subscribe(f"{space}_static", TRANSFORMS, KEPT_TRANSFORMS, latched=True),
                    graph.subscribe(space, TRANSFORMS, KEPT_TRANSFORMS),
                )
                for space in dict.fromkeys([topic("tf"), "/tf"])
            ]
            self._meet()
        except BaseException:
            self.close()
            raise

    def read(self, timeout_s: float) -> list[Sample]:
        if not self._reading_scans:  # Those so far came while the run was getting ready.
            self._reading_scans, self._heard = True, perf_counter()
            self._inbox.clear()
        self._hear_the_rest()  # In the time before a scan, so that little is left for after it.
        if self._guessed_mount:
            self._check_guess()
        self._news.wait(max(timeout_s, 0))
        self._news.clear()
        if self._inbox and not self._odometry:  # The pose is in the transforms, then.
            self._hear_the_rest()
        samples = []
        while self._inbox:
            data, arrived = self._inbox.popleft()
            if sample := self._sample(data, arrived):
                sample.arrived = self._heard = arrived
                samples.append(sample)
        if perf_counter() - self._heard > self._settings.timeout_s:
            raise LinkError(self._explain_silence())
        return samples

    def enable(self) -> None:
        if self._guessed_mount and self._describes_itself():
            raise InputError(
                f"{self._no_mount()} The robot will not be driven by a guess: publish that transform, or give "
                "--mount X,Y, and --angles FIRST:1 for where the lidar's zero points."
            )
        if not self._wait(self._find_base_node, self._settings.timeout_s):
            raise LinkError(self._explain_deafness())
        kinds = " and ".join(kind.rpartition("/")[2] for kind in self._publishers)
        self._notices.append(
            f"Sending {kinds} on {self._cmd_topic}. If this program is killed, only the base's own cmd_vel timeout "
            "stops the robot: check that it has one."
        )

    def send(self, setpoint: Setpoint) -> None:
        if not self._publishers:
            return
        forward, right, clockwise = setpoint.velocity
        twist = struct.pack("<6d", forward / 1000, -right / 1000, 0, 0, 0, -clockwise / 1000)
        try:
            for kind, publisher in self._publishers.items():
                write(publisher, LITTLE_ENDIAN_CDR + (twist if kind == TWIST else self._header() + twist))
        except DDSException as error:
            raise LinkError(f"A command could not be sent on {self._cmd_topic}: {error}") from None
        self.encoded = perf_counter()
        if not self._is_heard():
            raise LinkError(f"The robot no longer subscribes to {self._cmd_topic}. Check that its base is running.")

    def reconnect(self) -> None:
        if not self._inbox or (self._publishers and not self._find_base_node()):
            raise LinkError(f"{self.name} is still away.")
        self._heard = perf_counter()

    def close(self) -> None:
        for publisher in self._publishers.values():
            with suppress(DDSException):
                publisher.wait_for_acks(LAST_STOP_NS)  # The last stop is sent again if it was lost.
        self._publishers = {}
        self._graph.close()

    def _on_scan(self, reader: Any) -> None:
        """On Cyclone's own thread, so that a scan's age is true however busy the loop is."""
        arrived = perf_counter()
        self._inbox.extend((data, arrived) for data in take(reader))
        self._news.set()

    def _on_odometry(self, reader: Any) -> None:
        for data in take(reader):
            self._hear(data, ODOMETRY, perf_counter())

    def _meet(self) -> None:
        def scanned() -> Message:
            return self._inbox and self._parse(self._inbox.pop()[0], SCAN)

        def placed() -> bool:
            self._hear_the_rest()
            self._base = self._find_base(frame)
            return bool(reading.mount and reading.angles) or self._find_mount(frame) is not None

        if not (first := self._wait(scanned, self._settings.timeout_s)):
            raise LinkError(self._explain_silence())
        frame, reading = frame_name(first.header.frame_id), self._reading
        self._wait(lambda: placed() and self._locate(perf_counter()) is not None, GRACE_S)
        if self._describes_itself():  # Fast DDS offers what it has latched only every three seconds.
            self._wait(placed, self._settings.timeout_s)
        self._fit(first)
        if self._locate(perf_counter()) is None:
            self._notices.append(f"There is no odometry. {self._explain(self._odom_topic, ODOMETRY, self._odometries)}")

    @staticmethod
    def _wait(condition: Callable[[], Any], timeout_s: float) -> Any:
        deadline = perf_counter() + timeout_s
        while not (result := condition()) and perf_counter() < deadline:
            time.sleep(POLL_S)
        return result

    def _tree(self) -> tuple[Any, Any]:
        """The readers of static and moving transforms: in the robot's namespace, if it has any there."""
        return next((tree for tree in self._trees[:-1] if any(map(_matches, tree))), self._trees[-1])

    def _hear_the_rest(self) -> None:
        now, (static, moving) = perf_counter(), self._tree()
        for reader, kind, heard_s in (
            (static, TRANSFORMS, math.inf),
            (moving, TRANSFORMS, now),
            (self._goals, GOAL, now),
        ):
            for data in take(reader):
                self._hear(data, kind, heard_s)

    def _describes_itself(self) -> bool:
        return any(found.topic.endswith("/tf_static") for found in self._graph.publishers())

    def _check_guess(self) -> None:
        if (mount := self._find_mount(self._lidar.frame)) is not None:
            self._guessed_mount = False
            if not np.allclose(mount[:2, [0, 1, 3]], np.eye(2, 3), atol=0.01):
                raise InputError("The lidar's mount has only now been published, and is not as guessed. Start again.")

    def _find_base_node(self) -> bool:
        """Publish each type of command that is subscribed to. Returns whether one is heard."""
        subscribers = self._graph.subscribers()
        for kind in TWIST, STAMPED:
            if kind not in self._publishers and Endpoint(self._cmd_topic, kind) in subscribers:
                self._publishers[kind] = self._graph.advertise(self._cmd_topic, kind)
        return self._is_heard()

    def _is_heard(self) -> bool:
        return any(each.get_publication_matched_status().current_count for each in self._publishers.values())

    def _header(self) -> bytes:
        """A base drops a command that looks old, so it is stamped by the robot's clock, which may be a simulator's."""
        if odometry := self._odometry:
            stamp, since_s = odometry.stamp, perf_counter() - odometry.heard_s
        else:
            stamp, since_s = self._scan.header.stamp, perf_counter() - self._heard
        seconds, nanoseconds = divmod(stamp.nanosec + round(since_s * 1e9), 10**9)
        frame = (self._base or "base_link").encode() + b"\0"
        header = struct.pack("<iII", min(stamp.sec + seconds, 2**31 - 1), nanoseconds, len(frame)) + frame
        return header + bytes(-len(header) % 8)

    def _explain_silence(self) -> str:
        waited = f"No scan has come on {self._scan_topic} for {self._settings.timeout_s:g} s."
        if self.problem:
            return f"{waited} Some were dropped: {self.problem}."
        return f"{waited} {self._explain(self._scan_topic, SCAN, self._scans)}"

    def _explain(self, topic: str, kind: str, reader: Any) -> str:
        option = "--scan-topic" if kind == SCAN else "--odom-topic"
        refused = refused_policy(reader.get_requested_incompatible_qos_status())
        return self._diagnose(topic, [kind], self._graph.publishers(), refused, "publishes", option)

    def _explain_deafness(self) -> str:
        statuses = (each.get_offered_incompatible_qos_status() for each in self._publishers.values())
        refused, found = next(filter(None, map(refused_policy, statuses)), None), self._graph.subscribers()
        why = self._diagnose(self._cmd_topic, [TWIST, STAMPED], found, refused, "subscribes to", "--cmd-topic")
        return f"No base would hear a command. {why}"

    def _diagnose(
        self, topic: str, kinds: list[str], found: set[Endpoint], refused: str | None, verb: str, option: str
    ) -> str:
        there = sorted(each.kind for each in found if each.topic == topic)
        if refused and there:
            return f"The robot {verb} {topic} with a QoS that does not match: its {refused} differs from ROS's default."
        if set(there) & set(kinds):
            return f"The robot {verb} {topic}, but nothing gets through. Check its driver, and any firewall."
        if not (found or self._graph.publishers()):
            where = " on this computer, to which ROS's settings keep the search" * keeps_to_localhost()
            return (
                f"No ROS 2 topic was found in domain {self._domain}{where}. Check that the robot is running and on "
                "this network, and that it has this ROS_DOMAIN_ID. It must use DDS: rmw_zenoh is another protocol."
            )
        what = f"{topic} is of the type {there[0]}, not {' or '.join(kinds)}" if there else f"Nothing {verb} {topic}"
        others = sorted(each.topic for each in found if each.kind in kinds)
        cure = f"Try {option} {' or '.join(others[:3])}." if others else f"Check {option} and --namespace."
        return f"{what}. {cure} The robot {verb} {list_topics(dict(found)) or 'nothing'}."


def _matches(reader: Any) -> bool:
    return bool(reader.get_subscription_matched_status().current_count)
