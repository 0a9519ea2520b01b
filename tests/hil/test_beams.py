from math import inf, nan

import numpy as np
import pytest

from raydrive.agent.policy import Policy
from raydrive.hil.beams import BeamMap, map_beams
from raydrive.sim.errors import InputError

SIXTEEN = [22.5 * k for k in range(16)]


def test_each_direction_takes_the_nearest_beam_of_its_sector():
    beams = BeamMap([-10, 10, 30, 90, 100, 180], SIXTEEN)
    scan = beams(np.array([2, 1, 3, nan, 4, inf], np.float32))
    np.testing.assert_equal(scan, [{0: 1, 1: 3, 4: 4, 8: inf}.get(k, nan) for k in range(16)])


def test_a_rig_that_covers_too_little_is_told_how_to_train_for_it():
    spec, twelve = Policy.load("rover").spec, [30 * k for k in range(12)]
    with pytest.raises(InputError, match=r"angles_deg=\[0,45,-45\]"):
        map_beams([0, 45, 315], 0, spec)
    with pytest.raises(InputError, match="45, 135, -135, -45 degrees"):
        map_beams(twelve, 0, spec)
    assert not map_beams(twelve, 30, spec).uncovered.any()
