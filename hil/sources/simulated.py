"""One simulated episode as a source."""

import numpy as np

from raydrive.sim.arrays import Floats
from raydrive.sim.config import Config
from raydrive.sim.config.fields import bounds
from raydrive.sim.errors import InputError
from raydrive.sim.world import Simulator

from ..devices import Ended, Motors, Rig, Sample, Sensors, Setpoint
from ..protocol import AT_REST, Outcome, Velocity


class SimulatedRobot:
    """The simulator with one car in it. `scan` is overwritten by each step."""

    def __init__(self, config: Config, seed: int) -> None:
        if not 0 <= seed < 2**63:
            raise InputError(f"An episode's seed is a whole number from 0 to 2**63 - 1, not {seed}.")
        self.simulator, self.seed = Simulator(config), seed
        self._velocity = np.zeros((1, 3), np.int16)
        self.restart()

    def restart(self) -> None:
        self.scan: Floats = self.simulator.reset([self.seed])[0]

    def step(self, velocity: Velocity) -> None:
        self._velocity[0] = velocity
        self.scan = self.simulator.step(self._velocity)[0]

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

    def __init__(self, config: Config, seed: int = 0) -> None:
        self.config, self.robot = config, SimulatedRobot(config, seed)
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
        return [Sample(self.robot.scan, time_s, progress=progress)]

    def send(self, setpoint: Setpoint) -> None:
        self._velocity = setpoint.velocity
