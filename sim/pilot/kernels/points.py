"""The nearby points: recent returns, in the frame of the newest scan."""

from ...arrays import Array, Record
from ...jit import inline, part
from ..records import ECHO_AGE, ECHO_MM, LIFE, NEVER, UNKNOWN, X, Y
from .geometry import along, aside, cosine, i32, sine

_UNUSED = 2**30


@inline
def move(rules: Record, memory: Record, x: int, y: int, yaw: int, points: Array) -> None:
    """Let a period pass, in which the robot has made this step."""
    cos, sin, horizon = cosine(yaw), sine(yaw), rules.horizon
    # Turns are known least well, so they age the points. Nothing is forgotten while no fresh scan could bring it back.
    ageing = 1 + (abs(yaw) * rules.dizzy + 2048 >> 12) if memory.repeats < rules.refresh else 0
    for k in range(points.shape[1]):
        ahead, right, life = i32(points[X, k] - x), i32(points[Y, k] - y), i32(points[LIFE, k])
        ahead, right = along(ahead, right, cos, sin), aside(ahead, right, cos, sin)
        kept = (life > i32(ageing)) & (i32(abs(ahead)) <= horizon) & (i32(abs(right)) <= horizon)
        points[X, k], points[Y, k], points[LIFE, k] = ahead * kept, right * kept, (life - ageing) * kept
    ahead, right = memory.anchor_x - x, memory.anchor_y - y
    memory.anchor_x, memory.anchor_y = along(ahead, right, cos, sin), aside(ahead, right, cos, sin)
    # The ground behind is known only as far as the robot has come in a straight line.
    memory.trail = max(min(memory.trail + x, rules.trail_most) - (abs(yaw) * rules.trail_most >> 13), 0)


@inline
def _see_through(rules: Record, beam: Record, distance: int, doubt: int, points: Array) -> None:
    """Cast doubt on the points that a beam has reached beyond. One false reading must not remove a fresh one."""
    x, y, cos, sin, spread, slack = beam.x, beam.y, beam.cos, beam.sin, rules.spread, rules.merge >> 2
    for k in range(points.shape[1]):
        out = along(points[X, k] - x, points[Y, k] - y, cos, sin)
        off = aside(points[X, k] - x, points[Y, k] - y, cos, sin)
        inside = (out > i32(0)) & (out < i32(distance)) & (i32(abs(off)) <= i32(i32(i32(out * spread) >> 8) + slack))
        points[LIFE, k] = max(i32(points[LIFE, k] - doubt * inside), i32(0))


@inline
def _nearest(x: int, y: int, points: Array) -> tuple[int, int]:
    """The live point nearest to (x, y), by the greater of the two offsets, and that offset."""
    best = i32(_UNUSED)
    for k in range(points.shape[1]):
        offset = i32(max(abs(i32(points[X, k] - x)), abs(i32(points[Y, k] - y))))
        best = min(best, i32(offset << 8 | k) if points[LIFE, k] else i32(_UNUSED))
    return int(best & 255), int(best >> 8)


@inline
def _remoteness(rules: Record, x: int, y: int) -> int:
    """From a spot a little ahead, where points matter most."""
    return i32(abs(i32(x - rules.focus)) + abs(i32(y)))


@part
def _remember(rules: Record, x: int, y: int, life: int, points: Array) -> None:
    if abs(x) > rules.horizon or abs(y) > rules.horizon:
        return
    slot, offset = _nearest(x, y, points)
    # Far points are kept more sparsely. Of two that merge the nearer stays, so that a sliding ray leaves a trail.
    if offset <= max(rules.merge, abs(x) + abs(y) >> 4):
        life = max(life, points[LIFE, slot])
        if x * x + y * y > points[X, slot] ** 2 + points[Y, slot] ** 2:
            x, y = points[X, slot], points[Y, slot]
    else:
        worst = i32(0)
        for k in range(points.shape[1]):
            remoteness = _remoteness(rules, points[X, k], points[Y, k])
            worst = max(worst, i32(remoteness << 8 | k) if points[LIFE, k] else i32(_UNUSED | k))
        if worst >> 8 <= _remoteness(rules, x, y):
            return
        slot = int(worst & 255)
    points[X, slot], points[Y, slot], points[LIFE, slot] = x, y, life


