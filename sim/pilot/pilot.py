"""The one path from a scan to a velocity, which training, every score and the live loop share."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, Bools, Doubles, Floats, Ints, Shorts, load_state
from .actions import HOLD
from .inputs import Inputs
from .nearby import Nearby
from .observer import Observer, stop_weights, too_blind
from .records import HALTED, LIFE
from .spec import Spec
from .tables import Limits, Tables

if TYPE_CHECKING:
    from .guide import Guide

Choices = Array  # An action or stop for each car, or (cars, actions) scores that rank them all.


def best_actions(q: Floats) -> Ints:
    """The greedy action for each row of `q`, or the stop that follows the actions where a value is not finite."""
    chosen: Ints = q.argmax(axis=1)
    if math.isfinite(np.vdot(q, q)):
        return chosen
    return np.where(np.isfinite(q).all(axis=1), chosen, q.shape[1])


class Pilot:
    """Observer, reflex, guard and gears for a batch of cars. Call `observe`, then `command`, once a period.

    `min_range_m` is the rig's own, if it differs from the policy's. Without `reverses`, the reflex never backs out.
    `limits` are a board's, if it will not carry out the whole of a command.
    After a command, `did` holds a `Reflex` for each car.
    """

    def __init__(
        self,
        spec: Spec,
        cars: int = 1,
        *,
        reflex: bool = True,
        min_range_m: float | None = None,
        reverses: bool = True,
        limits: Limits = None,
    ) -> None:
        min_range_m = spec.sensors.min_range_m if min_range_m is None else min_range_m
        self.spec, self.table, self.inputs, self.reflex = spec, spec.table, Inputs(spec), reflex and spec.steers
        self.min_range_m, self.observer = min_range_m, Observer(spec, cars, min_range_m)
        self._plain = self.inputs.size == spec.sensors.count and spec.observation.power == 1
        self.obs: Floats = self.observer.proximity if self._plain else np.zeros((cars, self.inputs.size), np.float32)
        self.parts = {name: self.obs[:, place] for name, place in self.inputs.places.items()}
        self.blind: Bools = np.zeros(cars, bool)  # Too many channels are dead, or one that matters.
        self.did: Array = np.zeros(cars, np.uint8)
        self._any_blind, self._stop_weights = False, stop_weights(spec)

        table, stop = self.table, self.table.stop
        self._row = np.zeros(cars, np.int64)  # Where the present gear starts in the flattened tables.
        self._geared = len(table.next_gear) > 1
        self.next_row: Ints = table.next_gear.ravel() * (stop + 1)
        self.velocities: Shorts = table.velocity.reshape(-1, 3)
        self.labels: Ints = np.tile(np.arange(stop + 1), len(table.next_gear))
        self.nearby: Nearby | None = None
        if spec.steers:
            self.nearby = Nearby(
                spec, cars, Tables.of(spec, min_range_m, reflex=reflex, reverses=reverses, limits=limits)
            )
            tables = self.nearby.tables
            self.next_row = np.append(self.next_row, np.zeros(len(tables.labels), np.int64))
            self.velocities = np.concatenate([self.velocities, tables.manoeuvres])
            self.labels = np.append(self.labels, tables.labels)
        self.guide: Guide | None = None
        if self.nearby and spec.goal:
            from . import guide  # It brings Numba.

            self.guide = guide.Guide(spec, cars, self.nearby)
        self.like_usual, self.on_the_wire = table.like_usual, table.on_the_wire
        self._likeness, self._one_hot = table.likeness, np.eye(stop + 1, stop, dtype=np.float32)
        speeds = self.velocities[:, 0] / max(np.abs(table.velocity[..., 0]).max(), 1)
        self.speeds: Floats = speeds.clip(-1 if table.velocity[..., 0].min() < 0 else 0, 1).astype(np.float32)

    @property
    def dead(self) -> Bools:
        """(cars, channels)."""
        return self.observer.dead

    @property
    def gear(self) -> Ints:
        return self._row // (self.table.stop + 1)

    @property
    def fault(self) -> Array:
        """A `Fault` for each car. While there is one, the guard holds it stopped."""
        return self.nearby.memories["fault"] if self.nearby else np.zeros(len(self.did), np.int16)

    def points_m(self, car: int) -> Doubles:
        """The nearby points, as (points, [ahead, right]) from the centre of the body."""
        if self.nearby is None:
            return np.empty((0, 2))
        points = self.nearby.points[car]
        return np.asarray(points[:LIFE, points[LIFE] > 0].T * self.nearby.tables.unit_m)

    def for_the_wire(self, actions: Ints) -> Ints:
        """The last command's actions in the protocol's terms. Waiting for an obstacle is no stop, which would latch."""
        return np.where(self.did == HALTED, HOLD, self.on_the_wire.take(actions))

    def withhold(self) -> None:
        """Say that the motors were not given the last command, so that no motion is expected of it."""
        if self.nearby:
            self.nearby.withhold()

    def restart(self, cars: Ints | slice = slice(None)) -> None:
        """Forget the past of these cars."""
        self.observer.restart(cars)
        self.obs[cars] = self._row[cars] = self.did[cars] = 0
        if self.nearby:
            self.nearby.restart(cars)
        if self.guide:
            self.guide.restart(cars)

    def observe(self, scan_m: Floats) -> Floats:
        """Take a (cars, channels) scan. The observation returned is overwritten by the next call."""
        observer = self.observer
        observer.update(scan_m)
        if self._any_blind or not observer.all_known:
            self.blind[:] = too_blind(observer.dead, self._stop_weights)
            self._any_blind = bool(self.blind.any())
        if not self._plain and self.spec.observation.frames:
            newest = observer.proximity
            for _ in range(self.spec.observation.power // 2):
                newest = np.square(newest)
            _push(self.parts["proximities"], newest)
        if self.nearby:
            self.nearby.observe(scan_m, observer.unknown_for, self.obs)
        return self.obs

    def command(self, choices: Choices) -> tuple[Ints, Shorts]:
        """Returns the actions to send, and their (cars, 3) velocities.

        For a manoeuvre of the reflex's own, the action is only the one that it is most like.
        """
        if self.nearby:
            scores = choices if choices.ndim == 2 else self._likeness.take(choices, axis=0)
            halted = self.blind | self.guide.halted if self.guide else self.blind
            rows = self.nearby.command(scores, halted, self.reflex, self._row, self.did)
            actions = self.labels.take(rows)
        else:
            actions = best_actions(choices) if choices.ndim == 2 else choices
            if self._any_blind:
                actions = np.where(self.blind, self.table.stop, actions)
            rows = self._row + actions if self._geared else actions
        if not self._plain:
            if self.spec.observation.commands:
                _push(self.parts["commands"], self._one_hot.take(actions, axis=0))
            if self.spec.observation.speed:
                self.parts["speed"][:, 0] = self.speeds.take(rows)
        velocity = self.velocities.take(rows, axis=0)
        if self._geared or self.nearby:
            self.next_row.take(rows, out=self._row, mode="clip")
        return actions, velocity

    def preview(self, choices: Choices) -> tuple[Ints, Array]:
        """The actions that `command` would send, and what the reflex would do. Nothing is changed."""
        before = {name: array.copy() for name, array in self.state().items()}
        actions, did = self.command(choices)[0], self.did.copy()
        load_state(self.state(), before)
        return actions, did

    def state(self) -> dict[str, Array]:
        """All that the pilot remembers, with cars along the first axis."""
        observer = self.observer
        state: dict[str, Array] = {
            "proximity": observer.proximity,
            "unknown_for": observer.unknown_for,
            "obs": self.obs,
        }
        return (
            state
            | {"blind": self.blind, "row": self._row, "did": self.did}
            | (self.nearby.state if self.nearby else {})
            | ({"guides": self.guide.records, "halted": self.guide.halted} if self.guide else {})
        )

    def restored(self) -> None:
        """Call this after writing to the arrays of `state`."""
        self.observer.all_known, self._any_blind = False, bool(self.blind.any())


def _push(history: Floats, newest: Floats) -> None:
    width = newest.shape[1]
    history[:, width:] = history[:, :-width]
    history[:, :width] = newest
