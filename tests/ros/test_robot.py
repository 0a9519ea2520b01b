"""The command against a stand-in robot on Fast DDS. Every participant is in a process of its own, on loopback."""

import json
import math
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from support.rigs import started, wait_for
from support.ros import ROBOTS_CLOCK_S, ROS2
from support.ros_robot import MOUNT, PERIOD_S, TYPES, StandIn
from support.tools import raydrive, raydrive_json

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in needs Debian's Fast DDS")

EMPTY, MIDDLE = {"layout": "open", "furniture_per_m2": 0}, (4.0, 4.0)


def moving(command):
    return command.forward_m_s or command.yaw_rad_s


@pytest.mark.parametrize(("kind", "namespace"), [("Twist", ""), ("TwistStamped", "/tb")])
def test_it_drives_and_stops_when_the_scans_do(kind, namespace, tmp_path):
    options = ["--ros", "--arm", "--namespace", namespace, "--record", tmp_path / "run.csv"]
    with StandIn(kind, namespace) as robot, started("run", "room", *options, env=robot.environment) as run:
        wait_for(lambda: robot.travelled_m > 0.6 or run.poll() is not None, 60)
        sockets = [it for process in (run, robot.relay) for it in psutil.Process(process.pid).net_connections()]
        wait_for(lambda: moving(robot.commands[-1]))
        robot.scanning = False
        time.sleep(6 * PERIOD_S)
        run.terminate()
        assert run.wait(20) == 0
        said = run.stderr.read()
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert not robot.world.crashed[0]
    assert f"Sending {kind} on {namespace}/cmd_vel" in said
    assert "base's own cmd_vel timeout" in said

    rows = pd.read_csv(tmp_path / "run.csv")
    last_scan_s, first_stale = rows.time_s[rows.stop != "stale"].iloc[-1], rows[rows.stop == "stale"].iloc[0]
    assert first_stale.time_s - last_scan_s < 3.5 * PERIOD_S
    assert not any(moving(command) for command in robot.commands if command.time_s > robot.scanned_s + 4 * PERIOD_S)
    assert not moving(robot.commands[-1])

    sent = {(row.forward_mm_s / 1000, -row.turn_mrad_s / 1000) for row in rows.itertuples() if row.armed}
    assert {command[1:3] for command in robot.commands} <= sent | {(0, 0)}
    for command in robot.commands:
        message = ROS2.deserialize_cdr(command.data, f"geometry_msgs/msg/{kind}")
        twist = robot.make.twist(command.forward_m_s, command.yaw_rad_s)
        if kind == "TwistStamped":
            assert ROBOTS_CLOCK_S <= message.header.stamp.sec < ROBOTS_CLOCK_S + 100
            assert message.header.frame_id == "base_link"
            twist = robot.make.make("geometry_msgs/TwistStamped", message.header, twist)
        assert command.data == bytes(ROS2.serialize_cdr(twist, twist.__msgtype__))


@pytest.mark.parametrize(("kind", "options"), [("Twist", []), ("TwistStamped", ["--plan"])])
def test_it_drives_to_a_goal_and_stops_there(kind, options):
    with StandIn(kind, course=EMPTY, at=MIDDLE) as robot:
        words = "run", "goto", "--ros", "--arm", "--goal", "0.9,0.1", "--steps", 400
        report = raydrive_json(*words, *options, env=robot.environment, stdin=subprocess.DEVNULL)
        wait_for(lambda: not moving(robot.commands[-1]))
    assert (report["status"], report["dead_reckoning"]) == ("arrived", False)
    assert math.dist(robot.moved[:2], (0.9, 0.1)) < 0.3


def test_it_waits_for_a_goal_from_rviz():
    words = "run", "goto", "--ros", "--arm", "--steps", 400
    with StandIn(course=EMPTY, at=MIDDLE) as robot, started(*words, env=robot.environment) as run:
        wait_for(lambda: len(robot.commands) > 5 or run.poll() is not None, 60)
        assert not any(map(moving, robot.commands))
        x_m, y_m, yaw_rad = robot.pose
        robot.publish(
            "goal_pose", robot.make.goal("odom", x_m + 0.8 * math.cos(yaw_rad), y_m + 0.8 * math.sin(yaw_rad))
        )
        assert any(line.startswith("Reached goal 1") for line in run.stderr)
        assert run.poll() is None
    assert math.dist(robot.moved[:2], (0.8, 0)) < 0.3


