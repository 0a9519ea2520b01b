"""The paper's world, against the authors' program and against a plain restatement of its rules in pixels."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from raydrive.agent.judging import avoider, baselines
from raydrive.sim import Fleet, Simulator, load_config
from raydrive.sim.world import Outcome

READINGS = Path(__file__).parents[1] / "fixtures" / "authors_readings.csv"
EXACT = {"sensors.noise_m": 0, "sensors.malfunction_share": 0}
EACH_TICK = {"episode.ticks_per_decision": 1}
MOVES = [(0, -7), (0, 3), (-10, 0), (10, 0), (0, 0)]


def still(cars):
    return np.zeros((cars, 3), np.int16)


def ray_errors_px(frames):
    angles = [245.5 if k == 11 else 22.5 * k for k in range(16)]  # That program has one ray two degrees off.
    simulator = Simulator(load_config("classic", EXACT | {"sensors.angles_deg": angles}), len(frames))
    simulator.reset(range(len(frames)))
    car_x, car_y, box_x, box_y, box_w, box_h = frames[:, :6].T / 100
    cars, boxes = simulator.cars, simulator.obstacles[:, 0]
    cars["x"], cars["y"], cars["outcome"] = car_x + 0.3, 6 - car_y - 0.6, Outcome.TIME  # Ended cars only sense.
    boxes["x"], boxes["y"] = box_x + box_w / 2, 6 - box_y - box_h / 2
    boxes["half_width"], boxes["half_length"], boxes["present"] = box_w / 2, box_h / 2, box_h > 0
    ours, theirs = np.maximum(1 - simulator.step(still(len(frames))) / 1.8, 0), frames[:, 6:]
    return 180 * np.abs(ours - theirs)[(theirs > 0) & (theirs < 1)]


def test_rays_agree_with_the_authors_program():
    errors = ray_errors_px(np.loadtxt(READINGS, delimiter=",", skiprows=3))
    assert round(np.median(errors)) == 1
    assert np.mean(errors <= 10) >= 0.998  # A ray that runs exactly along an edge may go either way.


def test_idle_and_random_drivers_score_as_in_the_authors_program():
    scores = baselines(load_config(), 2000)
    assert scores["idle"].passed_mean == pytest.approx(2.0, abs=0.2)
    assert scores["random"].passed_mean == pytest.approx(0.9, abs=0.1)


def box_in_pixels(fleet):
    box = fleet.simulator.obstacles[0, 0]
    left, top = box["x"] - box["half_width"], 6 - box["y"] - box["half_length"]
    return [round(100 * value) for value in (left, top, 2 * box["half_width"], 2 * box["half_length"])]


@pytest.mark.parametrize("seed", range(12))
def test_episode_follows_the_rules_in_whole_pixels(seed):
    fleet = Fleet(load_config("classic", EXACT | EACH_TICK | {"episode.time_limit_s": 15}))
    fleet.reset([seed])
    generator, (x, y), (left, top, width, height) = np.random.default_rng(seed), (400, 380), box_in_pixels(fleet)
    while not fleet.simulator.done[0]:
        action = avoider(fleet)[0] if generator.random() < seed / 12 else generator.integers(5)
        passed_before = fleet.simulator.passed[0]
        fleet.step(np.array([action]))
        x, y, top = x + MOVES[action][0], y + MOVES[action][1], top + 4
        if leaves := top + height > 600:
            left, top, width, height = box_in_pixels(fleet)
            assert top == -200 and 60 <= width < 120 and 60 <= height < 120
            assert max(1, x - 270) <= left < (x + 270 if x + 270 <= 800 else 799 - width)
        assert box_in_pixels(fleet) == [left, top, width, height]
        overlaps = left < x + 60 and x < left + width and top < y + 120 and y < top + height
        assert fleet.simulator.crashed[0] == (overlaps or not (0 <= x <= 740 and 1 <= y <= 480))
        assert fleet.simulator.passed[0] == passed_before or leaves or top > y + 120


@pytest.mark.parametrize(("box_x_m", "passes"), [(5.5, 1), (7.3, 0)])
def test_a_pass_counts_once_and_only_if_the_box_was_seen(box_x_m, passes):
    simulator = Simulator(load_config("classic", EXACT))
    simulator.reset([0])
    simulator.obstacles["x"] = box_x_m
    for _ in range(70):
        simulator.step(still(1))
    assert simulator.passed[0] == passes


def test_noise_is_the_papers():
    cars = 20_000
    simulator = Simulator(load_config("classic", {"sensors.malfunction_share": 0}), cars)
    behind_mm = 1000 * simulator.reset(range(cars))[:, 7:9].astype(float)
    dithered = behind_mm[:, 1] + np.random.default_rng(0).uniform(-0.5, 0.5, cars)
    assert stats.kstest(dithered, stats.norm(1600, 10).cdf).pvalue > 0.01
    assert abs(np.corrcoef(behind_mm.T)[0, 1]) < 0.03
    assert np.isinf(simulator.scan[:, 0]).all()

    scan = Simulator(load_config("classic", {"sensors.noise_m": 0}), cars).reset(range(cars))
    malfunctioned = np.isfinite(scan[:, :7]).any(axis=1)
    assert malfunctioned.mean() == pytest.approx(0.15, abs=0.01)
    assert scan[malfunctioned, 8].std() == pytest.approx(0.018, rel=0.05)


def test_readings_are_whole_millimetres_as_a_host_decodes_them():
    scan = Simulator(load_config(), 100).reset(range(100))
    seen = scan[np.isfinite(scan)]
    np.testing.assert_array_equal(seen, np.rint(seen * 1000) * np.float32(0.001))


@pytest.mark.parametrize("preset", ["classic", "traffic", "rover", "car"])
def test_an_episode_does_not_depend_on_its_batch(preset):
    config = load_config(preset)
    crowd, alone = Fleet(config, 70), Fleet(config)
    crowd.reset(range(70))
    alone.reset([33])
    for _ in range(300):
        actions = avoider(crowd)
        np.testing.assert_array_equal(crowd.step(actions)[33], alone.step(actions[33:34])[0])


def test_copied_cars_go_on_as_the_originals_do():
    fleet = Fleet(load_config("rover", {"sensors.delay_s": 0.2, "sensors.unknown_share": 0.2}), 8)
    fleet.reset(range(8))
    for _ in range(20):
        fleet.step(avoider(fleet))
    chosen = np.array([5, 2, 2])
    copy = fleet.take(chosen)
    for _ in range(50):
        actions = avoider(fleet)
        np.testing.assert_array_equal(copy.step(actions[chosen]), fleet.step(actions)[chosen])
