import hashlib
import shutil
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from raydrive.agent import evaluate, resume, train
from raydrive.agent.policy import Policy
from raydrive.agent.runs.training import Interrupted
from raydrive.sim.config import Room, load_config
from raydrive.sim.errors import InputError
from raydrive.sim.seeds import checking_seeds, evaluation_seeds, training_seeds
from raydrive.sim.world.plans import OccupancyGrids, read_map
from support.scenes import save_map, scenario

FLOOR = np.ones((60, 80), bool)
FLOOR[40:, :25] = False  # Top left in the picture.
GREY = np.where(FLOOR[::-1], 254, 0).astype(np.uint8)
ROS = (
    "image: floor.pgm\nresolution: 0.05\norigin: [-2, -1.5, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)
QUICK = {"learner.updates": 60, "learner.checks": 2, "learner.check_episodes": 2, "episode.time_limit_s": 5}


def ros_map(folder, text=ROS, grey=GREY, encoding="utf-8"):
    Image.fromarray(grey).save(folder / "floor.pgm")
    (folder / "floor.yaml").write_bytes(text.encode(encoding))
    return str(folder / "floor.yaml")


@pytest.mark.parametrize(
    "picture",
    [
        *(Image.fromarray(GREY).convert(mode, dither=Image.Dither.NONE) for mode in ("1", "P", "RGB", "RGBA", "LA")),
        Image.fromarray(np.where(GREY, 65000, 3000).astype(np.uint16)),
        Image.fromarray(np.dstack([0 * GREY] * 3 + [255 - GREY])),  # Black walls on nothing.
        Image.fromarray(np.where(GREY[..., None], [250, 240, 220], [200, 30, 30]).astype(np.uint8)),
    ],
)
def test_a_picture_reads_the_same_however_it_was_saved(picture, tmp_path):
    picture.save(path := tmp_path / "mon étage.PNG")
    np.testing.assert_array_equal(read_map(Room(map=str(path), cell_m=0.05)).floor, FLOOR)


@pytest.mark.parametrize(
    ("text", "grey", "encoding"),
    [
        (ROS.replace("\n", "\r\n\r\n"), GREY, "utf-8-sig"),
        (ROS.title().replace("Floor.Pgm", "floor.pgm").replace("0.05", "5e-2"), GREY, "utf-16"),
        (ROS.replace("floor.pgm", "/home/robot/maps/floor.pgm"), GREY, "utf-8"),
        (ROS.replace("negate: 0", "negate: 1"), 255 - GREY, "utf-8"),
        (ROS.replace("0.196", "0.25") + "mode: trinary", np.maximum(GREY, 205), "utf-8"),
        (ROS + "mode: raw", np.where(GREY, 0, 255).astype(np.uint8), "utf-8"),
    ],
)
def test_a_ros_map_reads_the_same_however_it_was_saved(text, grey, encoding, tmp_path):
    drawn = read_map(Room(map=ros_map(tmp_path, text, grey, encoding)))
    np.testing.assert_array_equal(drawn.floor, FLOOR)
    assert drawn.cell_m == 0.05


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROS.replace("0.05", "0,05"), "resolution"),
        (ROS.replace("floor.pgm", "other.pgm"), "other.pgm is missing"),
        (ROS.replace("floor.pgm", "floor.yaml"), "is not a PNG"),
        (ROS.replace("0.05", "0.002"), "fits nowhere"),
        ("just words", "not a ROS map"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        OccupancyGrids(scenario(course={"kind": "room", "map": ros_map(tmp_path, text)}))


def test_a_picture_needs_a_scale_and_a_sane_size(tmp_path):
    with pytest.raises(InputError, match="cell_m"):
        read_map(Room(map=save_map(tmp_path / "plain.png", FLOOR)))
    (tmp_path / "huge.pgm").write_bytes(b"P5 9000 9000 255 ")
    with pytest.raises(InputError, match="pixels"):
        read_map(Room(map=str(tmp_path / "huge.pgm"), cell_m=0.05))


@given(name=st.sampled_from(["floor.yaml", "floor.pgm"]), at=st.integers(0, 90), junk=st.binary(max_size=6))
def test_a_damaged_map_never_gives_a_traceback(tmp_path_factory, name, at, junk):
    folder = tmp_path_factory.mktemp("damaged")
    room, whole = Room(map=ros_map(folder)), (folder / name).read_bytes()
    (folder / name).write_bytes(whole[:at] + junk + whole[at + 1 :])
    try:
        assert read_map(room).floor.ndim == 2
    except InputError as error:
        assert str(folder) in str(error)


@pytest.mark.parametrize(("inside_m", "indoors"), [(None, True), ([1, 1], False)])
def test_episodes_start_indoors_and_not_on_the_paper_around(inside_m, indoors, tmp_path):
    floor = np.ones((100, 100), bool)
    floor[30:70, 30:70], floor[31:69, 31:69] = False, True
    course = {"kind": "room", "map": save_map(tmp_path / "house.png", floor), "cell_m": 0.1, "inside_m": inside_m}
    _, poses = OccupancyGrids(scenario(course=course)).starts(np.arange(200))
    assert ((abs(poses[:, :2] - 5) < 2).all(axis=1) == indoors).all()


def test_users_checks_and_training_never_share_a_plan():
    plans, seen = OccupancyGrids(load_config("room")), []
    for seeds in evaluation_seeds, checking_seeds, training_seeds:
        seen.append({plans.clearance[plan].tobytes() for plan in plans.starts(seeds(0, 60))[0]})
    assert len(set.union(*seen)) == sum(map(len, seen)) > 140


def test_a_run_keeps_its_map_and_can_be_moved_resumed_and_scored(tmp_path):
    (source := tmp_path / "private").mkdir()
    settings = QUICK | {"course.map": ros_map(source)}
    sha256 = hashlib.sha256((source / "floor.yaml").read_bytes() + (source / "floor.pgm").read_bytes()).hexdigest()
    whole = train("room", tmp_path / "whole", overrides=settings).policy_path.read_bytes()
    with pytest.raises(Interrupted):
        train("room", tmp_path / "cut", overrides=settings, watcher=lambda _: signal.raise_signal(signal.SIGINT))
    shutil.rmtree(source)
    moved = (tmp_path / "cut").rename(tmp_path / "moved")
    assert resume(moved).policy_path.read_bytes() == whole
    course = Policy.load(moved).metadata["config"]["course"]
    assert (course["map"], course["map_sha256"]) == ("floor.yaml", sha256)
    assert tmp_path.name.encode() not in whole
    assert evaluate(moved, 2).config == load_config(moved / "config.toml")

    ros_map(moved, grey=GREY[::-1])
    with pytest.raises(InputError, match="hash differs"):
        evaluate(moved, 2)


def test_training_does_not_overwrite_another_file_of_the_maps_name(tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "floor.pgm").write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        train("room", out, overrides=QUICK | {"course.map": ros_map(tmp_path)})
    assert (out / "floor.pgm").read_text() == "mine"
