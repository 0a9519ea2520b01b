import shutil
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from raydrive.hil import Reading, RosSettings, drive, open_replay, open_ros, probe
from raydrive.sim.errors import InputError
from support.ros import ROS1, ROS2, Messages, post_seen, write_bag
from support.tools import raydrive, raydrive_json

KINDS = [".bag", ".db3", ".mcap"]
LEFT = post_seen((0, 1.1), np.linspace(-np.pi, np.pi, 720, endpoint=False), yaw=np.pi)
make = Messages()


def drive_by(path, times_s):
    store = ROS1 if path.suffix == ".bag" else ROS2
    make = Messages(store)
    messages = [(0, "/tf_static", make.transform("base_link", "laser", yaw=np.pi))]
    for time_s in times_s:
        messages += [(time_s, "/odom", make.odometry(time_s, 0.0, 0.0)), (time_s, "/scan", make.scan(LEFT))]
    return write_bag(path, messages, store)


def only_file(bag):
    return bag if bag.is_file() else next(file for file in bag.iterdir() if file.suffix in KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_replays_with_its_gaps(kind, tmp_path):
    bag = drive_by(tmp_path / f"run{kind}", [0.1 * k for k in (*range(10), *range(20, 30))])
    report = drive("rover", open_replay(bag), record=tmp_path / "run.csv")
    rows = pd.read_csv(tmp_path / "run.csv")
    assert (report.frames, report.steps, report.bad_frames) == (20, 20, 0)
    assert rows.time_s[rows.stop == "stale"].tolist() == pytest.approx(0.1 * np.arange(12, 20), abs=1e-4)
    shutil.copy(only_file(bag), tmp_path / "renamed")
    for path in bag, only_file(bag), tmp_path / "renamed":
        found = probe(open_replay(path))
        assert (found.scans, found.rate_hz, found.ranges_m[12]) == (20, 10, pytest.approx(1.0, abs=0.002))


def test_a_folder_opens_by_its_metadata_or_without_it(tmp_path):
    bag = drive_by(tmp_path / "run.db3", [0, 0.1])
    assert probe(open_replay(bag / "metadata.yaml")).scans == 2
    (bag / "metadata.yaml").unlink()
    assert probe(open_replay(bag)).scans == 2


def test_memory_does_not_grow_with_a_bag(tmp_path):
    scan = "sensor_msgs/msg/LaserScan", bytes(ROS2.serialize_cdr(make.scan([1] * 8000), "sensor_msgs/msg/LaserScan"))
    bag = write_bag(tmp_path / "long.mcap", ((0.1 * k, "/scan", scan) for k in range(800)))  # 26 MB.
    tracemalloc.start()
    with open_replay(bag) as source:
        assert sum(len(source.read(0)) for _ in range(800)) == 800
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_the_topic_of_scans_is_found_or_asked_for(tmp_path):
    scans = [(0, "/tb/front/scan", make.scan([1] * 90)), (0, "/other/scan", make.scan([2] * 90))]
    mounts = [
        (0, f"/{robot}/tf_static", make.transform("base_link", "laser", x))
        for robot, x in [("tb", 0.1), ("other", 0.2)]
    ]
    bag = write_bag(tmp_path / "two.db3", scans + mounts)
    refused = raydrive("probe", "--replay", bag, status=2).stderr
    assert "several topics of scans: /other/scan, /tb/front/scan. Name one with --scan-topic" in refused
    assert raydrive_json("probe", "--replay", bag, "--scan-topic", "other/scan")["ranges_m"][0] > 2.19
    with open_replay(bag, ros=RosSettings(namespace="tb")) as source:
        assert source.rig.mount_m == (0.1, 0)
    with pytest.raises(InputError, match=r"no sensor_msgs/msg/LaserScan on /scan.*/other/scan \(LaserScan\)"):
        open_replay(bag, ros=RosSettings(scan_topic="scan"))
    with pytest.raises(InputError, match=r"holds no LaserScan. Its topics are /odom \(Odometry\)"):
        open_replay(write_bag(tmp_path / "none.mcap", [(0, "/odom", make.odometry(0.0, 0.0, 0.0))]))
    with pytest.raises(InputError, match="--unit does not apply"):
        open_replay(bag, Reading(unit="m"))


def test_a_bad_scan_is_counted_and_named(tmp_path):
    bad = [("sensor_msgs/msg/LaserScan", b"\0\1\0\0cut"), make.scan([]), make.scan([1] * 360, step=1.0)]
    scans = [*bad, make.scan([1] * 90), make.scan([1] * 90, frame="rear"), make.scan([1] * 9000)]
    found = probe(open_replay(write_bag(tmp_path / "some.db3", [(k, "/scan", it) for k, it in enumerate(scans)])))
    assert (found.frames, found.bad_frames) == (1, 5)
    with pytest.raises(InputError, match=r"no scan that can be read.*not those of a turn in radians"):
        open_replay(write_bag(tmp_path / "all.db3", [(0, "/scan", bad[2])]))


@pytest.fixture(scope="module", params=KINDS)
def whole(request, tmp_path_factory):
    return only_file(drive_by(tmp_path_factory.mktemp("bags") / f"whole{request.param}", [0, 0.1, 0.2, 0.3]))


def test_a_bag_that_is_cut_short_is_named_as_damaged(whole, tmp_path):
    for kept in 0, 20, whole.stat().st_size // 2:
        (cut := tmp_path / whole.name).write_bytes(whole.read_bytes()[:kept])
        with pytest.raises(InputError, match=r"is a damaged bag.*reindex"):
            probe(open_replay(cut))


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1), st.binary(min_size=1, max_size=64))
def test_any_damage_gives_scans_or_a_message(whole, tmp_path, share, junk):
    data = whole.read_bytes()
    at = int(share * len(data))
    (damaged := tmp_path / whole.name).write_bytes(data[:at] + junk + data[at + len(junk) :])
    try:
        assert 1 <= probe(open_replay(damaged)).scans <= 4
    except InputError as error:
        assert str(error).endswith(".")


def test_a_missing_extra_is_named(whole, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("raydrive.hil.ros.bags", "raydrive.hil.ros.robot"))]:
        monkeypatch.delitem(sys.modules, name)
    for name in "rosbags", "cyclonedds", "cyclonedds.core":
        monkeypatch.setitem(sys.modules, name, None)
    for opening in lambda: open_replay(whole), open_ros:
        with pytest.raises(InputError, match=r'needs the extra `ros`.*pip install ".\[ros\]"'):
            opening()


def test_a_ros_1_bag_that_was_written_topic_by_topic_replays_in_order_of_time(tmp_path):
    make, times_s = Messages(ROS1), [0.1 * k for k in range(100)]
    scans = [(time_s + 0.01, "/scan", make.scan([1] * 8000)) for time_s in times_s]  # They fill several chunks.
    odometry = [(time_s, "/odom", make.odometry(time_s, 0.0, 0.0)) for time_s in times_s]
    for name, messages in (
        ("apart.bag", scans + odometry),
        ("mixed.bag", sorted(scans + odometry, key=lambda it: it[0])),
    ):
        with open_replay(write_bag(tmp_path / name, messages, ROS1)) as source:
            assert [source.read(0)[0].pose[0] for _ in times_s] == times_s
