"""The moves of a calibration, and what each is for."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from raydrive.sim.arrays import Doubles
from raydrive.sim.config import Bicycle, Config
from raydrive.sim.errors import InputError

from ..loop.remote import Remote
from ..protocol import VehicleKind, Velocity
from ..sources.board import BoardSource
from .findings import Calibration
from .model import Build, Constants, Model
from .order import Order, find_order, turn_time_s
from .session import Halted, Log, Session

START_M = (0.25, 1.0)  # From the nearest sensor to the wall.
NEAR_M, FAR_M = 0.2, 0.65  # The robot shuttles between these.
FASTEST_M_S, SPIN_M_S = 0.35, 0.13  # The most that the robot, and a wheel in a spin, is asked for.
NUDGE_M, STILL_S = 0.06, 0.5
PULSES = ((0.15, 0.2), (0.3, 0.3), (0.45, 0.4), (0.6, 0.5), (0.8, 0.6), (1.0, 0.8), (1.0, 1.5))  # Shares, and seconds.
STALL_M = 0.3
COAST_S = 0.65  # How far ahead a run looks: the sensors' delay and the motors' lag.
SETTLE_S, LONGEST_SPIN_S, LONGEST_RUN_S = 1.0, 30.0, 4.0
SWEEP_RAD, AIM_RAD = math.radians(50), math.radians(17)
SHARES = (1.0, 0.4, 1.0, 0.4, 0.7)  # Of the top speed, for each run there and back after the first.
STEERS = (0.0, 0.4, -0.4, 0.0, 0.0)  # Of full lock, for a car.
SHUTTLES, SHUTTLE_M = 6, 0.25
CREEP_M_S, CREEP_S = 0.02, 0.3
NOISY_M, WORST_MISFIT_M = 0.007, 0.03
MAX_CHANNELS, WIDEST_DEG = 64, 30.0
_STALLED = "If the motors only hum, raise hardware.start_duty by 0.1, load the firmware again, and try once more."
TRACK_SHARE = 2 / 3  # Of the body's width, for a board that does not say.


def calibrate(
    board: BoardSource, config: Config, remote: Remote | None = None, notify: Callable[[str], object] = lambda _: None
) -> Calibration:
    """Arms the motors, and closes the board. `config` gives the body and where the sensors are mounted."""
    with board, threadpool_limits(1, "blas"):  # The fits are small, and more threads only slow them.
        _check(board)
        session = Session(board, remote or Remote())
        try:
            session.begin()
            return _Procedure(session, config, notify).run()
        finally:
            session.end()


def _check(board: BoardSource) -> None:
    info, name = board.info, f"The board on {board.name}"
    if info.resident:
        raise InputError(f"{name} decides for itself. To calibrate, load a sketch of `--mode sensor`.")
    if info.vehicle is VehicleKind.SLIDER or not (info.limits[0] and info.limits[2]):
        raise InputError(f"{name} does not drive wheels that steer, so there is nothing to calibrate.")
    if len(info.angles_deg) > MAX_CHANNELS:
        raise InputError(f"{name} has {len(info.angles_deg)} channels, and a calibration takes up to {MAX_CHANNELS}.")
    if min(abs(math.remainder(angle, 360)) for angle in info.angles_deg) > WIDEST_DEG:
        raise InputError(f"{name} has no sensor within {WIDEST_DEG:g} degrees of ahead, so it cannot watch a wall.")


def _check_fit(model: Model, log: Log) -> None:
    """Every move is planned by the model, so one that is wrong must not be driven by."""
    if (misfit_m := model.misfit_m(log)) > WORST_MISFIT_M:
        raise Halted(
            f"The ranges do not follow the motors: they are typically {misfit_m:.2f} m from the best account of them. "
            "Check that both wheels turn and grip, and that nothing but a flat wall is near. If the robot darts about, "
            "lower hardware.start_duty by 0.1 and load the firmware again."
        )


class _Procedure:
    """`ahead` and `spin` are the commands, as [m/s, rad/s], that really take this robot forward and clockwise."""

    def __init__(self, session: Session, config: Config, notify: Callable[[str], object]) -> None:
        self.session, self.config, self.notify = session, config, notify
        info, drive = session.board.info, session.board.drive
        self.wheelbase_m = config.vehicle.wheelbase_m if isinstance(config.vehicle, Bicycle) else None
        assumed_m = (config.hardware and config.hardware.track_m) or TRACK_SHARE * config.vehicle.size_m[0]
        self.track_m = drive.span_mm / 1000 if drive else assumed_m
        self.limits = np.array(info.limits[::2]) / 1000
        self.ahead = np.array([min(self.limits[0], FASTEST_M_S), 0])
        self.spin = np.array([0, self.limits[1]])
        self.angles_rad = np.radians(info.angles_deg)
        self.first_gain = 1.0  # The speed for what is asked, as the first moves suggest it.
        self.start = 0  # The first row that the model explains.

    def run(self) -> Calibration:
        session = self.session
        if not START_M[0] <= (nearest_m := session.recent_m().min()) <= START_M[1]:
            seen = f"The nearest thing is {nearest_m:.2f} m away" if math.isfinite(nearest_m) else "Nothing is in sight"
            raise Halted(f"{seen}. Stand the robot 0.4 m from a wall, facing it.")
        self.notify("Checking which way the wheels turn.")
        signs, level = self._directions()
        order = Order(np.arange(len(self.angles_rad)), 0.0, mirrored=False)
        if self.wheelbase_m is None:
            self.notify("Spinning to the right, and back, to check the order of the sensors.")
            order = self._spin(signs)
        else:
            self._begin_model(signs, order)
        self.notify("Driving to and fro, to measure the speeds.")
        self._there_and_back(level, 0.0)
        for share, steer in zip(SHARES, STEERS, strict=True):
            self._there_and_back(self._level_for(share), steer)
        if self.model.misfit_m(session.log(self.start)) > NOISY_M or signs[0] != signs[1]:
            self.notify("Taking some more runs, because the ranges are noisy or a reversed wheel has kept it slow.")
            for steer in 2 * STEERS[1:4]:
                self._there_and_back(self._level_for(1.0), steer)
        self.notify("Starting and stopping, to measure the lag.")
        self._shuttle()
        session.end()

        log = session.log(self.start)
        model = self.model.fitted(log, final=True)
        _check_fit(model, log)
        top = self.ahead * self._level_for(1.0)
        return Calibration.of(model, log, order, top, self.spin, session.board.drive)

    def _velocity(self, command: Doubles) -> Velocity:
        forward, turn = np.rint(1000 * command.clip(-self.limits, self.limits)).astype(int).tolist()
        return forward, 0, turn

    def _directions(self) -> tuple[tuple[int, int], float]:
        """Each wheel's sign, and a share of `ahead` that is enough to move the robot."""
        way, level = self._nudge(self.ahead)
        signs = way, way
        if way:
            self.ahead = way * self.ahead
            self.spin = way * np.array([0, min(self.limits[1], 2 * SPIN_M_S / self.track_m)])
        elif self.wheelbase_m is None:
            # With one wheel reversed, the robot spins when told to go, and goes when told to spin.
            way, level = self._nudge(self.spin)
            signs = way, -way
            self.ahead, self.spin = way * self.spin, way * np.array([min(self.limits[0], SPIN_M_S), 0])
        if not way:
            raise Halted(
                "The robot did not move towards the wall or away from it. Check the motors' power, and that the wall "
                f"is the nearest thing to it. {_STALLED}"
            )
        self.spin = self.spin / max(self.first_gain / 2, 1)  # In a fast spin, the wall would pass between two scans.
        return signs, level

    def _nudge(self, command: Doubles) -> tuple[int, float]:
        """Whether a command drives at the wall (1), away (-1) or neither. Turning cannot bring the wall nearer.

        Nothing is known yet of the speed, so it goes in pulses that grow until they have an effect.
        """
        session, levels = self.session, list[float]()
        before_m = behind_m = self._nearest_at_rest()
        for level, seconds in PULSES:
            levels += [level] * session.ticks(seconds)
            session.hold(self._velocity(-level * command), session.ticks(seconds))
            if abs((behind_m := self._nearest_at_rest()) - before_m) > NUDGE_M:
                break

        def repeat(way: int) -> float:
            for level in levels:
                session.step(self._velocity(way * level * command))
            return self._nearest_at_rest()

        way = -int(behind_m < min(repeat(1), before_m) - NUDGE_M / 2)
        if not way:
            way = int(repeat(1) < before_m - NUDGE_M / 2 and behind_m > before_m + NUDGE_M / 2)
            repeat(-1)
        if way:
            asked_m = sum(levels) * session.period_s * (command[0] + command[1] * self.track_m / 2)
            self.first_gain = min(max(abs(behind_m - before_m) / asked_m, 1), 20)
        return way, levels[-1]

    def _nearest_at_rest(self) -> float:
        """A wheel's direction rests on this, so it is taken over many readings."""
        self.session.rest()
        self.session.rest()
        return float(self.session.recent_m(2 * STILL_S + 0.1).min())

    def _begin_model(self, signs: tuple[int, int], order: Order) -> None:
        board, sensors = self.session.board, self.config.sensors
        angles_rad = self.angles_rad[order.slots]
        mounts_m = np.column_stack([np.sin(angles_rad), np.cos(angles_rad)]) * sensors.mount_radius_m
        if sensors.mounts_m:
            mounts_m = np.array(sensors.mounts_m)[order.slots]
        counts = bool(board.drive and board.drive.encoders)
        build = Build(angles_rad, mounts_m, signs, self.track_m, self.wheelbase_m, counts)
        self.front = np.cos(angles_rad) >= np.cos(angles_rad).max() - 0.1
        self.start = self.start or len(self.session) - 3
        wall_m = float(self.session.log(self.start).ranges_m[:3].clip(max=START_M[1]).min(axis=1).mean())
        distance_m = float(np.nan_to_num(wall_m, nan=0.4) + mounts_m[self.front, 1].mean())
        guess = Constants(self.first_gain, half_beam_rad=math.radians(sensors.beam_deg / 2), distance_m=distance_m)
        self.model = Model(build, guess, guess)

    def _spin(self, signs: tuple[int, int]) -> Order:
        session, turn_s = self.session, None
        self.start, begun = len(session) - 3, len(session)
        steady = begun + session.ticks(SETTLE_S)
        session.hold(self._velocity(self.spin), session.ticks(3 * SETTLE_S))
        while turn_s is None:
            if len(session) - begun > session.ticks(LONGEST_SPIN_S):
                raise Halted(
                    "The robot did not spin. Check that both wheels turn, and that the wall is the nearest thing. "
                    + _STALLED
                )
            session.hold(self._velocity(self.spin), session.ticks(0.3))
            turn_s = turn_time_s(session.log(steady))
        spun, ticks = session.log(steady), len(session) - begun
        session.rest()
        order = session.think(lambda: find_order(spun, turn_s, self.angles_rad))

        # The spin gives a first guess at the rate of turn, and at the heading.
        self._begin_model(signs, order)
        turn_gain = math.tau / turn_s / self._settled(self.spin)[1]
        self.model = replace(self.model, constants=self.model.constants._replace(turn_gain=turn_gain))
        times_s, _, heading, _, _ = self.model.path(session.log(self.start))
        facing_s = (steady - self.start) * session.period_s + order.facing_s
        known = self.model.constants._replace(
            heading_rad=-math.remainder(np.interp(facing_s, times_s, heading), math.tau)
        )
        self.model = replace(self.model, constants=known)
        self._fit()
        self._mark()
        session.hold(self._velocity(-self.spin), ticks)  # This also unwinds a cable.
        self._fit()
        return order

    def _settled(self, command: Doubles) -> tuple[float, float]:
        """The speed and the turn that a command comes to."""
        speed, turn = self.model.motion(command[None], self.model.wheels(command[None]))
        return float(speed[0]), float(turn[0])

    def _level_for(self, share: float) -> float:
        """The share of `ahead` that gives this share of the top speed, which is never past the board's limit."""
        levels = np.linspace(0.01, 1, 100)
        speeds = self.model.wheels(levels[:, None] * self.ahead).mean(axis=1)
        return float(levels[np.abs(speeds - share * min(speeds[-1], self.limits[0], FASTEST_M_S)).argmin()])

    def _straight(self, level: float) -> Doubles:
        """This share of `ahead`, with as much of `spin` as should keep two unequal wheels on a line."""
        if self.wheelbase_m is not None:
            return np.asarray(level * self.ahead)
        commands = level * self.ahead + np.linspace(-0.7, 0.7, 141)[:, None] * self.spin
        wheels = self.model.wheels(commands)
        return np.asarray(commands[np.argmin(np.abs(np.diff(wheels))[:, 0] + (wheels.min(axis=1) <= 0))])

    def _mark(self) -> None:
        self.model = self.model.marked(len(self.session) - self.start)

    def _fit(self, either_way: bool = False) -> None:
        """With `either_way`, a car's steering may turn out to be reversed."""
        self.session.rest()
        log, model = self.session.log(self.start), self.model
        other = replace(model, constants=model.constants._replace(turn_gain=-model.constants.turn_gain))
        if either_way:
            fits = self.session.think(lambda: [each.fitted(log).fitted(log) for each in (model, other)])
            self.model = min(fits, key=lambda fit: fit.cost(log))
        else:
            self.model = self.session.think(lambda: model.fitted(log))
        _check_fit(self.model, log)

    def _turn(self, angle_rad: float) -> None:
        ticks = round(abs(angle_rad) / max(self._settled(self.spin)[1], 0.2) / self.session.period_s)
        self.session.hold(self._velocity(np.sign(angle_rad) * self.spin), ticks)

    def _aim(self, command: Doubles) -> None:
        """Face the wall, but so that the curve of this run will end in the middle of the floor."""
        path, (speed_m_s, turn_rad_s) = self.model.path(self.session.log(self.start)), self._settled(command)
        length_m = math.copysign(FAR_M - NEAR_M, speed_m_s)
        wanted_rad = -path.aside_m[-1] / length_m - turn_rad_s * length_m / (speed_m_s or 1) / 2
        self._turn(math.remainder(min(max(wanted_rad, -AIM_RAD), AIM_RAD) - path.heading_rad[-1], math.tau))
        self.session.rest()

    def _there_and_back(self, level: float, steer: float) -> None:
        for way in -1, 1:
            self._run(way, level, steer)

    def _run(self, way: int, level: float, steer: float) -> None:
        """Drive to the near or the far mark. Then look from side to side, which shows how the heading has drifted."""
        command = way * self._straight(level)
        if isinstance(self.config.vehicle, Bicycle):
            command[1] = command[0] * steer * self.config.vehicle.turn_rad_s(1)
        else:
            self._aim(command)
        self._mark()
        wall_m = self.session.seen_m(self.front, STILL_S)
        self._go(way, command, min(FAR_M - wall_m if way < 0 else wall_m - NEAR_M, FAR_M - NEAR_M), COAST_S)
        if self.wheelbase_m is None:
            self.session.rest()
            for angle_rad in SWEEP_RAD, -2 * SWEEP_RAD, SWEEP_RAD:
                self._turn(angle_rad)
        self._fit(either_way=self.wheelbase_m is not None and steer > 0)

    def _shuttle(self) -> None:
        command = self._straight(self._level_for(1.0))
        if self.wheelbase_m is None:
            self._aim(-command)
        for _ in range(SHUTTLES):
            self._mark()
            for way in -1, 1:
                self._go(way, way * command, SHUTTLE_M, 0.0)
                if self.wheelbase_m is not None:  # An ESC cannot reverse at once.
                    self.session.rest()
        self.session.rest()

    def _go(self, way: int, command: Doubles, length_m: float, coast_s: float) -> None:
        """Cover a length by the model, unless the ranges say sooner that the robot would coast past its mark."""
        session, speed_m_s = self.session, abs(self._settled(command)[0])
        before_m = session.seen_m(self.front, STILL_S)
        if self.wheelbase_m is not None:
            # A car first creeps, so that its servo has swung and its ESC has gone into reverse.
            creep = command * CREEP_M_S / abs(command[0])
            session.hold(self._velocity(creep), session.ticks(CREEP_S))
            length_m -= CREEP_S * abs(self._settled(creep)[0])
        # However the motors lag, they cover in the end what they would have covered with no lag.
        for tick in range(session.ticks(min(max(length_m, 0) / max(speed_m_s, 0.05), LONGEST_RUN_S))):
            wall_m, coast_m = session.seen_m(self.front), coast_s * speed_m_s
            if not (wall_m + coast_m < FAR_M if way < 0 else NEAR_M + coast_m < wall_m < math.inf):
                return
            if tick * session.period_s * speed_m_s > STALL_M and abs(wall_m - before_m) < NUDGE_M / 2:
                raise Halted(
                    "The ranges do not change, so the motors were stopped. Is a wheel jammed, or a sensor frozen?"
                )
            session.step(self._velocity(command))
