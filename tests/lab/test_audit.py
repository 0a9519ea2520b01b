import numpy as np
import pytest

from raydrive.agent.judging import idle
from raydrive.agent.lab import audit, audit_if_changed
from raydrive.agent.lab.auditing.rollouts import horizon, roll_out, visited_states
from raydrive.sim.config import load_config
from raydrive.sim.rewards import Reward
from support.tools import raydrive, raydrive_json

FLAWED = {
    "hurry": lambda facts: facts.happened,
    "effort": lambda facts: (facts.action != 4) * facts.alive,
    "clearance": lambda facts: facts.nearest_m * facts.alive,
    "leftward": lambda facts: (facts.turn_deg_s < 0) * facts.alive,
}


def blamed(name, **weights):
    overrides = {f"reward.{term}": weight for term, weight in weights.items()}
    terms = {name: term for name, term in FLAWED.items() if name in weights}
    return {finding.kind: finding.term for finding in audit(name, overrides=overrides, terms=terms).findings}


def test_r1_pays_for_crashing_because_of_its_sensor_term():
    result = raydrive_json("audit", "paper-r1")
    (finding,) = (finding for finding in result["findings"] if finding["kind"] == "crash_pays")
    assert (finding["term"], finding["driver"]) == ("sensors", "wall")
    assert finding["share"] == result["drivers"][1]["win_share"] > 0.5


def test_shares_are_printed_even_with_no_findings():
    printed = raydrive("audit", "classic").stdout
    assert "No findings" in printed
    assert next(line for line in printed.splitlines() if "Wins in" in line).count("%") == 4


@pytest.mark.parametrize("name", ["paper-r2", "rover", "car", "room"])
def test_sound_rewards_have_no_findings(name):
    result = audit(name, states=60)
    good, wall = result.drivers[:2]
    assert result.findings == []
    assert good.crash_rate < 0.25 < 0.9 < wall.crash_rate


def test_a_cost_for_time_pays_for_crashing():
    assert blamed("classic", hurry=-0.05) == {"crash_pays": "hurry"}


def test_a_cost_for_effort_pays_for_idling():
    assert blamed("classic", effort=-0.05)["idle_pays"] == "effort"


def test_pay_for_clearance_alone_pays_for_hiding():
    others = dict.fromkeys(load_config("rover").reward.keys() - {"crash"}, 0)
    assert blamed("rover", clearance=0.1, **others)["hiding_pays"] == "clearance"


def test_pay_for_reversals_pays_for_dithering():
    assert blamed("classic", reversal=0.05)["dither_pays"] == "reversal"


def test_pay_for_turning_left_pays_for_circling():
    assert blamed("room", leftward=0.1)["circling_pays"] == "leftward"


def test_a_reward_that_ignores_crashes_is_a_finding():
    assert blamed("classic", crash=0, proximity=0) == {"crash_is_free": None}


def test_the_finding_follows_the_rollouts_and_not_the_name():
    assert "crash_pays" not in blamed("paper-r1", crash=-20)


def test_returns_are_discounted_once_a_decision():
    config = load_config("classic", {"learner.gamma": 0.97})
    start = visited_states(config, 30, seed=0)
    before = start.simulator.cars.copy()
    rollout = roll_out(start, idle, Reward({"alive": 2.0}))
    survivors = rollout.returns[0, ~rollout.crashed & (start.simulator.passed < 90)]
    assert len(survivors) > 0
    np.testing.assert_allclose(survivors, 2 * 3 * (1 - 0.97 ** horizon(config)) / 0.03, rtol=1e-5)
    assert (start.simulator.cars == before).all()


def test_only_a_changed_reward_is_audited_before_training():
    assert audit_if_changed(load_config("classic", {"learner.updates": 10})) == []
    assert "no findings" in audit_if_changed(load_config("classic", {"reward.crash": -2}))[0]
    assert "crash_pays" in audit_if_changed(load_config("classic", {"reward.alive": -0.1}))[1]
