import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.sim import load_config
from raydrive.sim.pilot import STOP, Pilot, Spec, best_actions

CLASSIC = Spec.of(load_config("classic", {"guard.hold_s": 0.15}))
ROVER = Spec.of(load_config("rover"))


def scan(changes=(), rest=np.inf):
    ranges = np.full((1, 16), rest, np.float32)
    for channel, value in dict(changes).items():
        ranges[0, channel] = value
    return ranges


def channel_by_the_rules(readings):
    """One channel of `classic`, in plain Python: 1.8 m of range, 0.3 m at least, and three scans of grace."""
    distance, unknown_for = np.inf, 3
    for reading in readings:
        if reading >= 0.3:
            distance, unknown_for = reading, 0
        elif reading < 0.3 and distance <= 0.35:
            distance, unknown_for = 0.3, 0
        else:
            unknown_for += 1
            distance = distance if unknown_for <= 3 else np.inf
        yield max(1 - distance / 1.8, 0), unknown_for > 3


@given(st.lists(st.sampled_from([np.nan, np.inf, -np.inf, 0, 0.1, 0.3, 0.32, 0.4, 0.9, 1.8, 5]), max_size=30))
def test_observer_follows_the_rules(readings):
    pilot = Pilot(CLASSIC)
    for reading, (proximity, dead) in zip(readings, channel_by_the_rules(readings), strict=True):
        assert pilot.observe(scan({3: reading}))[0, 3] == pytest.approx(proximity, abs=1e-6)
        assert pilot.dead[0].tolist() == [dead and channel == 3 for channel in range(16)]


@pytest.mark.parametrize(
    ("spec", "dead", "stops"),
    [
        (CLASSIC, [0], True),
        (CLASSIC, [1, 2, 14, 15], False),
        (CLASSIC, [5, 6, 7, 8, 9], True),
        (ROVER, [14], True),
        (ROVER, [3, 13], False),
    ],
)
def test_guard_stops_for_the_dead_channels_that_matter_and_then_clears(spec, dead, stops):
    pilot = Pilot(spec)
    for _ in range(10):
        pilot.observe(scan(dict.fromkeys(dead, np.nan)))
    action, velocity = pilot.command(np.array([0]))
    assert (action[0] == STOP, not velocity.any()) == (stops, stops)
    pilot.observe(scan())
    assert pilot.command(np.array([0]))[0][0] == 0


def test_an_output_that_is_not_finite_means_stop():
    q = np.array([[0, 2, 1, 0, 0], [0, np.nan, 1, 0, 0], [np.inf, 0, 0, 0, 0], [0, 0, 1e30, 0, 0]], np.float32)
    assert best_actions(q).tolist() == [1, STOP, STOP, 2]
