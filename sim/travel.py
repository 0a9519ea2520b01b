"""A fleet's trips: each simulated car's odometry and goal reach its pilot, through a planner if the config has one."""

import numpy as np

from .arrays import Array, Ints
from .pilot import Pilot
from .pilot.guide import ARRIVED, DRIVING
from .routes.planner import Planner
from .world import Simulator


class Travel:
    def __init__(self, simulator: Simulator, pilot: Pilot) -> None:
        assert simulator.trips and simulator.config.goal and pilot.guide
        self._simulator, self._trips, self._guide, self._spec = simulator, simulator.trips, pilot.guide, pilot.spec
        self._plans = simulator.config.goal.plan
        self.planners: Array = np.full(len(simulator.cars), None)
        # A snapshot shares the planners, and so cannot make one forget what it has seen since.
        self.state: dict[str, Array] = {"planners": self.planners} if self._plans else {}

    def restart(self, cars: Ints) -> None:
        self.planners[cars] = None
        self.go_to(cars, self._trips.records["told_goal"][cars])

    def go_to(self, cars: Ints, goals: Array) -> None:
        """`goals` are x + y * 1j, in the frames of the cars' odometry."""
        self._guide.go_to(cars, goals)
        for car, goal in zip(cars, goals, strict=True) if self._plans else ():
            self.planners[car] = self.planners[car] or Planner(self._spec)
            self.planners[car].go_to(complex(goal))

    def follow(self) -> None:
        """After the simulator's step, and before the pilot is shown the scan."""
        simulator, trips, guide = self._simulator, self._trips, self._guide
        for car in np.flatnonzero(~simulator.done & (guide.trips == DRIVING)) if self._plans else ():
            x_m, y_m, yaw_rad = trips.poses[car].tolist()
            trips.courses[car] = self.planners[car].step(simulator.scan[car], complex(x_m, y_m), yaw_rad)
        guide.locate(trips.poses, trips.courses)
        if guide.halted.any():
            simulator.end_trips(guide.trips == ARRIVED, guide.trips > ARRIVED)
