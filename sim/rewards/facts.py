"""What a reward term may look at."""

import math

import numpy as np

from ..arrays import Array, Bools, Doubles, Floats, Ints, Shorts
from ..config import Config
from ..errors import InputError
from ..pilot import Pilot
from ..world import Outcome, Simulator
from ..world.plans import Frame
from ..world.state import FACTS


def final_outcomes(config: Config) -> Bools:
    """For each `Outcome`, whether nothing after it counts.

    To a policy that cannot see the count, the last pass is like any other, and has a future worth counting.
    """
    final = np.isin(list(Outcome), [Outcome.WALL, Outcome.OBSTACLE, Outcome.MISSED])
    final[Outcome.GOAL] = config.observation.passed or config.goal is not None
    return final


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class State:
    """How things stand at each of some ticks. Arrays are read-only, and float32 (ticks, cars) unless they say."""

    passes: Floats  # Passes so far.
    speed_m_s: Floats  # Forward, over the ground.
    turn_deg_s: Floats  # Clockwise.
    circling_deg_s: Floats  # A running mean of that, over the last 1.6 s or so.
    hits: Floats  # How many sensors have something in range.
    nearest_m: Floats  # The shortest ray, free of noise and faults; `range_m` if none hits.
    gap_m: Floats  # From a steering vehicle's side to the nearest thing, whether or not a sensor sees it.
    way_m: Floats  # What is left of the true shortest way to a goal, with narrow places counted longer.
    ranges_m: Floats  # (ticks, cars, channels), with noise; inf is nothing in range.
    _x: Floats  # In the simulator's own frame, in which y is ahead and a heading is clockwise.
    _y: Floats
    _heading: Floats

    def __init__(self, simulator: Simulator, ticks: slice) -> None:
        for name, rows in zip(FACTS, simulator.facts, strict=True):
            setattr(self, name, _read_only(rows[ticks]))
        self.ranges_m = _read_only(simulator.ranges_m[ticks].transpose(0, 2, 1))
        config, world = simulator.config, simulator.world[0]
        self.range_m, self.tick_s = config.sensors.range_m, config.episode.tick_s
        self.cruise_m_s, self.gamma = config.episode.cruise_m_s, config.learner.gamma
        self.goal = config.episode.passes or np.inf
        # A road or a corridor has x along it from the start, and y to the left of its middle.
        along = Frame(-world["start_y"], world["right"] / 2, -math.pi / 2)
        self._frame = simulator.plans.frame if simulator.plans else along
        self._trips = simulator.trips

    @property
    def x_m(self) -> Doubles:
        """Ahead along a road or a corridor, or east in a room. It is float64, since a map's origin may be far away."""
        return self._place_m()[..., 0]

    @property
    def y_m(self) -> Doubles:
        """To the left, or north."""
        return self._place_m()[..., 1]

    @property
    def yaw_rad(self) -> Doubles:
        """Anticlockwise from x, between -pi and pi."""
        yaw_rad = math.pi / 2 + self._frame.yaw_rad - self._heading.astype(float)
        return np.asarray((yaw_rad + math.pi) % math.tau - math.pi)

    @property
    def goal_x_m(self) -> Doubles:
        """(cars,): where the goal really is, in the frame of `x_m` and `y_m`."""
        return self._goal_m()[:, 0]

    @property
    def goal_y_m(self) -> Doubles:
        return self._goal_m()[:, 1]

    @property
    def to_goal_m(self) -> Doubles:
        """In a straight line."""
        return np.asarray(np.hypot(self.goal_x_m - self.x_m, self.goal_y_m - self.y_m))

    def _goal_m(self) -> Doubles:
        if self._trips is None:
            raise InputError("This config has no [goal] table, so there is no goal to measure from.")
        goals = self._trips.records["goal"]
        return self._frame.to_map(np.column_stack([goals.real, goals.imag]))

    def _place_m(self) -> Doubles:
        return self._frame.to_map(np.stack([self._x, self._y], axis=-1))

    @property
    def readings(self) -> Floats:
        """(ticks, cars, channels): the paper's sensor values, from 0 for clear to 1 for touching."""
        return np.maximum(1 - self.ranges_m / self.range_m, 0)


class Facts(State):
    """The ticks of the latest decision: the state after each, and what happened in it."""

    happened: Floats  # 0 for the ticks after an episode's end.
    crashed: Floats  # 1 on the tick of a crash.
    passed: Floats  # Passes made on this tick.
    progress_m: Floats  # Along the course, or along the vehicle's heading in a room. With a goal, the fall in `way_m`.
    outward_m: Floats  # Away from a steering vehicle's mean place over the last 12 s or so.
    action: Ints  # (cars,): what was sent, after the reflex and the guard. Stop comes after the last.
    previous_action: Ints  # (cars,)
    previous: State  # Before each tick.

    def __init__(self, simulator: Simulator, pilot: Pilot, action: Ints, previous_action: Ints, turns: Shorts) -> None:
        super().__init__(simulator, slice(1, None))
        self.previous = State(simulator, slice(-1))
        self.action, self.previous_action = _read_only(action), _read_only(previous_action)
        self._undoes, self._did, self._turns = pilot.table.undoes, pilot.did, turns
        self._outcome, self._final = simulator.outcome, final_outcomes(simulator.config)

    @property
    def discount(self) -> Floats:
        """What the learner multiplies the future by across each tick: gamma on a decision's last, and 0 at an end.

        So `discount * potential(facts) - potential(facts.previous)` leaves the best policy as it was.
        """
        last = np.diff(self.happened, axis=0, append=0) < 0
        return np.where(last, self.gamma * ~self._final[self._outcome], 1).astype(np.float32)

    @property
    def alive(self) -> Floats:
        """1 on each tick that happened without a crash."""
        return self.happened - self.crashed

    @property
    def reversed(self) -> Bools:
        """(cars,): whether the action undoes the one before it."""
        undoes: Bools = self._undoes[self.previous_action, self.action]
        return undoes

    @property
    def swerved(self) -> Bools:
        """(cars,): whether the command turns to the other side than the last turn did."""
        swerved: Bools = np.sign(self._turns[:, 0]) * self._turns[:, 2] < 0
        return swerved

    @property
    def turn_change_deg_s(self) -> Array:
        """(cars,): the commanded rate of turn, less the one before it."""
        change: Array = (self._turns[:, 0] * 1.0 - self._turns[:, 1]) * np.degrees(0.001)
        return change

    @property
    def filtered(self) -> Bools:
        """(cars,): whether the reflex overruled the policy."""
        return self._did > 0
