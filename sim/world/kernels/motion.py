"""How a vehicle follows a commanded velocity, and whether it then touches anything."""

import math

from ...arrays import Array, Record
from ...jit import inline, part
from ..state import BICYCLE, DRIVING, HIT_OBSTACLE, HIT_WALL, SLIDER, TOUCH_M, TURNED_BACK
from .chance import SLIP, key, share

SAG_S, SLIP_S = 300.0, 0.5


@inline
def _approach(value: float, target: float, most: float) -> float:
    return min(max(target, value - most), value + most)


@inline
def wear(world: Record, car: Record) -> None:
    """Set what each side's wheel gives, on this tick, of the speed that it is asked for."""
    seconds = car.tick * world.tick_s
    strength, luck = 1 - car.sag_share * min(seconds / SAG_S, 1.0), key(car.seed, SLIP, -2 - int(seconds / SLIP_S))
    lead = math.copysign(car.imbalance_share / 2, share(key(car.seed, SLIP, -1), 0) - 0.5)
    car.left_gain = strength * (1 + lead) * (1 - car.slip_share * share(luck, 0))
    car.right_gain = strength * (1 - lead) * (1 - car.slip_share * share(luck, 1))


@inline
def _wheel(car: Record, speed: float, gain: float) -> float:
    return math.copysign(max(abs(speed) - car.dead_band_m_s, 0.0), speed) * gain


@inline
def _real_motors(world: Record, car: Record, forward: float, turn: float, dt: float) -> tuple[float, float]:
    """The speed and the turn that the motors come to in this step, before any limit on acceleration."""
    swing = turn * world.track / 2
    left, right = _wheel(car, forward + swing, car.left_gain), _wheel(car, forward - swing, car.right_gain)
    kept = math.exp(-dt / car.lag_s) if car.lag_s > 0 else 0.0
    forward, turn = (left + right) / 2, (left - right) / world.track if world.track else 0.0
    return forward + kept * (car.forward - forward), turn + kept * (car.turn - turn)


@inline
def move(world: Record, car: Record, forward: float, sideways: float, turn: float, dt: float) -> None:
    speed, rate = forward * car.speed_factor, turn * car.speed_factor * car.turn_factor
    if not world.ideal:
        speed, rate = _real_motors(world, car, speed, rate, dt)
    car.forward = _approach(car.forward, speed, world.accel * dt)
    if world.vehicle == SLIDER:
        car.sideways = _approach(car.sideways, sideways * car.speed_factor, world.accel * dt)
    elif world.vehicle == BICYCLE:
        steer = math.atan(turn * world.wheelbase / forward) if forward != 0 else car.steer
        if forward != 0 and not world.ideal:  # Unequal sides are, on a car, a steering trim that is off.
            steer += (car.left_gain - car.right_gain) * world.max_steer / 2
        car.steer = _approach(car.steer, _approach(0.0, steer, world.max_steer), world.steer_rate * dt)
        car.turn = car.forward * math.tan(car.steer) / world.wheelbase
        car.sideways = car.turn * world.wheelbase / 2  # The centre swings about the rear axle.
    else:
        car.turn = _approach(car.turn, rate, world.turn_accel * dt)

    sin, cos = car.sin, car.cos
    if abs(car.turn) > 1e-12:  # A turn that dies away never quite reaches 0.
        # On an arc, the vehicle ends up along the chord, which points halfway through the turn.
        half = car.turn * dt / 2
        chord = math.sin(half) / half
        sin, cos = chord * math.sin(car.heading + half), chord * math.cos(car.heading + half)
        car.heading += 2 * half
        car.sin, car.cos = math.sin(car.heading), math.cos(car.heading)
    car.x += (car.forward * sin + car.sideways * cos) * dt
    car.y += (car.forward * cos - car.sideways * sin) * dt


@inline
def _reach(world: Record, car: Record) -> tuple[float, float]:
    """Half the width and half the length of the upright box around the vehicle."""
    if world.round or world.vehicle == SLIDER:
        return world.half_width, world.half_length
    sin, cos = abs(car.sin), abs(car.cos)
    return world.half_width * cos + world.half_length * sin, world.half_width * sin + world.half_length * cos


