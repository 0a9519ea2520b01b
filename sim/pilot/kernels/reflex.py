"""The reflex: take the best-ranked action that the body can begin, and then brake from, without touching a point.

`moves` has a row for each action and stop in each gear, and after those the reflex's own manoeuvres, in pairs of
leftward and rightward. `near` is the points in the frame that the commands still on their way lead to.
"""

from ...arrays import Array, Bools, Floats, Ints, Record
from ...jit import inline, part
from ..records import BACKING, ESCAPING, FOLLOWED, HALTED, LIFE, NO_MANOEUVRE, STEERED, TURN, TURNING, X, Y
from . import glances
from .geometry import advance, along, aside, cosine, follow, i32, sine, yaw_of

_GAP = LIFE  # In `near`, this row holds each point's gap at the start.
_NONE = -1
_UNUSED = -(2**30)  # As a gap, nothing can come nearer than this. Every point is tried, so that the loops vectorise.


@inline
def _gap(rules: Record, x: int, y: int) -> int:
    """From a box's nearest side, or the square of the distance from a disc's centre."""
    return x * x + y * y if rules.round else max(abs(x) - rules.half_length, abs(y) - rules.half_width)


@inline
def _gather(rules: Record, memory: Record, queue: Array, points: Array, near: Array) -> tuple[int, int, int]:
    """Fill `near`. Returns how many there are, and the speed and the turn with which a new command begins."""
    x, y, heading, forward, turn = 0, 0, 0, int(memory.forward), int(memory.turn)
    for age in range(rules.delay - 1, -1, -1):
        forward, turn = follow(rules, forward, turn, queue[age])
        x, y, heading = advance(rules, x, y, heading, forward, turn)
    cos, sin, count = cosine(heading), sine(heading), points.shape[1]
    for k in range(count):
        ahead, right = points[X, k] - x, points[Y, k] - y
        ahead, right, live = along(ahead, right, cos, sin), aside(ahead, right, cos, sin), points[LIFE, k] > 0
        near[X, k], near[Y, k], near[_GAP, k] = ahead * live, right, _gap(rules, ahead, right) if live else _UNUSED
    return count, forward, turn


@inline
def _touches(rules: Record, near: Array, count: int, x: int, y: int, heading: int, margin: int) -> bool:
    """Whether a point is within the margin at this pose, and nearer than it was: moving away is always allowed."""
    touches = False
    if rules.round:
        limit = i32((rules.half_width + margin) ** 2)
        for k in range(count):
            ahead, right = i32(near[X, k] - x), i32(near[Y, k] - y)
            touches |= i32(i32(ahead * ahead) + i32(right * right)) < min(limit, near[_GAP, k])
        return touches
    cos, sin = cosine(heading), sine(heading)
    for k in range(count):
        ahead, right = along(near[X, k] - x, near[Y, k] - y, cos, sin), aside(near[X, k] - x, near[Y, k] - y, cos, sin)
        touches |= _gap(rules, ahead, right) < min(margin, near[_GAP, k] - 1)
    return touches


@part
def _is_safe(rules: Record, memory: Record, near: Array, start: tuple[int, int, int], move: Record, hold: int) -> bool:
    """Hold `move` for some periods, and then coast along the same arc for as far as braking takes."""
    count, forward, turn = start
    if move.forward > rules.fastest or (
        move.forward < 0 and not rules.sees_behind and memory.trail < -move.forward * hold
    ):
        return False
    # A robot that has long got nowhere makes do with less room. Things stay out of the sensors' blind zone even so.
    blind = min((rules.min_mm * rules.gain >> 8) - rules.edge, rules.horizon)
    margin = max(rules.margin >> 1 if memory.lingered > rules.despair else rules.margin, blind)
    # Unequal wheels bend the path, so the margin grows as the square of the way since the last scan was taken.
    stray, unseen = rules.stray if hold <= rules.look else 0, abs(forward) * (rules.delay + rules.refresh - 1)
    x, y, heading, way, period, periods = 0, 0, 0, 0, 0, hold
    while period < periods:
        if period < hold:
            forward, turn = follow(rules, forward, turn, move)
        period += 1
        if period == hold:
            periods += rules.coast + abs(forward) // (2 * rules.accel)
        x, y, heading = advance(rules, x, y, heading, forward, turn)
        way += abs(forward)
        if way > rules.horizon:
            break
        strayed = (min(unseen + way, rules.horizon) ** 2 >> 10) * stray >> 14
        if _touches(rules, near, count, x, y, heading, margin + min(strayed, rules.horizon >> 2)):
            return False
    return True


@inline
def _next_best(scores: Floats, after: int) -> int:
    """The action that ranks next below `after`. Of equal scores, the earlier ranks higher."""
    best = _NONE
    for action in range(len(scores)):
        lower = after == _NONE or scores[action] < scores[after] or (scores[action] == scores[after] and action > after)
        if lower and (best == _NONE or scores[action] > scores[best]):
            best = action
    return best


