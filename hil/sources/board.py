"""A board that speaks the native protocol, in real time or in lockstep."""

import contextlib
from collections import deque
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from raydrive.sim.errors import InputError, LinkError
from raydrive.sim.pilot import STOP

from ..advice import for_layout, recipe_of
from ..beams import BeamMap, list_angles
from ..devices import DISARMED, TOO_SLOW, Ended, Motors, Rig, Sample, Sensors, Setpoint
from ..link.handshake import opening, shake_hands
from ..link.limits import check_limits
from ..link.port import Port
from ..onboard import check_onboard
from ..protocol import (
    AGE_STEP_S,
    NO_SESSION,
    AskDrive,
    AskOdometry,
    Decoder,
    Drive,
    Info,
    Message,
    Mode,
    Odometry,
    Ping,
    Pong,
    Scan,
    State,
    VehicleKind,
    encode,
    encode_command,
)

if TYPE_CHECKING:  # A probe needs no onnxruntime.
    from raydrive.agent.policy import Policy

RESEND_S = 0.1  # In lockstep, the silence after which a frame counts as lost.
POLL_FOR_S = 300e-6
MOST_ASKS = 3  # Scans with no odometry after which the request is repeated, in case it was lost.
MOST_IGNORED = 20  # Commands to move that leave the board unarmed.
_TRIPS = {State.TIMED_OUT: "the board's watchdog", State.DISARMED: "a stop command"}


