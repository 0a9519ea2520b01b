"""What a run did."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from raydrive.sim.pilot import ACTIONS, Reflex

MAX_DIFFERENCES = 100


@dataclass
class Report:
    frames: int = 0  # Scans received; for a lidar, packets.
    bad_frames: int = 0
    steps: int = 0  # Scans decided on.
    stops: int = 0  # By the guard, by a latch, or for want of a scan. A wait for an obstacle is in `reflex`.
    actions: list[int] = field(default_factory=lambda: [0] * len(ACTIONS))  # As decided, armed or not.
    action_names: tuple[str, ...] = ACTIONS
    # How often the reflex overruled the policy in each way,
    reflex: dict[str, int] = field(default_factory=lambda: {way.name.lower(): 0 for way in Reflex if way})
    filtered_share: float = 0.0  # and in what share of the steps.
    fault: str | None = None  # The last that the guard found: frozen or stalled.
    latency_us: dict[str, float | None] = field(default_factory=dict)  # From a scan's bytes to its command's.
    assisted: bool = False  # A person steered. The steps in which they had let go are among the `stops`.
    armed: bool = False
    latched_by: str | None = None  # What held the motors stopped at the end.
    reconnects: int = 0
    dead_channels: list[int] = field(default_factory=list)  # In the policy's layout, at any time.
    passed: int | None = None  # These three come only from a simulated world.
    outcome: str | None = None
    crashed: bool = False
    differed: int | None = None  # On a recording: how many actions were not the recorded ones,
    differences: list[dict[str, float]] = field(default_factory=list)  # and the first of those.
    recorded_names: tuple[str, ...] = ()  # Of the recording's own actions.
    # The rest are for a policy that takes a goal. Places are in the frame of the goals.
    status: str | None = None  # driving, arrived, stuck or stopped,
    reason: str | None = None  # and why.
    failed: bool = False  # It is stuck, its odometry cannot be trusted, or its episode ended on the way.
    goals_reached: int = 0
    goals_left: list[tuple[float, float]] = field(default_factory=list)
    pose: tuple[float, float, float] | None = None  # The last, as (x_m, y_m, yaw_rad).
    dead_reckoning: bool = False
    true_pose: tuple[float, float, float] | None = None  # Only from the simulator.


def percentiles(values: Collection[float], scale: float) -> dict[str, float | None]:
    if not values:
        return {"p50": None, "p99": None}
    ordered = np.sort(np.fromiter(values, float))
    return {f"p{rank}": round(scale * float(ordered[len(ordered) * rank // 100]), 2) for rank in (50, 99)}
