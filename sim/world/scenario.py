"""A config, restated as the plain numbers that the kernels read."""

import math
from typing import Any

import numpy as np

from ..arrays import Array, Floats
from ..config import Bicycle, Config, Corridor, Course, Differential, Road, Sensors, Slider, Vehicle
from ..config.fields import bounds
from ..config.vehicles import MOTOR_SPANS
from ..errors import InputError
from . import state
from .plans import OccupancyGrids

NO_LIMIT = 1e9
MAX_SLOTS = 2000
MAX_SUBSTEPS = 1000


def world_record(config: Config, plans: OccupancyGrids | None) -> Array:
    episode, sensors, vehicle = config.episode, config.sensors, config.vehicle
    sight = sensors.range_m + max(math.hypot(*origin) for origin in sensors.origins_m)
    fields = _vehicle_fields(vehicle) | _course_fields(config.course, max(sight, vehicle.size_m[1]), plans)
    # No substep closes a gap by more than the vehicle's least half-size, so nothing can pass through it unseen.
    closing_m_s = _top_speed(vehicle) + fields.get("road_speed", 0) + fields.get("crossing_speed", 0)
    substeps = max(1, math.ceil(closing_m_s * episode.tick_s / (min(vehicle.size_m) / 2)))
    if substeps > MAX_SUBSTEPS:
        raise InputError("The vehicle covers hundreds of its own lengths in a tick. Lower episode.tick_s.")
    if fields["slots"] > MAX_SLOTS:
        raise InputError(f"Over {MAX_SLOTS} obstacles would be in play at once. Space them further apart.")
    fields |= {
        "tick_s": episode.tick_s,
        "substeps": substeps,
        "substep_s": episode.tick_s / substeps,
        "period_s": episode.period_s,
        "tick_limit": math.ceil(episode.time_limit_s / episode.tick_s - 1e-6),
        "ticks_a_second": max(round(1 / episode.tick_s), 1),
        "goal": episode.passes,
        "channels": sensors.count,
        "groups": sensors.groups,
        "range_m": sensors.range_m,
        "sight": sight,
    }
    if config.goal:  # The floor is one tile, so that nothing but arriving is a pass.
        fields |= {"tile": NO_LIMIT, "tiles_across": 1, "tiles_along": 1}
    world = np.zeros(1, state.WORLD)
    for name, value in fields.items():
        world[name] = value
    return world


def ray_table(sensors: Sensors) -> Floats:
    """(ray, [right, forward, direction right, direction forward]). Ray j belongs to channel j % count."""
    spread = np.linspace(-0.5, 0.5, sensors.rays_per_beam) * sensors.beam_deg
    angles = np.radians(np.add.outer(spread, sensors.directions_deg)).ravel()
    origins = np.tile(sensors.origins_m, (len(spread), 1))
    return np.column_stack([origins, np.sin(angles).round(12), np.cos(angles).round(12)]).astype(np.float32)


def _top_speed(vehicle: Vehicle) -> float:
    factor = bounds(vehicle.speed_factor)[1]
    if isinstance(vehicle, Slider):
        return factor * max(vehicle.forward_m_s, vehicle.back_m_s, vehicle.sideways_m_s)
    swing = vehicle.turn_rad_s(vehicle.max_speed_m_s) * vehicle.size_m[1] * (not vehicle.round)
    return factor * (vehicle.max_speed_m_s + swing)


def _vehicle_fields(vehicle: Vehicle) -> dict[str, Any]:
    size = {"half_width": vehicle.size_m[0] / 2, "half_length": vehicle.size_m[1] / 2}
    ideal = not any(bounds(getattr(vehicle, name, 0))[1] for name in MOTOR_SPANS)
    common = size | {"round": vehicle.round, "ideal": ideal, "accel": vehicle.accel_m_s2 or NO_LIMIT}
    match vehicle:
        case Slider():
            return common | {"vehicle": state.SLIDER}
        case Differential():
            turn_accel = math.radians(vehicle.turn_accel_deg_s2 or NO_LIMIT)
            return common | {
                "vehicle": state.DIFFERENTIAL,
                "turn_accel": turn_accel,
                "track": vehicle.track_m,
            }
        case Bicycle():
            return common | {
                "vehicle": state.BICYCLE,
                "wheelbase": vehicle.wheelbase_m,
                "max_steer": math.radians(vehicle.steer_deg),
                "steer_rate": math.radians(vehicle.steer_rate_deg_s or NO_LIMIT),
            }


def _course_fields(course: Course, sight: float, plans: OccupancyGrids | None) -> dict[str, Any]:
    if isinstance(course, Road):
        return {
            "course": state.ROAD,
            "right": course.width_m,
            "front": course.length_m,
            "front_margin": 0.01,  # The paper's car may touch three walls, but must stay a pixel short of this one.
            "start_x": course.start_m[0],
            "start_y": course.start_m[1],
            "slots": course.rows * course.abreast,
            "has_boxes": True,
            "road_speed": course.speed_m_s,
            "least_size": course.size_m[0],
            "greatest_size": course.size_m[1],
            "aim": course.aim_m,
            "lead": course.lead_m,
            "abreast": course.abreast,
            "spacing": course.row_spacing_m or 0,
            "crossing_share": course.crossing_share,
            "crossing_speed": course.crossing_m_s,
        }
    if isinstance(course, Corridor):
        (first, last), (least, greatest) = sorted(course.along), sorted(course.radius_m)
        stretches_in_sight = int((sight + greatest) / course.spacing_m + max(1 - first, last))
        return {
            "course": state.CORRIDOR,
            "right": course.width_m,
            "back": -course.spacing_m,
            "front": NO_LIMIT,
            "start_x": course.width_m / 2,
            "slots": 2 * max(stretches_in_sight, 1) + 1,
            "has_boxes": course.box_share > 0,
            "has_posts": course.box_share < 1,
            "spacing": course.spacing_m,
            "first_along": first,
            "last_along": last,
            "least_size": least,
            "greatest_size": greatest,
            "box_share": course.box_share,
            "one_way": course.one_way,
        }
    assert plans is not None
    _, rows, columns = plans.clearance.shape
    return {
        "course": state.ROOM,
        "right": columns * plans.cell_m,
        "front": rows * plans.cell_m,
        "slots": 0,
        "cell": plans.cell_m,
        "tile": course.tile_m,
        "tiles_across": int(columns * plans.cell_m / course.tile_m) + 1,
        "tiles_along": int(rows * plans.cell_m / course.tile_m) + 1,
    }
