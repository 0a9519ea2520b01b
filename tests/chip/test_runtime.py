"""The compiled C against the Python reference."""

import re

import numpy as np
import pytest

from raydrive.agent.quantise import Reference, for_chip, leads_of
from raydrive.sim.config import Observation, with_overrides
from raydrive.sim.fleet import Fleet
from raydrive.sim.millimetres import CLEAR_MM, UNKNOWN_MM, to_millimetres
from raydrive.sim.pilot import STOP
from raydrive.sim.world import Simulator
from support.chip import CompiledPolicy, chip_of, untrained, write_export

FAULTS = {
    "sensors.unknown_share": [0.0, 0.45],
    "sensors.spike_share": [0.0, 0.1],
    "sensors.dropout_share": [0.0, 0.1],
    "sensors.dead_share": [0.0, 0.3],
    "sensors.dead_s": 1.0,
    "sensors.stuck_share": [0.0, 0.05],
}
EVERY_PART = {"observation.points": 12} | {f"observation.{name}": True for name in ("motion", "travel", "glance")}
TABLE = [[1, 0], [0.5, -1], [0.5, 1], [-0.5, 0], [0, -1], [0, 1], [0, 0]]
ODD_SHAPES = [
    ("classic", {"sensors.count": 1, "guard.hold_s": 0, "guard.near_m": 0}, [1]),
    (
        "car",
        {"sensors.count": 5, "observation.frames": 3, "observation.commands": 2, "observation.power": 2},
        [7, 30, 3],
    ),
    (
        "car",
        {"sensors.count": 72, "sensors.range_m": 12.3456, "observation.frames": 1, "observation.power": 4},
        [270, 9],
    ),
    ("rover-sonar", EVERY_PART | {"vehicle.actions": TABLE, "vehicle.lag_s": 0.3, "sensors.delay_s": 0.2}, [16]),
    ("rover", EVERY_PART | {"vehicle.width_m": 0.2, "vehicle.length_m": 0.3, "sensors.angles_deg": [0, 40, -40]}, [8]),
    ("home", {"guard.leeway_s": 2}, [24]),
    ("home", {"sensors.angles_deg": [-20, 0, 20]}, [8]),
    ("car", EVERY_PART | {"observation.frames": 0, "guard.points": 7, "vehicle.actions": TABLE[:4]}, [8]),
]


def faulty_episodes(chip, cars, steps):
    """The reference drives, and each car that crashes starts another episode. (cars, steps, channels)."""
    simulator, reference = Simulator(with_overrides(chip.policy.config, FAULTS), cars), Reference(chip, cars)
    scans = [to_millimetres(simulator.reset(np.arange(cars)))]
    for step in range(1, steps):
        velocity = reference.decide(scans[-1]).velocity
        ended = np.flatnonzero(simulator.done)
        simulator.restart(ended, ended + step * cars)
        scans.append(to_millimetres(simulator.step(velocity)))
    return np.stack(scans, axis=1)


def expected(chip, scans, min_mm, reflex, leads=None):
    reference = Reference(chip, len(scans), reflex=reflex, min_mm=min_mm)
    steps = [reference.decide(scans[:, k], None if leads is None else leads[:, k]) for k in range(scans.shape[1])]
    scores, actions, velocity = (np.stack(part, axis=1) for part in zip(*steps, strict=True))
    return scores, np.dstack([actions, velocity])


def compiled(chip, folder):
    write_export(chip, folder)
    return CompiledPolicy(folder)


@pytest.mark.parametrize(
    ("name", "reflex"), [("classic", False), ("rover", True), ("rover-sonar", True), ("car", True)]
)
def test_c_matches_the_reference_exactly_on_100_000_faulty_scans(name, reflex, tmp_path):
    chip = chip_of(name)
    scans, min_mm = faulty_episodes(chip, cars=200, steps=500), round(1000 * chip.spec.sensors.min_range_m)
    policy = compiled(chip, tmp_path)
    scores, decisions = policy.replay(scans, min_mm, reflex)
    expected_scores, expected_decisions = expected(chip, scans, min_mm, reflex)
    assert np.array_equal(scores, expected_scores) and np.array_equal(decisions, expected_decisions)
    assert policy.self_check()
    assert set(decisions[..., 0].ravel()) == set(range(STOP + 1))
    assert (scans < min_mm).any() and (scans == UNKNOWN_MM).any() and (scans == CLEAR_MM).any()
    if reflex:
        assert (decisions[decisions[..., 0] != STOP][:, 1] <= 0).any()  # A manoeuvre of the reflex's own.


