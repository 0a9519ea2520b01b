from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.agent.policy import Policy
from raydrive.hil import Reading, Remote, SimSource, drive, open_replay, probe
from raydrive.hil.probing.fitting import to_toml
from raydrive.hil.protocol import Info, Outcome, Scan, State, VehicleKind, encode
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError

FIXTURE = Path(__file__).with_name("recording_v1.csv")
FIXTURE_2 = FIXTURE.with_name("recording_v2.csv")


def test_a_version_1_recording_opens():
    found = probe(open_replay(FIXTURE))
    assert (found.frames, found.bad_frames, found.angles_deg) == (3, 0, (0, 90, 270))
    assert found.ranges_m == [0.48, "clear", "unknown"]


def test_both_versions_give_the_same_rows_and_the_second_its_odometry_and_limits():
    with open_replay(FIXTURE) as old, open_replay(FIXTURE_2) as new:
        olds, news = ([source.read(0)[0] for _ in range(4)] for source in (old, new))
    assert [sample.recorded for sample in olds] == [sample.recorded for sample in news]
    assert olds[1].recorded == (2, (200, 0, -1500), True, False, False, None, None)
    np.testing.assert_array_equal(olds[3].scan_m, news[3].scan_m)
    assert (olds[1].pose, news[1].pose, news[1].measured) == (None, (0.02, 0, -0.01), (0.19, 0.1))
    assert (news[2].scan_m, news[2].pose) == (None, None)
    assert (old.motors.limits, new.motors.limits, new.rig.refresh_s) == (None, (300, 0, 1500), 0.2)


def test_a_newer_recording_is_refused(tmp_path):
    (newer := tmp_path / "newer.csv").write_text(FIXTURE.read_text().replace("\n1,", "\n3,"))
    with pytest.raises(InputError, match=r"version 3.*Upgrade"):
        open_replay(newer)


@given(st.sampled_from([FIXTURE, FIXTURE_2]), st.integers(0, 900), st.binary(max_size=4), st.booleans())
def test_a_damaged_recording_gives_rows_or_a_clear_error(tmp_path_factory, fixture, at, junk, cut):
    whole, path = fixture.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(whole[:at] + junk + (b"" if cut else whole[at + 1 :]))
    try:
        assert probe(open_replay(path)).frames <= 4
    except InputError as error:
        assert str(path) in str(error) or "--unit" in str(error)


