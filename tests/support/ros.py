"""ROS messages and bags, made with rosbags."""

from math import cos, inf, pi, sin

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
ROBOTS_CLOCK_S = 5000  # Nothing like this computer's.


class Messages:
    def __init__(self, store=ROS2):
        self.store = store

    def make(self, kind, *fields):
        package, name = kind.split("/")
        return self.store.types[f"{package}/msg/{name}"](*fields)

    def header(self, frame, time_s=0.0):
        stamp = self.make("builtin_interfaces/Time", ROBOTS_CLOCK_S + int(time_s), int(time_s % 1 * 1e9))
        return self.make("std_msgs/Header", *[0] * (self.store is ROS1), stamp, frame)

    def turn(self, yaw=0.0, roll=0.0):
        """Rolled, and then turned."""
        (cy, sy), (cr, sr) = ((cos(angle / 2), sin(angle / 2)) for angle in (yaw, roll))
        return self.make("geometry_msgs/Quaternion", sr * cy, sr * sy, cr * sy, cr * cy)

    def vector(self, x=0.0, y=0.0, z=0.0):
        return self.make("geometry_msgs/Vector3", x, y, z)

    def pose(self, x, y, yaw):
        return self.make("geometry_msgs/Pose", self.make("geometry_msgs/Point", x, y, 0.0), self.turn(yaw))

    def twist(self, forward, turn, left=0.0):
        return self.make("geometry_msgs/Twist", self.vector(forward, left), self.vector(z=turn))

    def scan(self, ranges, first=-pi, step=None, frame="laser", time_s=0.0):
        step = 2 * pi / max(len(ranges), 1) if step is None else step
        angles = first, first + step * (len(ranges) - 1), step
        arrays = np.array(ranges, np.float32), np.zeros(0, np.float32)
        return self.make("sensor_msgs/LaserScan", self.header(frame, time_s), *angles, 0.0, 0.1, 0.1, 12.0, *arrays)

    def odometry(self, x, y, yaw, forward=0.0, turn=0.0, time_s=0.0, child="base_link"):
        pose = self.make("geometry_msgs/PoseWithCovariance", self.pose(x, y, yaw), np.zeros(36))
        twist = self.make("geometry_msgs/TwistWithCovariance", self.twist(forward, turn), np.zeros(36))
        return self.make("nav_msgs/Odometry", self.header("odom", time_s), child, pose, twist)

    def transform(self, parent, child, x=0.0, y=0.0, yaw=0.0, roll=0.0):
        transform = self.make("geometry_msgs/Transform", self.vector(x, y, 0.1), self.turn(yaw, roll))
        stamped = self.make("geometry_msgs/TransformStamped", self.header(parent), child, transform)
        return self.make("tf2_msgs/TFMessage", [stamped])

    def goal(self, frame, x, y):
        return self.make("geometry_msgs/PoseStamped", self.header(frame), self.pose(x, y, 0.0))


def write_bag(path, messages, store=ROS2):
    """`messages` are (seconds, topic, message), and the message may be (type, bytes). Returns what to replay."""
    if path.suffix == ".bag":
        writer, encode = rosbag1.Writer(path), store.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin.MCAP if path.suffix == ".mcap" else rosbag2.StoragePlugin.SQLITE3
        writer, encode = (
            rosbag2.Writer(path := path.with_suffix(""), version=9, storage_plugin=plugin),
            store.serialize_cdr,
        )
    with writer:
        connections = {}
        for time_s, topic, message in messages:
            kind, data = message if isinstance(message, tuple) else (message.__msgtype__, None)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], 10**18 + round(time_s * 1e9), data or encode(message, kind))
    return path


def post_seen(post, angles, x=0.0, y=0.0, yaw=0.0, roll=0.0, radius_m=0.1):
    """The ranges to a post, from a lidar that is mounted so. All is in ROS's terms, and `roll` is 0 or pi."""
    bearings = yaw + cos(roll) * np.asarray(angles)
    along = (post[0] - x) * np.cos(bearings) + (post[1] - y) * np.sin(bearings)
    inside = radius_m**2 - ((post[0] - x) ** 2 + (post[1] - y) ** 2 - along**2)
    return np.where((inside > 0) & (along > 0), along - np.sqrt(np.abs(inside)), inf)
