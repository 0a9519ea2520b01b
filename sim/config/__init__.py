"""Settings as frozen data, and reading them from presets, files and overrides."""

from .courses import Corridor, Course, Road, Room
from .hardware import Hardware
from .learner import Learner
from .loading import (
    ConfigSource,
    config_from_dict,
    for_practice,
    load_config,
    preset_names,
    preset_text,
    to_toml,
    with_map_in,
    with_overrides,
)
from .root import Config, Episode, Goal, Guard, Observation
from .sensors import Sensors
from .vehicles import Bicycle, Differential, Slider, Vehicle

__all__ = [
    "Bicycle",
    "Config",
    "ConfigSource",
    "Corridor",
    "Course",
    "Differential",
    "Episode",
    "Goal",
    "Guard",
    "Hardware",
    "Learner",
    "Observation",
    "Road",
    "Room",
    "Sensors",
    "Slider",
    "Vehicle",
    "config_from_dict",
    "for_practice",
    "load_config",
    "preset_names",
    "preset_text",
    "to_toml",
    "with_map_in",
    "with_overrides",
]
