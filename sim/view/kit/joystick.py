"""The keys and a gamepad's stick, as one wish."""

import math
from contextlib import suppress

import pygame

from ...pilot.assist import LET_GO, Wish, wish_of

DEAD_ZONE = 0.2  # A stick at rest is seldom at zero.
STEERING_KEYS = "← ↑ ↓ →", "or WASD, or a pad: steer"
SCREENSHOT_KEY = "F12"  # S is for backing up.
_PUSHES = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), (1, 0)),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), (-1, 0)),
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), (0, -1)),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), (0, 1)),
}
_ACROSS, _DOWN = 0, 1  # The axes of a pad's first stick.


class Joystick:
    """Give it every event. Only a window that has the focus steers, since only that one hears the emergency stop."""

    def __init__(self) -> None:
        pygame.joystick.init()  # Each pad that is there already is then announced, like one that comes later.
        self._focused = False
        self._keys: set[int] = set()
        self._pads: dict[int, pygame.joystick.JoystickType] = {}  # A pad is silent unless it is kept open.
        self._sticks: dict[int, list[float]] = {}

    @property
    def wish(self) -> Wish:
        """The keys go before any pad."""
        if pushes := {_PUSHES[key] for key in self._keys}:
            return wish_of(*map(sum, zip(*pushes, strict=True)))
        return next((wish_of(-stick[_DOWN], stick[_ACROSS]) for stick in self._sticks.values() if any(stick)), LET_GO)

    def handle(self, event: pygame.Event) -> None:
        match event.type:
            case pygame.KEYDOWN if self._focused and event.key in _PUSHES:
                self._keys.add(event.key)
            case pygame.KEYUP:
                self._keys.discard(event.key)
            case pygame.JOYAXISMOTION if self._focused and event.axis in (_ACROSS, _DOWN):
                beyond = min(max(abs(event.value) - DEAD_ZONE, 0) / (1 - DEAD_ZONE), 1)
                self._sticks.setdefault(event.instance_id, [0, 0])[event.axis] = math.copysign(beyond, event.value)
            case pygame.JOYDEVICEADDED:
                with suppress(pygame.error):  # It may be gone again already.
                    pad = pygame.joystick.Joystick(event.device_index)
                    self._pads[pad.get_instance_id()] = pad
            case pygame.JOYDEVICEREMOVED:
                self._pads.pop(event.instance_id, None)
                self._sticks.pop(event.instance_id, None)
            case pygame.WINDOWFOCUSGAINED:
                self._focused = True
            case pygame.WINDOWFOCUSLOST:
                self._focused, self._keys, self._sticks = False, set(), {}
