"""What the nearby points and the reflex keep, in whole numbers, so that the C runtime can do exactly the same.

x is ahead and y is to the right. Lengths are in a unit that suits the robot's size, an angle has 65,536 steps to a
clockwise turn, and time is counted in periods.
"""

from enum import IntEnum

import numpy as np

from ..arrays import record

ONE_BITS = 14  # Sines and cosines are this many bits after the point.
TURN = 65_536
SINES = np.rint(2**ONE_BITS * np.sin(np.linspace(0, 2 * np.pi, 257))).astype(np.int16)
FULL, SIGNED_FULL = 255, 127  # The level of an input of 1, if it is never negative and if it may be.

FOLLOWED, STEERED, HALTED, TURNING, BACKING, ESCAPING = range(6)


class Reflex(IntEnum):
    """What the reflex did with a decision."""

    FOLLOWED = FOLLOWED  # Nothing.
    STEERED = STEERED  # It took a lower-ranked action.
    HALTED = HALTED  # No action was safe.
    TURNING = TURNING  # It turns towards a clear way,
    BACKING = BACKING  # or backs out to find one.
    ESCAPING = ESCAPING  # It drives on from a place that the policy did not get away from.

    @property
    def words(self) -> str:
        return ("not needed", "steering clear", "waiting", "turning away", "backing out", "moving on")[self]


SOUND, FROZEN, STALLED = range(3)


class Fault(IntEnum):
    """What it looks like when the readings do not follow the commands."""

    SOUND = SOUND
    FROZEN = FROZEN  # The very same scan keeps coming.
    STALLED = STALLED  # The sensors are alive, and the robot is not moving.

    @property
    def words(self) -> str:
        return ("no fault", "the readings look frozen", "the wheels look stalled")[self]


# What is fixed for a robot. `tables.py` says what each is worth.
RULES = record(
    int32="""gain range_mm min_mm refresh horizon life focus merge link spread arc doubt doubt_clear dizzy trusting
             delay blend accel turn_accel bicycle pivot coast top top_turn
             round half_length half_width margin stray edge firm look fastest sees_behind
             actions manoeuvres creep way way_out leash patience leeway despair trail_most
             glance sweep bend holds_course stall_time stall_way drift noise_mm settle_mm keeps_points
             depth per_depth sectors points_at has_motion motion_at has_travel travel_at has_glance glance_at
             has_goal goal_at goal_mm"""
)

# A sensor: where it sits, where the middle and the edges of its beam point, and its neighbours.
BEAM = record(int16="x y cos sin left_cos left_sin right_cos right_sin touch before after")

# A command: how far it goes in a period, and its turn, which for a bicycle is an angle for each 256 units of way.
MOVE = record(int16="forward turn")

# What a robot remembers, beside its points, its sensors' last echoes and the commands on their way.
MEMORY = record(
    int16="""forward turn mean_turn phase anchor_x anchor_y lingered trail side manoeuvre tried
             unswept swung last_side quiet scanned digest repeats still_for still_way still_turn fault"""
)

X, Y, LIFE = range(3)  # Rows of a robot's points.
YAW, MEASURED = 2, 3  # After X and Y, in a step that odometry has measured.
LEFT_MM, ROUTED = 4, 5  # In an aim, after X and Y of the nearer and the further point to make for, in millimetres.
AIM_MM = 30_000  # A point further off than this is drawn in along its bearing.
ECHO_MM, ECHO_AGE, STEADY_MM, STRAYED = range(4)  # Rows of what it keeps for each channel.
UNKNOWN = -1  # In place of a reading.
NEVER = 255  # The age of an echo that is long gone.
NO_MANOEUVRE = -1
