from math import pi, radians

import numpy as np
import pytest

from raydrive.hil import Reading, open_replay, probe
from raydrive.hil.beams import map_beams
from raydrive.sim import load_config
from raydrive.sim.pilot import Spec
from support.ros import Messages, write_bag
from support.tools import raydrive

make = Messages()


def bag_of(path, ranges_at, rate_hz, span_deg=360, **mount):
    scans = [ranges_at(k) for k in range(60)]
    angles = -radians(span_deg) / 2, radians(span_deg) / len(scans[0])
    messages = [(k / rate_hz, "/scan", make.scan(ranges, *angles)) for k, ranges in enumerate(scans)]
    return write_bag(path, [(0, "/tf_static", make.transform("base_link", "laser", **mount)), *messages])


def test_a_moving_robots_bag_gives_a_config_that_fits_that_lidar(tmp_path):
    bag = bag_of(tmp_path / "drive.mcap", lambda k: [1 + k / 30] * 1080, 40, 270, x=0.2, y=0.05, roll=pi)
    raydrive("probe", "--replay", bag, "--out", tmp_path / "mine.toml")
    config = load_config(tmp_path / "mine.toml")
    assert "1,080 beams over 270 degrees" in config.description
    assert sorted(config.sensors.angles_deg) == list(range(-130, 131, 10))
    assert (set(config.sensors.origins_m), config.sensors.min_range_m) == ({(-0.05, 0.2)}, 0.1)
    assert (config.sensors.refresh_s, config.episode.period_s) == (0.025, pytest.approx(0.075, abs=1e-3))
    assert config.vehicle.radius_m > 0.21
    with open_replay(bag) as source:
        np.testing.assert_array_equal(map_beams(source.rig, Spec.of(config))(source.read(0)[0].scan_m), 1)


def test_a_lidar_at_rest_has_its_own_noise_fitted(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.03, 60)
    found = probe(open_replay(bag_of(tmp_path / "rest.db3", lambda k: [2 + noise[k]] * 360, 5)))
    assert found.config["sensors"]["noise_m"] == pytest.approx(noise.std(), abs=0.002)
    assert (found.config["sensors"]["count"], found.config["episode"]) == (
        36,
        {"tick_s": 0.05, "ticks_per_decision": 4},
    )


def test_a_lidar_that_reads_zero_in_the_open_is_told_of_the_option(tmp_path):
    bag = bag_of(tmp_path / "hall.db3", lambda _: [2] * 150 + [0] * 60 + [2] * 150, 5)
    assert "add --zero clear" in raydrive("probe", "--replay", bag, "--out", tmp_path / "mine.toml", status=2).stderr
    assert probe(open_replay(bag, Reading(zero="clear"))).config


def test_a_fitted_config_can_be_made_to_take_goals_as_probe_says(tmp_path):
    bag, mine = bag_of(tmp_path / "rest.db3", lambda _: [2] * 180, 10, 180), tmp_path / "mine.toml"
    assert 'extends = "goto"' in raydrive("probe", "--replay", bag, "--out", mine).stderr
    roaming = load_config(mine)
    mine.write_text(mine.read_text().replace('extends = "home"', 'extends = "goto"'))
    assert load_config(mine).goal
    assert load_config(mine).sensors == roaming.sensors
