"""The tree of a robot's coordinate frames, as /tf and /tf_static tell it."""

import math
from typing import Any, NamedTuple

import numpy as np

from raydrive.sim.arrays import Doubles

from ..protocol import Pose

Message = Any  # One of the classes that rosbags makes from ROS's definitions.
MAX_FRAMES = 10_000


class Placement(NamedTuple):
    matrix: Doubles  # 4 by 4. It takes points of one frame into another.
    heard_s: float  # When the oldest of the transforms in it came. A static one never ages.


def frame_name(name: str) -> str:
    """ROS 1 wrote a slash before some."""
    return name.lstrip("/")


def matrix_of(place: Message, turn: Message) -> Doubles:
    """From a vector and a quaternion. As in ROS, one that was left as zeros is no turn."""
    x, y, z, w = turn.x, turn.y, turn.z, turn.w
    s = 2 / (x * x + y * y + z * z + w * w or 1)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), place.x],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), place.y],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), place.z],
            [0, 0, 0, 1],
        ]
    )


def on_the_floor(matrix: Doubles) -> Pose | None:
    """None if it is not finite."""
    pose = matrix.item(0, 3), matrix.item(1, 3), math.atan2(matrix.item(1, 0), matrix.item(0, 0))
    return pose if math.isfinite(sum(pose)) else None


class Frames:
    """Only the newest transform of each frame is kept, since the clocks of a robot's computers differ."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Message, float]] = {}

    @property
    def names(self) -> list[str]:
        return sorted({*self._parents, *(parent for parent, _, _ in self._parents.values())})

    def hear(self, message: Message, heard_s: float = math.inf) -> None:
        for each in message.transforms:
            if (child := frame_name(each.child_frame_id)) in self._parents or len(self._parents) < MAX_FRAMES:
                self._parents[child] = frame_name(each.header.frame_id), each.transform, heard_s

    def lineage(self, frame: str) -> list[str]:
        """It, its parent, and so on to the root."""
        line = {frame: None}
        while frame in self._parents and (frame := self._parents[frame][0]) not in line:
            line[frame] = None
        return list(line)

    def find(self, frame: str, within: str) -> Placement | None:
        """None unless the two are joined."""
        up, down = self.lineage(frame), self.lineage(within)
        if (shared := next((name for name in up if name in down), None)) is None:
            return None
        there, here = self._climb(up[: up.index(shared)]), self._climb(down[: down.index(shared)])
        if not np.isfinite(there.matrix + here.matrix).all():
            return None
        matrix = there.matrix if shared == within else np.linalg.inv(here.matrix) @ there.matrix
        return Placement(matrix, min(there.heard_s, here.heard_s))

    def _climb(self, frames: list[str]) -> Placement:
        matrix, oldest_s = np.eye(4), math.inf
        for _, transform, heard_s in map(self._parents.__getitem__, frames):
            matrix, oldest_s = matrix_of(transform.translation, transform.rotation) @ matrix, min(oldest_s, heard_s)
        return Placement(matrix, oldest_s)
