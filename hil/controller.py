"""One robot's decision: scan -> observer -> policy -> guard -> command."""

from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from raydrive.agent.policy import Policy
from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import ACTIONS, STOP, Pilot, best_actions
from raydrive.sim.pilot.commands import LEFT, RIGHT

from .protocol import AT_REST, Velocity

_HALT = np.array([STOP])


class Controller:
    """Call `act` once every `period_s`. Afterwards `velocity` and `q` hold the rest of the decision.

    `min_range_m` is the rig's own minimum range, if it differs from the policy's. With `reflex`, a steering
    vehicle's forward motion is withheld while something stays inside its stopping distance.
    """

    def __init__(self, policy: Policy, *, reflex: bool = True, min_range_m: float | None = None) -> None:
        self.policy, self.spec, self.period_s = policy, policy.spec, policy.spec.period_s
        self.pilot = Pilot(self.spec, reflex=reflex, min_range_m=min_range_m)
        self._q: Floats = np.full((1, len(ACTIONS)), np.nan, np.float32)
        self.velocity: Velocity = AT_REST
        # The network reads and writes these two arrays in place, which saves a third of its time.
        self._binding, obs = policy.session.io_binding(), self.pilot.obs
        self._binding.bind_input("obs", "cpu", 0, np.float32, obs.shape, obs.ctypes.data)
        self._binding.bind_output("q", "cpu", 0, np.float32, self._q.shape, self._q.ctypes.data)

    @classmethod
    def load(cls, policy: str | Path | Policy, *, reflex: bool = True, min_range_m: float | None = None) -> Self:
        """`policy` is an .onnx file, a run's folder or the name of a shipped policy."""
        loaded = Policy.load(policy)
        require_rig_inputs(loaded)
        return cls(loaded, reflex=reflex, min_range_m=min_range_m)

    def act(self, ranges_m: ArrayLike) -> int | None:
        """An action from 0 to 4, or None for stop. A range of inf is "nothing in range", and nan is "unknown"."""
        try:
            scan = np.asarray(ranges_m, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"Ranges must be numbers, in metres ({error}).") from None
        count = self.spec.sensors.count
        if scan.shape not in ((count,), (1, count)):
            raise InputError(f"This policy takes {count} ranges, not an array of shape {scan.shape}.")
        self.observe(scan.reshape(1, count))
        action = self.command(bare=True)
        return None if action == STOP else action

    def observe(self, scan_m: Floats, passed: float | None = None) -> None:
        """The first half of `act`, for a (1, channels) float32 scan."""
        self.pilot.observe(scan_m)
        if passed is not None:
            self.pilot.passed_input[:] = passed
        self.policy.session.run_with_iobinding(self._binding)

    def command(self, *, bare: bool = False, halt: bool = False) -> int:
        """The second half: an action or STOP. `bare` says that the vehicle is told the action but no velocity."""
        actions = _HALT if halt else best_actions(self._q)
        # Only a stop can take such a vehicle's speed away for the reflex. From then on it may turn on the spot.
        if bare and self.pilot.blocked.item() and (self.velocity[0] or actions.item() not in (LEFT, RIGHT)):
            actions = _HALT
        actions, velocity = self.pilot.command(actions)
        self.velocity = tuple(velocity.tolist()[0])
        action: int = actions.item()
        return action

    def reset(self) -> None:
        """Forget earlier scans and commands, as at the start of an episode."""
        self.pilot.restart()
        self.velocity = AT_REST

    @property
    def q(self) -> Floats:
        """The network's five outputs for the latest scan."""
        q: Floats = self._q[0].copy()
        return q

    @property
    def dead(self) -> list[int]:
        """The channels that have been unknown for too long."""
        return [int(channel) for channel in np.flatnonzero(self.pilot.dead)]


def require_rig_inputs(policy: Policy) -> None:
    if policy.spec.observation.passed:
        raise InputError(
            f"{policy.path.name} takes the count of obstacles passed as an input, which no rig can supply. "
            "Run it with --sim, or train with observation.passed = false."
        )
