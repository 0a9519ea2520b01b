"""One simulated episode as a source."""

import cmath
import math

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.config import Config
from raydrive.sim.config.fields import bounds
from raydrive.sim.errors import InputError
from raydrive.sim.world import Simulator

from ..devices import Ended, Goal, Motors, Rig, Sample, Sensors, Setpoint
from ..protocol import AT_REST, Odometry, Outcome, Pose, Velocity


class SimulatedRobot:
    """The simulator with one car in it. `scan` is overwritten by each step.

    `at` is where it starts, in the frame of its config's map, in place of the seed's own start.
    """

    def __init__(self, config: Config, seed: int, at: Pose | None = None) -> None:
        if not 0 <= seed < 2**63:
            raise InputError(f"An episode's seed is a whole number from 0 to 2**63 - 1, not {seed}.")
        self.simulator, self.seed, self._at = Simulator(config), seed, at
        self._velocity = np.zeros((1, 3), np.int16)
        self.restart()

    def restart(self) -> None:
        self.simulator.restart(np.arange(1), np.array([self.seed]))
        if self._at:
            self._stand(*self._at)
        self.scan: Floats = self.simulator.step(np.zeros_like(self._velocity))[0]
        self._start = self._true_pose()

    def step(self, velocity: Velocity) -> None:
        self._velocity[0] = velocity
        self.scan = self.simulator.step(self._velocity)[0]

    def odometry(self, session: int = 0, seq: int = 0) -> Odometry | None:
        """As a board would send it. Only a config with a goal has any."""
        if not (trips := self.simulator.trips):
            return None
        car, trip, (x_m, y_m, yaw_rad) = self.simulator.cars[0], trips.records[0], trips.poses[0].tolist()
        measured = float(car["forward"] * trip["distance_gain"]), float(-car["turn"] * trip["turn_gain"])
        return Odometry.of(session, seq, (x_m, y_m, yaw_rad), measured)

    @property
    def moved(self) -> Pose:
        """Truly, from its start."""
        (start, first_yaw_rad), (place, yaw_rad) = self._start, self._true_pose()
        offset = (place - start) * cmath.rect(1, -first_yaw_rad)
        return offset.real, offset.imag, math.remainder(yaw_rad - first_yaw_rad, math.tau)

    def why_unreachable(self, x_m: float, y_m: float) -> str | None:
        start, yaw_rad = self._start
        return self.simulator.why_not_floor(0, start + complex(x_m, y_m) * cmath.rect(1, yaw_rad))

    def _true_pose(self) -> tuple[complex, float]:
        car = self.simulator.cars[0]
        return complex(car["x"], car["y"]), math.pi / 2 - float(car["heading"])

    def _stand(self, x_m: float, y_m: float, yaw_rad: float) -> None:
        simulator = self.simulator
        if not (simulator.trips and simulator.plans and simulator.plans.map):
            raise InputError("Only a simulated robot with a goal and a map can be told where to start.")
        frame, car, trip = simulator.plans.map.frame, simulator.cars, simulator.trips.records
        place, yaw_rad = complex(*frame.to_grid([x_m, y_m])), yaw_rad - frame.yaw_rad
        if trouble := simulator.why_not_floor(0, place):
            raise InputError(f"The start ({x_m:g}, {y_m:g}) is {trouble}.")
        car["x"], car["y"], car["heading"] = place.real, place.imag, math.pi / 2 - yaw_rad
        trip["place"], trip["yaw"] = place, yaw_rad
        trip["told_goal"] = (trip["goal"] - place) * cmath.rect(1, -yaw_rad)

    @property
    def passed(self) -> int:
        return int(self.simulator.passed[0])

    @property
    def outcome(self) -> Outcome:
        if not self.simulator.ended:
            return Outcome.RUNNING
        if self.simulator.crashed[0]:
            return Outcome.CRASHED
        return Outcome.FINISHED if self.simulator.succeeded[0] else Outcome.OUT_OF_TIME

    @property
    def ending(self) -> str:
        """The outcome's name. The wire has none for a stuck episode, and calls it out of time."""
        stuck = self.outcome is Outcome.OUT_OF_TIME and self.simulator.stuck[0]
        return "stuck" if stuck else self.outcome.name.lower()


class SimSource(Sensors, Motors):
    name = "the simulator"
    live = needs_arming = False
    gives_progress = whole_mm = True

    def __init__(self, config: Config, seed: int = 0, at: Pose | None = None) -> None:
        self.config, self.robot = config, SimulatedRobot(config, seed, at)
        self._goal: Goal | None = None
        if trips := self.robot.simulator.trips:
            goal = complex(trips.records["told_goal"][0])
            self._goal, self.gives_goals = (goal.real, goal.imag), True
        sensors = config.sensors
        self.rig = Rig(
            sensors.count, sensors.directions_deg, sensors.min_range_m, refresh_s=bounds(sensors.refresh_s)[1]
        )
        self._velocity = AT_REST

    def read(self, timeout_s: float) -> list[Sample]:
        if self.frames:
            self.robot.step(self._velocity)
        self.passed = self.robot.passed
        if self.robot.outcome:
            self.outcome = self.robot.ending
            raise Ended
        time_s, progress = self.frames * self.config.episode.period_s, self.passed / max(self.config.episode.passes, 1)
        self.frames += 1
        sample = Sample(self.robot.scan, time_s, progress=progress, goal=self._goal)
        if odometry := self.robot.odometry():
            sample.pose, sample.measured = odometry.pose, odometry.measured
        return [sample]

    @property
    def true_pose(self) -> Pose:
        return self.robot.moved

    def why_unreachable(self, x_m: float, y_m: float) -> str | None:
        return self.robot.why_unreachable(x_m, y_m)

    def send(self, setpoint: Setpoint) -> None:
        self._velocity = setpoint.velocity
