"""`play --assist`: a person steers the simulated robot, and the reflex keeps it clear."""

from typing import Self

import numpy as np
import pygame

from ..arrays import Floats
from ..fleet import Fleet
from ..pilot import Choices, Reflex
from ..pilot.assist import LET_GO, AssistedPilot
from .cards import Choice
from .episode import DROPPED_AT_ONCE, Episode
from .kit import Chip
from .kit.joystick import SCREENSHOT_KEY, STEERING_KEYS
from .kit.palette import TEXT
from .player import Player


class AssistedFleet(Fleet):
    """Its choices are (cars, 2) wishes."""

    pilot_kind = AssistedPilot

    def _observe(self, scan_m: Floats) -> None:
        self.simulator.cars["stuck"] = 0  # A person may stay where they like.
        super()._observe(scan_m)


class AssistedEpisode(Episode):
    wish = LET_GO

    @classmethod
    def like(cls, episode: Episode) -> Self:
        return cls(episode.config, episode.q_values, episode.now.seed, 0, episode._terms, episode.task.fleet.spec)

    def restart(self, seed: int) -> None:
        if not isinstance(fleet := self.task.fleet, AssistedFleet):
            plans = fleet.simulator.plans
            self.task.fleet = AssistedFleet(self.config, spec=fleet.spec, spare_slots=DROPPED_AT_ONCE, plans=plans)
        super().restart(seed)

    def _choices(self, by_hand: int | None) -> tuple[Choices, str]:
        return np.array([self.wish]), "you"

    def _choose(self, by_hand: int | None = None) -> Choice:
        pilot = self.task.fleet.pilot
        (action,), (did,) = pilot.preview(np.array([self.wish]))
        by = "reflex" if did else "guard" if pilot.blind[0] or pilot.fault[0] else "you"
        return Choice(int(action), by, reflex=Reflex(did))


class AssistedPlayer(Player):
    """The screen must be `steered`."""

    keys = (
        STEERING_KEYS,
        ("Space", "pause"),
        ("R", "restart"),
        ("N", "next"),
        (SCREENSHOT_KEY, "screenshot"),
        ("Q", "quit"),
        ("Click", "a ray or the ground"),
    )
    episode: AssistedEpisode

    def step(self) -> None:
        assert self.screen.joystick
        self.episode.wish = self.screen.joystick.wish
        super().step()

    def press(self, key: int, typed: str) -> None:
        if key != pygame.K_s:
            super().press(pygame.K_s if key == pygame.key.key_code(SCREENSHOT_KEY) else key, typed)

    def chips(self) -> list[Chip]:
        return [Chip("assisted", TEXT), *super().chips()]
