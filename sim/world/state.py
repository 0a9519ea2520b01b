"""The records that the simulator and its kernels share. Metres, seconds and radians; x is right and y is ahead."""

from enum import IntEnum
from typing import Any

import numpy as np

from ..config.sensors import SENSOR_SPANS

Record = Any  # One element of a structured array, whose fields a kernel reads as attributes.

SLIDER, DIFFERENTIAL, BICYCLE = range(3)
ROAD, CORRIDOR, ROOM = range(3)
DRIVING, HIT_WALL, HIT_OBSTACLE, REACHED_GOAL, OUT_OF_TIME = range(5)

# Shapes that only touch do not overlap, however their sums of centimetres were rounded.
TOUCH_M = 1e-7
TURNED_BACK = -0.2  # The cosine of a heading a little past straight across.


class Outcome(IntEnum):
    DRIVING = DRIVING
    WALL = HIT_WALL
    OBSTACLE = HIT_OBSTACLE
    GOAL = REACHED_GOAL
    TIME = OUT_OF_TIME


def _record(**names_by_type: str) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in names_by_type.items() for name in names.split()], align=True)


# What a scenario fixes. Each kind of vehicle and course reads only its own fields.
WORLD = _record(
    int64="""vehicle course substeps tick_limit goal channels slots has_boxes has_posts
             abreast one_way tiles_across tiles_along groups""",
    float64="""tick_s substep_s period_s range_m sight
               half_width half_length accel turn_accel wheelbase max_steer steer_rate
               left right back front front_margin start_x start_y
               road_speed least_size greatest_size aim lead spacing crossing_share crossing_speed
               first_along last_along box_share cell tile""",
)

# The settings that may be drawn anew for each episode come last, under their names in the config.
CAR = _record(
    float64="x y heading sin cos forward sideways turn steer odometer",
    uint64="stream",
    int64="seed",
    int32="fresh outcome tick step passed stretch plan",
    float32="speed_factor act_delay_s " + " ".join(SENSOR_SPANS),
)

# A box, or a post of radius `half_width`.
OBSTACLE = _record(float64="x y half_width half_length drift", int32="number", bool="present round seen counted")

# Rows of the facts, which are (fact, tick, car).
FACTS = ("happened", "crashed", "passed", "passes", "progress_m", "speed_m_s", "turn_deg_s", "hits", "nearest_m")
HAPPENED, CRASHED, PASSED, PASSES, PROGRESS, SPEED, TURN, HITS, NEAREST = range(len(FACTS))

# Rows of the lanes, which are (lane, car): copies of what the ray loops need, laid out so that they vectorise.
LANES = 10
SIN, COS, LEFT, RIGHT, BACK, FRONT, SEEN, NOISE, MALFUNCTION, ECHO_LIMIT = range(LANES)
