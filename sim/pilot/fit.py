"""Does a policy fit these settings? Every command that takes `--set` beside a policy asks here."""

from msgspec.structs import replace

from ..config import Config, Slider
from ..config.stopping import Stopping
from ..config.vehicles import MOTOR_SPANS
from ..errors import InputError
from .spec import Spec

# No robot is told that its motors are worse than it was trained for, so these change only the simulated world.
UNTOLD = ("delay_s", "speed_factor", "turn_factor", *MOTOR_SPANS)


def refit(stored: Spec, trained: Config, wanted: Config, *, built_in: bool = False) -> Spec:
    """The spec in a policy's file, with what `wanted` changes of the config that it was `trained` with."""
    old, new = Spec.of(trained), Spec.of(wanted)
    if _shape(new) != _shape(old):
        raise InputError("These settings change the policy's inputs or actions. Train a policy with them instead.")
    if new.sensors.range_m != old.sensors.range_m:
        raise InputError(
            f"The policy's inputs are scaled to sensors.range_m = {old.sensors.range_m:g}, on any rig. "
            "For another range, train a policy with it."
        )
    if new.vehicle.kind == old.vehicle.kind:
        untold = {name: getattr(old.vehicle, name) for name in UNTOLD if hasattr(old.vehicle, name)}
        new = replace(new, vehicle=replace(new.vehicle, **untold))
    new = replace(new, sensors=replace(new.sensors, noise_m=old.sensors.noise_m))
    if new.goal and old.goal:
        new = replace(new, goal=replace(old.goal, within_m=new.goal.within_m, patience_s=new.goal.patience_s))
    changes = {name: getattr(new, name) for name in new.__struct_fields__ if getattr(new, name) != getattr(old, name)}
    spec = replace(stored, **changes)
    if spec == stored:
        return stored
    if built_in:
        raise InputError(
            "The body, its speeds, the sensors' layout and timing, and the guard are built into the board. "
            "--set cannot move them."
        )
    if not isinstance(spec.vehicle, Slider) and (
        why := Stopping(spec.vehicle, spec.sensors, spec.period_s).why_impossible()
    ):
        raise InputError(f"With these settings {why}")
    return spec


def _shape(spec: Spec) -> tuple[object, ...]:
    return spec.observation, spec.sensors.count, len(spec.actions), spec.goal is None