def test_without_arm_nothing_is_published():
    with StandIn() as robot:
        report = raydrive_json("run", "room", "--ros", "--steps", 3, env=robot.environment)
    assert (report["steps"], report["armed"], robot.publishers, robot.commands) == (3, False, 0, [])


def python(code, robot):
    imports = "import json, time\nfrom raydrive.hil import RosSettings, open_ros\n"
    return subprocess.Popen([sys.executable, "-c", imports + code], env=robot.environment, stdout=-1, text=True)


def test_samples_have_the_mount_a_pose_from_tf_a_goal_from_a_map_and_their_true_age():
    code = """
with open_ros() as robot:
    print(flush=True)
    while not (samples := robot.read(1)) or not samples[-1].goal:
        pass
    time.sleep(0.35)
    age_s = time.perf_counter() - robot.read(0)[0].arrived
    print(json.dumps([robot.rig.mount_m, samples[-1].pose, samples[-1].goal, age_s]))
"""
    topics = {"odom": None, "tf_static": ("pub", "tf2_msgs/TFMessage", "latched_as_usual")}
    with StandIn(topics=topics) as robot, python(code, robot) as reader:
        reader.stdout.readline()
        while reader.poll() is None:
            robot.publish("goal_pose", robot.make.goal("map", 1.0, 2.0))
            time.sleep(0.05)
        mount_m, pose, goal, age_s = json.loads(reader.stdout.read())
    assert (mount_m, pose, goal) == ([MOUNT["x"], MOUNT["y"]], pytest.approx(robot.pose), pytest.approx([2, 9]))
    assert age_s > 0.15


def test_a_base_that_goes_away_and_a_mount_that_belies_the_guess_each_end_the_run():
    code = """
from raydrive.hil.devices import DISARMED
with open_ros() as robot:
    robot.enable()
    for step in lambda: (robot.read(0.1), robot.send(DISARMED)), lambda: robot.read(0.1):
        print(flush=True)
        try:
            for _ in range(100):
                step()
        except Exception as error:
            print(error, end="")
"""
    silent = dict.fromkeys([*TYPES, "cmd_vel"])
    with StandIn(topics={"tf_static": None, "cmd_vel": None}) as robot, python(code, robot) as reader:
        with StandIn(topics=dict.fromkeys(TYPES)):
            reader.stdout.readline()
        assert "no longer subscribes to /cmd_vel" in reader.stdout.readline()
        with StandIn(topics=silent | {"tf_static": ("pub", TYPES["tf"], "latched")}):
            assert "mount has only now been published" in reader.stdout.read()


def test_silence_and_deafness_are_explained():
    code = """
import multiprocessing, raydrive.hil.ros.robot

def attempt(settings):
    try:
        with open_ros(RosSettings(**settings, timeout_s=3)) as robot:
            robot.enable()
    except Exception as error:
        return error

cases = [dict(scan_topic=name) for name in ("laser", "odom", "owned")]
cases += [dict(cmd_topic=name) for name in ("wheels", "kept", "steer")] + [dict(base_frame="x"), dict(namespace="tb")]
with multiprocessing.get_context("fork").Pool(len(cases)) as pool:
    print(*pool.map(attempt, cases, chunksize=1), sep="\\n")
"""
    odd = {"owned": ("pub", "sensor_msgs/LaserScan", "exclusive"), "kept": ("sub", "geometry_msgs/Twist", "latched")}
    odd["steer"] = "sub", "ackermann_msgs/AckermannDrive", "reliable"
    with StandIn(topics=odd) as robot, python(code, robot) as reader:
        said = reader.stdout.read().splitlines()
    for line, expected in zip(
        said,
        [
            "Nothing publishes /laser. Try --scan-topic /owned or /scan. The robot publishes /goal_pose (PoseStamped),",
            "/odom is of the type nav_msgs/msg/Odometry, not sensor_msgs/msg/LaserScan",
            "QoS that does not match: its ownership",
            "Nothing subscribes to /wheels. Try --cmd-topic /cmd_vel",
            "QoS that does not match: its durability",
            "/steer is of the type ackermann_msgs/msg/AckermannDrive",
            "will not be driven by a guess",
            "No scan has come on /tb/scan for 3 s. Nothing publishes /tb/scan",
        ],
        strict=True,
    ):
        assert expected in line
    assert not robot.commands
    alone = raydrive("probe", "--ros", "--timeout", 0.1, status=3, env=robot.environment).stderr
    assert f"No ROS 2 topic was found in domain {robot.environment['ROS_DOMAIN_ID']} on this computer" in alone
