"""The path that training, evaluation and the live loop share: scan -> observation, and action -> command."""

import numpy as np

from ..arrays import Array, Bools, Floats, Ints, Shorts
from ..config import Slider
from .commands import ACTIONS, STOP, command_table
from .guard import NEXT_REFLEX_COUNT, REFLEX_SCANS, reflex_proximities, stop_weights, too_blind
from .observer import Observer
from .spec import Spec

_ONE_HOT = np.eye(STOP + 1, len(ACTIONS), dtype=np.float32)


class Pilot:
    """Observer, guard and gears for a batch of cars. Call `observe`, then `command`, once a period.

    `min_range_m` is the rig's own, if it differs from the policy's. With `reflex`, a steering vehicle's
    forward motion is withheld while something stays inside its stopping distance.
    """

    def __init__(self, spec: Spec, cars: int = 1, *, reflex: bool = False, min_range_m: float | None = None) -> None:
        self.spec = spec
        self.observer = Observer(spec, cars, spec.sensors.min_range_m if min_range_m is None else min_range_m)
        self._plain = spec.inputs == spec.sensors.count and spec.observation.power == 1
        self.obs: Floats = self.observer.proximity if self._plain else np.zeros((cars, spec.inputs), np.float32)
        self.blind: Bools = np.zeros(cars, bool)  # Too many channels are dead, or one that matters.
        self.blocked_for = np.zeros(cars, np.int64)  # The reflex's count of close scans.
        self._row = np.zeros(cars, np.int64)  # Where the present gear starts in the flattened tables.
        self._any_blind = self._any_close = False

        table = command_table(spec.vehicle)
        self._next_row = table.next_gear.ravel() * (STOP + 1)
        self._velocity = table.velocity.reshape(-1, 3)
        self._speed = (self._velocity[:, 0] / max(self._velocity[:, 0].max(), 1)).astype(np.float32)
        self._geared = len(table.next_gear) > 1
        self._stop_weights = stop_weights(spec)
        steers = not isinstance(spec.vehicle, Slider)
        self._reflex = reflex_proximities(spec).repeat(STOP + 1, axis=0) if reflex and steers else None
        self._frames, self._commands, self._speed_input, self.passed_input = (
            self.obs[:, part] for part in spec.parts.values()
        )

    @property
    def dead(self) -> Bools:
        """(cars, channels)."""
        return self.observer.dead

    @property
    def gear(self) -> Ints:
        return self._row // (STOP + 1)

    @property
    def blocked(self) -> Bools:
        """The cars whose forward motion the reflex withholds."""
        return self.blocked_for > REFLEX_SCANS

    def restart(self, cars: Ints | slice = slice(None)) -> None:
        """Forget the past of these cars."""
        self.observer.restart(cars)
        self.obs[cars] = self._row[cars] = self.blocked_for[cars] = 0

    def observe(self, scan_m: Floats) -> Floats:
        """Take a (cars, channels) scan. The observation returned is overwritten by the next call."""
        observer = self.observer
        observer.update(scan_m)
        if self._any_blind or not observer.all_known:
            self.blind[:] = too_blind(observer.dead, self._stop_weights)
            self._any_blind = bool(self.blind.any())
        if not self._plain:
            newest = observer.proximity
            for _ in range(self.spec.observation.power // 2):
                newest = np.square(newest)
            _push(self._frames, newest)
        if self._reflex is not None:
            close = observer.proximity > self._reflex.take(self._row, axis=0)
            if self._any_close or np.count_nonzero(close):
                self.blocked_for[:] = NEXT_REFLEX_COUNT[self.blocked_for, close.any(axis=1).view(np.uint8)]
                self._any_close = bool(np.count_nonzero(self.blocked_for))
        return self.obs

    def command(self, actions: Ints) -> tuple[Ints, Shorts]:
        """Guard the policy's actions (0 to 4, or STOP). Returns those to send, and their (cars, 3) velocities."""
        if self._any_blind:
            actions = np.where(self.blind, STOP, actions)
        rows = actions
        if self._geared:
            rows = self._row + actions
            self._next_row.take(rows, out=self._row, mode="clip")
        velocity = self._velocity.take(rows, axis=0)
        if self._commands.size:
            _push(self._commands, _ONE_HOT.take(actions, axis=0))
        if self._speed_input.size:
            self._speed_input[:, 0] = self._speed.take(rows)
        if self._any_close and np.count_nonzero(blocked := self.blocked):
            velocity[blocked, 0] = self._row[blocked] = self._speed_input[blocked] = 0
        return actions, velocity

    def state(self) -> dict[str, Array]:
        """All that the pilot remembers, with cars along the first axis."""
        return {
            "proximity": self.observer.proximity,
            "unknown_for": self.observer.unknown_for,
            "obs": self.obs,
            "blind": self.blind,
            "blocked_for": self.blocked_for,
            "row": self._row,
        }

    def restore(self, state: dict[str, Array]) -> None:
        for name, array in self.state().items():
            array[...] = state[name]
        self.observer.all_known = False
        self._any_blind, self._any_close = bool(self.blind.any()), bool(self.blocked_for.any())


def _push(history: Floats, newest: Floats) -> None:
    width = newest.shape[1]
    history[:, width:] = history[:, :-width]
    history[:, :width] = newest
