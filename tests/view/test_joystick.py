"""From events to a wish. test_windows.py has real keys in real windows."""

import pygame
import pytest

from raydrive.sim.view.kit.joystick import Joystick


def after(*events):
    joystick = Joystick()
    for event in (pygame.Event(pygame.WINDOWFOCUSGAINED), *events):
        joystick.handle(event)
    return joystick.wish


def key(name, kind=pygame.KEYDOWN):
    return pygame.Event(kind, key=getattr(pygame, f"K_{name}"))


def stick(axis, value):
    return pygame.Event(pygame.JOYAXISMOTION, instance_id=7, axis=axis, value=value)


LOST, GAINED = pygame.Event(pygame.WINDOWFOCUSLOST), pygame.Event(pygame.WINDOWFOCUSGAINED)


@pytest.mark.parametrize(
    ("events", "wish"),
    [
        ([key("UP"), key("w"), key("LEFT")], (1, -1)),
        ([key("s"), key("d")], (-1, 1)),
        ([key("UP"), key("DOWN")], (0, 0)),
        ([stick(1, -1.00003), stick(0, 0.6)], (1, 0.5)),
        ([stick(1, 0.15), stick(0, -0.15), stick(2, -1)], (0, 0)),
        ([stick(1, -1), key("a")], (0, -1)),
    ],
)
def test_keys_and_sticks(events, wish):
    assert after(*events) == wish


@pytest.mark.parametrize(
    ("push", "stop"),
    [
        (key("UP"), [key("UP", pygame.KEYUP)]),
        (stick(1, -1), [stick(1, 0.05)]),
        (stick(1, -1), [pygame.Event(pygame.JOYDEVICEREMOVED, instance_id=7)]),
        (key("UP"), [LOST]),
        (stick(1, -1), [LOST, stick(1, -0.9)]),
        (stick(1, -1), [LOST, GAINED]),
    ],
)
def test_what_counts_as_letting_go(push, stop):
    assert (after(push), after(push, *stop)) == ((1, 0), (0, 0))
