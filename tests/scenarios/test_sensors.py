import numpy as np
import pytest

from raydrive.sim.config import load_config
from raydrive.sim.world import Simulator
from support.scenes import hold, place, scenario

EMPTY_ROOM = {"kind": "room", "width_m": 2.0, "length_m": 2.0, "furniture_per_m2": 0}


def in_a_box(cars=100, heading=0.0, **sensors):
    """Four sensors, each a metre from a wall."""
    simulator = Simulator(scenario(course=EMPTY_ROOM, sensors={"count": 4} | sensors), cars)
    simulator.reset(np.arange(cars))
    place(simulator, 1.0, 1.0, heading)
    return simulator


def test_noise_has_the_stated_spread():
    scans = hold(in_a_box(noise_m=0.03), steps=50)
    assert (scans.mean(), scans.std()) == pytest.approx((1, 0.03), abs=0.001)


def test_dropouts_spikes_and_failures_come_at_the_stated_rates():
    scans = hold(in_a_box(dropout_share=0.1, spike_share=0.2, unknown_share=0.05), steps=100)
    spikes = scans[np.isfinite(scans) & ~np.isclose(scans, 1)]
    shares = np.isinf(scans).mean(), spikes.size / scans.size, np.isnan(scans).mean()
    assert shares == pytest.approx((0.1, 0.2, 0.05), abs=0.007)
    assert np.quantile(spikes, [0.1, 0.5, 0.9]) == pytest.approx([0.18, 0.9, 1.62], abs=0.03)


def test_a_span_is_drawn_once_for_each_episode():
    spreads = hold(in_a_box(noise_m=[0.01, 0.05]), steps=300).std(axis=(0, 2))
    assert np.quantile(spreads, [0, 0.5, 1]) == pytest.approx([0.01, 0.03, 0.05], abs=0.005)


def test_a_stuck_channel_repeats_its_first_reading():
    simulator = in_a_box(500, stuck_share=0.25)
    first, scans = simulator.scan.copy(), hold(simulator, forward=100, turn=500, steps=5)
    assert (scans == first).all(axis=0).mean() == pytest.approx(0.25, abs=0.03)


def test_dead_channels_spare_the_guarded_sector_unless_named():
    dead = np.isnan(hold(in_a_box(1000, dead_share=0.3, dead=[2]), steps=3))
    assert (dead == dead[0]).all()
    assert dead[0].mean(axis=0) == pytest.approx([0, 0.3, 1, 0.3], abs=0.04)


def test_dead_channels_are_drawn_again_after_a_while():
    dead = np.isnan(hold(in_a_box(dead_share=0.5, dead_s=0.55), steps=8))
    assert np.diff(dead, axis=0).any(axis=(1, 2)).tolist() == [False] * 4 + [True] + [False] * 2


@pytest.mark.parametrize(("grazing_deg", "heard"), [(39, False), (41, True)])
def test_an_echo_is_lost_at_a_shallow_angle(grazing_deg, heard):
    simulator = in_a_box(1, echo_limit_deg=40)
    place(simulator, 1.5, 0.5, np.radians(grazing_deg))
    expected = 0.5 / np.sin(np.radians(grazing_deg)) if heard else np.inf
    assert hold(simulator)[0, 0, 0] == pytest.approx(expected, abs=0.001)


def test_a_beam_reads_the_nearest_surface_within_it():
    assert hold(in_a_box(1, np.radians(30), beam_deg=40))[0, 0] == pytest.approx(1 / np.cos(np.radians(10)), abs=0.001)


def test_groups_are_refreshed_in_turn():
    scans = hold(in_a_box(groups=4, refresh_s=0.4, noise_m=0.1), steps=41)[4:]
    fresh = np.diff(scans, axis=0).any(axis=1)
    assert (fresh.sum(axis=1) == 1).all()
    assert (np.diff(fresh.argmax(axis=1)) % 4 == 1).all()


def test_a_scan_arrives_late():
    prompt, late = (hold(in_a_box(1, delay_s=delay_s), forward=300, steps=10) for delay_s in (0, 0.3))
    np.testing.assert_array_equal(late[3:], prompt[:-3])


@pytest.mark.parametrize("name", ["tof", "hc-sr04", "ld06"])
def test_a_sensor_preset_replaces_the_faults_and_yields_to_the_user(name):
    sensors = load_config("rover", [f"sensors.extends={name}", "sensors.count=6"]).sensors
    assert sensors.count == 6 and sensors.beam_deg > 0 and sensors.dropout_share != 0.05
