"""Mounts, angles, codes, odometry and goals. They are the same live and in a bag, so these tests use bags."""

from itertools import count
from math import inf, nan, pi

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from raydrive.agent.policy import Policy
from raydrive.hil import Ended, Reading, Remote, RosSettings, drive, open_replay, probe
from raydrive.hil.ros.frames import Frames
from raydrive.hil.ros.scans import Lidar
from raydrive.sim.errors import InputError
from support.ros import Messages, post_seen, write_bag

make = Messages()
LAYOUTS = {  # The first angle, the step and the number of beams.
    "0 to 2 pi": (0.0, 2 * pi / 360, 360),
    "-pi to pi": (-pi, 2 * pi / 1079, 1080),
    "negative": (pi, -2 * pi / 720, 720),
}
MOUNTS = {
    "centred": {},
    "upside down": {"roll": pi},
    "turned": {"yaw": 2.5},
    "off centre": {"x": 0.2, "y": -0.15},
    "all three": {"x": -0.1, "y": 0.2, "yaw": -1.0, "roll": pi},
}


@pytest.fixture
def bag(tmp_path):
    names = count()
    return lambda *messages: write_bag(tmp_path / f"bag{next(names)}.mcap", messages)


def samples(path, reading=None, **ros):
    with open_replay(path, reading, RosSettings(**ros)) as source:
        found = []
        with pytest.raises(Ended):
            while True:
                found += source.read(0)
        return found, source


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_post_on_the_left_is_on_the_left(bag, mount, layout):
    first, step, beams = LAYOUTS[layout]
    scan = make.scan(post_seen((0, 1.1), first + step * np.arange(beams), **MOUNTS[mount]), first, step)
    path = bag((0, "/scan", scan), (5, "/tf_static", make.transform("base_link", "laser", **MOUNTS[mount])))
    found = probe(open_replay(path))
    seen = {angle: it for angle, it in zip(found.angles_deg, found.ranges_m, strict=True) if it != "clear"}
    assert seen == {270: pytest.approx(1.0, abs=0.003)}


def test_a_run_and_its_recording_give_the_policy_what_its_own_sensors_would_read(bag, tmp_path):
    mount, sensors = MOUNTS["all three"], Policy.load("rover").spec.sensors
    scan = make.scan(post_seen((0, 1.1), np.linspace(-pi, pi, 1080, endpoint=False), **mount))
    path = bag(
        (0, "/tf_static", make.transform("base_link", "laser", **mount)), (0, "/scan", scan), (0.1, "/scan", scan)
    )
    left = sensors.angles_deg.index(270)
    for source, record in (path, tmp_path / "run.csv"), (tmp_path / "run.csv", None):
        report = drive("rover", open_replay(source), record=record, remote=(remote := Remote()))
        assert np.flatnonzero(np.isfinite(remote.newest.ranges_m)).tolist() == [left]
        assert remote.newest.ranges_m[left] == pytest.approx(1.0 + sensors.mounts_m[left][0], abs=0.003)
    assert report.differed == 0
    with pytest.raises(InputError, match="does not fit the 1080 beams"):
        open_replay(tmp_path / "run.csv", Reading(angles="180:1"))


def test_the_user_can_overrule_each_part_of_the_mount(bag):
    mount = {"x": 0.2, "y": 0.1, "yaw": pi / 2, "roll": pi}
    scan = make.scan(post_seen((0, 1.1), np.linspace(-pi, pi, 720, endpoint=False), **mount))
    for told, reading in [
        ({}, Reading(mount="0.2,0.1", angles="-90:-1")),
        (mount | {"x": 0.0}, Reading(mount="0.2, 0.1")),
        (mount | {"yaw": 0.0}, Reading(angles="270:-1")),
    ]:
        path = bag((0, "/tf_static", make.transform("base_link", "laser", **told)), (0, "/scan", scan))
        assert probe(open_replay(path, reading)).ranges_m[12] == pytest.approx(1.0, abs=0.003)


def test_each_code_for_clear_and_unknown():
    codes = [1.5, inf, 12.0, 13.0, 65.535, nan, 0.0, -1.0, 0.05, -inf, 0.1]
    meant = [1.5, inf, inf, inf, inf, nan, nan, nan, nan, 0.1, 0.1]

    def read(ranges, **options):
        return Lidar(scan := make.scan(ranges), np.eye(4), Reading(**options))(scan)

    np.testing.assert_allclose(read(codes), meant)
    np.testing.assert_allclose(read([0, 1, nan, 3], zero="clear", max_range_m=2), [inf, 1, nan, inf])
    np.testing.assert_allclose(read([0, 0, 0, 0], zero="clear"), [nan] * 4)  # It is covered.
    np.testing.assert_allclose(read([0.15, 1, 1, 1], min_range_m=0.2, mask="80:100"), [nan, nan, 1, 1])


