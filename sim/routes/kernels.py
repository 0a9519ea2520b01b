"""Grids are (row, column), and a place in one is column + row * 1j, in cells from its corner.

A search runs outwards from the goal, so each cell that it has closed knows its cost and its next step.
"""

import math

import numpy as np

from ..arrays import Array, Doubles, record
from ..jit import inline, kernel

UNIT = 64  # Of cost, for a cell's length of open floor.
OPEN = 255  # The gap level of a cell with no wall near.
UNSEEN = 2**31 - 1  # The cost of a cell that the search has not met.
CLOSED, THERE = 128, 16  # Beside a step's number: that it is final, and that there is none left to take.
SEARCHING, FOUND, EXHAUSTED = range(3)
HIT, TAKEN_AT, MOST_EVIDENCE = 3, 3, 9  # A return adds to a cell's evidence, and a ray through it takes 1.
SHUT, MAPPED = 254, 255  # No scan changes these: a place that the robot could not pass, and a wall of its map.
HASTE = 1.15  # A search that overrates the way left by this much is many times as quick, and nearly as good.

# With a knight's moves too, a way is at most 3% longer than a string pulled tight.
_STEPS = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3) if math.gcd(x, y) == 1])
_LENGTHS = np.rint(UNIT * np.hypot(*_STEPS.T)).astype(np.int64)

# `toward` is where the robot is, and the search ends within `near` of it. With no `near`, it ends at the cost `most`.
SEARCH = record(int64="queued most", float64="near", complex128="toward")


@kernel
def measure_gaps(evidence: Array, stamp: Array, gaps: Array, low: complex, high: complex) -> None:
    """Bring `gaps` up to date with the walls between two corners. `stamp` has the gap levels around one wall cell."""
    rows, columns, reach = gaps.shape[0], gaps.shape[1], len(stamp) // 2
    bottom, top = max(int(low.imag) - reach, 0), min(int(high.imag) + reach + 1, rows)
    left, right = max(int(low.real) - reach, 0), min(int(high.real) + reach + 1, columns)
    for row in range(bottom, top):
        for column in range(left, right):
            gaps[row, column] = 0 if evidence[row, column] >= TAKEN_AT else OPEN
    for row in range(max(bottom - reach, 0), min(top + reach, rows)):
        for column in range(max(left - reach, 0), min(right + reach, columns)):
            if evidence[row, column] < TAKEN_AT or _is_buried(evidence, row, column):
                continue
            first, last = max(column - reach, left), min(column + reach + 1, right)
            for near in range(max(row - reach, bottom), min(row + reach + 1, top)):
                line, levels = gaps[near, first:last], stamp[near - row + reach, first - column + reach :]
                for k in range(len(line)):
                    line[k] = min(line[k], levels[k])


@inline
def _is_buried(evidence: Array, row: int, column: int) -> bool:
    above, below = evidence[min(row + 1, len(evidence) - 1), column], evidence[max(row - 1, 0), column]
    beside = min(evidence[row, max(column - 1, 0)], evidence[row, min(column + 1, evidence.shape[1] - 1)])
    return bool(min(above, below, beside) >= TAKEN_AT)


@inline
def _push(queue: Array, size: int, entry: int) -> int:
    if size == len(queue):
        return size
    at = size
    while at and queue[at - 1 >> 1] > entry:
        queue[at] = queue[at - 1 >> 1]
        at = at - 1 >> 1
    queue[at] = entry
    return size + 1


@inline
def _drop_first(queue: Array, size: int) -> int:
    size, at = size - 1, 0
    last = queue[size]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += queue[child + 1] < queue[child]
        if queue[child] >= last:
            break
        queue[at], at = queue[child], child
    queue[at] = last
    return size


@kernel
def begin(
    searches: Array, gaps: Array, tolls: Array, costs: Array, steps: Array, queue: Array, goal: complex, within: float
) -> None:
    """Any passable cell `within` this of the goal will do, and the nearer the better."""
    state, (rows, columns) = searches[0], gaps.shape
    for row in range(rows):
        for column in range(columns):
            costs[row, column], steps[row, column] = UNSEEN, THERE
    state.queued = 0
    for row in range(max(int(goal.imag - within), 2), min(int(goal.imag + within) + 1, rows - 2)):
        for column in range(max(int(goal.real - within), 2), min(int(goal.real + within) + 1, columns - 2)):
            off, toll = abs(complex(column + 0.5, row + 0.5) - goal), tolls[gaps[row, column]]
            if toll and off <= within:
                costs[row, column] = off * toll
                state.queued = _push(queue, state.queued, int(off * toll) << 32 | row << 16 | column)


