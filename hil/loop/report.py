"""What a run did."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from raydrive.sim.pilot import ACTIONS

MAX_DIFFERENCES = 100


@dataclass
class Report:
    frames: int = 0  # Scans received; for a lidar, packets.
    bad_frames: int = 0
    steps: int = 0  # Scans decided on.
    stops: int = 0  # Decisions that were a stop, and stops sent for want of a scan.
    actions: list[int] = field(default_factory=lambda: [0] * len(ACTIONS))  # As decided, armed or not.
    latency_us: dict[str, float | None] = field(default_factory=dict)  # From a scan's bytes to its command's.
    armed: bool = False
    latched_by: str | None = None  # What held the motors stopped at the end.
    reconnects: int = 0
    dead_channels: list[int] = field(default_factory=list)  # In the policy's layout, at any time.
    passed: int | None = None  # These three come only from a simulated world.
    outcome: str | None = None
    crashed: bool = False
    differed: int | None = None  # On a recording: how many actions were not the recorded ones,
    differences: list[dict[str, float]] = field(default_factory=list)  # and the first of those.


def percentiles(values: Collection[float], scale: float) -> dict[str, float | None]:
    if not values:
        return {"p50": None, "p99": None}
    ordered = np.sort(np.fromiter(values, float))
    return {f"p{rank}": round(scale * float(ordered[len(ordered) * rank // 100]), 2) for rank in (50, 99)}
