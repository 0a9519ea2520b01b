"""A person steers. Their wish ranks the moves that are like it, and the reflex takes the best that is safe."""

import math

import numpy as np
from msgspec.structs import replace

from ..arrays import Array, Bools, Doubles, Ints, Shorts
from ..errors import InputError
from .actions import HOLD, usual_action
from .pilot import Pilot
from .records import FOLLOWED, HALTED, LIFE, STEERED, X, Y
from .spec import Spec
from .tables import NO_LIMIT, Limits, moves_of

Wish = tuple[float, float]  # Forward and clockwise, each from -1 to 1.
LET_GO: Wish = 0.0, 0.0

SWERVE = 1.0  # On the move, the turn may be this far from the wish, as a share of the sharpest.
SPIN = 0.25  # It takes this much of a wish to turn on the spot.
EAGER = 0.25  # The speed may be this far above the wish, since a table has only a few.
STRAY_RAD, STRAY_M = math.pi / 3, 1.0  # Swerves may add up to this, and fade over this much way. So none is a U-turn.

# A policy has learnt to keep out of its sensors' blind spots, and a person has not. So the reflex is warier here.
POINTS, MEMORY_S = 250, 10.0
LOOK_S, FIRM_S = 1.5, 0.4  # It prefers a move that is safe for the first, and takes none that is not for the second.
NEAR_M = 0.25  # With a point this near the front half of the body, or on a circle this tight, it goes at its slowest.
_UNWANTED = -100.0


def wish_of(forward: float, turn: float) -> Wish:
    """In hundredths, so that a recording holds just what was decided on."""
    try:
        if abs(forward) <= 1 and abs(turn) <= 1:
            return round(float(forward), 2), round(float(turn), 2)
    except (TypeError, ValueError):
        pass
    raise InputError(f"The forward and the turn must each be a number from -1 to 1, not {forward!r} and {turn!r}.")


def require_assistable(spec: Spec, reflex: bool) -> None:
    if not spec.steers:
        raise InputError("Assisted driving needs a steering vehicle, as in `home`. A slider has no reflex to help you.")
    if not reflex:
        raise InputError("Assisted driving is the reflex's work, so it cannot go with --no-reflex.")


