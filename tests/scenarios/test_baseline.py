"""The sketch that a policy must beat, and how `eval` shows the two."""

import numpy as np
import pytest
from PIL import Image

from raydrive.agent.judging import Evaluation, Score, paths, sketch, winning_script
from raydrive.agent.judging.rollout import EPISODE
from raydrive.sim import load_config
from support.scenes import save_map, scenario
from support.tools import raydrive

BOX = {"kind": "room", "width_m": 3.0, "length_m": 3.0, "furniture_per_m2": 0}
FAN = {"count": 3, "angles_deg": [-45, 0, 45], "mount_radius_m": 0.12}


def boxed(**vehicle):
    vehicle = {"kind": "differential", "max_speed_m_s": 0.3} | vehicle
    return scenario(vehicle, BOX, sensors=FAN, episode={"passes": 0, "time_limit_s": 40})


def test_the_sketch_turns_at_its_thresholds_and_has_no_reflex():
    wary, blind = (sketch.bump_and_turn(boxed(), sketch.Thresholds(m, m), np.arange(10)) for m in (0.25, 0))
    assert wary["succeeded"].all() and wary["distance_m"].min() > 5
    assert blind["crashed"].all() and blind["distance_m"].max() < 3 * 2**0.5


def test_tuning_gives_a_robot_that_brakes_slowly_the_room_to_stop():
    sluggish = boxed(accel_m_s2=0.2)  # It needs 0.225 m.
    tuned = sketch.tune(sluggish)
    played, hasty = (sketch.bump_and_turn(sluggish, pair, np.arange(20)) for pair in (tuned, np.array([0.12, 0.06])))
    assert played["crashed"].mean() <= 0.1 < 0.8 < hasty["crashed"].mean()


def test_there_is_no_sketch_for_a_corridor_or_a_car():
    assert sketch.tune(load_config("rover")) is sketch.tune(scenario("bicycle", BOX)) is None


def episodes(passes, crashes=0):
    played = np.ones(len(passes), EPISODE)
    played["passes"], played["crashed"] = passes, np.arange(len(passes)) < crashes
    played["succeeded"] = ~played["crashed"]
    return played


@pytest.mark.parametrize(
    ("script", "winner"),
    [(episodes([60] * 4), "sketch"), (episodes([40] * 4), None), (episodes([90] * 4, crashes=2), None)],
)
def test_a_script_wins_by_floor_covered_safely_in_the_episodes_that_both_drove(script, winner):
    config, played = boxed(), episodes([50] * 4 + [100] * 4)
    others = {"idle": Score.of(episodes([1] * 4), config), "sketch": Score.of(script, config)}
    assert winning_script(Evaluation(config, Score.of(played, config), played), others) == winner


def marks(picture):
    """Whether there is a path, and a crash."""
    pixels = np.array(Image.open(picture).convert("RGB"))
    return [(pixels == list(bytes.fromhex(colour[1:]))).all(axis=2).any() for colour in (paths.COLOURS[0], paths.CRASH)]


def test_eval_draws_the_paths_and_marks_only_real_crashes(tmp_path):
    plan = save_map(tmp_path / "plan.png", np.pad(np.ones((60, 60), bool), 2))
    common = "eval", "home", "--episodes", 4, "--set", "episode.time_limit_s=15", "--set", f"course.map={plan}"
    common += "--set", "course.cell_m=0.05"
    printed = raydrive(*common, "--out", tmp_path / "safe.png").stdout
    raydrive(*common, "--set", "sensors.dropout_share=1", "--out", tmp_path / "blind.png")
    assert marks(tmp_path / "safe.png") == [True, False] and marks(tmp_path / "blind.png") == [True, True]
    (row,) = [line for line in printed.splitlines() if line.split()[:1] == ["sketch"]]
    assert len(row.split()) == 9 and len(row) <= 80