@inline
def _agrees(rules: Record, echoes: Array, channel: int, distance: int) -> bool:
    """Whether a channel has lately heard something at about this distance."""
    age = echoes[ECHO_AGE, channel]
    heard = echoes[ECHO_MM, channel] * rules.gain >> 8
    return bool(age <= 3 * rules.refresh and abs(distance - heard) <= rules.link + rules.top * age)


@inline
def _add_return(
    rules: Record, memory: Record, beam: Record, channel: int, distance: int, echoes: Array, points: Array
) -> None:
    """A lone return may be a spike. It counts once an earlier one, a neighbour's or a point bears it out.

    Wide beams with gaps between them may catch a thin leg only once, so they are trusted at once.
    """
    x, y = beam.x + along(distance, 0, beam.cos, 0), beam.y + along(distance, 0, beam.sin, 0)
    borne_out = not memory.scanned or rules.trusting or _agrees(rules, echoes, channel, distance)
    borne_out = borne_out or _nearest(x, y, points)[1] <= rules.link
    for neighbour in beam.before, beam.after:
        borne_out = borne_out or _agrees(rules, echoes, neighbour, distance)
    if not borne_out:
        return
    _remember(rules, x, y, rules.life, points)
    # The thing may be anywhere across a wide beam. Later readings see through the places where it is not.
    if distance * rules.arc >> 8 > rules.merge:
        # In an aisle, the walls' echoes would hem the robot in with points on the forward edges of its side beams.
        hemmed_in = memory.lingered > rules.despair and distance <= rules.depth >> 1
        for cos, sin in (beam.left_cos, beam.left_sin), (beam.right_cos, beam.right_sin):
            if not (hemmed_in and cos > beam.cos):
                x, y = beam.x + along(distance, 0, cos, 0), beam.y + along(distance, 0, sin, 0)
                _remember(rules, x, y, rules.life, points)


@inline
def _is_held(rules: Record, echoes: Array, channel: int, reading_mm: int) -> bool:
    """Between its turns a slow sensor repeats itself, and the robot has moved on since."""
    return bool(reading_mm == echoes[ECHO_MM, channel] and echoes[ECHO_AGE, channel] < rules.refresh)


@part
def take_scan(rules: Record, beams: Array, memory: Record, readings_mm: Array, echoes: Array, points: Array) -> None:
    memory.phase = (memory.phase + 1) % rules.refresh
    for channel in range(len(beams)):
        echoes[ECHO_AGE, channel] = min(echoes[ECHO_AGE, channel] + 1, NEVER)
    if memory.repeats:  # It says nothing new, so the points go on by the commands alone.
        return
    for channel in range(len(beams)):
        reading_mm = readings_mm[channel]
        clear = reading_mm == rules.range_mm
        if reading_mm > rules.min_mm and not (memory.phase if clear else _is_held(rules, echoes, channel, reading_mm)):
            distance = min(reading_mm * rules.gain >> 8, 2 * rules.horizon)
            # No echo is weak evidence: sound glances off a wall, and light is lost on black.
            doubt = rules.doubt_clear if clear else rules.doubt
            _see_through(rules, beams[channel], distance - rules.merge - (distance >> 4), doubt, points)
    for channel in range(len(beams)):
        beam, reading_mm = beams[channel], readings_mm[channel]
        if not UNKNOWN < reading_mm < rules.range_mm or _is_held(rules, echoes, channel, reading_mm):
            continue
        distance = max(reading_mm * rules.gain >> 8, beam.touch)
        if reading_mm == rules.min_mm:  # It may be any nearer, so it is taken as touching, for as long as it lasts.
            x, y = beam.x + along(beam.touch, 0, beam.cos, 0), beam.y + along(beam.touch, 0, beam.sin, 0)
            _remember(rules, x, y, rules.refresh + 1, points)
        elif distance <= 2 * rules.horizon:
            _add_return(rules, memory, beam, channel, distance, echoes, points)
        echoes[ECHO_MM, channel], echoes[ECHO_AGE, channel] = reading_mm, 0
    memory.scanned = True
