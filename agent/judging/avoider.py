"""A scripted driver for any scenario: of a few set manoeuvres, it begins the one that stays furthest from what it sees.

It takes each reading as one fixed point. The danger of every reading to every manoeuvre is worked out once, so a
decision is a look-up. Unlike a policy, it is given a compass in a corridor, to keep it from turning back.
"""

import math
from functools import lru_cache

import numpy as np

from raydrive.sim.arrays import Array, Doubles, Floats, Ints
from raydrive.sim.config import Corridor, Road, Slider
from raydrive.sim.config.fields import bounds
from raydrive.sim.fleet import Fleet
from raydrive.sim.pilot import STOP, Spec
from raydrive.sim.pilot.actions import FASTER, HOLD, LEFT, RIGHT, SLOWER

LEVELS = 48  # Of proximity. Level 0 is clear.
MOMENTS = 24  # At which a manoeuvre is checked.
MOST_SPEEDS = 4  # Gears share tables beyond this many.
TURNS_DEG = (10, 20, 35, 50, 75, 110)  # A steering vehicle turns through one of these, and goes on straight.
SLIDES = (0.5, 1, 1.5, 2, 3, 4)  # A slider moves aside by this many of its widths.
BERTH = 0.5  # In widths of the vehicle: danger falls by a factor of e over this gap.
EFFORT, COMPASS = 0.02, 0.12  # The cost of the largest manoeuvre, and of pointing a radian off the corridor.
HARMLESS = 0.1  # No danger under this is worth steering for.
BLUR = 0.07  # A reading may lie this share of its distance to one side of its ray.
PRESSING = 1.0  # Only a manoeuvre that would hit something is this dangerous.
CALM, ALARM = 0.2, 0.45  # It speeds up under the one danger, and slows down over the other.


def avoider(fleet: Fleet) -> Ints:
    course = fleet.config.course
    script = _script(fleet.spec, course.speed_m_s if isinstance(course, Road) else 0.0)
    return fleet.pilot.like_usual.take(script.decide(fleet))


