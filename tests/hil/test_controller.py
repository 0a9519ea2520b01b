from math import inf, nan

import numpy as np
import pytest
from msgspec.structs import replace

from raydrive.agent.policy import Policy
from raydrive.hil import Controller
from raydrive.sim.config import Observation
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Reflex
from raydrive.sim.world import Simulator

OBLIQUE = [k for k in range(16) if k % 4]


def test_false_zeros_on_a_tenth_of_the_scans_cost_no_passes():
    controller, rng = Controller.load("classic"), np.random.default_rng(0)
    world = Simulator(controller.policy.config)
    scan = world.reset([0])[0]
    while not world.ended:
        if rng.random() < 0.1:
            scan[rng.choice(OBLIQUE, 4, replace=False)] = 0
        controller.act(scan)
        scan = world.step(np.array([controller.velocity], np.int16))[0]
    assert world.passed[0] == 100


def test_a_second_of_false_zeros_is_a_second_of_unknowns():
    zeroed, unknown = Controller.load("classic"), Controller.load("classic")
    for step, scan in enumerate(np.random.default_rng(0).uniform(0.5, 2, (30, 16))):
        failed = np.isin(range(16), [1, 2, 7, 15]) & (5 <= step < 25)
        assert zeroed.act(np.where(failed, 0, scan)) == unknown.act(np.where(failed, nan, scan)) is not None
        np.testing.assert_array_equal(zeroed.q, unknown.q)


def test_a_policy_that_takes_the_count_of_passes_runs_only_in_the_simulator():
    policy = Policy.load("classic")
    policy.spec = replace(policy.spec, observation=Observation(passed=True))
    with pytest.raises(InputError, match="--sim"):
        Controller.load(policy)


@pytest.mark.parametrize("name", ["classic", "rover"])
def test_its_outputs_are_the_networks(name):
    controller, rng = Controller.load(name, reflex=False), np.random.default_rng(1)
    for scan in rng.uniform(0.4, 2.5, (20, 1, 16)).astype(np.float32):
        controller.observe(scan)
        np.testing.assert_array_equal(controller.q, controller.policy.q_values(controller.pilot.obs)[0])
        assert controller.command() == controller.q.argmax()


def test_a_dead_channel_ahead_stops_it_once_the_last_reading_is_old():
    controller = Controller.load("classic")
    assert type(controller.act([1.0] * 16)) is int
    stopped = [controller.act([nan] + [1.0] * 15) is None for _ in range(5)]
    assert stopped == [False, False, False, True, True]
    assert (controller.dead, controller.velocity) == ([0], (0, 0, 0))
    assert controller.act([inf] * 16) is not None


def test_the_reflex_is_on_by_default_and_stops_a_vehicle_before_it_may_turn():
    wall = [0.02, 0.03, 0.05] + [inf] * 11 + [0.05, 0.03]
    guarded, unguarded = Controller.load("rover"), Controller.load("rover", reflex=False)
    actions = [(guarded.act(wall), unguarded.act(wall))[0] for _ in range(4)]
    assert actions[0] is None and set(actions[1:]) in ({2}, {3})
    assert guarded.velocity[0] == 0 < unguarded.velocity[0]
    assert guarded.reflex is Reflex.TURNING and len(guarded.points_m) >= 3


@pytest.mark.parametrize("ranges", [[1.0] * 15, [[1.0] * 8] * 2, ["far"] * 16, None])
def test_a_wrong_scan_is_refused(ranges):
    with pytest.raises(InputError):
        Controller.load("classic").act(ranges)