@kernel
def search(searches: Array, gaps: Array, tolls: Array, costs: Array, steps: Array, queue: Array, budget: int) -> int:
    """Close up to `budget` more cells. `tolls` is a cell's cost for each gap level, or 0 if the body cannot be there.

    Once it has FOUND the robot, `toward` is the cell where it did.
    """
    state, (rows, columns) = searches[0], gaps.shape
    size, x, y, haste = state.queued, state.toward.real - 0.5, state.toward.imag - 0.5, HASTE * UNIT * (state.near > 0)
    while size and budget:
        row, column = queue[0] >> 16 & 0xFFFF, queue[0] & 0xFFFF
        size = _drop_first(queue, size)
        if steps[row, column] & CLOSED:
            continue
        if costs[row, column] > state.most:
            return EXHAUSTED
        steps[row, column] |= CLOSED
        budget -= 1
        if (column - x) ** 2 + (row - y) ** 2 < state.near**2:
            state.toward = complex(column + 0.5, row + 0.5)
            return FOUND
        if not (2 <= row < rows - 2 and 2 <= column < columns - 2):
            continue
        so_far = np.int64(costs[row, column])
        for step in range(len(_STEPS)):
            up, across = np.uint32(row - _STEPS[step, 1]), np.uint32(column - _STEPS[step, 0])
            toll = tolls[gaps[up, across]]
            cost = so_far + _LENGTHS[step] * toll // UNIT
            if cost < costs[up, across] and toll and not steps[up, across] & CLOSED:
                costs[up, across], steps[up, across] = cost, step
                rank = cost + np.int64(haste * math.sqrt((across - x) ** 2 + (up - y) ** 2))
                size = _push(queue, size, rank << 32 | np.int64(up) << 16 | np.int64(across))
    state.queued = size
    return SEARCHING if size else EXHAUSTED


@kernel
def trace(steps: Array, start: complex, route: Array) -> int:
    """Fill `route` with the middles of the cells from a closed one towards the goal. Returns how many there are."""
    row, column = int(start.imag), int(start.real)
    for count in range(len(route)):
        route[count], step = complex(column + 0.5, row + 0.5), steps[row, column] & CLOSED - 1
        if step == THERE:
            return count + 1
        column, row = column + _STEPS[step, 0], row + _STEPS[step, 1]
    return len(route)


@kernel
def ahead_on(route: Array, way: float) -> complex:
    """The point so far along a route, or its end."""
    for k in range(len(route) - 1):
        length = abs(route[k + 1] - route[k])
        if way < length:
            return complex(route[k] + (route[k + 1] - route[k]) * way / length)
        way -= length
    return complex(route[-1])


@kernel
def survey(route: Array, gaps: Array, tolls: Array, here: complex) -> tuple[int, float, float]:
    """Which of a route's next points is nearest, and from that one on its length and its cost, inf if it is blocked."""
    nearest, length, cost = 0, 0.0, 0.0
    for k in range(min(len(route), 24)):
        if abs(route[k] - here) <= abs(route[nearest] - here):
            nearest = k
    for k in range(nearest + 1, len(route)):
        step, toll = abs(route[k] - route[k - 1]), tolls[gaps[int(route[k].imag), int(route[k].real)]]
        length, cost = length + step, cost + (step * toll / UNIT if toll else math.inf)
    return nearest, length, cost


@kernel
def take_scan(
    evidence: Array, here: complex, facing: complex, origins: Array, rays: Array, ranges: Doubles, limits: Doubles
) -> tuple[complex, complex]:
    """Returns the corners of what has changed. `rays` is (beam, ray), across each beam with the middle one first.

    `limits` is the least range, the most at which a return is placed well enough, and the most that is cleared.
    """
    left, bottom, right, top = math.inf, math.inf, -1.0, -1.0
    for hitting in range(2):
        for beam in range(len(ranges)):
            origin, distance = here + facing * origins[beam], ranges[beam]
            if not distance >= limits[0] or (hitting and distance > limits[1]):
                continue
            for ray in range(1 if hitting else rays.shape[1]):
                way = facing * rays[beam, ray]
                for out in range(1 if hitting else int(min(0.93 * distance - 1, limits[2]))):
                    place = origin + way * (distance + 0.25 if hitting else out)
                    row, column = np.uint32(place.imag), np.uint32(place.real)
                    before = evidence[row, column]
                    if before >= SHUT or not (before or hitting):
                        continue
                    evidence[row, column] = min(before + HIT, MOST_EVIDENCE) if hitting else before - 1
                    if (before >= TAKEN_AT) != (evidence[row, column] >= TAKEN_AT):
                        left, right = min(left, place.real), max(right, place.real)
                        bottom, top = min(bottom, place.imag), max(top, place.imag)
    return complex(left, bottom), complex(right, top)