class BoardSource(Sensors, Motors):
    latches_itself = whole_mm = True
    scan: Scan  # Behind the newest sample.
    drive: Drive | None = None  # The answer to `ask_drive`, from a board that has one.

    def __init__(self, port: Port) -> None:
        self.port, self.name = port, port.name
        self.round_trips_s: deque[float] = deque(maxlen=100)
        self._decoder = Decoder()
        self._pinged = (0, 0.0)
        self.state, self.obeyed = State.IDLE, [0] * (STOP + 1)  # How many scans found the motors on each action.
        self._session, self._idle, self._ignored = NO_SESSION, True, 0
        self._unread: list[Message] = []
        self._odometry: Odometry | None = None  # The newest.
        self.info = info = self._greet()
        if info.resident and info.resident.mode is Mode.PROCESSOR:
            raise InputError(
                f"The board on {self.name} is a processor in the loop, with no sensors or motors. "
                "Score it with `raydrive eval POLICY --port PORT`."
            )
        self.live = not info.lockstep
        self.rig, self.limits = Rig.of(info), info.limits
        self._oldest = min(int((2 * info.refresh_ms / 1000 + 3 * info.period_s) / AGE_STEP_S), 254)
        self._young = bytes(range(self._oldest + 1))

    def check(self, policy: "Policy") -> str | None:
        if self.info.resident:
            check_onboard(self.info.resident, policy, self.name)
        self._check_fit(policy)
        notices = [check_limits(self.info, policy.spec, f"The board on {self.name}")]
        if self.info.resident:
            notices.append(
                "This board decides for itself. The host only starts and stops it; the counts below are the host's."
            )
        return " ".join(filter(None, notices)) or None

    def _check_fit(self, policy: "Policy") -> None:
        info, spec, kind = self.info, policy.spec, self.info.vehicle.name.lower()
        board, layout = f"The board on {self.name}", spec.sensors
        if BeamMap(info.angles_deg, layout.angles_deg).uncovered.any():
            raise InputError(
                f"{board} does not fit this policy. It has {len(info.angles_deg)} sensors, at "
                f"{list_angles(info.angles_deg)} degrees, and the policy needs {layout.count}, at "
                f"{list_angles(layout.angles_deg)}. {for_layout(recipe_of(policy), info.angles_deg)}"
            )
        if info.max_range_mm / 1000 < layout.range_m / 2:
            raise InputError(
                f"{board} sees {info.max_range_mm / 1000:g} m, and the policy expects to see {layout.range_m:g} m. "
                f"Train with --set sensors.range_m={info.max_range_mm / 1000:g}."
            )
        if info.vehicle is not VehicleKind.DIFFERENTIAL and kind != spec.vehicle.kind:
            raise InputError(f"{board} drives a {kind}, and the policy a {spec.vehicle.kind}. Train one for a {kind}.")
        slowness = info.period_s / spec.period_s
        if slowness > TOO_SLOW or (info.lockstep and slowness < 1 / TOO_SLOW):
            raise InputError(
                f"{board} is too {'slow' if slowness > 1 else 'fast'} for this policy: it scans at "
                f"{1 / info.period_s:.3g} Hz, and the policy decides at {1 / spec.period_s:.3g} Hz. "
                "Change the board's period, or train for it (episode.ticks_per_decision)."
            )
        if spec.period_s >= info.watchdog_ms / 1000:
            raise InputError(
                f"{board} stops after {info.watchdog_ms} ms with no command, and the policy gives one only every "
                f"{1000 * spec.period_s:g} ms. Lengthen the board's watchdog, or train with a shorter period."
            )

    def read(self, timeout_s: float) -> list[Sample]:
        if self._unread:
            messages, self._unread = self._unread, []
            self._arrived = perf_counter()
        else:
            data = self.port.read(timeout_s) if self.live else self._read_in_lockstep()
            self._arrived = perf_counter()
            messages = self._decoder.feed(data)
            self.bad_frames = self._decoder.bad_frames
        samples = []
        for message in messages:
            if isinstance(message, Scan) and message.session == self._session:
                if message.seq != self._seq and not self._awaits_odometry(message):
                    samples.append(self._accept(message))
            elif isinstance(message, Odometry) and message.session == self._session:
                self._odometry = message
            elif isinstance(message, Scan | Info) and message.session != self._session:
                raise LinkError(f"The board on {self.name} has reset. If its motors were starting, check its power.")
            elif isinstance(message, Drive) and message.session == self._session:
                self.drive = message
            elif isinstance(message, Pong) and message.token == self._pinged[0]:
                self.round_trips_s.append(self._arrived - self._pinged[1])
        if not samples:
            self._bear_silence()
        return samples

    def send(self, setpoint: Setpoint) -> None:
        action = STOP if setpoint.action is None else setpoint.action
        self._ignored += self._idle and action != STOP
        self._last_sent = encode_command(self._session, self._seq or 0, setpoint.armed, action, *setpoint.velocity)
        self.encoded = perf_counter()
        self.port.write(self._last_sent)

    def ping(self) -> None:
        """The answer, if one comes before the next ping, is added to `round_trips_s`."""
        self._pinged = ((self._pinged[0] + 1) & 0xFFFF, perf_counter())
        self.port.write(encode(Ping(self._pinged[0])))

    def ask_drive(self) -> None:
        """Ask for the motors' constants. For the rest of the session, the board drives by those alone."""
        self.port.write(encode(AskDrive(self._session)))

    def rearm(self) -> None:
        """A session arms only once, so this opens another."""
        if replace(self._greet(), session=self.info.session) != self.info:
            raise InputError(f"The board on {self.name} is no longer set up as it was. Start again.")

    def reconnect(self) -> None:
        self.port.close()
        self.port.open()
        self.rearm()

    def close(self) -> None:
        with contextlib.suppress(LinkError):
            self.send(DISARMED)  # After a probe too, since a stand-alone board may be driving.
        self.port.close()

    def _read_in_lockstep(self) -> bytes:
        """The next scan is a moment away, and falling asleep and waking cold would take longer than that."""
        while perf_counter() - self.encoded < POLL_FOR_S:
            if data := self.port.read(0):
                return data
        return self.port.read(RESEND_S)

    def _greet(self) -> Info:
        info, self._unread = shake_hands(self.port, self._decoder, self._session)
        self._session, self.tripped = info.session, ""
        self._seq: int | None = None
        self._idle, self._ignored = True, 0
        self._odometry, self._asks, self._last_sent = None, 0, opening(info.session)
        self._heard = self.encoded = perf_counter()
        return info

    def _awaits_odometry(self, scan: Scan) -> bool:
        """In lockstep a scan whose odometry was lost counts as lost too, so that both are sent again."""
        return self._odometry is not None and not self.live and self._odometry.seq != scan.seq

    def _accept(self, scan: Scan) -> Sample:
        self._seq, self._heard, self.tripped = scan.seq, self._arrived, _TRIPS.get(scan.state, "")
        self._idle = scan.state is State.IDLE
        if self._idle and self._ignored > MOST_IGNORED:
            raise LinkError(
                f"The board on {self.name} ignores its commands: they reach it too late, or not at all. "
                "Raise the baud rate, and check the round trip with `raydrive probe`."
            )
        self.scan, self.state = scan, scan.state
        self.obeyed[scan.action] += 1
        if scan.passed or not self.live:
            self.passed = scan.passed
        if scan.outcome:
            self.passed, self.outcome = scan.passed, scan.outcome.name.lower()
            raise Ended
        time_s = self.frames * self.info.period_s
        self.frames += 1
        if scan.ages.strip(self._young):  # A sensor has frozen, and the board is repeating its last reading.
            scan.ranges_m[np.frombuffer(scan.ages, np.uint8) > self._oldest] = np.nan
        sample, odometry = Sample(scan.ranges_m, time_s, self._arrived), self._odometry
        if odometry is None and self._asks < MOST_ASKS:
            self._asks += 1
            self.port.write(encode(AskOdometry(self._session)))
        elif odometry and odometry.seq == scan.seq:
            sample.pose, sample.measured = odometry.pose, odometry.measured
        elif odometry:
            self._odometry = None  # Or it would fit a scan again when seq wraps.
        return sample

    def _bear_silence(self) -> None:
        if self._arrived - self._heard > self.port.settings.timeout_s:
            raise LinkError(
                f"The board on {self.name} has sent no scan for {self.port.settings.timeout_s:g} s. "
                "It may be waiting for a sensor that has dropped off its bus. Check the wiring, and reset it."
            )
        if not self.live and self._arrived - self.encoded >= RESEND_S:
            self.encoded = self._arrived
            self.port.write(self._last_sent)
