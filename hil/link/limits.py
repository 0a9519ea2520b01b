"""Holding a board's limits against what a policy asks of it."""

import numpy as np

from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec

from ..protocol import Info, VehicleKind

NEAR_ENOUGH = 0.9  # Of the policy's fastest.
CRAWL_MM_S = 50  # Most geared motors stall below this.
WIDEST_TURNS = 3  # Times as wide as those that the policy learnt.


def check_limits(info: Info, spec: Spec, board: str) -> str | None:
    """Refuse limits under which the policy cannot work. Returns a notice if they slow it."""
    forward, right, turn = np.abs(spec.table.velocity).max(axis=(0, 1)).tolist()
    notices, speed_share = [], min(info.limits[0] / max(forward, 1), 1)
    if speed_share < NEAR_ENOUGH:
        limit_m_s, top_m_s = info.limits[0] / 1000, forward / 1000
        capped = f"{board} is limited to {limit_m_s:g} m/s, and the policy drives at up to {top_m_s:g} m/s"
        if info.limits[0] < min(CRAWL_MM_S, forward / 4):
            raise InputError(
                f"{capped}, so it would hardly move. Raise the limit, as `raydrive firmware --max-speed` does. "
                "An Info gives it in mm/s."
            )
        notices.append(f"{capped}, so it will be slower than in training.")
    # A two-wheeled board turns where a slider's policy asks it to move sideways, at a rate of its own choosing.
    slides = info.vehicle is VehicleKind.SLIDER
    limit, wanted, unit = (info.limits[1], right, "m/s sideways") if slides else (info.limits[2], turn, "rad/s of turn")
    capped = f"{board} is limited to {limit / 1000:g} {unit}"
    if (right and not limit) or limit * WIDEST_TURNS < wanted * speed_share:
        raise InputError(f"{capped}, so it could not steer round things. Raise that limit in its firmware.")
    if limit < NEAR_ENOUGH * wanted:
        notices.append(f"{capped}, and the policy uses {wanted / 1000:g}, so it will steer more slowly.")
    return " ".join([*notices, "Raise the limit, or train for this robot."]) if notices else None
