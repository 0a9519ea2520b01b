"""Units, the codes that sensors give in place of a distance, and zeros."""

from math import inf, nan

import numpy as np
import pytest

from raydrive.hil.formats.zeros import SILENT_SCANS
from raydrive.sim.errors import InputError
from support.lines import parse


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


@pytest.mark.parametrize("clear_scans", [0, 500])
@pytest.mark.parametrize(
    ("row", "unit", "cause"),
    [
        ([412, 1500, 970], "m", "smaller unit"),
        ([41, 150, 97], "m", "smaller unit"),
        ([34, 35, 36], "m", "smaller unit"),
        ([412, 1500, 970], "cm", "smaller unit"),
    ],
)
def test_the_check_of_units_is_not_used_up_by_clear_readings(clear_scans, row, unit, cause):
    with pytest.raises(InputError, match=cause):
        parse(lines([[8190] * 3] * clear_scans + [row]), unit=unit)


@pytest.mark.parametrize(
    ("row", "unit", "cause"),
    [
        ([0.41, 1.5, 0.97], "cm", "larger"),
        ([0.41, 1.5, 0.97], "mm", "larger"),
        ([41, 150, 97, 230, 18], "mm", "hemmed"),
    ],
)
def test_a_larger_unit_is_refused(row, unit, cause):
    with pytest.raises(InputError, match=cause):
        parse(lines([row]), unit=unit)


def test_a_robot_in_a_maze_is_believed_once_its_reach_is_stated():
    scans, _ = parse(b"41,150,97,230,30\n" * 3, unit="mm", max_range_m=1.2)
    np.testing.assert_allclose(scans[-1], [0.041, 0.15, 0.097, 0.23, 0.03])


@pytest.mark.parametrize("max_range_m", [None, 4])
@pytest.mark.parametrize("step_mm", [5, 60])
def test_a_wall_that_nears_in_the_wrong_unit_is_caught_though_the_sides_look_sound(max_range_m, step_mm):
    rows = [[200 + k % 90, 3400, 300 + k % 70] for k in range(300)]
    rows += [[250, mm, 350] for mm in range(3400, 2600, -step_mm)]
    with pytest.raises(InputError, match=r"went steadily.*smaller unit"):
        parse(lines(rows), unit="cm", max_range_m=max_range_m)


@pytest.mark.parametrize(("unit", "scale"), [("cm", 1), ("mm", 10)])
def test_a_sonars_reading_for_no_echo_is_clear_however_it_wanders(unit, scale):
    rows = np.random.default_rng(0).integers([3000, 3000, 84], [4001, 4001, 88], (600, 3))
    scans, _ = parse(lines(rows * scale), unit=unit)
    assert np.isinf(scans[:, :2]).all()
    np.testing.assert_allclose(scans[:, 2], rows[:, 2] / 100, rtol=1e-6)


def test_any_steady_number_past_the_stated_reach_is_clear():
    scans, _ = parse(lines(np.random.default_rng(0).integers(1185, 1195, (500, 3))), unit="cm", max_range_m=4)
    assert np.isinf(scans).all()


@pytest.mark.parametrize("line", [b"999,999,999,45\n", b"999,999,999,999\n", b"2,400,400,400\n", b"9999,9999,819,45\n"])
def test_a_sketchs_own_number_for_clear_is_not_taken_for_another_unit(line):
    assert (parse(line * 50, unit="cm")[0][:, 1] >= 4).all()


@pytest.mark.parametrize("max_range_m", [None, 2])
@pytest.mark.parametrize(
    ("code", "unit"),
    [
        *((code, "cm") for code in (65535, 6553, 6553.5, 6554, 4294967295, 429496729, -0.1)),
        *((code, "m") for code in (65.535, 65.54, 65, 4294967.295)),
        *((code, "mm") for code in (65535, 4294967295, 2147483647)),
    ],
)
def test_a_timeouts_code_is_unknown_in_every_unit(code, unit, max_range_m):
    metre = {"mm": 1000, "cm": 100, "m": 1}[unit]
    scans, parser = parse(lines([[code, metre]]), unit=unit, max_range_m=max_range_m)
    np.testing.assert_allclose(scans, [[nan, 1]])
    assert "code for a timeout" in parser.explain_unknown([0])


def test_a_sonar_that_gives_only_zeros_does_not_stay_clear():
    scans, _ = parse(b"0,50\n" * (SILENT_SCANS + 1) + b"70,50\n0,50\n", unit="cm", zero="clear")
    np.testing.assert_allclose(scans[-4:, 0], [inf, nan, 0.7, inf])


@pytest.mark.parametrize(
    ("before", "failed"),
    [
        ([[80, 120, 90]], True),
        ([[80, 120]], False),
        ([[0] * fallen + [100] * (16 - fallen) for fallen in (0, 6, 10, 14)], True),
        ([[0, 60, 0]], False),
        ([[350, 380, 390]], False),
        ([[80, 120, 90], [80, 0, 0]], False),
        ([[80]], False),
    ],
)
def test_all_channels_falling_to_zero_from_near_things_is_a_failure_until_an_echo_comes(before, failed):
    zeros = [0] * len(before[0])
    scans, _ = parse(lines([*before, *[zeros] * 20, [70, *zeros[1:]]]), unit="cm", zero="clear")
    assert (np.isnan if failed else np.isinf)(scans[-21:-1]).all()
    assert np.isinf(scans[-1, 1:]).all()
