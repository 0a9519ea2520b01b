"""The shipped policies on fixed seeds. The bounds allow for another machine's rounding changing a few episodes."""

import numpy as np
import pytest

from raydrive.agent import evaluate, train
from raydrive.agent.judging import avoider, drive, sketch
from raydrive.agent.policy import Policy
from raydrive.hil import BoardServer, Controller, drive_virtual
from raydrive.sim.config import load_config
from support.tools import raydrive_json


@pytest.mark.parametrize("name", ["traffic", "rover", "rover-sonar", "car", "room", "home", "goto", "jackal"])
def test_a_shipped_policy_comes_from_its_preset(name):
    assert Policy.load(name).config == load_config(name)


@pytest.mark.parametrize(("name", "least"), [("traffic", 94), ("rover", 96), ("rover-sonar", 94), ("car", 94)])
def test_a_shipped_policy_passes(name, least):
    score = evaluate(name, 100).score
    assert score.passed_mean >= least
    assert score.speed_mean >= 0.4 or name == "rover-sonar"


def test_room_stays_clear_and_covers_more_than_the_avoider():
    result = evaluate("room", 50)
    assert result.score.success_rate >= 0.9
    assert result.score.passed_mean > drive(result.config, avoider, result.played["seed"])["passes"].mean()


def test_home_steers_calmly_and_covers_more_than_the_tuned_sketch():
    result = evaluate("home", 40)
    played, script = (
        result.played,
        sketch.bump_and_turn(result.config, sketch.tune(result.config), result.played["seed"]),
    )
    assert played["passes"].mean() > 1.3 * script["passes"].mean()
    assert played["crashed"].mean() < script["crashed"].mean() / 2
    assert played["swerves"].sum() / played["seconds"].sum() <= 0.35  # It is 0.34 over 300 episodes.


def test_home_drives_straight_with_nothing_in_range():
    controller = Controller.load("home")
    for _ in range(300):
        controller.act(np.full(3, np.inf))
        assert controller.velocity[0] > 0 and controller.velocity[2] == 0


@pytest.mark.parametrize("fault", ["vehicle.delay_s=0.2", "sensors.dead=[3]", "sensors.dead=[8]", "sensors.dead=[12]"])
def test_rover_survives_twice_the_delay_or_a_dead_channel(fault):
    assert evaluate("rover", 60, overrides=[fault]).score.passed_mean >= 90


def test_rover_passes_100_posts_through_the_virtual_board():
    reports = (drive_virtual("rover", seed) for seed in range(2))
    assert any(report.passed == 100 and report.bad_frames == 0 for report in reports)


@pytest.mark.parametrize("sensors", ["angles_deg = [-70, -30, 0, 30, 70]", "count = 72"])
def test_a_users_own_sensors_go_from_training_to_a_port(sensors, tmp_path):
    learner = "updates = 2000\nchecks = 1\ncheck_episodes = 4"
    text = f'extends = "rover"\n[episode]\ntime_limit_s = 60\n[sensors]\n{sensors}\n[learner]\n{learner}'
    (config := tmp_path / "mine.toml").write_text(text)
    run = train(config, tmp_path / "run")
    with BoardServer(run.config, lockstep=True) as server:
        report = raydrive_json("run", run.folder, "--port", server.port, "--arm", "--steps", 100)
    assert report["bad_frames"] == 0 and report["passed"] >= 1
