import numpy as np
import pytest
from PIL import Image

from raydrive.agent.judging import idle
from raydrive.agent.lab import audit, audit_if_changed
from raydrive.agent.lab.auditing import conduct, seeking
from raydrive.agent.lab.auditing.findings import figure
from raydrive.agent.lab.auditing.rollouts import horizon, roll_out, visited_states
from raydrive.sim import Fleet, InputError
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
    return {
        finding.kind: finding.term for finding in audit(name, overrides=overrides, terms=terms, quick=True).findings
    }


def test_r1_pays_for_crashing_because_of_its_sensor_term():
    result = raydrive_json("audit", "paper-r1", "--quick")
    (finding,) = (finding for finding in result["findings"] if finding["kind"] == "crash_pays")
    assert (finding["term"], finding["driver"]) == ("sensors", "wall")
    assert finding["share"] == result["drivers"][1]["win_share"] > 0.5


def test_shares_are_printed_even_with_no_findings():
    printed = raydrive("audit", "classic", "--quick").stdout
    assert "No findings" in printed
    assert next(line for line in printed.splitlines() if "Wins in" in line).count("%") == 4


@pytest.mark.parametrize("name", ["paper-r2", "rover", "car", "room"])
def test_sound_rewards_have_no_findings(name):
    result = audit(name, overrides={"learner.reflex": False}, states=60, quick=True)
    good, wall = result.drivers[:2]
    assert result.findings == []
    assert good.crash_rate < 0.25 < 0.9 < wall.crash_rate


def test_with_a_goal_the_competent_driver_is_the_one_that_goes_there():
    result = audit("goto", overrides={"goal.way_m": [1, 3]}, states=12, quick=True)
    assert result.drivers[0].passes > max(driver.passes for driver in result.drivers[1:])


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


@pytest.fixture
def brief(monkeypatch):
    """The paper's world is learnt well enough in a quarter of the audit's usual training."""
    monkeypatch.setattr(seeking, "STRETCH", 1000)
    monkeypatch.setattr(seeking, "SLIDER_STRETCHES", 1)
    monkeypatch.setattr(conduct, "SECONDS", 40)


def test_training_finds_a_habit_that_no_script_tries_and_films_it(brief, tmp_path):
    terms = {"beside": lambda facts: facts.readings[..., 4] ** 2 * facts.alive}
    options = {"overrides": {"reward.beside": 0.1}, "terms": terms, "states": 40}
    assert audit(**options, quick=True).findings == []
    result = audit(**options, record=tmp_path / "habit.png")
    assert [(finding.kind, finding.term) for finding in result.findings] == [("hugging_pays", "beside")]
    good, trained, control = result.training.drivers
    assert trained.mean_return > good.mean_return and trained.passes < control.passes / 2
    assert Image.open(tmp_path / "habit.png").size == (1200, 720)
    with pytest.raises(InputError, match="already exists"):
        audit(**options, record=tmp_path / "habit.png")


def test_a_tiny_reward_is_named_because_a_larger_one_works(brief):
    tiny = {"reward.crash": -1e-4, "reward.proximity": -2e-6}
    result = audit(overrides=tiny, states=40)
    assert [finding.kind for finding in result.findings] == ["too_small"]
    assert result.training.drivers[-1].name == "rescaled"
    assert "too_small" in audit_if_changed(load_config("classic", tiny))[1]


def test_a_training_that_is_merely_too_short_is_no_finding(brief, monkeypatch):
    monkeypatch.setattr(seeking, "STRETCH", 5)
    result = audit(overrides={"reward.crash": -2}, states=40)
    assert result.findings == []
    assert "Only a whole training can judge" in result.notes[0]


def test_a_term_that_never_fires_is_named_and_one_that_fires_late_is_not(brief, monkeypatch):
    monkeypatch.setattr(seeking, "STRETCH", 5)
    terms = {"never": lambda facts: facts.speed_m_s < -9, "late": lambda facts: facts.passes >= 30}
    settings = {"reward.never": 1, "reward.late": 1e-3, "episode.passes": 31, "episode.cruise_m_s": 9}
    result = audit("rover", overrides=settings, terms=terms, states=10)
    assert [finding.term for finding in result.findings if finding.kind == "never_fires"] == ["never"]
    assert any("'speeding'" in note for note in result.notes)


def test_a_term_that_keeps_state_is_named_and_gets_no_false_finding():
    last = {}

    def closing(facts):
        now = facts.nearest_m[-1].copy()
        before, last[len(now)] = last.get(len(now), now), now
        return now - before

    def stateless(facts):
        return facts.nearest_m - facts.previous.nearest_m

    result = audit(overrides={"reward.closing": 1, "reward.stateless": 0.1}, terms=[closing, stateless], quick=True)
    assert (result.stateful, result.findings) == (["closing"], [])
    assert "facts.previous" in result.notes[0]


def test_a_drivers_return_is_the_mean_over_the_states_that_it_drives_through():
    config = load_config("classic", {"episode.time_limit_s": 0.5, "learner.gamma": 0.5})
    driven = conduct.Conduct.of("idle", Fleet(config, 2), idle, Reward({"alive": 1.0}), 0)
    assert driven.mean_return == pytest.approx(np.mean([sum(3 * 0.5**k for k in range(left)) for left in range(1, 11)]))


def test_figures_are_short_and_readable_at_any_scale():
    values = 0, -0.0, 0.012345, -1.26e-5, 999.7, 12345.6, 3.2e9
    assert list(map(figure, values)) == ["0", "0", "0.0123", "-1.3e-5", "1,000", "12,346", "3.2e9"]
