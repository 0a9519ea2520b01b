"""One robot's decision: scan -> observer -> policy -> reflex -> guard -> command."""

from pathlib import Path
from typing import Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from raydrive.agent.policy import Policy
from raydrive.agent.pursuit import pursuit
from raydrive.sim.arrays import Doubles, Floats
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Fault, Pilot, Reflex, Spec
from raydrive.sim.pilot.actions import HOLD
from raydrive.sim.pilot.assist import LET_GO, AssistedPilot, Wish, wish_of
from raydrive.sim.pilot.tables import Limits

from .protocol import AT_REST, Velocity

SAME_REFRESH = 1.02  # The wire rounds times, so a refresh within this factor of the policy's is no slower.
_REFLEXES, _FAULTS = tuple(Reflex), tuple(Fault)


class Controller:
    """Call `act` once every `period_s`, and give the motors `velocity`. `q`, `reflex` and `fault` say why.

    `min_range_m` is the rig's own minimum range, if it differs from the policy's. With `reflex`, a steering vehicle
    takes only actions that keep it clear of what it has lately seen. Without `reverses`, the reflex never backs out.
    The reflex allows for the rig's `refresh_s` if that is slower than the policy's, and for the `limits` of its motors.
    If it is `assisted`, call `assist` in place of `act`. A person then steers, and the network is not used.
    """

    def __init__(
        self,
        policy: Policy,
        *,
        reflex: bool = True,
        min_range_m: float | None = None,
        reverses: bool = True,
        limits: Limits = None,
        refresh_s: float = 0.0,
        assisted: bool = False,
    ) -> None:
        self.policy, self.spec, self.period_s = policy, _slowed(policy.spec, refresh_s), policy.spec.period_s
        self.wish: Wish | None = LET_GO if assisted else None
        self.pursues = False  # With a goal, the pursuit rule may rank the actions in the network's place.
        kind = AssistedPilot if assisted else Pilot
        self.pilot = kind(self.spec, reflex=reflex, min_range_m=min_range_m, reverses=reverses, limits=limits)
        self._q: Floats = np.full((1, self.spec.stop), np.nan, np.float32)
        self._halt, self._on_the_wire = np.array([self.spec.stop]), self.pilot.on_the_wire.tolist()
        self.action, self.velocity = self.spec.stop, AT_REST
        # The network reads and writes these two arrays in place, which saves a third of its time.
        self._binding, obs = policy.session.io_binding(), self.pilot.obs
        self._binding.bind_input("obs", "cpu", 0, np.float32, obs.shape, obs.ctypes.data)
        self._binding.bind_output("q", "cpu", 0, np.float32, self._q.shape, self._q.ctypes.data)
        load_kernels(self.pilot)
        self.policy.session.run_with_iobinding(self._binding)  # Its first call is slow too.
        self.reset()

    @classmethod
    def load(
        cls,
        policy: str | Path | Policy,
        *,
        reflex: bool = True,
        min_range_m: float | None = None,
        assisted: bool = False,
    ) -> Self:
        """`policy` is an .onnx file, a run's folder or the name of a shipped policy."""
        loaded = Policy.load(policy)
        require_rig_inputs(loaded)
        if loaded.spec.goal:
            raise InputError(f"{loaded.path.name} drives to a goal. Load it with `Navigator`, which takes one.")
        return cls(loaded, reflex=reflex, min_range_m=min_range_m, assisted=assisted)

    def act(self, ranges_m: ArrayLike) -> int | None:
        """An action's number, or None for stop. A range of inf is "nothing in range", and nan is "unknown"."""
        if self.wish:
            raise InputError("This controller is assisted, so call assist(ranges_m, forward, turn).")
        action = self._answer(ranges_m)
        return None if action == self.spec.stop else action

    def assist(self, ranges_m: ArrayLike, forward: float, turn: float) -> Velocity:
        """The safe velocity that is nearest to a person's speed and clockwise turn, which are each from -1 to 1."""
        if not self.wish:
            raise InputError("To steer by hand, make the controller with assisted=True.")
        self.wish = wish_of(forward, turn)
        self._answer(ranges_m)
        return self.velocity

    def _answer(self, ranges_m: ArrayLike) -> int:
        self.observe(as_scan(ranges_m, self.spec.sensors.count))
        return self.command()

    def observe(self, scan_m: Floats, passed: float | None = None) -> None:
        """The first half of `act`, for a (1, channels) float32 scan."""
        self.pilot.observe(scan_m)
        if passed is not None:
            self.pilot.parts["passed"][:] = passed
        if self.pursues:
            self._q[:] = pursuit(self.pilot)
        elif not self.wish:
            self.policy.session.run_with_iobinding(self._binding)

    def command(self, *, halt: bool = False) -> int:
        """The second half: an action, or `spec.stop`."""
        choices = self._halt if halt else np.array([self.wish]) if self.wish else self._q
        actions, velocity = self.pilot.command(choices)
        self.action, self.velocity = actions.item(), tuple(velocity.tolist()[0])
        return self.action

    def withhold(self) -> None:
        """Say that the motors were not given the last velocity. Otherwise they would seem to have stalled."""
        self.pilot.withhold()

    def reset(self) -> None:
        """Forget earlier scans and commands, as at the start of an episode."""
        self.pilot.restart()
        self._q[:], self.action, self.velocity = np.nan, self.spec.stop, AT_REST

    @property
    def usual_action(self) -> int | None:
        """The action in the wire protocol's terms. None is a stop for a fault: waiting for an obstacle is hold."""
        if self.action == self.spec.stop:
            return HOLD if self.reflex or self.resting else None
        usual: int = self._on_the_wire[self.action]
        return usual

    @property
    def resting(self) -> bool:
        """Whether it has stopped only because the person who steers has let go."""
        return isinstance(self.pilot, AssistedPilot) and bool(self.pilot.resting[0])

    @property
    def reflex(self) -> Reflex:
        """What the reflex did with the latest decision."""
        did: int = self.pilot.did.item()
        return _REFLEXES[did]

    @property
    def fault(self) -> Fault:
        """Whether the readings have failed to follow the commands."""
        fault: int = self.pilot.fault.item() if self.pilot.nearby else Fault.SOUND
        return _FAULTS[fault]

    @property
    def points_m(self) -> Doubles:
        """The nearby points, as (points, [ahead, right]) from the centre of the body."""
        return self.pilot.points_m(0)

    @property
    def q(self) -> Floats:
        """The network's outputs for the latest scan."""
        q: Floats = self._q[0].copy()
        return q

    @property
    def dead(self) -> list[int]:
        """The channels that have been unknown for too long."""
        return [int(channel) for channel in np.flatnonzero(self.pilot.dead)]


