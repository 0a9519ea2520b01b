"""What a reward is held against: the preset that is most like the config, and drivers that are known to drive well."""

import msgspec

from raydrive.sim.config import Config, Slider, load_config, preset_names
from raydrive.sim.pilot import Spec

from ...judging import Driver, greedy
from ...policy import Policy, shipped_names


def nearest_preset(config: Config) -> Config:
    """Of those for this kind of course, vehicle and goal, the one with most settings in common, but no study."""

    def settings(of: Config) -> set[str]:
        tables = map(msgspec.to_builtins, (of.episode, of.vehicle, of.course, of.sensors, of.observation))
        return {f"{place}{item}" for place, table in enumerate(tables) for item in table.items()}

    def kinds(of: Config) -> tuple[object, ...]:
        return of.course.kind, isinstance(of.vehicle, Slider), bool(of.goal)

    def likeness(preset: Config) -> tuple[int, ...]:
        alike = (theirs == ours for theirs, ours in zip(kinds(preset), kinds(config), strict=True))
        return *alike, len(settings(preset) & settings(config))

    return max((preset for preset in map(load_config, preset_names()) if not preset.observation.passed), key=likeness)


def shipped_driver(config: Config) -> Driver | None:
    """The nearest preset's policy, if its inputs and actions mean the same on this robot."""
    if (name := nearest_preset(config).name) not in shipped_names():
        return None
    policy = Policy.load(name)
    theirs, ours = (
        (spec.sensors.angles_deg, spec.sensors.range_m, spec.observation, spec.commands)
        for spec in (policy.spec, Spec.of(config))
    )
    return greedy(policy) if theirs == ours else None