@given(st.integers(200, 600), st.floats(-pi, pi), st.sampled_from([1, -1]))
def test_the_beams_may_differ_from_scan_to_scan(beams, first, sense):
    lidar = Lidar(make.scan([1] * 450), np.eye(4), Reading())
    step = sense * 2 * pi / beams
    ranges_m = lidar(make.scan(post_seen((-1, -1), first + step * np.arange(beams)), first, step))
    assert not np.isnan(ranges_m).any()
    assert np.array(lidar.rig.angles_deg)[np.isfinite(ranges_m)] == pytest.approx(135, abs=5.5)
    assert ranges_m.min() == pytest.approx(2**0.5 - 0.1, abs=0.005)


@given(st.lists(st.tuples(*[st.floats(-3, 3)] * 4), min_size=3, max_size=3))
def test_transforms_compose_as_scipys_do(links):
    frames, matrices = Frames(), []
    for names, (x, y, yaw, roll) in zip([("root", "a"), ("/a", "/b"), ("root", "c")], links, strict=True):
        frames.hear(make.transform(*names, x, y, yaw, roll))
        matrices.append(matrix := np.eye(4))
        matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xz", [roll, yaw]).as_matrix(), (x, y, 0.1)
    a, b, c = matrices
    np.testing.assert_allclose(c @ frames.find("b", "c").matrix, a @ b, atol=1e-9)
    frames.hear(make.transform("b", "root"))  # A circle must not hang it.
    assert frames.find("b", "elsewhere") is None


def test_a_lidar_that_is_not_level_is_refused_and_one_with_no_mount_is_remarked_on(bag):
    scan = 0, "/scan", make.scan([1] * 90)
    with pytest.raises(InputError, match="tilted by 90 degrees"):
        open_replay(bag((0, "/tf_static", make.transform("base_link", "laser", roll=pi / 2)), scan))
    odd = bag((0, "/tf_static", make.transform("chassis", "laser", x=0.3)), scan)
    assert "The frames are chassis, laser: --base-frame" in samples(odd)[1].take_notices()[0]
    assert samples(odd, base_frame="chassis")[1].rig.mount_m == (0.3, 0)


@pytest.mark.parametrize("topic", ["/odom", "/tf"])
def test_the_pose_is_the_newest_odometry_until_that_is_old(bag, topic):
    def moved(*pose):
        return make.odometry(*pose, 0.3, -0.5) if topic == "/odom" else make.transform("odom", "base_link", *pose)

    scans = [(time_s, "/scan", make.scan([1] * 90)) for time_s in (0.2, 0.6, 0.8)]
    mount = 0.15, "/tf", make.transform("base_link", "laser", x=0.1)  # As ROS 1 robots repeat it.
    found, source = samples(bag((0, topic, moved(0.0, 0.0, 0.0)), (0.15, topic, moved(1.0, 2.0, 3.0)), mount, *scans))
    assert [sample.pose for sample in found] == [pytest.approx((1, 2, 3))] * 2 + [None]
    assert found[0].measured == ((0.3, -0.5) if topic == "/odom" else None)
    assert source.rig.mount_m == (0.1, 0)


def test_a_goal_is_given_in_the_frame_of_the_odometry(bag):
    messages = [(0, "/tf_static", make.transform("base_link", "laser"))]
    messages += [(0, "/tf", make.transform("map", "odom", 10.0, 0.0, pi / 2))]
    for time_s, frame in enumerate([None, "odom", "map", "base_link", "moon", None, None, None]):
        messages += [(time_s, "/goal_pose", make.goal(frame, 1.0, 2.0))] if frame else []
        messages += [(time_s, "/odom", make.odometry(5.0, 5.0, pi)), (time_s + 0.1, "/scan", make.scan([1] * 90))]
    found, source = samples(bag(*messages))
    assert [sample.goal for sample in found] == [None, (1, 2), pytest.approx((2, 9)), *[pytest.approx((4, 3))] * 5]
    assert "no transform leads from its frame, moon, to odom" in source.take_notices()[-1]
