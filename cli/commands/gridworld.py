import re
from enum import StrEnum
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from raydrive.sim.errors import InputError

from ..options import Force, Json, Seed
from ..output import print_json
from ..viewing import Record

if TYPE_CHECKING:
    from raydrive.sim.gridworld import Method, Walk

SHOWN = 12  # Of a larger grid, this many rows and columns are printed, evenly spaced.


class MethodName(StrEnum):
    RANDOM = "random"
    MEAN = "mean"
    DISCOUNTED = "discounted"
    VALUE_ITERATION = "value-iteration"
    Q_LEARNING = "q-learning"
    DQN = "dqn"
    DOUBLE_DQN = "double-dqn"


def command(
    method: Annotated[
        MethodName, Option(case_sensitive=False, metavar="M", help=f"One of: {', '.join(MethodName)}.")
    ] = MethodName.VALUE_ITERATION,
    pits: Annotated[bool, Option("--pits", help="Add a diagonal of pits.")] = False,
    pit: Annotated[list[str] | None, Option(metavar="X,Y", help="Add a pit of your own.")] = None,
    size: Annotated[str, Option(metavar="N|WxH", help="The grid's side, or its width and height.")] = "6",
    rounds: Annotated[
        int | None, Option(min=0, max=10**7, help="Episodes, sweeps or updates to learn for.", show_default="enough")
    ] = None,
    step_limit: Annotated[int | None, Option(help="An episode's most steps.", show_default="5 * (W + H)")] = None,
    gamma: Annotated[float, Option(help="What a reward is worth for coming one step later.")] = 0.9,
    slip: Annotated[float, Option(help="The share of moves that go sideways.")] = 0,
    learning_rate: Annotated[
        float | None, Option(help="For Q-learning and DQN: how far each update goes.", show_default="the method's")
    ] = None,
    epsilon: Annotated[
        float | None, Option(help="For Q-learning and DQN: the share of random moves.", show_default="the method's")
    ] = None,
    seed: Seed = 0,
    watch: Annotated[bool, Option("--watch", help="Open a window, and learn a step at a time.")] = False,
    record: Record = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """The first lesson: put a value on each cell of a grid, and follow the values to the goal."""
    from raydrive.sim.gridworld import Tuning
    from raydrive.sim.gridworld.grid import Grid, diagonal_pits

    width, height = _pair(f"{size}x{size}" if size.strip().isdigit() else size, "--size takes 6 or 8x5")
    own_pits = [_pair(text, "--pit takes X,Y, such as 2,4") for text in pit or []]
    grid = Grid(width, height, chain(own_pits, diagonal_pits(width, height) if pits else []), step_limit, gamma, slip)
    learner = _kind_of(method)(grid, seed, tuning := Tuning(learning_rate, epsilon))
    if tuning != Tuning() and "epsilon" not in learner.settings and not watch:
        raise InputError(f"--method {method} has no learning rate and no epsilon. Add --method q-learning.")
    if watch or record:
        from raydrive.sim.gridworld.lesson import Lesson
        from raydrive.sim.view.grid import GridWindow
        from raydrive.sim.view.kit import Screen

        with Screen("raydrive gridworld", record, force=force) as screen:
            GridWindow(lesson := Lesson(learner, seed), screen).run(rounds)
        learner = lesson.method
        walk = lesson.walk if lesson.walk and lesson.greedy else learner.greedy_walk()
    else:
        learner.learn(rounds)
        walk = learner.greedy_walk()
    result = _result(learner, walk)
    if json:
        print_json(result)
    else:
        _print_values(learner)
        _print_verdict(result, learner)


def _kind_of(name: MethodName) -> type["Method"]:
    from raydrive.sim import gridworld

    if name in (MethodName.DQN, MethodName.DOUBLE_DQN):
        from raydrive.agent.lab.grid_dqn import DoubleDqn, Dqn

        return Dqn if name == MethodName.DQN else DoubleDqn
    if name == MethodName.Q_LEARNING:
        from raydrive.sim.gridworld.q_learning import QLearning

        return QLearning
    kinds: dict[MethodName, type[Method]] = {
        MethodName.RANDOM: gridworld.RandomWalker,
        MethodName.MEAN: gridworld.Means,
        MethodName.DISCOUNTED: gridworld.DiscountedMeans,
        MethodName.VALUE_ITERATION: gridworld.ValueIteration,
    }
    return kinds[name]


def _pair(text: str, usage: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\W*?(-?\d{1,9})\s*[,xX]\s*(-?\d{1,9})\W*", text)):
        raise InputError(f"{usage}, not {text!r}.")
    return int(found[1]), int(found[2])


def _result(learner: "Method", walk: "Walk") -> dict[str, Any]:
    grid = learner.grid
    path = [(cell % grid.width, cell // grid.width) for cell in walk.cells.tolist()]
    return {
        "method": learner.title,
        "stage": learner.stage,
        "settings": learner.settings,
        "known": learner.known.reshape(grid.height, grid.width),
        "values": learner.values.reshape(grid.height, grid.width),
        "pits": grid.pits,
        "rounds": learner.rounds,
        "rewards": learner.rewards,
        "walk": {"end": walk.end, "steps": walk.steps, "reward": walk.reward, "path": path},
        "largest_error": learner.largest_error(),
    }


def _print_values(learner: "Method") -> None:
    import numpy as np

    grid = learner.grid
    values, known = (cells.reshape(grid.height, grid.width) for cells in (learner.values, learner.known))
    columns, rows = (
        sorted({k * (side - 1) // (SHOWN - 1) for k in range(SHOWN)}) for side in (grid.width, grid.height)
    )
    print(f"{learner.heading}\n")
    print(" y\\x" + "".join(f"{x:>9}" for x in columns))
    for y in rows:
        print(f"{y:>4}" + "".join(f"{values[y, x]:>9.4f}" if known[y, x] else f"{'?':>9}" for x in columns))
    if not known[np.ix_(rows, columns)].all():
        print("Of a cell marked ?, nothing has been learnt yet.")
    if len(rows) * len(columns) < grid.size:
        print("These are some of the cells; --json gives them all.")


def _print_verdict(result: dict[str, Any], learner: "Method") -> None:
    walk = result["walk"]
    haunts = sorted(set(walk["path"][-10:]))
    stuck = f"is stuck among {', '.join(map(str, haunts))}" if len(haunts) <= 4 else "runs out of steps"
    fate = {"goal": "reaches the goal", "pit": "falls into a pit", "limit": stuck}[walk["end"]]
    tally = f"{walk['steps']:,} steps, reward {walk['reward']:.1f}"
    rounds = f"{learner.rounds:,} {learner.unit}{'s' * (learner.rounds != 1)}"
    print(f"\nAfter {rounds} the walker {fate}: {tally}.")
    if learner.rewards:
        print(f"While it learnt, the mean reward of an episode was {sum(learner.rewards) / len(learner.rewards):.2f}.")
    if result["largest_error"] is not None:
        print(f"The values are within {result['largest_error']:.2g} of the exact returns.")
