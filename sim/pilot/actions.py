"""What each action asks of the motors. The table is made from a config once, and then travels in the policy's file."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from ..arrays import Array, Floats, Ints, Shorts
from ..config import Slider, Vehicle
from ..config.fields import demand
from ..config.vehicles import MAX_GEARS

# The usual five actions, and the number of a stop beside them. The wire protocol knows no others.
ACTIONS = ("faster", "slower", "left", "right", "hold")
FASTER, SLOWER, LEFT, RIGHT, HOLD, STOP = range(6)

_Short = Annotated[int, Meta(ge=-32767, le=32767)]


class Commands(Struct, frozen=True):
    """Indexed by [gear][action], with stop last. A gear is a speed that faster and slower step through."""

    # Forward mm/s, rightward mm/s and clockwise mrad/s, exactly as on the wire.
    velocity: Annotated[tuple[tuple[tuple[_Short, _Short, _Short], ...], ...], Meta(max_length=MAX_GEARS)]
    next_gear: tuple[tuple[int, ...], ...]

    def check(self, actions: int) -> None:
        gears = len(self.velocity)
        rows = [*self.velocity, *self.next_gear]
        demand(gears == len(self.next_gear) > 0, "the commands need a velocity and a next gear for each gear")
        demand(all(len(row) == actions + 1 for row in rows), "the commands need an entry for each action, and for stop")
        demand(all(0 <= gear < gears for row in self.next_gear for gear in row), "a command leads to no gear")
        demand(not any(any(row[-1]) for row in self.velocity), "a stop must have no velocity")


def commands_of(vehicle: Vehicle) -> tuple[tuple[str, ...], Commands]:
    """The names of a vehicle's actions, and their commands."""
    names: tuple[str, ...] = ACTIONS
    if isinstance(vehicle, Slider):
        next_gear, velocity = np.zeros((1, STOP + 1), int), np.zeros((1, STOP + 1, 3))
        velocity[0, [FASTER, SLOWER], 0] = vehicle.forward_m_s, -vehicle.back_m_s
        velocity[0, [LEFT, RIGHT], 1] = -vehicle.sideways_m_s, vehicle.sideways_m_s
    elif vehicle.actions:
        top_m_s = vehicle.max_speed_m_s
        rows = [(speed * top_m_s, 0, turn * vehicle.turn_rad_s(speed * top_m_s)) for speed, turn in vehicle.actions]
        next_gear, velocity = np.zeros((1, len(rows) + 1), int), np.array([[*rows, (0, 0, 0)]])
        names = tuple(_name(forward, turn) for forward, _, turn in rows)
        names = tuple(f"{name}_{k}" if names.count(name) > 1 else name for k, name in enumerate(names))
    else:
        gears = len(vehicle.speeds_m_s)
        next_gear, velocity = np.zeros((gears, STOP + 1), int), np.zeros((gears, STOP + 1, 3))
        next_gear[:, :STOP] = np.clip(np.arange(gears)[:, None] + [1, -1, 0, 0, 0], 0, gears - 1)
        velocity[:, :STOP, 0] = np.take(vehicle.speeds_m_s, next_gear[:, :STOP])
        velocity[:, [LEFT, RIGHT], 2] = np.outer([vehicle.turn_rad_s(speed) for speed in vehicle.speeds_m_s], [-1, 1])
    whole = np.rint(1000 * velocity).astype(int).tolist()
    return names, Commands(tuple(tuple(map(tuple, gear)) for gear in whole), tuple(map(tuple, next_gear.tolist())))


def _name(forward_m_s: float, turn_rad_s: float) -> str:
    """In centimetres and degrees a second, such as ahead30_left29."""
    going = f"{'ahead' if forward_m_s > 0 else 'back'}{100 * abs(forward_m_s):.0f}" if forward_m_s else ""
    turning = f"{'right' if turn_rad_s > 0 else 'left'}{math.degrees(abs(turn_rad_s)):.0f}" if turn_rad_s else ""
    return "_".join(filter(None, (going, turning))) or "wait"


def usual_action(forward: int, turn: int) -> int:
    """Which of the five actions a velocity is most like. For a board it is only a label."""
    return SLOWER if forward < 0 else LEFT if turn < 0 else RIGHT if turn > 0 else FASTER if forward else HOLD


class ActionTable(NamedTuple):
    """The commands as arrays, and what follows from them."""

    names: tuple[str, ...]
    next_gear: Ints  # (gears, actions + 1)
    velocity: Shorts  # (gears, actions + 1, 3)

    @property
    def stop(self) -> int:
        """The number that stands for a stop. It comes after the actions, and the network has no score for it."""
        return len(self.names)

    @property
    def usual(self) -> bool:
        return self.names == ACTIONS

    @property
    def on_the_wire(self) -> Ints:
        """For each action and stop, its number in the protocol."""
        if self.usual:
            return np.arange(STOP + 1)
        return np.array([*(usual_action(forward, turn) for forward, _, turn in self.velocity[0, :-1]), STOP])

    @property
    def mirrored(self) -> Ints | None:
        """For each action, the one that does the same to the other side. None unless each has one."""
        by_action = self.velocity[:, :-1].swapaxes(0, 1).reshape(self.stop, -1, 3)
        alike = (by_action[:, None] == by_action * [1, -1, -1]).all(axis=(2, 3))
        # With a single gear, faster, slower and hold do the same, and each must be its own image.
        twins: Ints = (alike * (1 + np.eye(self.stop))).argmax(axis=1)
        return twins if alike.any(axis=1).all() else None

    @property
    def undoes(self) -> Array:
        """(before, after), stops included: whether the one action goes or turns against the other."""
        if self.usual:
            return np.equal.outer([SLOWER, FASTER, RIGHT, LEFT, -1, -1], np.arange(STOP + 1))
        signs = np.sign(self.velocity[0])
        against: Array = (signs[:, None] * signs < 0).any(axis=2)
        return against

    @property
    def likeness(self) -> Floats:
        """(action or stop, action): scores for a driver that names only one action, so the reflex can rank the rest."""
        scores = np.array([self.likeness_to(*each) for each in self._gist()] + [np.full(self.stop, np.nan)], np.float32)
        scores[np.diag_indices(self.stop)] += 1
        return scores

    def likeness_to(self, speed: float | Array, turn: float | Array) -> Floats:
        """How near each action comes to a speed and a turn, as shares of the greatest, or to each of several."""
        wanted = np.stack([speed, turn], axis=-1)[..., None, :]
        scores: Floats = -np.square(self._gist() - wanted).sum(axis=-1, dtype=np.float32)
        return scores

    @property
    def like_usual(self) -> Ints:
        """For each of the usual five and stop, the action most like it. So one script can drive with any table."""
        if self.usual:
            return np.arange(STOP + 1)
        gists = (1, 0), (0.4, 0), (0.4, -1), (0.4, 1), (0.8, 0)
        return np.array([*(self.likeness_to(*gist).argmax() for gist in gists), self.stop])

    def _gist(self) -> Array:
        if self.usual:
            return np.array([[1, 0], [-0.5, 0], [0.3, -1], [0.3, 1], [0.5, 0]])
        rows = self.velocity[0, :-1, ::2]
        shares: Array = rows / np.maximum(np.abs(rows).max(axis=0), 1)
        return shares