class AssistedPilot(Pilot):
    """Its choices are (cars, 2) wishes. The reflex has no manoeuvres here, and never tires of waiting.

    Beside the table's actions a person may ask to turn on the spot or to back up, if the motors take any velocity,
    which is what `reverses` says.
    """

    def __init__(
        self,
        spec: Spec,
        cars: int = 1,
        *,
        reflex: bool = True,
        min_range_m: float | None = None,
        reverses: bool = True,
        limits: Limits = None,
    ) -> None:
        require_assistable(spec, reflex)
        guard = replace(spec.guard, points=POINTS, memory_s=max(spec.guard.memory_s, MEMORY_S), glance_m=0.0)
        spec = replace(spec, guard=guard)
        super().__init__(spec, cars, min_range_m=min_range_m, reverses=False, limits=limits)
        assert self.nearby
        table, tables = self.table, self.nearby.tables
        extras = _extras(spec, int(tables.manoeuvres[0, 0]))[: None if reverses else 0]
        gears, stop = len(table.next_gear), table.stop

        # The options of each gear are its actions, then the extras, and last the stop.
        self.velocities = np.concatenate([table.velocity.reshape(-1, 3), extras])
        self._options: Ints = np.insert(
            np.arange(gears * (stop + 1)).reshape(gears, -1),
            [stop] * len(extras),
            gears * (stop + 1) + np.arange(len(extras)),
            axis=1,
        )
        self.next_row = np.append(table.next_gear.ravel() * (stop + 1), np.zeros(len(extras), np.int64))
        like = [table.like_usual[usual_action(forward, turn)] for forward, _, turn in extras]
        self.labels = np.append(np.tile(np.arange(stop + 1), gears), np.array(like, np.int64))
        self._shares: Doubles = _shares(spec, self.velocities)
        sent = self.velocities if limits is None else self.velocities.clip(np.negative(limits), limits)
        self._moves = moves_of(spec, sent)

        rules = tables.rules
        rules["actions"], rules["manoeuvres"], rules["patience"] = self._options.shape[1] - 1, 0, NO_LIMIT
        rules["look"], rules["firm"] = (max(round(seconds / spec.period_s), 2) for seconds in (LOOK_S, FIRM_S))
        rules["dizzy"] //= 2
        self._tight: Bools = abs(self.velocities[:, 0]) < NEAR_M * abs(self.velocities[:, 2])
        self._strayed: Doubles = np.zeros(cars)  # How far the reflex has turned it since the person last did.
        self.resting: Bools = np.ones(cars, bool)  # Stopped only because nothing that it can do is asked for.

    def command(self, choices: Array) -> tuple[Ints, Shorts]:
        """A one-dimensional choice is a stop, whatever it holds. For an extra, the action is only a label."""
        assert self.nearby
        nearby, cars, halted = self.nearby, np.arange(len(self.did)), self.blind | (choices.ndim == 1)
        wishes = choices if choices.ndim == 2 else np.zeros((len(cars), 2))
        options = self._options[self.gear]
        wanted, scores = self._rank(wishes, options[:, :-1])
        moves = self._moves[options]
        moves["forward"][:, :-1][~wanted] = NO_LIMIT  # The reflex tries every option, but this speed is never safe.
        nearby.tables = nearby.tables._replace(moves=moves.ravel())
        nearby.memories["side"] = nearby.memories["lingered"] = 0  # A person may turn back, and may stay.
        rows = options.take(nearby.command(scores, halted, True, cars * options.shape[1], self.did))

        actions, sound, asked = self.labels[rows], ~halted & (self.fault == 0), wanted.any(axis=1)
        self.did[sound & (actions == self.table.stop)] = HALTED
        self.resting[:] = sound & ~asked
        self.did[self.resting] = FOLLOWED
        self._row[:] = self.next_row[rows]
        self._hold_points()
        way_m, _, yaw_rad = self.velocities[rows].T * (self.spec.period_s / 1000)
        self._strayed += np.where(self.did == STEERED, yaw_rad, -self._strayed * abs(way_m) / STRAY_M)
        self._strayed *= (wishes[:, 0] > 0) & (abs(wishes[:, 1]) < SPIN)
        return actions, self.velocities[rows]

    def restart(self, cars: Ints | slice = slice(None)) -> None:
        super().restart(cars)
        self._strayed[cars] = 0

    def state(self) -> dict[str, Array]:
        return super().state() | {"strayed": self._strayed}

    def for_the_wire(self, actions: Ints) -> Ints:
        return np.where(self.resting, HOLD, super().for_the_wire(actions))

    def _rank(self, wishes: Array, options: Ints) -> tuple[Bools, Array]:
        """Which of the (cars, options) the person can be said to have asked for, and how well each fits."""
        (forward, turn), (speeds, turns) = wishes.T[..., None], np.moveaxis(self._shares[options], -1, 0)
        # In a high gear, the way down to a low speed leads through those between.
        slowest = np.where(speeds > 0, speeds, np.inf).min(axis=1, keepdims=True, initial=1)
        fastest = np.where(self._tight[options] | self._is_near()[:, None], 0, forward + EAGER)
        ahead = (forward > 0) & (speeds > 0) & (speeds <= np.maximum(fastest, slowest)) & (abs(turns - turn) <= SWERVE)
        ahead &= np.sign(turns) * self._strayed[:, None] < STRAY_RAD
        back = (forward < 0) & (speeds < 0) & ((turns == 0) | (turns * turn >= SPIN))
        spin = (speeds == 0) & (turns * np.sign(turn) > 0) & (abs(turn) >= SPIN)
        wanted = ahead | back | spin
        scores = np.where(wanted, -np.square(speeds - forward) - np.square(turns - turn), _UNWANTED)
        return wanted, scores.astype(np.float32)

    def _is_near(self) -> Bools:
        assert self.nearby
        points = self.nearby.points
        gaps_m = np.hypot(points[:, X], points[:, Y]) * self.nearby.tables.unit_m - self.spec.vehicle.reach_m
        return np.asarray(((points[:, LIFE] > 0) & (points[:, X] > 0) & (gaps_m < NEAR_M)).any(axis=1))

    def _hold_points(self) -> None:
        """A robot that stands still learns nothing new of its blind spots, so it must not forget what is in them.

        A point under the body, or one that lasts only as long as its reading, is left to fade: no beam could clear it.
        """
        assert self.nearby
        memories, points, rules = self.nearby.memories, self.nearby.points, self.nearby.tables.rules
        life, still = points[:, LIFE], (memories["forward"] == 0) & (memories["turn"] == 0)
        outside = np.hypot(points[:, X], points[:, Y]) > min(rules["half_width"], rules["half_length"])
        life += still[:, None] & outside & (life > rules["refresh"] + 1) & (life < rules["life"])


def _extras(spec: Spec, creep_mm_s: int) -> Shorts:
    """Turning on the spot, where the vehicle can and its table does not, and backing up."""
    spin, sharp = (1000 * spec.vehicle.turn_rad_s(speed / 1000) for speed in (0, creep_mm_s))  # type: ignore[union-attr]
    ways = [(0, 0, -spin), (0, 0, spin), *((-creep_mm_s, 0, side * sharp) for side in (0, -1, 1))]
    known = spec.table.velocity[0].tolist()
    return np.array([way for way in np.rint(ways).tolist() if way not in known], np.int16).reshape(-1, 3)


def _shares(spec: Spec, velocities: Shorts) -> Doubles:
    """(rows, [speed, turn]), as shares of the top speed and of the sharpest turn at that speed."""
    forward, turn = velocities[:, 0].astype(float), velocities[:, 2]
    sharpest = [1000 * spec.vehicle.turn_rad_s(abs(speed) / 1000) for speed in forward]  # type: ignore[union-attr]
    return np.column_stack([forward / max(abs(forward).max(), 1), (turn / np.maximum(sharpest, 1)).round(2)])