class _Script:
    def __init__(self, spec: Spec, road_m_s: float) -> None:
        self._spec, self._road_m_s = spec, road_m_s
        self._slides = isinstance(spec.vehicle, Slider)
        sizes = np.array(SLIDES) * spec.vehicle.size_m[0] if self._slides else np.radians(TURNS_DEG)
        self._amounts = np.concatenate([[0], -sizes, sizes])  # Rightward metres, or clockwise radians.
        self._first_action = np.repeat([HOLD, LEFT, RIGHT], [1, len(sizes), len(sizes)])
        self._effort = (EFFORT * np.abs(self._amounts) / sizes.max()).astype(np.float32)[None]
        self._loyalty = ALARM if self._slides and not road_m_s else EFFORT
        velocity = spec.table.velocity[:, spec.table.like_usual] / 1000
        speeds = min(len(velocity), MOST_SPEEDS)
        gears = np.linspace(0, len(velocity) - 1, speeds).round().astype(int)
        # (speed, the command still on its way, channel, level, manoeuvre)
        tables = [[self._dangers(velocity[gear], pending) for pending in (HOLD, LEFT, RIGHT)] for gear in gears]
        self._table = np.array(tables, np.float32).reshape(-1, len(self._amounts))
        speed_of_gear = np.searchsorted(gears, np.arange(len(velocity)))
        pending = np.zeros(STOP + 1, int)
        pending[[LEFT, RIGHT]] = 1, 2
        self._first_row = (3 * speed_of_gear[:, None] + pending) * spec.sensors.count * LEVELS
        self._channel_rows = np.arange(spec.sensors.count)[:, None] * LEVELS

    def decide(self, fleet: Fleet) -> Ints:
        gear, last = fleet.pilot.gear, fleet.pilot.on_the_wire.take(fleet.action)
        levels = np.ceil(fleet.pilot.observer.proximity.T * (LEVELS - 1)).astype(np.int64)
        danger: Floats = self._table.take(levels + self._channel_rows + self._first_row[gear, last], 0).max(0)
        cost = np.maximum(danger, HARMLESS) + self._effort
        # Carrying on is a little cheaper, or it would dither between two ways round.
        cost -= self._loyalty * (self._first_action == last[:, None])
        if isinstance(fleet.config.course, Corridor) and not self._slides:
            cost += COMPASS * np.square(fleet.simulator.cars["heading"][:, None] + self._amounts)
        best = cost.argmin(axis=1)
        actions: Ints = self._first_action.take(best)
        if self._slides:
            # Off a road, moving aside always looks safer than going on, so it must wait for a real danger.
            go_on = (actions == HOLD) | (danger[:, 0] < PRESSING)
            return actions if self._road_m_s else np.where(go_on, FASTER, actions)
        risk = danger[np.arange(len(best)), best]
        actions[(actions == HOLD) & (risk < CALM)] = FASTER
        actions[(risk > ALARM) & (gear > 0) & (last != SLOWER)] = SLOWER
        return actions

    def _dangers(self, velocity: Doubles, pending: int) -> Doubles:
        """(channel, level, manoeuvre), from 0 up; 1 is a touch at once. Points are complex: forward + 1j * right."""
        sensors, vehicle = self._spec.sensors, self._spec.vehicle
        distance = sensors.range_m * (1 - np.arange(LEVELS) / (LEVELS - 1))
        points = np.dot(sensors.mounts_m, [1j, 1])[:, None] + np.outer(
            np.exp(1j * np.radians(sensors.angles_deg)), distance
        )
        danger = np.zeros((*points.shape, len(self._amounts)))
        for moment, (place, heading) in enumerate(zip(*self._paths(velocity, pending), strict=True)):
            seen = (points[..., None] - place) * np.exp(-1j * heading)
            if vehicle.round:
                gap = abs(seen) - vehicle.reach_m
            else:
                ahead, aside = abs(seen.real) - vehicle.size_m[1] / 2, abs(seen.imag) - vehicle.size_m[0] / 2
                gap = np.maximum(ahead, aside)
            gap -= BLUR * distance[:, None]
            urgency = 1 - moment / MOMENTS
            danger = np.maximum(danger, urgency * np.exp(-gap / (BERTH * vehicle.size_m[0])))
        danger[:, 0] = 0
        return danger

    def _paths(self, velocity: Doubles, pending: int) -> tuple[Array, Doubles]:
        """(moment, manoeuvre): the vehicle's place and heading."""
        spec, fine = self._spec, 8
        speed = max(self._road_m_s or velocity[FASTER if self._slides else HOLD, 0], 0.05)
        rate = max(velocity[RIGHT, 1 if self._slides else 2], 1e-3)
        delay_s = sum(bounds(spec.vehicle.delay_s)) / 2
        horizon_s = min(spec.sensors.range_m / speed, math.pi / rate + 4 * spec.vehicle.size_m[1] / speed)
        step_s = horizon_s / (MOMENTS * fine)
        time = (
            delay_s + spec.period_s + np.arange(-math.ceil((delay_s + spec.period_s) / step_s), MOMENTS * fine) * step_s
        )
        time = np.maximum(time, 0)[:, None]
        moved = {LEFT: -rate, RIGHT: rate}.get(pending, 0) * np.minimum(time, delay_s)
        moved = moved + np.sign(self._amounts) * np.clip(rate * (time - delay_s), 0, abs(self._amounts))
        if self._slides:
            # Only a road carries a slider forward while it moves aside.
            ahead_s = time if self._road_m_s else np.maximum(time - abs(moved) / rate, 0)
            place, heading = speed * ahead_s + 1j * moved, 0 * moved
        else:
            place, heading = np.cumsum(speed * np.diff(time, axis=0, prepend=0) * np.exp(1j * moved), axis=0), moved
        return place[-MOMENTS * fine :: fine], heading[-MOMENTS * fine :: fine]


_script = lru_cache(maxsize=8)(_Script)
