"""The records that the simulator and its kernels share. Metres, seconds and radians; x is right and y is ahead."""

from enum import IntEnum

import numpy as np

from ..arrays import record
from ..config.sensors import SENSOR_SPANS
from ..config.vehicles import MOTOR_SPANS

SLIDER, DIFFERENTIAL, BICYCLE = range(3)
ROAD, CORRIDOR, ROOM = range(3)
DRIVING, HIT_WALL, HIT_OBSTACLE, REACHED_GOAL, OUT_OF_TIME, MISSED_GOAL = range(6)

# Shapes that only touch do not overlap, however their sums of centimetres were rounded.
TOUCH_M = 1e-7
STUCK_M, STUCK_S = 0.3, 20  # A steering vehicle that stays this near one spot for this long is stuck.
AT_REST_M_S = 0.02
BEHIND_S = 12.0  # The time over which a car's place is averaged, to say where it has come from.
CIRCLING_S = 1.6  # The time over which its turn is averaged.
TURNED_BACK = -0.8  # The cosine of a heading so far round that the reflex seldom leaves a robot in it.


class Outcome(IntEnum):
    DRIVING = DRIVING
    WALL = HIT_WALL
    OBSTACLE = HIT_OBSTACLE
    GOAL = REACHED_GOAL
    TIME = OUT_OF_TIME
    MISSED = MISSED_GOAL  # It stopped for a goal, and was not there.


# What a scenario fixes. Each kind of vehicle and course reads only its own fields.
WORLD = record(
    int64="""vehicle round ideal course substeps tick_limit goal channels slots has_boxes has_posts
             abreast one_way tiles_across tiles_along groups ticks_a_second""",
    float64="""tick_s substep_s period_s range_m sight
               half_width half_length accel turn_accel track wheelbase max_steer steer_rate
               left right back front front_margin start_x start_y
               road_speed least_size greatest_size aim lead spacing crossing_share crossing_speed
               first_along last_along box_share cell tile""",
)

# The settings that may be drawn anew for each episode come last, under their names in the config.
CAR = record(
    float64="""x y heading sin cos forward sideways turn steer odometer left_gain right_gain
               behind_x behind_y mean_turn""",
    uint64="stream",
    int64="seed",
    int32="fresh outcome tick step passed stretch plan stuck",
    float32=" ".join(["speed_factor turn_factor act_delay_s", *SENSOR_SPANS, *MOTOR_SPANS]),
)

# A box, or a post of radius `half_width`.
OBSTACLE = record(float64="x y half_width half_length drift", int32="number", bool="present round seen counted")

# Rays on their way across a floor plan. A ray starts at (x, y) in its first cell, and after `t` has crossed `column`
# columns and `row` rows. `cell` is its flat index in the squares, in which `across` and `along` are its strides.
FLIGHTS = 528  # So many fit in the fastest cache.
FLYING = np.dtype(
    [(name, "f4", (FLIGHTS,)) for name in ("x", "y", "dx", "dy", "limit", "column", "row", "t", "sine")]
    + [(name, "i4", (FLIGHTS,)) for name in ("cell", "across", "along", "ray", "car", "free", "kept")],
    align=True,
)

# Rows of the facts, which are (fact, tick, car). Reward terms see the pose only in ROS's frame.
FACTS = (
    *("happened", "crashed", "passed", "passes", "progress_m", "outward_m", "speed_m_s", "turn_deg_s"),
    *("hits", "nearest_m", "gap_m", "way_m", "circling_deg_s", "_x", "_y", "_heading"),
)
HAPPENED, CRASHED, PASSED, PASSES, PROGRESS, OUTWARD, SPEED, TURN, HITS, NEAREST, GAP, WAY, CIRCLING, POSE = range(14)

# Rows of the lanes, which are (lane, car): copies of what the ray loops need, laid out so that they vectorise.
LANES = 10
SIN, COS, LEFT, RIGHT, BACK, FRONT, SEEN, NOISE, MALFUNCTION, ECHO_LIMIT = range(LANES)
