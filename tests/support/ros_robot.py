"""A stand-in for a ROS 2 robot: another vendor's DDS, on loopback alone, moved by the simulator."""

import hashlib
import os
import struct
import subprocess
import threading
import time
from functools import cache
from importlib.util import find_spec
from math import cos, degrees, pi, sin
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from raydrive.sim import load_config
from raydrive.sim.world import Simulator

from .ros import ROS2, Messages
from .tools import missing, require

HERE = Path(__file__).parent
BUILT = HERE.parents[1] / "build" / "tests"
PERIOD_S = 0.1
MOUNT = {"x": 0.06, "y": -0.04, "yaw": 2.0, "roll": pi}  # Off centre, turned and upside down.
ODOMETRY_START = 3.0, -2.0, 0.7  # Where the odometry has the robot at first.
TYPES = {"scan": "sensor_msgs/LaserScan", "odom": "nav_msgs/Odometry", "goal_pose": "geometry_msgs/PoseStamped"}
TYPES |= dict.fromkeys(["tf", "tf_static"], "tf2_msgs/TFMessage")


@cache
def _build(source, *command):
    """Fast DDS's headers take several seconds, so the result is kept."""
    require(command[0])
    if not Path("/usr/include/fastdds").is_dir():
        missing("libfastrtps-dev is not installed")
    BUILT.mkdir(parents=True, exist_ok=True)
    built = BUILT / f"{Path(source).stem}-{hashlib.sha256((HERE / source).read_bytes()).hexdigest()[:12]}"
    with FileLock(BUILT / "lock"):
        if not built.exists():
            subprocess.run([command[0], HERE / source, "-o", built, *command[1:]], check=True)
    return str(built)


def loopback_environment():
    """For any process that joins a domain. Each worker of a test run has a domain of its own."""
    if not find_spec("cyclonedds"):
        missing("cyclonedds is not installed")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ROS_", "CYCLONEDDS", "FAST"))}
    preload = _build("loopback_only.c", "gcc", "-shared", "-fPIC")
    return kept | {"ROS_LOCALHOST_ONLY": "1", "ROS_DOMAIN_ID": str(1 + os.getpid() % 100), "LD_PRELOAD": preload}


class Command(NamedTuple):
    time_s: float
    forward_m_s: float
    yaw_rad_s: float
    data: bytes
    scanned_s: float  # When the last scan before it was published.


def _world(angles_deg, seed, course, at):
    """Its angles run clockwise, and its mounts are [right, forward]."""
    lidar = {"count": len(angles_deg), "angles_deg": angles_deg, "range_m": 8.0, "noise_m": 0.005}
    lidar |= {"mounts_m": [[-MOUNT["y"], MOUNT["x"]]] * len(angles_deg), "dropout_share": 0, "spike_share": 0}
    world = Simulator(load_config("room", {"sensors": lidar, "course": course, "vehicle.delay_s": 0}))
    world.reset([seed])
    if at:
        world.cars["x"], world.cars["y"] = at
    return world


class StandIn:
    """`topics` changes or adds (pub or sub, type, QoS) by topic, and None takes one away. `scanning` may be cleared."""

    def __init__(self, command="Twist", namespace="", topics=None, seed=0, course=None, beams=720, at=None):
        usual = {topic: ("pub", kind, "reliable") for topic, kind in TYPES.items()}
        usual |= {"scan": ("pub", TYPES["scan"], "sensor"), "tf_static": ("pub", TYPES["tf"], "latched")}
        usual |= {"cmd_vel": ("sub", f"geometry_msgs/{command}", "reliable")}
        self.topics = {topic: it for topic, it in (usual | (topics or {})).items() if it}
        self.environment, self.make, self._prefix = loopback_environment(), Messages(), f"rt{namespace}/"
        self.commands, self.publishers, self.scanning, self.scanned_s, self.travelled_m = [], 0, True, 0.0, 0.0
        self._lock, self._done = threading.Lock(), False
        # A simulator has at most 512 channels, so several take the same commands, each with its share of the beams.
        angles = [-degrees(MOUNT["yaw"] - (2 * pi * k / beams - pi)) % 360 for k in range(beams)]
        self._worlds = [_world(angles[k : k + 512], seed, course or {}, at) for k in range(0, beams, 512)]
        self.world = self._worlds[0]
        self._start = self._place()

    def __enter__(self):
        words = [_build("fastdds_relay.cpp", "g++", "-lfastrtps", "-lfastcdr"), self.environment["ROS_DOMAIN_ID"]]
        for topic, (role, kind, qos) in self.topics.items():
            words += [role, self._prefix + topic, kind.replace("/", "::msg::dds_::") + "_", qos]
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        self.relay = subprocess.Popen(words, env=self.environment, text=True, bufsize=1, **pipes)
        self._threads = [threading.Thread(target=job) for job in (self._live, self._listen)]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done = True
        self._threads[0].join()
        with self.relay:
            self.relay.stdin.close()
            self._threads[1].join()

    def publish(self, topic, message):
        if self.topics.get(topic, "  ")[1].replace("/", "/msg/") == message.__msgtype__:
            data = bytes(ROS2.serialize_cdr(message, message.__msgtype__))
            with self._lock:
                print(self._prefix + topic, (data + bytes(-len(data) % 4)).hex(), file=self.relay.stdin)

    @property
    def moved(self):
        """(x ahead, y left, yaw) from where it began."""
        (place, heading), (start, first_heading) = self._place(), self._start
        offset = (place - start) * complex(cos(first_heading), -sin(first_heading))
        return offset.real, offset.imag, heading - first_heading

    def _place(self):
        car = self.world.cars[0]  # Its heading is clockwise from the y axis.
        return complex(car["x"], car["y"]), pi / 2 - float(car["heading"])

    def _live(self):
        make, began_s, ticks = self.make, time.monotonic(), 0
        self.publish("tf_static", make.transform("base_link", "laser", **MOUNT))
        while not self._done:
            forward, turn = self.commands[-1][1:3] if self.commands else (0, 0)
            velocity = np.array([[1000 * forward, 0, -1000 * turn]]).round().astype(np.int16)
            ranges_m = np.concatenate([world.step(velocity)[0] for world in self._worlds])
            self.travelled_m += forward * PERIOD_S
            (ahead, left, yaw), (x, y, first_yaw) = self.moved, ODOMETRY_START
            place = complex(x, y) + complex(ahead, left) * complex(cos(first_yaw), sin(first_yaw))
            self.pose = pose = place.real, place.imag, first_yaw + yaw
            self.publish("odom", make.odometry(*pose, forward, turn, ticks * PERIOD_S))
            self.publish("tf", make.transform("odom", "base_link", *pose))
            self.publish("tf", make.transform("map", "odom", 10.0, 0.0, pi / 2))
            if self.scanning:
                scan, self.scanned_s = make.scan(ranges_m, time_s=ticks * PERIOD_S), time.monotonic()
                self.publish("scan", scan)
            ticks += 1
            time.sleep(max(began_s + ticks * PERIOD_S - time.monotonic(), 0))

    def _listen(self):
        for line in self.relay.stdout:
            if line.endswith(" +\n"):
                self.publishers += 1
            elif line.startswith(self._prefix):
                data = bytes.fromhex(line.split()[1])
                forward, *_, turn = struct.unpack("<6d", data[-48:])
                self.commands.append(Command(time.monotonic(), forward, turn, data, self.scanned_s))
