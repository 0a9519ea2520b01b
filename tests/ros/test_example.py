"""The rclpy example, against a stand-in for rclpy that the simulator moves. rclpy itself comes only with ROS."""

import math
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace as Space

import pytest

from raydrive.hil.sources.simulated import SimulatedRobot
from raydrive.sim import InputError, load_config

EXAMPLE = Path(__file__).parents[2] / "examples" / "rclpy_node.py"
BEAMS, GOAL = 120, (1.0, 0.3)


class Ros:
    """It is rclpy, the node and the publisher in one."""

    def __init__(self):
        lidar = {"count": BEAMS, "angles_deg": [(180 - 3 * k) % 360 for k in range(BEAMS)], "range_m": 8.0}
        lidar |= {"mounts_m": [[0, 0]] * BEAMS, "dropout_share": 0, "spike_share": 0}
        self.robot = SimulatedRobot(load_config("room", {"sensors": lidar, "course.furniture_per_m2": 0}), 0)
        car = self.robot.simulator.cars
        car["x"] = car["y"] = 4
        self.robot._start = self.robot._true_pose()
        self.callbacks, self.commands, self.now_s = {}, [], 0.0

    def init(self):
        pass

    def create_node(self, *_):
        return self

    create_publisher = create_node

    def create_subscription(self, kind, topic, callback, qos):
        self.callbacks[topic] = callback

    def create_timer(self, period_s, callback):
        self.period_s, self.tick = period_s, callback

    def publish(self, twist):
        self.commands.append((twist.linear.x, twist.angular.z))
        self.robot.step((round(1000 * twist.linear.x), 0, round(-1000 * twist.angular.z)))

    def spin_once(self, _):
        (x, y, yaw), scan = self.robot.moved, self.robot.scan.tolist()
        pose = Space(position=Space(x=x, y=y), orientation=Space(z=math.sin(yaw / 2), w=math.cos(yaw / 2)))
        self.callbacks["scan"](Space(angle_min=-math.pi, angle_increment=math.tau / BEAMS, range_min=0.1, ranges=scan))
        self.callbacks["odom"](Space(header=Space(frame_id="odom"), pose=Space(pose=pose)))

    def spin(self, node):
        for step in range(300):
            self.now_s += self.period_s
            if not 20 <= step < 30:
                self.spin_once(node)
            if step in (2, 8):
                goal = Space(position=Space(x=GOAL[0], y=GOAL[1]))
                self.callbacks["goal_pose"](Space(header=Space(frame_id="map" if step == 2 else "odom"), pose=goal))
            self.tick()


@pytest.fixture
def ros(monkeypatch):
    ros = Ros()
    kinds = dict.fromkeys(["PoseStamped", "Odometry", "LaserScan", "qos_profile_sensor_data"])
    others = Space(Twist=lambda: Space(linear=Space(x=0.0), angular=Space(z=0.0)), **kinds)
    for name in "rclpy.qos", "geometry_msgs.msg", "nav_msgs.msg", "sensor_msgs.msg":
        monkeypatch.setitem(sys.modules, name, others)
    monkeypatch.setitem(sys.modules, "rclpy", ros)
    monkeypatch.setattr(time, "monotonic", lambda: ros.now_s)
    return ros


def test_the_node_drives_to_a_goal_in_its_own_frame_and_stops_while_it_hears_nothing(ros):
    navigator = runpy.run_path(str(EXAMPLE))["navigator"]
    assert set(ros.commands[:8] + ros.commands[24:30] + ros.commands[-1:]) == {(0, 0)}
    assert navigator.status == "arrived"
    assert math.dist(ros.robot.moved[:2], GOAL) < 0.3


def test_the_node_stops_the_wheels_before_it_ends_on_a_goal_that_is_refused(ros):
    def spin(node):
        for x_m in 2, 500:
            goal = Space(position=Space(x=x_m, y=0))
            ros.callbacks["goal_pose"](Space(header=Space(frame_id="odom"), pose=goal))
            for _ in range(20):
                ros.spin_once(node)
                ros.tick()

    ros.spin = spin
    with pytest.raises(InputError, match="too far"):
        runpy.run_path(str(EXAMPLE))
    assert ros.commands[-2] != ros.commands[-1] == (0, 0)
