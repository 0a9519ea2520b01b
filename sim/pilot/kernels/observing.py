"""Taking a scan, and making from it the network's inputs `points`, `motion`, `travel`, `glance` and `goal`."""

import math

import numpy as np

from ...arrays import Array, Floats, Record
from ...jit import inline
from ..records import FULL, LEFT_MM, LIFE, MEASURED, ROUTED, SIGNED_FULL, UNKNOWN, YAW, X, Y
from . import glances, plausibility
from .geometry import advance, along, aside, cosine, follow, i32, sine, yaw_of
from .points import move, take_scan


@inline
def _divide(value: int, by: int) -> int:
    """To the nearest, and alike on both sides of zero."""
    whole = (abs(value) + (by >> 1)) // by
    return whole if value > 0 else -whole


@inline
def _share(value: int, top: int) -> int:
    """As a signed level."""
    return min(max(_divide(SIGNED_FULL * value, top), -SIGNED_FULL), SIGNED_FULL)


@inline
def _pool(rules: Record, edges: Array, points: Array, scratch: Array, pooled: Floats) -> None:
    """For each direction, the square of the nearest point's closeness to the body's inner circle.

    Sector 0 is centred on straight ahead. `edges` are the cosines and sines of those between, on the right.
    """
    closenesses, levels, beyond = scratch[0], scratch[1], scratch[2]
    rim, per_depth, sectors = min(rules.half_length, rules.half_width) + rules.depth, rules.per_depth, rules.sectors
    for k in range(points.shape[1]):
        distance = i32(math.sqrt(i32(i32(points[X, k] * points[X, k]) + i32(points[Y, k] * points[Y, k]))))
        closenesses[k], beyond[k] = min(max(rim - distance, 0) * per_depth >> 16, FULL) * (points[LIFE, k] > 0), 0
    for cos, sin in edges:  # Trying every edge vectorises, and so is quicker than a search.
        for k in range(points.shape[1]):
            beyond[k] += i32(i32(abs(points[Y, k])) * cos) > i32(points[X, k] * sin)
    for sector in range(sectors):
        levels[sector] = 0
    for k in range(points.shape[1]):
        its = np.uint32(sectors - beyond[k] if (points[Y, k] < 0) & (beyond[k] > 0) else beyond[k])
        levels[its] = max(levels[its], closenesses[k])
    for sector in range(sectors):
        pooled[sector] = (levels[sector] * levels[sector] + FULL >> 8) / FULL


@inline
def _sense_motion(rules: Record, memory: Record, forward: int, yaw: int, commanded: Record, motion: Floats) -> None:
    turning = _share(yaw, rules.top_turn)
    motion[0], motion[1] = _share(forward, rules.top) / SIGNED_FULL, turning / SIGNED_FULL
    motion[2] = _share(commanded.forward, rules.top) / SIGNED_FULL
    motion[3] = _share(yaw_of(rules, commanded.forward, commanded.turn), rules.top_turn) / SIGNED_FULL
    memory.mean_turn += _divide(16 * turning - memory.mean_turn, 16)
    motion[4] = _divide(memory.mean_turn, 16) / SIGNED_FULL


@inline
def _average_travel(rules: Record, forward: int, yaw: int, spans: Array, means: Array, travel: Floats) -> None:
    """Each mean is a share of the top speed, and stays put over the ground while the robot turns under it."""
    cos, sin, speed = cosine(yaw), sine(yaw), 128 * _share(forward, rules.top)
    for k in range(len(spans)):
        ahead, right = along(means[k, X], means[k, Y], cos, sin), aside(means[k, X], means[k, Y], cos, sin)
        means[k, X], means[k, Y] = ahead + _divide(speed - ahead, spans[k]), right - _divide(right, spans[k])
        for axis in range(2):
            travel[2 * k + axis] = _share(means[k, axis], 128 * SIGNED_FULL) / SIGNED_FULL


@inline
def _show_glance(rules: Record, memory: Record, glance: Floats) -> None:
    glance[0] = _share(memory.unswept, max(rules.glance, 1)) / SIGNED_FULL
    glance[1], glance[2] = _share(memory.swung, rules.sweep) / SIGNED_FULL, memory.last_side


@inline
def _show_goal(rules: Record, aim: Array, goal: Floats) -> None:
    for k in range(0, LEFT_MM, 2):
        length = max(int(math.sqrt(aim[k + X] * aim[k + X] + aim[k + Y] * aim[k + Y])), 1)
        goal[k + X], goal[k + Y] = _share(aim[k + X], length) / SIGNED_FULL, _share(aim[k + Y], length) / SIGNED_FULL
    goal[LEFT_MM], goal[ROUTED] = _share(max(rules.goal_mm - aim[LEFT_MM], 0), rules.goal_mm) / SIGNED_FULL, aim[ROUTED]


@inline
def observe(
    all_rules: Array,
    beams: Array,
    edges: Array,
    spans: Array,
    memories: Array,
    queues: Array,
    echoes: Array,
    means: Array,
    points: Array,
    scratch: Array,
    steps: Array,
    aims: Array,
    scans: Floats,
    unknown_for: Array,
    obs: Floats,
) -> None:
    """The points move by odometry's `steps` where there are any, and otherwise by the commands."""
    rules, readings_mm = all_rules[0], scratch[0]
    for car in range(len(memories)):
        memory = memories[car]
        for channel in range(len(beams)):
            reading_mm = np.rint(min(max(scans[car, channel] * 1000.0, rules.min_mm), rules.range_mm))
            readings_mm[channel] = UNKNOWN if unknown_for[car, channel] else int(reading_mm)
        memory.forward, memory.turn = follow(rules, memory.forward, memory.turn, queues[car, -1])
        x, y, yaw = advance(rules, 0, 0, 0, memory.forward, memory.turn)
        if steps[car, MEASURED]:
            x, y, yaw = steps[car, X], steps[car, Y], steps[car, YAW]
        move(rules, memory, x, y, yaw, points[car])
        plausibility.check(rules, beams, memory, readings_mm, echoes[car])
        if rules.keeps_points:
            take_scan(rules, beams, memory, readings_mm, echoes[car], points[car])
        glances.note(rules, memory, queues[car, 0], echoes[car])
        if rules.sectors:
            _pool(rules, edges, points[car], scratch, obs[car, rules.points_at :])
        if rules.has_motion:
            _sense_motion(rules, memory, x, yaw, queues[car, 0], obs[car, rules.motion_at :])
        if rules.has_travel:
            _average_travel(rules, x, yaw, spans, means[car], obs[car, rules.travel_at :])
        if rules.has_glance:
            _show_glance(rules, memory, obs[car, rules.glance_at :])
        if rules.has_goal:
            _show_goal(rules, aims[car], obs[car, rules.goal_at :])