@inline
def _steer(
    rules: Record, memory: Record, near: Array, start: tuple[int, int, int], moves: Array, scores: Floats
) -> int:
    """The best action that is safe for a good while, or else for a moment. So it steers before it has to stop."""
    for hold in rules.look, rules.firm:
        action = _next_best(scores, _NONE)
        while action != _NONE:
            move = moves[action]
            rocks = move.forward == 0 and move.turn * memory.side < 0
            rocks |= move.forward <= 0 and memory.lingered > rules.patience
            blinkered = hold == rules.look and glances.puts_off(rules, memory, move)
            if not (rocks or blinkered) and _is_safe(rules, memory, near, start, move, hold):
                return action
            action = _next_best(scores, action)
    return _NONE


@inline
def _freer_side(rules: Record, near: Array, count: int) -> int:
    """Away from the point that is most in the way."""
    side, least = 1, 2**30
    for k in range(count):
        remoteness = near[X, k] + 4 * max(abs(near[Y, k]) - rules.half_width, 0)
        if near[X, k] > 0 and remoteness < least:
            side, least = -1 if near[Y, k] > 0 else 1, remoteness
    return side


@inline
def _manoeuvre(rules: Record, memory: Record, near: Array, start: tuple[int, int, int], moves: Array) -> int:
    """Keep up the present manoeuvre until it is blocked, and then with the next. The side changes if all are."""
    for attempt in range(2 * rules.manoeuvres):
        side = memory.side if attempt < rules.manoeuvres else -memory.side
        manoeuvre = (memory.manoeuvre + attempt) % rules.manoeuvres
        row = rules.creep + 1 + 2 * manoeuvre + (side > 0)
        if _is_safe(rules, memory, near, start, moves[row], rules.firm):
            memory.side, memory.manoeuvre = side, manoeuvre
            memory.tried = min(memory.tried + (abs(yaw_of(rules, moves[row].forward, moves[row].turn)) >> 4), TURN >> 2)
            return int(row)
    return _NONE


@inline
def _decide(
    rules: Record,
    memory: Record,
    near: Array,
    start: tuple[int, int, int],
    moves: Array,
    first: int,
    scores: Floats,
    onward: Floats,
) -> tuple[int, int]:
    """A row of `moves`, and what the reflex did. The present gear's rows begin at `first`."""
    memory.lingered = memory.lingered + 1
    if memory.anchor_x**2 + memory.anchor_y**2 > (rules.leash << (memory.lingered > rules.patience)) ** 2:
        memory.anchor_x = memory.anchor_y = memory.lingered = 0
    if memory.lingered == 8 * rules.patience:  # That has found no way out, so the policy has another go.
        memory.lingered = rules.patience >> 2
    escaping = memory.lingered > rules.patience
    if memory.manoeuvre != NO_MANOEUVRE:
        # Each whole turn that has found no clear way halves the length of way that will do.
        way = max((rules.way_out if escaping else rules.way) >> (memory.tried >> 12), rules.look)
        if not _is_safe(rules, memory, near, start, moves[rules.creep], way):
            row = _manoeuvre(rules, memory, near, start, moves)
            if row == _NONE:
                return first + rules.actions, HALTED
            return row, BACKING if moves[row].forward < 0 else TURNING
        memory.manoeuvre = NO_MANOEUVRE
    straight_on = memory.lingered > rules.leeway or (rules.holds_course and memory.quiet)
    action = _steer(rules, memory, near, start, moves[first:], onward if straight_on else scores)
    if action == _NONE:
        if rules.manoeuvres:
            memory.manoeuvre, memory.tried = 0, memory.tried if escaping else 0
            memory.side = memory.side or _freer_side(rules, near, start[0])
        return first + rules.actions, HALTED
    move = moves[first + action]
    if move.forward == 0 and move.turn:
        memory.side = 1 if move.turn > 0 else -1
    elif move.forward and (not escaping or (rules.round and memory.trail > 2 * rules.merge)):
        memory.side = 0
    if action == _next_best(scores, _NONE):
        return first + action, FOLLOWED
    return first + action, ESCAPING if escaping else STEERED


@inline
def command(
    all_rules: Array,
    moves: Array,
    onward: Floats,
    memories: Array,
    queues: Array,
    points: Array,
    near: Array,
    scores: Floats,
    halted: Bools,
    filtering: bool,
    rows: Ints,
    did: Array,
) -> None:
    """`rows` comes with each car's first row, and leaves with the one to carry out, which joins its queue."""
    rules = all_rules[0]
    for car in range(len(memories)):
        memory, queue, finite = memories[car], queues[car], True
        for score in scores[car]:
            finite &= score - score == 0
        if halted[car] or memory.fault or not finite:
            rows[car], did[car] = rows[car] + rules.actions, FOLLOWED
        elif filtering:
            start = _gather(rules, memory, queue, points[car], near)
            rows[car], did[car] = _decide(rules, memory, near, start, moves, rows[car], scores[car], onward)
        else:
            rows[car] += _next_best(scores[car], _NONE)
        for age in range(len(queue) - 1, 0, -1):
            queue[age] = queue[age - 1]
        queue[0] = moves[rows[car]]
