from math import cos, inf, nan, radians, sin

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.agent.policy import Policy
from raydrive.hil import Rig
from raydrive.hil.beams import BeamMap, LidarMap, map_beams
from raydrive.sim.errors import InputError

SIXTEEN = [22.5 * k for k in range(16)]


def test_each_direction_takes_the_nearest_beam_of_its_sector():
    beams = BeamMap([-10, 10, 30, 90, 100, 180], SIXTEEN)
    scan = beams(np.array([2, 1, 3, nan, 4, inf], np.float32))
    np.testing.assert_equal(scan, [{0: 1, 1: 3, 4: 4, 8: inf}.get(k, nan) for k in range(16)])


def test_a_rig_that_covers_too_little_is_told_how_to_train_for_it():
    spec, twelve = Policy.load("rover").spec, [30 * k for k in range(12)]
    with pytest.raises(InputError, match=r"angles_deg=\[0,45,-45\]"):
        map_beams(Rig(3, (0, 45, 315), 0.02), spec)
    with pytest.raises(InputError, match="45, 135, -135, -45 degrees"):
        map_beams(Rig(12, twelve, 0.02), spec)
    assert not map_beams(Rig(12, twelve, 0.02, 30), spec).uncovered.any()


def post_from(place, angles_deg, post, radius_m=0.1):
    """Ranges to a round post, from `place`. Both are (ahead, right)."""
    rays = np.column_stack([np.cos(np.radians(angles_deg)), np.sin(np.radians(angles_deg))])
    offset = np.subtract(post, place)
    along = rays @ offset
    inside = radius_m**2 - (offset @ offset - along**2)
    return np.where((inside > 0) & (along > 0), along - np.sqrt(np.abs(inside)), inf).astype(np.float32)


ORIGINS = {  # [right, forward], and where each direction's sector starts, as (ahead, right).
    "ring": ([(0.12 * sin(radians(a)), 0.12 * cos(radians(a))) for a in SIXTEEN], [(0, 0)] * 16),
    "lidar": ([(0.02, 0.055)] * 16, [(0.055, 0.02)] * 16),
    "corners": ([(0.1, 0.1)] * 8 + [(-0.1, 0.1)] * 8, [(0.1, 0.1)] * 8 + [(0.1, -0.1)] * 8),
}


@given(
    st.sampled_from(list(ORIGINS)),
    st.tuples(st.floats(-0.2, 0.2), st.floats(-0.2, 0.2)),
    st.integers(0, 15),
    st.floats(0.7, 1.5),
    st.sampled_from([720, 1080, -1080]),
)
def test_a_lidar_anywhere_reads_what_the_policys_own_sensors_would(layout, mount_m, direction, distance_m, beams):
    origins, starts = ORIGINS[layout]
    angle = radians(SIXTEEN[direction])
    post = np.add(starts[direction], [distance_m * cos(angle), distance_m * sin(angle)])
    angles = tuple((33 + 360 * k / beams) % 360 for k in range(abs(beams)))
    lidar = LidarMap(Rig(len(angles), angles, 0.05, mount_m=mount_m), SIXTEEN, origins)
    ranges_m = lidar(post_from((mount_m[0], -mount_m[1]), angles, post))
    assert ranges_m[direction] == pytest.approx(distance_m - 0.1 - 0.12 * (layout == "ring"), abs=0.003)
    assert np.isinf(ranges_m[(direction + 8) % 16])


def test_what_a_lidar_cannot_see_is_unknown_and_what_is_within_the_body_touches_it():
    angles = tuple(np.linspace(-135, 135, 720) % 360)
    lidar = LidarMap(Rig(720, angles, 0.05, mount_m=(0.02, 0)), SIXTEEN, ORIGINS["ring"][0])
    scan_m = np.full(720, inf, np.float32)
    scan_m[355:365], scan_m[70:170] = 0.08, nan
    ranges_m = lidar(scan_m)
    assert np.flatnonzero(np.isnan(ranges_m)).tolist() == [7, 8, 9, 12]
    assert ranges_m[0] == np.float32(lidar.min_range_m) == np.float32(0.001)
