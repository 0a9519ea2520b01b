"""Whether a steering vehicle can stop within what its sensors see."""

import math
from typing import NamedTuple, Protocol

from .fields import Span, bounds
from .vehicles import Steering

SIGHTINGS = 2  # One return may be a spike, so the reflex waits for a second.


class Sight(Protocol):
    """What matters here of a config's sensors, or of a policy's."""

    @property
    def directions_deg(self) -> tuple[float, ...]: ...
    @property
    def origins_m(self) -> tuple[tuple[float, float], ...]: ...
    @property
    def range_m(self) -> float: ...
    @property
    def refresh_s(self) -> Span: ...
    @property
    def delay_s(self) -> Span: ...


class Stopping(NamedTuple):
    vehicle: Steering
    sensors: Sight
    period_s: float

    @property
    def sight_m(self) -> float:
        """How far the sensors see beyond the front of the body."""
        sensors = self.sensors
        rays = zip(sensors.origins_m, sensors.directions_deg, strict=True)
        furthest_m = max(forward + sensors.range_m * math.cos(math.radians(angle)) for (_, forward), angle in rays)
        return max(furthest_m - self.vehicle.size_m[1] / 2, 0)

    def distance_m(self, speed_m_s: float, sightings: int = SIGHTINGS) -> float:
        """From a thing coming into sight to standing still, at the worst of each span."""
        vehicle, sensors = self.vehicle, self.sensors
        delays_s = sum(bounds(span)[1] for span in (sensors.delay_s, vehicle.delay_s, vehicle.lag_s))
        speed_m_s *= bounds(vehicle.speed_factor)[1]
        reaction_s = delays_s + sightings * max(bounds(sensors.refresh_s)[1], self.period_s)
        return speed_m_s * reaction_s + speed_m_s**2 / (2 * (vehicle.accel_m_s2 or math.inf))

    def why_impossible(self) -> str | None:
        """Between these two bounds, the reflex holds the vehicle to a speed from which it can stop."""
        vehicle = self.vehicle
        if not self.sight_m:
            return (
                f"the vehicle could not stop for a wall, because no sensor sees beyond the front of its body, which is "
                f"{vehicle.size_m[1]:g} m long. Check that its size is in metres, and that a sensor points ahead."
            )
        speeds = [share * vehicle.max_speed_m_s for share, _ in vehicle.actions] or vehicle.speeds_m_s
        for speed, sightings in (max(speeds), 1), (min((each for each in speeds if each > 0), default=0), SIGHTINGS):
            if (needed_m := self.distance_m(speed, sightings)) > self.sight_m:
                return (
                    f"the vehicle could not stop for a wall. At {speed:g} m/s it needs {needed_m:.2f} m, with its "
                    f"delays and its braking, and its sensors see {self.sight_m:.2f} m ahead of it. Lower "
                    "vehicle.max_speed_m_s, the delays or sensors.refresh_s, or point a sensor with more range ahead."
                )
        return None
