"""A whole config: a scenario, its reward, and how to learn it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from .courses import Course, Road, Room
from .fields import Distance, Seconds, Share, Size, Span, Speed, Table, demand
from .hardware import Hardware
from .learner import Learner
from .sensors import Sensors
from .vehicles import Slider, Vehicle

FORMAT_VERSION = 1
# What gives the network's inputs and actions their meaning, and the map that a run records.
FIXED_IN_PRACTICE = {
    "count",
    "angles_deg",
    "field_deg",
    "range_m",
    "min_speed_m_s",
    "max_speed_m_s",
    "speed_step_m_s",
    "actions",
    "map",
}


class Episode(Table, frozen=True):
    tick_s: Annotated[float, Meta(ge=0.001, le=10)] = 1 / 60
    ticks_per_decision: Annotated[int, Meta(ge=1, le=100)] = 3
    passes: Annotated[int, Meta(ge=0, le=10**6)] = 100  # The goal. With 0, the goal is to last until the time limit.
    time_limit_s: Annotated[float, Meta(gt=0, le=10**6)] = 1200.0
    cruise_m_s: Speed = 0.0  # The reward term `speeding` counts what is driven above this.

    @property
    def period_s(self) -> float:
        return round(self.tick_s * self.ticks_per_decision, 9)


class Observation(Table, frozen=True):
    """The network's input, in this order. All but `passed` is something that a rig can give."""

    frames: Annotated[int, Meta(ge=0, le=32)] = 1  # Scans as proximities, newest first.
    power: Literal[1, 2, 4] = 1  # Proximities are raised to this, which makes what is near stand out.
    commands: Annotated[int, Meta(ge=0, le=32)] = 0  # Past actions, one-hot, newest first.
    speed: bool = False  # The commanded speed over the top speed.
    points: Annotated[int, Meta(ge=0, le=256, multiple_of=2)] = 0  # The nearest point in each of so many directions.
    motion: bool = False  # The speed and the turn, as reached and as commanded, and a running mean of the turn.
    travel: bool = False  # Running means of the velocity over the ground, which point away from where it has been.
    glance: bool = False  # How soon the next glance is due, and the side to which it last turned.
    passed: bool = False  # The paper's 17th input: passes so far over the goal.


class Guard(Table, frozen=True):
    hold_s: Seconds = 0.15  # An unknown channel keeps its last value this long, and then is dead.
    near_m: Distance = 0.05  # A channel this close to its minimum range stays near when it goes under it.
    sector_deg: Annotated[float, Meta(ge=0, le=180)] = 45.0  # A dead channel within this of ahead stops the vehicle.
    margin_m: Distance = 0.05  # The reflex keeps the body this far from every point.
    points: Annotated[int, Meta(ge=1, le=250)] = 64  # How many nearby points are kept,
    memory_s: Seconds = 3.0  # and for how long.
    glance_m: Distance = 0.0  # If its beams leave gaps, a two-wheeled robot turns to sweep them after driving so far.
    # A robot that lingers is made to drive on. For this long the policy may still choose which way.
    leeway_s: Annotated[float, Meta(ge=0, le=60)] = 0.0


class Goal(Table, frozen=True):
    """With this table, an episode is a trip to a place, and the policy is shown the way."""

    way_m: tuple[Size, Size] = (1.0, 8.0)  # The least and the most of the shortest way from a start to its goal.
    within_m: Size = 0.15  # The robot stops when its odometry puts it this near,
    tolerance_m: Size = 0.3  # and has arrived if it really comes to rest this near.
    patience_s: Annotated[float, Meta(ge=1, le=3600)] = 45.0  # It gives up after coming no nearer for this long.
    odometry_share: Span = 0.02  # By how much it misjudges each distance and each turn.
    plan: bool = False  # Build a grid from the scans, and show the policy the route over it.
    guided_share: Share = 0.0  # For practice: the episodes in which it is shown the true way, as a planner would.

    def __post_init__(self) -> None:
        self.check_spans(["odometry_share"])
        demand(self.within_m < min(self.way_m), "way_m must be more than within_m")


class Config(Table, frozen=True):
    format_version: int = FORMAT_VERSION
    name: str = "config"
    description: str = ""
    episode: Episode = Episode()
    vehicle: Vehicle = Slider()
    course: Course = Road()
    sensors: Sensors = Sensors()
    observation: Observation = Observation()
    guard: Guard = Guard()
    goal: Goal | None = None
    reward: dict[str, Annotated[float, Meta(ge=-1e9, le=1e9)]] = field(default_factory=dict)  # Weights, by term.
    learner: Learner = Learner()
    practice: dict[str, dict[str, Any]] = field(default_factory=dict)  # Settings that hold only while training.
    hardware: Hardware | None = None

    def __post_init__(self) -> None:
        self.course.check_passable(self.vehicle)
        sliding = isinstance(self.vehicle, Slider)
        for part in "speed", "points", "motion", "travel":
            demand(not (getattr(self.observation, part) and sliding), f"observation.{part} needs a steering vehicle")
        demand(bool(self.observation.frames or self.observation.points), "observation needs frames or points")
        demand(not self.observation.passed or self.episode.passes > 0, "observation.passed needs episode.passes")
        if self.goal:
            demand(isinstance(self.course, Room) and not sliding, "a goal needs a room and a steering vehicle")
            demand(
                self.episode.passes == 1,
                'a goal needs episode.passes = 1 and a reward for arriving. Put extends = "goto" at the top for both',
            )
        tables = {"vehicle", "course", "sensors", *["goal"] * bool(self.goal)}
        demand(set(self.practice) <= tables, "practice takes vehicle, course, sensors and, if there is one, goal")
        for table, settings in self.practice.items():
            for key in sorted(FIXED_IN_PRACTICE & set(settings)):
                raise ValueError(f"practice cannot differ in {table}.{key}: set that outside practice")
