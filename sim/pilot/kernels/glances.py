"""Glances: short, sharp turns that sweep sparse beams over the gaps between them.

Unequal wheels bend a straight command into a gentle curve, along which a chair leg can stay in a gap until it is hit.
"""

from ...arrays import Array, Record
from ...jit import inline
from ..records import ECHO_AGE, NEVER


@inline
def note(rules: Record, memory: Record, commanded: Record, echoes: Array) -> None:
    """Count the last command towards the next sweep. With nothing in range there is nothing to look out for."""
    if commanded.turn:
        memory.last_side = 1 if commanded.turn > 0 else -1
    quiet_for = NEVER
    for age in echoes[ECHO_AGE]:
        quiet_for = min(quiet_for, age)
    memory.quiet = quiet_for >= min(rules.life, NEVER)
    if not rules.glance:
        return
    if not memory.quiet:
        memory.unswept = min(memory.unswept + abs(commanded.forward), 2 * rules.glance)
    # As much of the turn as unequal wheels could undo does not count.
    swung, undone = memory.swung + commanded.turn, abs(commanded.forward) * rules.bend >> 8
    swung -= min(max(swung, -undone), undone)
    if abs(swung) > rules.sweep:
        swung = memory.unswept = 0
    memory.swung = swung


@inline
def puts_off(rules: Record, memory: Record, move: Record) -> bool:
    """Whether a glance is due, and this move would drive on without one."""
    sweeps = 2 * abs(move.turn) > rules.top_turn and move.turn * memory.swung >= 0
    return bool(memory.unswept > rules.glance and move.forward > 0 and not sweeps)