def test_a_row_cut_short_by_a_kill_is_not_misread(tmp_path):
    header, first, second, *_ = FIXTURE.read_text().splitlines()
    (path := tmp_path / "killed.csv").write_text(f"{header}\n{first}\n{second[:-2]}")
    found = probe(open_replay(path))
    assert (found.frames, found.bad_frames) == (1, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("time_s", [1e300, -1e308, np.inf, np.nan])
def test_a_row_with_an_absurd_time_is_dropped_without_a_warning(tmp_path, time_s):
    table = pd.read_csv(FIXTURE)
    table.loc[1, "time_s"] = time_s
    table.to_csv(path := tmp_path / "absurd.csv", index=False)
    found = probe(open_replay(path))
    assert (found.frames, found.bad_frames) == (2, 1)


def test_replay_says_where_another_policy_differs(tmp_path):
    policy, first, second = Policy.load("rover"), tmp_path / "first.csv", tmp_path / "second.csv"
    recorded = drive(policy, SimSource(policy.config, 1), steps=300, record=first)
    same, other = drive(policy, open_replay(first)), drive("classic", open_replay(first), record=second)
    assert (same.actions, same.differed) == (recorded.actions, 0)
    differing = np.flatnonzero(pd.read_csv(first).action != pd.read_csv(second).action)
    assert other.differed == len(differing) > 0
    assert [place["step"] for place in other.differences] == differing[:100].tolist()

    pd.read_csv(first).to_csv(resaved := tmp_path / "re saved é.csv", sep=";", decimal=",", encoding="utf-8-sig")
    assert drive(policy, open_replay(resaved)).actions == recorded.actions
    with pytest.raises(InputError, match="already exists"):
        drive(policy, open_replay(second), record=first)
    assert len(pd.read_csv(first)) == 300


def test_a_run_with_no_reflex_that_was_stopped_and_armed_again_replays_exactly(tmp_path):
    policy, remote, paths = Policy.load("rover"), Remote(), (tmp_path / "run.csv", tmp_path / "again.csv")

    class Meddled(SimSource):
        def send(self, *command):
            super().send(*command)
            {20: remote.stop, 25: remote.arm}.get(self.frames, str)()

    drive(policy, Meddled(policy.config, 1), steps=60, reflex=False, record=paths[0], remote=remote)
    drive(policy, open_replay(paths[0]), record=paths[1])
    first, again = (pd.read_csv(path)[25:].drop(columns="latency_us") for path in paths)
    assert "latched" in paths[0].read_text()
    pd.testing.assert_frame_equal(first, again, atol=1e-4)


def test_a_raw_capture_of_a_board_replays(tmp_path):
    sensors = {"min_range_mm": 30, "max_range_mm": 2000, "angles_deg": (0, 9, 90)}
    info = Info(vehicle=VehicleKind.SLIDER, period_us=50_000, limits=(300, 0, 0), **sensors)
    ranges_m = np.array([0.5, np.inf, 0.004], np.float32)
    frames = [encode(Scan(0, seq, State.IDLE, 5, Outcome.RUNNING, 0, ranges_m)) for seq in range(5)]
    (path := tmp_path / "capture.bin").write_bytes(encode(info) + frames[0][:9] + b"".join(frames))
    found = probe(open_replay(path))
    assert (found.frames, found.bad_frames, found.rate_hz, found.ranges_m) == (5, 1, 20, [0.5, "clear", "unknown"])
    assert probe(open_replay(path, Reading(angles="even"))).angles_deg == (0, 120, 240)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not a recording"), (b"a,b\n", "no scans"), ("1,2\n".encode("utf-16"), "UTF-8"), (b"1,2\n", "--angles")],
)
def test_a_file_that_cannot_be_driven_by_says_why(tmp_path, content, cause):
    (path := tmp_path / "ranges.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        drive("classic", open_replay(path, Reading(unit="m")))


def at_rest(rng, scans=2000):
    ranges_m = np.array([0.4, 0.8, 1.1, 0.6, np.inf, np.nan]) + rng.normal(0, 0.012, (scans, 6))
    roll = rng.random(ranges_m.shape) + np.isnan(ranges_m)
    faults = [np.inf, rng.uniform(0.02, 1.8, roll.shape), np.nan]
    return np.select([roll < 0.06, roll < 0.09, roll < 0.11], faults, ranges_m)


def test_the_config_fitted_to_a_rig_at_rest_has_its_faults(tmp_path):
    np.savetxt(path := tmp_path / "rest.csv", at_rest(np.random.default_rng(0)), "%.3f", ",")
    fitted = probe(open_replay(path, Reading(unit="m", angles="even"))).config
    (config := tmp_path / "mine.toml").write_text(to_toml(fitted))
    sensors = load_config(config).sensors
    assert (sensors.angles_deg, sensors.dead) == ((0, 60, 120, 180, -120, -60), (5,))
    shares = sensors.noise_m, sensors.dropout_share, sensors.spike_share, sensors.unknown_share
    assert shares == pytest.approx((0.012, 0.06, 0.03, 0.02), rel=0.15)


def test_nothing_is_fitted_to_a_rig_that_moves(tmp_path):
    ranges_m = at_rest(np.random.default_rng(0)) + 0.15 * np.sin(np.arange(2000) / 50)[:, None]
    np.savetxt(path := tmp_path / "moving.csv", ranges_m, "%.3f", ",")
    found = probe(open_replay(path, Reading(unit="m")))
    assert (found.config, "moving" in found.no_config) == (None, True)
