"""Each method against answers worked out another way."""

from collections import deque

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from raydrive.agent.lab.grid_dqn import DoubleDqn, Dqn
from raydrive.sim.errors import InputError
from raydrive.sim.gridworld import DiscountedMeans, Grid, Means, RandomWalker, Tuning, ValueIteration, exact_returns
from raydrive.sim.gridworld.q_learning import QLearning


def steps_to_goal(grid):
    """(height, width), by breadth-first search; inf for pits and for cells that they cut off."""
    steps = np.full((grid.height, grid.width), np.inf)
    steps[-1, -1] = 0
    queue = deque([(grid.width - 1, grid.height - 1)])
    while queue:
        x, y = queue.popleft()
        for u, v in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
            if 0 <= u < grid.width and 0 <= v < grid.height and (u, v) not in grid.pits and np.isinf(steps[v, u]):
                steps[v, u] = steps[y, x] + 1
                queue.append((u, v))
    return steps


def learnt(kind, grid, rounds=None, seed=0):
    method = kind(grid, seed)
    method.learn(rounds)
    return method


def test_value_iteration_with_the_articles_pits():
    grid = Grid(pits=True)
    values = learnt(ValueIteration, grid).values.reshape(6, 6)
    assert grid.pits == Grid(pits=[[3, 3], [1, 5], [2, 4]]).pits == [(1, 5), (2, 4), (3, 3)]
    assert [values[0, 0], values[5, 0], values[3, 2]] == pytest.approx([-0.3026, -0.3724, -0.0434], abs=5e-5)


@given(st.integers(2, 7), st.integers(1, 7), st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=20))
def test_sweeps_end_at_the_closed_form(width, height, pits):
    pits = {(x, y) for x, y in pits if x < width and y < height} - {(0, 0), (width - 1, height - 1)}
    grid = Grid(width, height, pits)
    expected = (2 * 0.9 ** steps_to_goal(grid) - 1).ravel()
    np.testing.assert_allclose(learnt(ValueIteration, grid).values, expected, atol=1e-12)
    np.testing.assert_allclose(learnt(ValueIteration, grid, 200).values, expected, atol=1e-8)


def test_one_sweep_reaches_only_the_goals_neighbours():
    expected = np.full((6, 6), -0.1)
    expected[5, 5], expected[4, 5], expected[5, 4] = 1, 0.8, 0.8
    np.testing.assert_allclose(learnt(ValueIteration, Grid(), 1).values, expected.ravel())


def test_the_walker_finds_its_way_where_values_round_to_minus_one():
    method = learnt(ValueIteration, Grid(500, 500, pits=True))
    walk = method.greedy_walk()
    assert (method.values[0], walk.end, walk.steps) == (-1, "goal", 998)


def test_ties_break_at_random():
    method = learnt(ValueIteration, Grid())
    assert len({tuple(method.greedy_walk().cells) for _ in range(20)}) > 10


def test_the_articles_episode_totals():
    direct = [0, 1, 2, 3, 4, 5, 11, 17, 23, 29, 35]
    assert Grid().record(np.array([0, 6, *direct])).reward == pytest.approx(-0.1)
    assert Grid().record(np.array([0, 6] * 5 + direct)).reward == pytest.approx(-0.9)


def test_the_random_walker_mostly_runs_out_of_steps():
    rewards = np.array(learnt(RandomWalker, Grid(), 200).rewards)
    assert 0.5 < np.isclose(rewards, -6).mean() < 0.95


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(Means, [(0.7 + 0.9) / 2] * 3), (DiscountedMeans, [(0.7 + 0.9) * 0.81 / 2, (0.7 + 0.9) * 0.9 / 2, 0.8])],
)
def test_a_cell_counts_each_episode_once(kind, expected):
    method = kind(grid := Grid(3, 1))
    for cells in [0, 1, 0, 1, 2], [0, 1, 2]:
        method.remember(grid.record(np.array(cells)))
    assert method.values == pytest.approx(expected)


@pytest.mark.parametrize("kind", [Means, DiscountedMeans])
def test_means_leave_the_greedy_walker_stuck(kind):
    walks = [learnt(kind, Grid(), seed=seed).greedy_walk() for seed in range(20)]
    assert sum(walk.end == "limit" and len(set(walk.cells[-10:])) == 2 for walk in walks) > 10