@inline
def _box_meets_disc(x: float, y: float, half_width: float, half_length: float, radius: float) -> bool:
    gap_x, gap_y = max(abs(x) - half_width, 0.0), max(abs(y) - half_length, 0.0)
    return gap_x * gap_x + gap_y * gap_y < (radius - TOUCH_M) * (radius - TOUCH_M)


@inline
def _overlaps(world: Record, car: Record, x: float, y: float, half_x: float, half_y: float, post: bool) -> bool:
    """Whether the vehicle overlaps an upright box, or a post, whose centre is (x, y) from its own."""
    reach_x, reach_y = _reach(world, car)
    if abs(y) >= reach_y + half_y - TOUCH_M or abs(x) >= reach_x + half_x - TOUCH_M:
        return False
    if world.round:
        if post:
            return _box_meets_disc(x, y, 0.0, 0.0, world.half_width + half_x)
        return _box_meets_disc(x, y, half_x, half_y, world.half_width)
    across, ahead = x * car.cos - y * car.sin, x * car.sin + y * car.cos
    if post:
        return _box_meets_disc(across, ahead, world.half_width, world.half_length, half_x)
    # Two boxes overlap unless an axis of one of them separates them. The upright box's two were tried above.
    sin, cos = abs(car.sin), abs(car.cos)
    meets_across: bool = abs(across) < world.half_width + half_x * cos + half_y * sin
    return meets_across and abs(ahead) < world.half_length + half_x * sin + half_y * cos


@part
def _touches_plan(world: Record, car: Record, plans: Array) -> bool:
    reach_x, reach_y = _reach(world, car)
    cell = world.cell
    if (plans[car.plan, int(car.y / cell), int(car.x / cell)] - 1.0) * cell > max(reach_x, reach_y):
        return False
    for row in range(int((car.y - reach_y) / cell), int((car.y + reach_y - TOUCH_M) / cell) + 1):
        for column in range(int((car.x - reach_x) / cell), int((car.x + reach_x - TOUCH_M) / cell) + 1):
            x, y = (column + 0.5) * cell - car.x, (row + 0.5) * cell - car.y
            if row < plans.shape[1] and column < plans.shape[2] and plans[car.plan, row, column] == 0:  # noqa: SIM102
                if _overlaps(world, car, x, y, cell / 2, cell / 2, False):
                    return True
    return False


@part
def gap(world: Record, car: Record, obstacles: Array, plans: Array | None) -> float:
    """From a steering vehicle's side to the nearest thing, seen or not. In a room it is up to 30% short."""
    nearest = min(car.x - world.left, world.right - car.x)
    if plans is not None and nearest > 0 and 0 < car.y < world.front:
        nearest = (plans[car.plan, int(car.y / world.cell), int(car.x / world.cell)] - 0.5) * world.cell
    for it in obstacles:
        x, y = abs(it.x - car.x), abs(it.y - car.y)
        if it.present and it.round:
            nearest = min(nearest, math.sqrt(x * x + y * y) - it.half_width)
        elif it.present:
            x, y = max(x - it.half_width, 0.0), max(y - it.half_length, 0.0)
            nearest = min(nearest, math.sqrt(x * x + y * y))
    return float(max(nearest - world.half_width, 0.0))


@inline
def contact(world: Record, car: Record, obstacles: Array, plans: Array | None) -> int:
    """HIT_WALL, HIT_OBSTACLE, or DRIVING if the vehicle touches nothing."""
    reach_x, reach_y = _reach(world, car)
    across = min(car.x - world.left, world.right - car.x) - reach_x
    along = min(car.y - world.back, world.front - world.front_margin - car.y) - reach_y
    if min(across, along) < -TOUCH_M:
        return HIT_WALL
    if plans is not None and _touches_plan(world, car, plans):
        return HIT_WALL
    if world.one_way and car.cos < TURNED_BACK:
        return HIT_WALL
    for it in obstacles:
        if it.present and _overlaps(world, car, it.x - car.x, it.y - car.y, it.half_width, it.half_length, it.round):
            return HIT_OBSTACLE
    return DRIVING
