from pathlib import Path
from typing import get_args

import msgspec
import pytest

from raydrive.sim.config import Config, for_practice, load_config
from raydrive.sim.errors import InputError


def test_the_manual_lists_every_key():
    page = (Path(__file__).parents[2] / "docs" / "config.md").read_text(encoding="utf-8")
    tables = [table for field in msgspec.structs.fields(Config) for table in get_args(field.type) or [field.type]]
    keys = {key for table in tables for key in getattr(table, "__struct_fields__", ())}
    assert len(keys) > 70
    assert {key for key in keys if f"`{key}`" not in page} == set()


def test_a_steering_vehicle_does_not_inherit_the_roads_narrow_guard():
    assert load_config("classic", ["vehicle.kind=differential", "course.kind=corridor"]).guard.sector_deg == 45


def test_a_robot_trains_with_its_own_delay_and_not_the_presets():
    assert for_practice(load_config("rover")).vehicle.delay_s == (0.1, 0.2)
    assert for_practice(load_config("rover", ["vehicle.delay_s=0.4"])).vehicle.delay_s == 0.4


def test_angles_set_the_count_over_a_sensor_presets():
    assert load_config("rover", {"sensors.extends": "hc-sr04", "sensors.angles_deg": [-70, 0, 70]}).sensors.count == 3


def test_a_new_count_drops_inherited_angles():
    fan = load_config("rover", {"sensors.angles_deg": [-30, 0, 30]})
    assert load_config(fan, ["sensors.count=4"]).sensors.directions_deg == (0, 90, 180, 270)


@pytest.mark.parametrize(
    "setting", ["sensors.count=8", "sensors.range_m=3", "course.map=a.png", "vehicle.max_speed_m_s=1"]
)
def test_practice_cannot_change_what_the_policy_is_told(setting):
    with pytest.raises(InputError, match="practice"):
        load_config("room", [f"practice.{setting}"])


@pytest.mark.parametrize("setting", ["vehicle.radius_m=0.15", "course.radius_m=[0.1,0.3]"])
def test_a_larger_robot_or_post_does_not_trip_over_the_presets_practice(setting):
    assert load_config("rover", [setting]).practice