@pytest.mark.parametrize(("kind", "pits"), [(QLearning, False), (QLearning, True), (Dqn, True), (DoubleDqn, True)])
def test_learners_approach_the_exact_returns(kind, pits):
    grid = Grid(pits=pits)
    steps = steps_to_goal(grid).ravel()
    expected = np.where(grid.ends, grid.rewards, 2 * 0.9 ** (steps - 1) - 1)
    method = learnt(kind, grid)
    np.testing.assert_allclose(exact_returns(grid), expected, atol=1e-12)
    np.testing.assert_allclose(method.values, expected, atol=1e-9 if kind is QLearning else 0.04)
    assert learnt(kind, grid, 10).largest_error() > 0.2
    walk = method.greedy_walk()
    assert (walk.end, walk.steps) == ("goal", 10)


def test_the_gymnasium_environment():
    env = gym.make("raydrive.sim.envs:raydrive/GridWorld-v0", pits=True, step_limit=7, render_mode="ansi")
    check_env(env.unwrapped)
    assert env.reset(seed=0)[0] == 0
    assert [env.step(0)[:4] for _ in range(7)] == [(0, -0.1, False, False)] * 6 + [(0, -0.1, False, True)]
    env.reset()
    assert [env.step(action)[:4] for action in [1] * 5 + [3]][-1] == (31, -1, True, False)
    assert env.render().splitlines()[-2:] == [". . O . . .", ". @ . . . G"]


@pytest.mark.parametrize(
    "arguments",
    [
        (1, 1),
        (0, 5),
        (6, 10**9),
        (6, 6, [(0, 0)]),
        (6, 6, [(6, 0)]),
        (2, 2, True),
        (6, 6, [], 9, 1.0),
        (6, 6, [], 9, 0.9, np.nan),
    ],
)
def test_impossible_grids_are_refused(arguments):
    with pytest.raises(InputError):
        Grid(*arguments)


def solved_by_hand(grid):
    """The best return from each cell, by plain value iteration over the environment's rules as the page gives them."""
    steps, values = [(0, -1), (0, 1), (-1, 0), (1, 0)], np.zeros((grid.height, grid.width))
    ends = dict.fromkeys(grid.pits, -1) | {(grid.width - 1, grid.height - 1): 1}

    def worth(x, y):
        x, y = min(max(x, 0), grid.width - 1), min(max(y, 0), grid.height - 1)
        return ends.get((x, y), -0.1 + grid.gamma * values[y, x])

    for _ in range(150):
        for y, x in np.ndindex(values.shape):
            moves = [
                (1 - grid.slip) * worth(x + u, y + v) + grid.slip / 2 * (worth(x + v, y + u) + worth(x - v, y - u))
                for u, v in steps
            ]
            values[y, x] = ends.get((x, y), max(moves))
    return values.ravel()


@pytest.mark.parametrize(("gamma", "slip"), [(0, 0), (0.5, 0), (0.99, 0), (0.9, 0.3), (0.97, 0.6)])
def test_any_gamma_and_slip_are_solved_and_learnt(gamma, slip):
    grid = Grid(5, 4, True, gamma=gamma, slip=slip)
    expected = solved_by_hand(grid)
    np.testing.assert_allclose(exact_returns(grid), expected, atol=1e-8)
    np.testing.assert_allclose(learnt(QLearning, grid, 100_000).values, expected, atol=0.05 if slip else 1e-9)


def test_the_environment_slips_to_either_side():
    env = gym.make("raydrive.sim.envs:raydrive/GridWorld-v0", slip=0.4)
    env.reset(seed=0)
    cells = [env.reset() and env.step(1)[0] for _ in range(2000)]
    assert np.bincount(cells)[[0, 1, 6]] / 2000 == pytest.approx([0.2, 0.2, 0.6], abs=0.03)


def test_the_learning_rate_and_epsilon_are_used():
    def learner(rounds, **tuning):
        method = QLearning(Grid(2, 1), 0, Tuning(**tuning))
        method.learn(rounds)
        return method

    # From -1, each step onto the goal goes a quarter of the way that is left to 1.
    assert learner(3, learning_rate=0.25).values[0] == pytest.approx(1 - 2 * 0.75**3)
    assert set(learner(50, epsilon=0).rewards[1:]) == {1} != set(learner(50, epsilon=1).rewards[1:])
