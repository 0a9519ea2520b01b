"""The presets against the paper's recipe, and its formulas worked out one tick at a time."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from raydrive.agent.judging.avoider import avoider
from raydrive.sim.config import load_config
from raydrive.sim.task import Task


def paper_reward(second, crashed, passed_now, passes, active, readings):
    if crashed:
        return -(1 - passes / 100) if second else -1
    reward = 0.01 * (100 + passes) / 100 if second else 0.01
    if active:
        reward -= 0.1 / active * (math.sqrt(sum(readings)) if second else 1)
    if passed_now:
        reward += (passes / 100 if second else 1) + (100 if passes == 100 else 0)
    return reward


@pytest.mark.parametrize("name", ["paper-r1", "paper-r2"])
def test_each_tick_pays_what_the_paper_says(name):
    # With no malfunctions, a ray that hits is a reading above zero, so the observation tells all.
    task = Task(load_config(name, {"sensors.malfunction_share": 0, "sensors.noise_m": 0}), cars=12)
    simulator, seen = task.fleet.simulator, set()
    task.reset(np.arange(12))
    simulator.passed[:] = [0, 40, 98] * 4
    playing = np.ones(12, bool)
    for tick in range(600):
        before, actions = simulator.passed.copy(), avoider(task.fleet)
        actions[6:9], actions[9:] = 4, 2
        if tick < 15:
            actions[:3] = 0  # Out of the rear wall's range.
        obs, rewards, terminated, _, _ = task.step(actions)
        for car in np.flatnonzero(playing):
            passes, crashed, readings = int(simulator.passed[car]), simulator.crashed[car], obs[car, :16].tolist()
            active = sum(reading > 0 for reading in readings)
            if active != task.fleet.facts.hits[0, car]:  # A hit in the last half millimetre of the range.
                assert 0 < task.fleet.facts.hits[0, car] - active <= 2 or crashed
                continue
            expected = paper_reward(name == "paper-r2", crashed, passes > before[car], passes, active, readings)
            assert rewards[car] == pytest.approx(expected, abs=2e-5)
            assert obs[car, 16] == pytest.approx(passes / 100)
            seen |= {
                "crash" if crashed else "goal" if passes == 100 else "pass" if passes > before[car] else min(active, 2)
            }
        playing &= ~terminated
    assert seen >= {"crash", "goal", "pass", 0, 1, 2}


def test_the_recipe_is_the_papers():
    config = load_config("paper-r1")
    learner = config.learner
    assert (learner.hidden, learner.loss, learner.learning_rate, learner.batch) == ((256, 256), "mse", 5e-6, 64)
    assert (learner.gamma, learner.replay, learner.target_every, learner.episodes) == (0.99, 10**6, 100, 350)
    assert (learner.epsilon_decay, learner.epsilon_end, learner.double) == (0.996, 0.01, True)
    assert (learner.cars, learner.n_step, learner.anneal, learner.average, learner.keep) == (1, 1, False, 0, "last")
    assert (config.episode.ticks_per_decision, Task(config).inputs) == (1, 17)


@pytest.mark.parametrize("family", ["paper", "fast"])
def test_the_two_presets_differ_only_in_reward(family):
    first, second = load_config(f"{family}-r1"), load_config(f"{family}-r2")
    assert replace(second, name=first.name, description=first.description, reward=first.reward) == first
    assert (first.reward, second.reward) == (load_config("paper-r1").reward, load_config("paper-r2").reward)
