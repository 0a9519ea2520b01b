"""A ROS 2 node that drives to RViz's goals. It has run only against a stand-in for rclpy, and never on ROS itself.

It takes the lidar to face ahead, and goals to be in the odometry's frame. It moves as soon as it has a goal.
"""

import math
import time

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from raydrive.hil import Navigator
from raydrive.sim import InputError

rclpy.init()
node, newest = rclpy.create_node("raydrive"), {}
wheels = node.create_publisher(Twist, "cmd_vel", 1)
for kind, topic in (LaserScan, "scan"), (Odometry, "odom"), (PoseStamped, "goal_pose"):
    node.create_subscription(
        kind, topic, lambda message, at=topic: newest.update({at: (message, time.monotonic())}), qos_profile_sensor_data
    )


def drive() -> None:
    command, ((scan, scan_s), (odom, odom_s)) = Twist(), (newest.get(at, (None, -math.inf)) for at in ("scan", "odom"))
    if time.monotonic() - min(scan_s, odom_s) < 0.3:  # Otherwise the command stays zero.
        if (goal := newest.pop("goal_pose", [None])[0]) and goal.header.frame_id == odom.header.frame_id:
            navigator.go_to(goal.pose.position.x, goal.pose.position.y)
        place, turn = odom.pose.pose.position, odom.pose.pose.orientation
        command.linear.x, command.angular.z = navigator.step(
            scan.ranges, (place.x, place.y, 2 * math.atan2(turn.z, turn.w))
        )
    wheels.publish(command)


while "scan" not in newest:
    rclpy.spin_once(node)
first = newest["scan"][0]
clockwise_deg = -np.degrees(first.angle_min + first.angle_increment * np.arange(len(first.ranges)))
navigator = Navigator.load("goto", angles_deg=clockwise_deg, mount_m=(0, 0), min_range_m=first.range_min, plan=True)
node.create_timer(navigator.period_s, drive)
try:
    rclpy.spin(node)
except InputError:  # Such as a goal that is too far. Some bases would keep to the last command.
    wheels.publish(Twist())
    raise
