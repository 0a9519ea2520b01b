"""Holding the readings against the motion that was commanded, to catch a frozen line and stalled wheels.

Readings may stand still in good health: sonars repeat themselves, and a wall alongside does not change. So this is a
fault only once the robot should have turned well round, or should have closed on something that is truly ahead.
"""

from ...arrays import Array, Record
from ...jit import inline, part
from ..records import FROZEN, ONE_BITS, SOUND, STALLED, STEADY_MM, STRAYED, TURN, UNKNOWN
from .geometry import along, yaw_of

_AHEAD, _SIDEWAYS = (
    (4 << ONE_BITS) // 5,
    (9 << ONE_BITS) // 20,
)  # A cosine and a sine: within 37 degrees, and beyond 27.
_SLANTED = 1 << ONE_BITS - 1  # The cosine of 60 degrees.
_WELL_ROUND = TURN // 5 >> 2  # 72 degrees. Turns are counted in quarters here, to fit 16 bits.
_MOST = 0x7FFF


@inline
def _add(total: int, more: int, limit: int) -> int:
    return min(max(total + more, -limit), limit)


@inline
def _has_moved(rules: Record, echoes: Array, channel: int, reading_mm: int) -> bool:
    """A channel's steady value follows its readings once they stray from it more often than noise and spikes would."""
    steady_mm, clear = int(echoes[STEADY_MM, channel]), reading_mm == rules.range_mm
    if abs(reading_mm - steady_mm) > rules.noise_mm + (steady_mm >> 7) or clear != (steady_mm == rules.range_mm):
        echoes[STRAYED, channel] += 1 if clear else 2  # A lost echo is the commonest false reading.
    else:
        echoes[STRAYED, channel] = max(int(echoes[STRAYED, channel]) - 1, 0)
        # It settles into the middle of the noise, far more slowly than the robot drives.
        echoes[STEADY_MM, channel] = steady_mm + _add(0, reading_mm - steady_mm, rules.settle_mm)
    if steady_mm and echoes[STRAYED, channel] <= 2 * rules.refresh + 2:
        return False
    echoes[STEADY_MM, channel], echoes[STRAYED, channel] = reading_mm, 0
    return True


@inline
def _breadth(rules: Record, beam: Record, steady_mm: int) -> tuple[int, int]:
    """How far to the left and to the right of the robot's path a beam has reached."""
    distance = min(steady_mm * rules.gain >> 8, 3 * rules.horizon)
    return -beam.y - along(distance, 0, beam.left_sin, 0), beam.y + along(distance, 0, beam.right_sin, 0)


@part
def _sees_something_ahead(rules: Record, beams: Array, echoes: Array, frozen: bool) -> bool:
    """Whether a forward beam has a return that no wall alongside can explain. Against a frozen scan, more can tell."""
    open_left, open_right = 0, 0
    for channel in range(len(beams)):
        if abs(beams[channel].sin) > _SIDEWAYS:
            left, right = _breadth(rules, beams[channel], echoes[STEADY_MM, channel])
            open_left, open_right = max(open_left, left), max(open_right, right)
    for channel in range(len(beams)):
        telling = abs(beams[channel].cos) > _SLANTED if frozen else beams[channel].cos > _AHEAD
        if telling and 0 < echoes[STEADY_MM, channel] < rules.range_mm:
            left, right = _breadth(rules, beams[channel], echoes[STEADY_MM, channel])
            if (left < rules.half_width or 2 * left < open_left) and (
                right < rules.half_width or 2 * right < open_right
            ):
                return True
    return False


@part
def check(rules: Record, beams: Array, memory: Record, readings_mm: Array, echoes: Array) -> None:
    """Count the repeats of the whole scan on the move in `memory.repeats`, and set or clear `memory.fault`."""
    digest, moved, anything, fading = 0, False, False, False
    for channel in range(len(beams)):
        digest = (31 * digest + readings_mm[channel] + 1) & 0x7FFF
        if readings_mm[channel] != UNKNOWN:
            moved |= _has_moved(rules, echoes, channel, readings_mm[channel])
        heard = 0 < echoes[STEADY_MM, channel] < rules.range_mm
        anything |= heard
        fading |= heard and readings_mm[channel] == rules.range_mm
    moving = memory.forward != 0 or memory.turn != 0
    memory.repeats = _add(memory.repeats, moving, _MOST) if digest == memory.digest else 0
    memory.digest, memory.still_for = digest, _add(memory.still_for, moving or memory.fault != SOUND, _MOST)
    if memory.fault and not (moved and memory.still_for > rules.stall_time):  # It holds until a rig has latched.
        return
    if moved:
        memory.fault, memory.still_for, memory.still_way, memory.still_turn = SOUND, 0, 0, 0
    yaw = yaw_of(rules, memory.forward, memory.turn) >> 2
    memory.still_way = _add(memory.still_way, abs(memory.forward), rules.horizon)
    # A gentle turn may only be making up for unequal wheels, so the count leaks away.
    memory.still_turn = _add(memory.still_turn - _add(0, memory.still_turn, rules.drift), yaw, TURN >> 2)
    frozen = memory.repeats > 2 * rules.refresh
    # An echo that has just gone is no evidence: open floor gives the very same scan too.
    if not fading and (frozen or memory.still_for >= rules.stall_time):
        turned = anything and abs(memory.still_turn) > (_WELL_ROUND >> 2 if frozen else _WELL_ROUND)
        if turned or (memory.still_way > rules.stall_way and _sees_something_ahead(rules, beams, echoes, frozen)):
            memory.fault, memory.still_for = FROZEN if frozen else STALLED, 0
