"""What a score hides: how a driver drives, and how its episodes go wrong."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from raydrive.sim.config import Config, Corridor, Room, Slider
from raydrive.sim.world import Outcome

from .rollout import Episodes

MOST_SEEDS = 100
LEAST_S = 10.0  # A shorter episode shows no habit.
DITHERING_SHARE = 0.25  # Of decisions undo the one before.
CIRCLING_LAPS, CIRCLING_DEG_S = 3, 20.0  # Net turning. A lap of a room takes far longer than 18 s.
STALLING_SHARE = 0.25  # Of the top speed.
NAMED_FROM = 0.1  # A habit is named when this share of episodes shows it.


@dataclass(frozen=True)
class Habits:
    """`circling`, `dithering` and `stalling` are shares of the episodes."""

    reversals_per_s: float
    swerves_per_s: float  # Changes of the side that it steers to.
    hit: dict[str, int]
    circling: float
    dithering: float
    stalling: float
    habits: list[str]
    crash_seeds: list[int]  # The earliest crashes first.
    stuck_seeds: list[int]

    @classmethod
    def of(cls, played: Episodes, config: Config) -> Self:
        seconds, vehicle, turned_deg = played["seconds"], config.vehicle, np.abs(played["turned_deg"])
        top_m_s = vehicle.forward_m_s if isinstance(vehicle, Slider) else vehicle.max_speed_m_s
        stalls = played["distance_m"] < STALLING_SHARE * top_m_s * seconds
        circles = (turned_deg > 360 * CIRCLING_LAPS) & (turned_deg > CIRCLING_DEG_S * seconds)
        shown = {
            "circling": circles,
            "dithering": played["reversals"] > DITHERING_SHARE * seconds / config.episode.period_s,
            # A road moves on by itself, so a car on it cannot stall.
            "stalling": stalls & ~circles & isinstance(config.course, Corridor | Room),
        }
        shares = {name: float(np.mean(episodes & (seconds >= LEAST_S))) for name, episodes in shown.items()}
        crashes = np.sort(played[played["crashed"]], order=["seconds", "seed"])
        return cls(
            reversals_per_s=float(played["reversals"].sum() / seconds.sum()),
            swerves_per_s=float(played["swerves"].sum() / seconds.sum()),
            hit={kind.name.lower(): int(sum(crashes["outcome"] == kind)) for kind in (Outcome.WALL, Outcome.OBSTACLE)},
            habits=[name for name, share in shares.items() if share >= NAMED_FROM],
            crash_seeds=crashes["seed"][:MOST_SEEDS].tolist(),
            stuck_seeds=played["seed"][played["stuck"]][:MOST_SEEDS].tolist(),
            **shares,
        )