def as_scan(ranges_m: ArrayLike, count: int, cure: str = "") -> Floats:
    """(1, channels)."""
    try:
        scan = np.asarray(ranges_m, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"Ranges must be numbers, in metres ({error}).") from None
    if scan.shape not in ((count,), (1, count)):
        raise InputError(f"This policy takes {count} ranges, not an array of shape {scan.shape}. {cure}".rstrip())
    return scan.reshape(1, count)


def load_kernels(pilot: Pilot) -> None:
    """Kernels load, or are compiled, on their first call. That wait must not fall on a robot's first scan."""
    pilot.observe(np.full((1, pilot.spec.sensors.count), np.inf, np.float32))
    pilot.command(np.zeros((1, 2 if isinstance(pilot, AssistedPilot) else pilot.spec.stop), np.float32))


def _slowed(spec: Spec, refresh_s: float) -> Spec:
    if not spec.steers or refresh_s <= SAME_REFRESH * max(spec.sensors.refresh_s, spec.period_s):
        return spec
    return replace(spec, sensors=replace(spec.sensors, refresh_s=refresh_s))


def require_rig_inputs(policy: Policy) -> None:
    if policy.spec.observation.passed:
        raise InputError(
            f"{policy.path.name} takes the count of obstacles passed as an input, which no rig can supply. "
            "Run it with --sim, or train with observation.passed = false."
        )
