"""`watch` for a policy that takes a goal: a click sets it."""

import pygame

from ..errors import InputError
from .player import Player


class GuidedPlayer(Player):
    keys = (*Player.keys[:-1], ("Click", "new goal"), ("Right click", "ray or box"))
    meddling_button = pygame.BUTTON_RIGHT

    def _handle(self, event: pygame.Event, scale: float) -> None:
        super()._handle(event, scale)
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT and self._mouse:
            camera = self.dashboard.stage.camera
            try:
                if camera.view.collidepoint(self._mouse):
                    self.episode.go_to(complex(*camera.place(self._mouse)))
            except InputError as error:
                self.tell(str(error))