@pytest.mark.parametrize(("preset", "overrides", "hidden"), ODD_SHAPES)
def test_c_matches_for_any_shape_and_on_every_threshold(preset, overrides, hidden, tmp_path):
    chip, generator, min_mm = for_chip(untrained(preset, overrides, hidden)), np.random.default_rng(1), 40
    shape = 50, 100, chip.spec.sensors.count
    edges = [0, 39, 40, 41, 89, 90, 91, chip.range_mm - 1, chip.range_mm, chip.range_mm + 1, CLEAR_MM, UNKNOWN_MM]
    anywhere = generator.integers(0, generator.choice([400, chip.range_mm], (50, 1, 1)), shape)
    scans = np.where(generator.random(shape) < generator.random((50, 1, 1)), generator.choice(edges, shape), anywhere)
    scans[generator.random(shape) < generator.random((50, 1, 1)) ** 0.3] = CLEAR_MM
    scans[:10, 30:70] = scans[:10, 30:31]  # Frozen.
    policy = compiled(chip, tmp_path)
    for found, wanted in zip(policy.replay(scans, min_mm, True), expected(chip, scans, min_mm, True), strict=True):
        assert np.array_equal(found, wanted)
    assert policy.self_check()
    driven = faulty_episodes(chip, cars=30, steps=300)
    for found, wanted in zip(policy.replay(driven, min_mm, True), expected(chip, driven, min_mm, True), strict=True):
        assert np.array_equal(found, wanted)


@pytest.mark.parametrize("name", ["goto", "jackal"])
def test_c_matches_exactly_given_the_same_steps_and_aims(name, tmp_path):
    chip, generator, cars = chip_of(name), np.random.default_rng(2), 24
    config = with_overrides(chip.policy.config, {"goal.guided_share": 0.5, "sensors.unknown_share": [0.0, 0.2]})
    fleet, seen = Fleet(config, cars), []
    fleet.reset(np.arange(cars))
    for step in range(1, 300):
        seen.append((to_millimetres(fleet.simulator.scan), leads_of(fleet.pilot)))
        ended = np.flatnonzero(fleet.simulator.done)
        fleet.step(chip.network.q_values(fleet.obs), ended, ended + step * cars)
    scans, leads = (np.stack(part, axis=1) for part in zip(*seen, strict=True))
    most = np.array([16_000, 16_000, 32_000, 1, *[30_000] * 5, 1, 1])  # Four cars get anything that a guide may say.
    wild = generator.integers(-most * [1, 1, 1, 0, 1, 1, 1, 1, 0, 0, 0], most + 1, leads[:4].shape)
    leads[:4] = wild >> generator.integers(0, 15, wild.shape) * (most > 1)
    policy, min_mm = compiled(chip, tmp_path), round(1000 * chip.spec.sensors.min_range_m)
    scores, decisions = policy.replay(scans, min_mm, True, leads)
    expected_scores, expected_decisions = expected(chip, scans, min_mm, True, leads)
    assert np.array_equal(scores, expected_scores) and np.array_equal(decisions, expected_decisions)
    assert policy.self_check()
    assert not decisions[leads[..., -1] == 0][:, 1:].any() and decisions[4:, :, 1].mean() > 50


def test_the_runtime_knows_every_part_of_an_observation():
    assert set(Observation.__struct_fields__) == {
        "frames",
        "power",
        "commands",
        "speed",
        "points",
        "motion",
        "travel",
        "glance",
        "passed",
    }


@pytest.mark.parametrize("name", ["classic", "rover"])
def test_float_c_matches_onnxruntime(name, tmp_path):
    chip = chip_of(name, float32=True)
    scans, reference = faulty_episodes(chip, cars=20, steps=200), Reference(chip, 20, reflex=False)
    policy = compiled(chip, tmp_path)
    scores, _ = policy.replay(scans, round(1000 * chip.spec.sensors.min_range_m), False)
    for step, scan in enumerate(scans.swapaxes(0, 1)):
        np.testing.assert_allclose(scores[:, step], chip.policy.q_values(reference.observe(scan)), rtol=1e-5, atol=1e-5)
        reference.pilot.command(scores[:, step].astype(np.float32))
    assert policy.self_check()


def test_float_c_stops_when_its_scores_overflow(tmp_path):
    write_export(chip_of("classic", float32=True), tmp_path)
    model = tmp_path / "rdp_model.c"
    model.write_text(re.sub(r"e[-+]0\df", "e+30f", model.read_text()))
    _, decisions = CompiledPolicy(tmp_path).replay(np.full((1, 3, 16), 900), 300, False)
    assert decisions.tolist() == [[[STOP, 0, 0, 0]] * 3]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("rdp_network.c", "128 * levels", "127 * levels"),
        ("rdp_pilot.c", "guarded_dead || dead > RDP_CHANNELS / 4", "guarded_dead && dead > RDP_CHANNELS"),
        ("rdp_pilot.c", "was_near ? pilot->min_mm : RDP_UNKNOWN", "was_near ? RDP_CLEAR : RDP_UNKNOWN"),
    ],
)
def test_the_self_check_notices_a_broken_runtime(file, old, new, tmp_path):
    write_export(chip_of("classic"), tmp_path)
    source = (tmp_path / file).read_text()
    assert old in source
    (tmp_path / file).write_text(source.replace(old, new))
    assert not CompiledPolicy(tmp_path).self_check()
