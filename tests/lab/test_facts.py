import math

import numpy as np
import pytest
from PIL import Image

from raydrive.sim import Fleet, load_config
from raydrive.sim.pilot.actions import FASTER, LEFT
from raydrive.sim.task import Task


def test_on_a_road_x_is_ahead_of_the_start_and_y_is_left_of_the_middle():
    fleet = Fleet(load_config("classic"), 2)
    fleet.reset([0, 1])
    fleet.step(np.array([FASTER, LEFT]))
    facts = fleet.facts
    # The paper's car starts 30 pixels right of the middle, and moves 7 ahead or 10 sideways in a tick.
    np.testing.assert_allclose(facts.x_m.T, [[0.07, 0.14, 0.21], [0, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(facts.y_m.T, [[-0.3] * 3, [-0.2, -0.1, 0]], atol=1e-6)
    np.testing.assert_allclose(facts.previous.y_m[:, 1], [-0.3, -0.2, -0.1], atol=1e-6)
    np.testing.assert_allclose(facts.yaw_rad, 0, atol=1e-12)


def test_on_a_map_the_pose_is_in_the_maps_own_frame(tmp_path):
    Image.new("L", (120, 60), 254).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(f"image: map.pgm\nresolution: 0.05\norigin: [500000, 20, {math.pi / 2}]")
    fleet = Fleet(load_config("room", {"course.map": str(tmp_path / "map.yaml")}), 50)
    fleet.reset(np.arange(50))
    for _ in range(5):
        fleet.step(np.full(50, fleet.pilot.like_usual[LEFT]))
    now, before = fleet.facts, fleet.facts.previous
    # The picture is 6 by 3 m, and a quarter turn puts its long side to the north and its short side to the west.
    assert 499_997 < now.x_m.min() < now.x_m.max() < 500_000 and 20 < now.y_m.min() < 24 < now.y_m.max() < 26
    moved = now.x_m - before.x_m + 1j * (now.y_m - before.y_m)
    turned = np.angle(np.exp(1j * (now.yaw_rad - before.yaw_rad)))
    np.testing.assert_allclose(moved, now.progress_m * np.exp(1j * (now.yaw_rad - turned / 2)), atol=1e-3)
    np.testing.assert_allclose(turned, -np.radians(now.turn_deg_s) * now.tick_s, atol=1e-5)
    assert turned.mean() > 0


@pytest.mark.parametrize("preset", ["classic", "rover"])
def test_shaping_by_a_potential_adds_only_a_constant_to_the_return(preset):
    def potential(state):
        return state.x_m - abs(state.y_m) + state.nearest_m + state.readings.sum(axis=-1)

    terms = {"shaping": lambda facts: facts.discount * potential(facts) - potential(facts.previous)}
    config = load_config(preset, {"reward.shaping": 1, "learner.gamma": 0.98, "episode.time_limit_s": 12})
    task, generator = Task(config, 32, terms, reflex=False), np.random.default_rng(0)
    task.reset(np.arange(32))
    expected, returns, driving = -potential(task.fleet.facts)[-1], np.zeros(32), np.ones(32, bool)
    for step in range(1000):
        _, _, terminated, truncated, _ = task.step(generator.integers(task.actions, size=32))
        returns += driving * 0.98**step * task.paid[task.reward.names.index("shaping")]
        expected += (driving & truncated) * 0.98 ** (step + 1) * potential(task.fleet.facts)[-1]
        if not (driving := driving & ~(terminated | truncated)).any():
            break
    np.testing.assert_allclose(returns, expected, atol=2e-3)
