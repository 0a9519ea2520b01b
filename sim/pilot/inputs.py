"""The network's inputs, as named parts. Gymnasium's spaces, mirroring, quantising and the C all follow from these."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints
from .spec import Spec

# Of the part `motion`: the speed and the turn that the motors should have reached, those last commanded, and a
# running mean of the turn, by which a policy can notice that it circles.
MOTION_SIGNS = (1, -1, 1, -1, -1)
# Of the part `goal`: the direction, ahead and to the right, of a nearer and a further point to make for, the nearness
# of the goal, and 1 if those points lie on a route. With no route, both are the goal itself.
GOAL_SIGNS = (1, -1, 1, -1, 1, 1)
# Of the part `glance`: how soon one is due, how far and to which side it has got, and the side of the last turn.
GLANCE_SIGNS = (1, -1, -1)
TRAVEL_S = (3, 12, 50)  # The part `travel` has a mean velocity, ahead and to the right, over each of these times.


class Part(NamedTuple):
    """One or more entries of the same shape, newest first. Every value lies between `low` and 1."""

    name: str
    entries: int
    width: int
    image: Ints | None  # For each place in an entry, the one that holds its mirror image, if there is one.
    sign: tuple[int, ...] | int = 1  # What a mirror multiplies each place by.
    low: int = 0  # Or -1.

    @property
    def size(self) -> int:
        return self.entries * self.width


class Mirror(NamedTuple):
    """With left and right swapped: the input that takes each one's place, its sign, and likewise each action."""

    inputs: Ints
    signs: Floats
    actions: Ints


def _declare(spec: Spec) -> Iterator[Part]:
    wanted, table, itself = spec.observation, spec.table, np.arange(1)
    yield Part("proximities", wanted.frames, spec.sensors.count, twin_sensors(spec))
    yield Part("commands", wanted.commands, table.stop, table.mirrored)
    yield Part("speed", wanted.speed, 1, itself, low=-int(table.velocity[..., 0].min() < 0))
    yield Part("points", 1, wanted.points, -np.arange(wanted.points) % max(wanted.points, 1))
    yield Part("motion", wanted.motion, len(MOTION_SIGNS), np.arange(len(MOTION_SIGNS)), MOTION_SIGNS, low=-1)
    yield Part("travel", wanted.travel * len(TRAVEL_S), 2, np.arange(2), (1, -1), low=-1)
    yield Part("glance", wanted.glance, len(GLANCE_SIGNS), np.arange(len(GLANCE_SIGNS)), GLANCE_SIGNS, low=-1)
    yield Part("goal", spec.goal is not None, len(GOAL_SIGNS), np.arange(len(GOAL_SIGNS)), GOAL_SIGNS, low=-1)
    yield Part("passed", wanted.passed, 1, itself)


class Inputs:
    """`places` says where each part lies. One that the policy does without is an empty slice."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self.size = spec, 0
        self.places: dict[str, slice] = {}
        self.parts: list[Part] = []
        for part in _declare(spec):
            self.places[part.name] = slice(self.size, self.size + part.size)
            self.size += part.size
            self.parts += [part] * (part.size > 0)

    @property
    def spans(self) -> dict[str, list[int]]:
        """The start and the end of each part, as a policy's file gives them."""
        return {part.name: [self.places[part.name].start, self.places[part.name].stop] for part in self.parts}

    @property
    def low(self) -> Floats:
        return np.concatenate([np.full(part.size, part.low, np.float32) for part in self.parts])

    @property
    def mirror(self) -> Mirror | None:
        """None unless every sensor and every action has a twin on the other side, or is its own."""
        actions, order, signs = self._spec.table.mirrored, np.arange(self.size), np.ones(self.size, np.float32)
        if actions is None or any(part.image is None for part in self.parts):
            return None
        for part in self.parts:
            place = self.places[part.name]
            order[place] = order[place].reshape(-1, part.width)[:, part.image].ravel()
            signs[place].reshape(-1, part.width)[:] = part.sign
        return Mirror(order, signs, actions)


def twin_sensors(spec: Spec) -> Array | None:
    angles = np.radians(spec.sensors.angles_deg)
    rays = np.column_stack([spec.sensors.mounts_m, np.sin(angles), np.cos(angles)])
    misfit = np.abs(rays[:, None] - rays * [-1, 1, -1, 1]).max(axis=2)
    twins: Array = misfit.argmin(axis=1)
    return twins if misfit.min(axis=1).max() <= 1e-3 and (twins[twins] == np.arange(len(twins))).all() else None
