"""Which floor is found in a user's map, and which pictures are refused."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from raydrive.agent import train
from raydrive.agent.lab import compare
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from raydrive.sim.world.plans import Frame, OccupancyGrids, read_map
from support.scenes import scenario
from support.tools import raydrive

HOUSE_M2 = 5.6 * 3.6 - 0.1 * 2.5 - 0.8 * 0.8  # Less the partition and the cupboard.


def house(paper=255, floor=255, walls=0, partition=None):
    """At 5 cm a pixel."""
    grey = np.full((120, 160), paper, np.uint8)
    grey[20:100, 20:140], grey[24:96, 24:136], grey[50:66, 45:61] = walls, floor, walls
    grey[24:74, 90:92] = walls if partition is None else partition
    return grey


def painted(grey, where, shade):
    grey[where] = shade
    return grey


def track(outside=255):
    """A ring from 2.5 to 3.5 m around the middle of a picture 8 m square."""
    radius = np.hypot(*np.mgrid[-80:80, -80:80] + 0.5) * 0.05
    return np.select([abs(abs(radius - 3) - 0.55) < 0.05, radius > 3.6], [0, outside], 255).astype(np.uint8)


def config_of(folder, grey, origin=None, name="plan.png", **course):
    Image.fromarray(grey).save(path := folder / name)
    if origin is not None:
        (path := folder / "plan.yaml").write_text(f"image: {name}\nresolution: 0.05\norigin: {origin}\n")
    return scenario(course={"kind": "room", "map": str(path), "cell_m": 0.05} | course)


@pytest.mark.parametrize(
    ("grey", "options"),
    [
        (house(), {}),
        (house(), {"name": "plan.jpg"}),
        (house(floor=230, walls=90), {}),
        (house(paper=128), {}),
        (house(paper=0), {}),
        (painted(house(), np.s_[30:90, 100:130], 225), {}),  # A rug.
        (house(paper=205, floor=254), {}),
        *((house(), {"origin": origin}) for origin in ([0, 0, 0], [-0.5, -0.5, 0], [-1.1, -2, 0], [40, 3, 1])),
        (house(), {"origin": "[-2.0, -2.0, -nan]"}),
        (painted(house(paper=205), np.s_[4:14, 4:14], 255), {"origin": [-0.45, -5.55, 0]}),  # On a speck.
    ],
)
def test_the_floor_of_a_house_is_found_however_it_is_drawn(grey, options, tmp_path):
    floor = OccupancyGrids(config_of(tmp_path, grey, **options)).floor()
    assert floor.area_m2 == pytest.approx(HOUSE_M2, rel=0.01) and floor.size_m == pytest.approx((5.6, 3.6))


@pytest.mark.parametrize(
    "grey",
    [
        house(floor=190),
        painted(house(floor=110), np.s_[24:96, 100:136], 255),  # Only the bathroom is white.
        house(walls=215),
        house(partition=220),
    ],
)
def test_shades_in_doubt_are_refused_with_the_setting_that_reads_them(grey, tmp_path):
    with pytest.raises(InputError, match="in doubt") as refusal:
        OccupancyGrids(config_of(tmp_path, grey))
    shade = int(re.search(r"floor_shade=(\d+)", str(refusal.value))[1])
    assert OccupancyGrids(config_of(tmp_path, grey, floor_shade=shade)).floor().area_m2 == pytest.approx(HOUSE_M2)


@pytest.mark.parametrize(
    ("grey", "cause"),
    [
        (255 - house(), "invert"),
        (painted(np.zeros((120, 160), np.uint8), np.s_[20:100, 20:28], 255), "invert"),
        (painted(house(), np.s_[96:100, 60:80], 255), "paper around"),  # The front door is open.
        (track(), "another large floor"),
        (np.pad(house(), 150, constant_values=255), "another large floor"),
    ],
)
def test_a_floor_in_doubt_is_refused_with_the_cause(grey, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        OccupancyGrids(config_of(tmp_path, grey))


def test_a_scan_is_not_confined_to_a_cupboard_at_its_origin(tmp_path):
    grey = np.full((400, 400), 205, np.uint8)
    grey[10:50, 10:50] = grey[60:390, 10:390] = 254
    assert OccupancyGrids(config_of(tmp_path, grey, [-1.5, -18.5, 0])).floor().area_m2 == pytest.approx(16.5 * 19)


def test_a_shade_that_was_set_for_one_picture_does_not_carry_over_to_another(tmp_path):
    config = config_of(tmp_path, house(floor=190), floor_shade=150)
    assert load_config(config, {"course.map": "other.yaml"}).course.floor_shade is None


def test_a_doubt_stops_new_work_but_not_a_run_that_has_trained_on_the_map(tmp_path):
    config = config_of(tmp_path, house(floor=190))
    for start in lambda: train(config, tmp_path / "out"), lambda: compare([config], tmp_path / "out"):
        with pytest.raises(InputError, match="in doubt"):
            start()
    assert (
        OccupancyGrids(config_of(tmp_path, house(floor=190), map_sha256=read_map(config.course).sha256)).floor().doubt
    )


@pytest.mark.parametrize("outside", [255, 205])
@pytest.mark.parametrize(("origin", "middle"), [([-4, -1, 0], (0, 3)), ([1, -4, math.pi / 2], (-3, 0))])
def test_episodes_start_on_the_floor_at_the_maps_origin(origin, middle, outside, tmp_path):
    grids = OccupancyGrids(config_of(tmp_path, track(outside), origin))
    starts = grids.frame.to_map(grids.starts(np.arange(200))[1][:, :2])
    assert (abs(np.hypot(*(starts - middle).T) - 3) < 0.5).all()
    assert grids.floor().area_m2 == pytest.approx(2 * math.pi * 3, rel=0.05)


@given(st.lists(st.floats(-100, 100), min_size=5, max_size=5))
def test_a_frame_turns_anticlockwise_and_back(numbers):
    (x, y, yaw), point = numbers[:3], numbers[3:]
    expected = complex(x, y) + complex(*point) * np.exp(1j * yaw)
    assert Frame(x, y, yaw).to_map(point) == pytest.approx([expected.real, expected.imag], abs=1e-9)
    assert Frame(x, y, yaw).to_grid([expected.real, expected.imag]) == pytest.approx(point, abs=1e-9)


def test_train_and_eval_say_what_floor_they_found_and_the_run_shows_it(tmp_path):
    config_of(tmp_path, house())
    quick = "course.map=plan.png course.cell_m=0.05 learner.updates=20 learner.checks=1 episode.time_limit_s=0.3"
    trained = raydrive("train", "room", "--out=run", *(f"--set={word}" for word in quick.split()), cwd=tmp_path)
    for done in trained, raydrive("eval", tmp_path / "run", "--episodes", 2):
        assert "19.3 square metres, within 5.6 by 3.6 m" in done.stderr
    red, _, blue = np.asarray(Image.open(tmp_path / "run" / "floor-found.png").convert("RGB"), int).transpose(2, 0, 1)
    np.testing.assert_array_equal(blue - red > 100, house(paper=0) > 0)
