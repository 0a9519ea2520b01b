"""A spec, restated as the whole numbers that the nearby points and the reflex go by, here and on a chip."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array, Doubles, Floats, Ints, Shorts
from ..config import Bicycle, Differential
from ..config.fields import bounds
from ..config.stopping import Stopping
from .actions import usual_action
from .inputs import TRAVEL_S, Inputs
from .records import AIM_MM, BEAM, FULL, MOVE, ONE_BITS, RULES, TURN
from .spec import Spec

EXTENT = 7000  # The most units to the horizon, so that a point's offsets fit 16 bits and their squares 31.
MERGE_M, LINK_M = 0.03, 0.06  # Points this close are one, and bear each other out.
NEIGHBOUR_DEG = 35.0
WIDE_DEG = 20.0  # Beams this wide, with gaps between them, need no second sighting and give points at their edges.
SPREAD = 0.7  # Of a beam's width sees through points.
DOUBT, DOUBT_CLEAR = 0.34, 0.2  # Of its life is lost by a point that an echo, or no echo, has reached beyond.
DIZZY_DEG = 270  # Turning this far ages a point by a whole life.
VIEW_M, VIEW_S = 0.8, 1.2  # The input `points` shows this far beyond the body, or this long at the top speed.
LOOK_S = 0.4  # An action that cannot be held this long gives way to one that can.
WAY_M, WAY_OUT_M = 0.2, 0.55  # A manoeuvre ends when the way ahead is clear this far: as a rule, and in an escape.
CREEP_M_S = 0.15
LEASH_M, PATIENCE_S = 0.55, 4.0  # A robot that has not gone this far in this time is made to move on.
DESPAIR = 1.75  # After this many times as long, it makes do with less room. Sparse beams do so at once.
SWEEP_SPARE_DEG, SWEEP_MOST_DEG = 9, 60  # A glance turns this much further than the gap between two beams.
TRAIL_M = 0.5
STALL_M, STALL_S = 0.22, 1.8  # The readings must answer to this much driving.
DRIFT_RAD_S = 0.4
GOAL_LOOK_S = 0.2  # A robot that is making for a goal has to weave between things, so it looks less far.
GOAL_PATIENCE = 3  # It also has this many times as long, since moving on seldom brings it nearer.
NO_LIMIT = 0x7FFF

Limits = tuple[int, int, int] | None  # What a board clamps each part of a velocity to.


class Tables(NamedTuple):
    unit_m: float
    rules: Array  # One record.
    beams: Array
    edges: Shorts  # (sectors // 2, [cosine, sine]) between the sectors of the input `points`.
    moves: Array  # For each action and stop in each gear, and then each manoeuvre.
    manoeuvres: Shorts  # (manoeuvre, 3): their velocities, each to the left and then to the right.
    labels: Ints  # The action that each of them is most like.
    spans: Shorts  # The periods over which each mean of `travel` runs.
    onward: Floats  # Scores for driving straight on.

    @classmethod
    def of(
        cls, spec: Spec, min_range_m: float, *, reflex: bool = True, reverses: bool = True, limits: Limits = None
    ) -> Self:
        robot = _Robot(spec, min_range_m)
        table, manoeuvres = spec.table, robot.manoeuvres(reverses)
        velocity = np.concatenate([table.velocity.reshape(-1, 3), [robot.creep], manoeuvres])
        rules = np.zeros(1, RULES)
        own = {"actions": table.stop, "manoeuvres": len(manoeuvres) // 2, "creep": len(velocity) - len(manoeuvres) - 1}
        places, sectors = Inputs(spec).places, spec.observation.points
        own |= {
            "sectors": sectors,
            "keeps_points": reflex or sectors > 0,
            "has_motion": spec.observation.motion,
            "has_travel": spec.observation.travel,
            "has_glance": spec.observation.glance,
            "has_goal": spec.goal is not None,
            "goal_mm": min(round(1500 * robot.view_m), AIM_MM),
        }
        own |= {f"{name}_at": places[name].start for name in ("points", "motion", "travel", "glance", "goal")}
        for name, value in (robot.sensing() | robot.motors() | robot.clearances() | robot.glances() | own).items():
            rules[name] = round(value)
        edges = _directions((np.arange(sectors // 2) + 0.5) * math.tau / max(sectors, 1))
        tail = np.concatenate([[robot.creep], manoeuvres]).astype(np.int16)
        labels = [
            usual_action(forward, turn)
            if table.usual
            else table.likeness_to(np.sign(forward) / 2, np.sign(turn)).argmax()
            for forward, _, turn in tail
        ]
        spans = np.array([max(robot.periods(seconds, 2000), 1) for seconds in TRAVEL_S], np.int16)
        moves = robot.moves(velocity if limits is None else velocity.clip(np.negative(limits), limits))
        return cls(
            robot.unit_m,
            rules,
            robot.beams(),
            edges,
            moves,
            tail,
            np.array(labels),
            spans,
            np.rint(1000 * table.likeness_to(1, 0)),
        )


def moves_of(spec: Spec, velocity: Array) -> Array:
    """For (rows, 3) velocities that need not be in the table."""
    return _robot_of(spec).moves(velocity)


@lru_cache(maxsize=8)
def _robot_of(spec: Spec) -> "_Robot":
    return _Robot(spec, spec.sensors.min_range_m)


def _directions(angles: Doubles) -> Shorts:
    return np.array(np.rint(2**ONE_BITS * np.column_stack([np.cos(angles), np.sin(angles)])), np.int16)


class _Robot:
    def __init__(self, spec: Spec, min_range_m: float) -> None:
        assert isinstance(spec.vehicle, Differential | Bicycle)
        self.spec, self.vehicle, self.min_range_m, self.period_s = spec, spec.vehicle, min_range_m, spec.period_s
        self.stopping = Stopping(spec.vehicle, spec.sensors, spec.period_s)
        velocity = spec.table.velocity.reshape(-1, 3) / 1000
        self.speeds = np.unique(velocity[velocity[:, 0] > 0, 0]).tolist() or [0.001]
        self.top_m_s, self.top_rad_s = np.maximum(np.abs(velocity).max(axis=0), 0.001)[::2]
        self.creep_m_s = max(self.speeds[0], min(CREEP_M_S, self.top_m_s))
        self.creep = round(1000 * self.creep_m_s), 0, 0
        self.view_m = max(VIEW_M, VIEW_S * self.top_m_s)
        needed_m = self.stopping.distance_m(self.top_m_s, 1) + self.top_m_s * LOOK_S
        self.horizon_m = self.vehicle.reach_m + max(self.view_m, needed_m)
        self.gain = max(int(256 * EXTENT / (1000 * self.horizon_m)), 1)
        self.unit_m = 0.256 / self.gain
        angles = np.sort(np.mod(spec.sensors.angles_deg, 360))
        apart_deg = float(np.median(np.diff(angles, append=angles[0] + 360)))
        self.gap_deg = apart_deg - spec.sensors.beam_deg
        self.sparse = spec.sensors.beam_deg >= WIDE_DEG and self.gap_deg > 0.5
        self.step = self.period_s / self.unit_m  # Units a period, for each metre a second.

    def periods(self, seconds: float, most: int = 250) -> int:
        return min(math.ceil(seconds / self.period_s - 0.01), most)

    def sensing(self) -> dict[str, float]:
        sensors, half_beam = self.spec.sensors, math.radians(self.spec.sensors.beam_deg / 2)
        life = max(self.periods(self.spec.guard.memory_s, 30_000), 4)
        lengths = {"horizon": self.horizon_m, "depth": self.view_m, "merge": MERGE_M, "link": LINK_M}
        lengths["focus"] = min(self.top_m_s * LOOK_S, self.view_m / 2)
        return {name: min(metres / self.unit_m, EXTENT) for name, metres in lengths.items()} | {
            "gain": self.gain,
            "per_depth": (FULL << 16) * self.unit_m / self.view_m,
            "range_mm": 1000 * sensors.range_m,
            "min_mm": 1000 * self.min_range_m,
            "refresh": max(self.periods(sensors.refresh_s, 80), 1),
            "life": life,
            "spread": 256 * math.tan(SPREAD * half_beam),
            "doubt": DOUBT * life,
            "doubt_clear": DOUBT_CLEAR * life,
            "dizzy": 4096 * life / (DIZZY_DEG / 360 * TURN),
            "trusting": self.sparse,
            "noise_mm": min(8 + 2000 * max(sensors.noise_m, 0.006), 30_000),
            "settle_mm": min(1000 * self.creep_m_s * self.period_s / 8, 1000),
            "arc": 256 * math.sin(half_beam) * self.sparse,
        }

    def motors(self) -> dict[str, float]:
        """A scan that is late is as good as a command that is late, so the two delays are taken as one."""
        vehicle, period_s = self.vehicle, self.period_s
        (soonest_s, latest_s), lags_s = bounds(vehicle.delay_s), bounds(vehicle.lag_s)
        delay = sum(
            int(seconds / period_s + 0.5) for seconds in ((soonest_s + latest_s) / 2, self.spec.sensors.delay_s)
        )
        least, most = bounds(vehicle.speed_factor)
        # The periods by which a quick robot may have outrun its points.
        overrun = round((delay + self.periods(self.spec.sensors.refresh_s)) * (most - least) / (most + least))
        if isinstance(vehicle, Bicycle):
            swing = math.radians(vehicle.steer_rate_deg_s or math.inf) / vehicle.wheelbase_m * 256 * self.unit_m
        else:
            swing = math.radians(vehicle.turn_accel_deg_s2 or math.inf) * period_s
        return {
            "delay": min(delay, 250),
            "blend": max(256 * period_s / (period_s + sum(lags_s) / 2), 1),
            "accel": np.clip((vehicle.accel_m_s2 or math.inf) * period_s * self.step, 1, NO_LIMIT),
            "turn_accel": np.clip(swing * period_s * TURN / math.tau, 1, NO_LIMIT),
            "bicycle": isinstance(vehicle, Bicycle),
            "pivot": math.pi * vehicle.wheelbase_m / self.unit_m if isinstance(vehicle, Bicycle) else 0,
            "coast": self.periods(lags_s[1] + (latest_s - soonest_s) / 2) + bool(vehicle.accel_m_s2) + overrun,
            "top": np.clip(self.top_m_s * self.step, 1, EXTENT),
            "top_turn": np.clip(self.top_rad_s * period_s * TURN / math.tau, 1, NO_LIMIT),
        }

    def clearances(self) -> dict[str, float]:
        vehicle, sensors = self.vehicle, self.spec.sensors
        margin_m = self.spec.guard.margin_m
        stoppable = [
            speed for speed in self.speeds if self.stopping.distance_m(speed) + margin_m <= self.stopping.sight_m
        ]
        lengths = {"half_width": vehicle.size_m[0] / 2, "half_length": vehicle.size_m[1] / 2, "margin": margin_m}
        lengths |= {"edge": self.to_edge_m().min(), "leash": LEASH_M, "trail_most": TRAIL_M, "stall_way": STALL_M}
        circle_m = 1 / vehicle.turn_rad_s(1) if isinstance(vehicle, Bicycle) else 0
        # After a turn on the spot, the edges of sparse beams leave no long way that looks clear.
        way_out_m = WAY_M if self.sparse and vehicle.round else WAY_OUT_M
        patience_s = PATIENCE_S * (GOAL_PATIENCE if self.spec.goal else 1)
        patience = self.periods(max(patience_s, 2 * LEASH_M / self.top_m_s), 4000)
        behind = [abs(angle % 360 - 180) < 50 for angle in sensors.angles_deg]
        return {name: min(metres / self.unit_m, EXTENT) for name, metres in lengths.items()} | {
            "round": vehicle.round,
            "stray": min(2**24 * self.unit_m * self.bend_per_m() / 2, NO_LIMIT),
            "firm": 1 + (sensors.refresh_s > self.period_s),
            "look": max(self.periods(GOAL_LOOK_S if self.spec.goal else LOOK_S), 2),
            "fastest": self.moves(np.array([[1000 * max(stoppable, default=self.creep_m_s), 0, 0]]))["forward"][0] + 1,
            "sees_behind": sum(behind) >= 3,
            "way": self.periods((WAY_M + circle_m) / self.creep_m_s),
            "way_out": self.periods((way_out_m + 3 * circle_m) / self.creep_m_s),
            "drift": min(DRIFT_RAD_S, self.top_rad_s / 3) * self.period_s * TURN / math.tau / 4,
            "stall_time": self.periods(STALL_S + 2 * sensors.refresh_s, 4000),
            "patience": patience,
            "leeway": patience + self.periods(self.spec.guard.leeway_s, 4000),
            "despair": patience if self.sparse else int(DESPAIR * patience),
        }

    def glances(self) -> dict[str, float]:
        vehicle, wanted_m = self.vehicle, self.spec.guard.glance_m
        if not (wanted_m and self.sparse and isinstance(vehicle, Differential)):
            # A lidar always sees something in a home, so its policy has not learnt what to do in an empty hall.
            return {"sweep": 1, "holds_course": bool(wanted_m) and not self.spec.goal}
        # The sharpest turn must sweep much faster than the wheels may undo, or a glance would never end.
        bend_per_m = min(bounds(vehicle.imbalance_share)[1] / vehicle.track_m, self.top_rad_s / self.top_m_s / 4)
        return {
            "glance": np.clip(wanted_m / self.unit_m, 1, NO_LIMIT // 2),
            "sweep": min(self.gap_deg + SWEEP_SPARE_DEG, SWEEP_MOST_DEG) / 360 * TURN,
            "bend": min(256 * bend_per_m * self.unit_m * TURN / math.tau, NO_LIMIT),
        }

    def bend_per_m(self) -> float:
        """The sharpest curve that the motors may make of a straight command."""
        vehicle = self.vehicle
        apart = bounds(vehicle.imbalance_share)[1] + bounds(vehicle.slip_share)[1]
        return apart * vehicle.turn_rad_s(1) / 2 if isinstance(vehicle, Bicycle) else apart / vehicle.track_m

    def to_edge_m(self) -> Doubles:
        """How far each sensor looks along its own direction before that leaves the body."""
        sensors, (width_m, length_m) = self.spec.sensors, self.vehicle.size_m
        angles, (right, forward) = np.radians(sensors.angles_deg), np.transpose(sensors.mounts_m)
        if self.vehicle.round:
            out = forward * np.cos(angles) + right * np.sin(angles)
            edge_m = np.sqrt(np.maximum(out**2 + (width_m / 2) ** 2 - forward**2 - right**2, 0)) - out
        else:
            sides = (length_m, forward, np.cos(angles)), (width_m, right, np.sin(angles))
            edge_m = np.min([(size / 2 - np.sign(way) * at) / np.maximum(abs(way), 1e-9) for size, at, way in sides], 0)
        return np.asarray(np.maximum(edge_m, 0))

    def beams(self) -> Array:
        sensors = self.spec.sensors
        beams, angles = np.zeros(sensors.count, BEAM), np.array(sensors.angles_deg)
        beams["y"], beams["x"] = np.rint(np.transpose(sensors.mounts_m) / self.unit_m).clip(-EXTENT, EXTENT)
        beams["touch"] = np.rint(self.to_edge_m() / self.unit_m).clip(0, EXTENT)
        for edge, share in ("", 0), ("left_", -0.5), ("right_", 0.5):
            beams[f"{edge}cos"], beams[f"{edge}sin"] = _directions(np.radians(angles + share * sensors.beam_deg)).T
        clockwise = (angles - angles[:, None]) % 360 + 360 * np.eye(sensors.count)
        for name, apart in ("after", clockwise), ("before", clockwise.T):
            beams[name] = np.where(apart.min(axis=1) <= NEIGHBOUR_DEG, apart.argmin(axis=1), np.arange(sensors.count))
        return beams

    def manoeuvres(self, reverses: bool) -> Shorts:
        """Ways to turn round, in the order in which they are tried. Each that fits is kept up until it is blocked."""
        creep, vehicle = self.creep_m_s, self.vehicle
        sharp = vehicle.turn_rad_s(creep)
        ways = [] if isinstance(vehicle, Bicycle) else [(0.0, sharp)]
        if reverses and not vehicle.round:
            ways += [(-creep, sharp), (creep, sharp), (-creep, 0)]
        pairs = [(forward, 0, side * turn) for forward, turn in ways for side in (-1, 1)]
        return np.array(np.rint(1000 * np.reshape(pairs, (-1, 3))), np.int16)

    def expected(self, forward_m_s: Doubles, turn_rad_s: Doubles) -> tuple[Doubles, Doubles]:
        """What two middling motors make of a command. Friction takes most from a turn on the spot."""
        vehicle = self.vehicle
        if isinstance(vehicle, Bicycle):
            return forward_m_s, turn_rad_s
        spans = vehicle.speed_factor, vehicle.turn_factor, vehicle.dead_band_m_s, vehicle.sag_share, vehicle.slip_share
        factor, turning, dead_m_s, sag, slip = (sum(bounds(span)) / 2 for span in spans)
        asked = factor * (forward_m_s + np.outer([0.5, -0.5], turning * turn_rad_s * vehicle.track_m))
        left, right = (asked - asked.clip(-dead_m_s, dead_m_s)) * (1 - sag / 2) * (1 - slip / 2)
        return (left + right) / 2, (left - right) / vehicle.track_m

    def moves(self, velocity: Array) -> Array:
        moves, (forward_m_s, turn_rad_s) = np.zeros(len(velocity), MOVE), self.expected(*velocity.T[::2] / 1000)
        forward, turn = forward_m_s * self.step, turn_rad_s * self.period_s * TURN / math.tau
        if isinstance(self.vehicle, Bicycle):
            turn = 256 * turn / np.where(forward, forward, np.inf)
        moves["forward"] = np.sign(velocity[:, 0]) * np.rint(abs(forward)).clip(1, EXTENT)
        moves["turn"] = np.rint(turn).clip(-NO_LIMIT, NO_LIMIT)
        return moves
