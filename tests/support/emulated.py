"""What emulated boards share. Each is wired up from its folder's WIRING.md, as a person would do it."""

import ctypes
import math
import re
from dataclasses import dataclass, field

import numpy as np

from raydrive.hil.protocol import AskOdometry, Command, Decoder, Hello, Odometry, Scan, encode

NO_ECHO_US = 38_000  # How long a module holds its pin high when it hears nothing.
SILENT, UNPLUGGED = 0, -1  # Faults, in place of an echo's length.
SESSION, COUNTS_PER_M = 77, 1000


@dataclass
class Wiring:
    sonars: list = field(default_factory=list)  # (trigger pin, echo pin, multiplexer address or -1)
    selects: tuple = (-1, -1)
    motors: tuple = ((9, 7, 8), (10, 11, 12))
    awake: tuple = ()  # Pins that must be high for the motors to turn.
    pulses: tuple = ()  # The ESC's pin and the servo's.
    encoders: tuple = ()
    xshuts: tuple = ()
    button: int | None = None

    @classmethod
    def of(cls, folder):
        text = (folder / "WIRING.md").read_text("utf-8")
        first_analogue = 54 if "Mega" in text else 14
        found = re.findall(r"^\| (A|D|GP|GPIO)(\d+) \| (.*) \|$", text, re.MULTILINE)
        rows = {int(number) + first_analogue * (letters == "A"): to for letters, number, to in found}
        assert len(rows) == len(found), "a pin is in the table twice"

        def pins(pattern):
            return tuple(pin for pin, to in rows.items() if re.search(pattern, to))

        def sensors(pin):
            return map(int, re.search(r"sensors? ([\d, ]+)", rows[pin])[1].split(","))

        triggers, selects = {k: pin for pin in pins("TRIG") for k in sensors(pin)}, pins(r"^S\d")
        echoes = {k: (pin, at if selects else -1) for pin in pins("ECHO") for at, k in enumerate(sensors(pin))}
        return cls(
            [(triggers[k], *echoes[k]) for k in sorted(triggers)],
            selects or (-1, -1),
            (pins("left motor"), pins("right motor")),
            pins("STBY"),
            pins("ESC") + pins("servo"),
            tuple(filter(None, (pins("left encoder"), pins("right encoder")))),
            pins("XSHUT"),
            next(iter(pins("button")), None),
        )


def ring_wiring(count):
    """An Uno with sonars and an L298N, as docs/firmware.md gives it."""
    sonars = [(3 + k % 4, 14 + k // 4, k % 4) if count > 6 else (3 + k % 4, 14 + k, -1) for k in range(count)]
    return Wiring(sonars, (18, 19) if count > 6 else (-1, -1), button=2)


class Emulated:
    """Time on the chip moves only when a test moves it. A subclass gives `level` and `pulse_us` for a pin."""

    def __init__(self, library, chip, wiring):
        self._lib, self._chip, self.wiring = library, chip, wiring
        library.now_us.restype, library.output.restype = ctypes.c_double, ctypes.c_void_p
        library.wire_selects(chip, *wiring.selects)
        for sonar in wiring.sonars:
            library.wire_sonar(chip, *sonar)
        for pins in wiring.encoders:
            library.wire_encoder(chip, *(*pins, -1)[:2])
        if wiring.button is not None:
            self.set_pin(wiring.button, True)
        self.set_ranges([math.inf] * len(wiring.sonars))

    @property
    def now_ms(self):
        return self._lib.now_us(self._chip) / 1000

    @property
    def duties(self):
        """The left and the right motor's, from -255 to 255. For a car, how far each pulse is from 1,500 us."""
        if self.wiring.pulses:
            return tuple(round(width - 1500) if width else 0 for width in map(self.pulse_us, self.wiring.pulses))
        awake, motors = (
            all(map(self.level, self.wiring.awake)),
            ([*map(self.level, pins)] for pins in self.wiring.motors),
        )
        return tuple(
            awake * (math.prod(enable) * (one - other) // 255 ** len(enable)) for *enable, one, other in motors
        )

    def set_ranges(self, ranges_m):
        """What each sonar will hear when it next fires. inf gives no echo, and nan no pulse at all."""
        for channel, metres in enumerate(ranges_m):
            self.set_echo(channel, SILENT if math.isnan(metres) else round(min(2e6 * metres / 343, NO_ECHO_US)) or 1)

    def set_echo(self, channel, echo_us):
        self._lib.set_echo(self._chip, channel, echo_us)

    def pings(self, channel):
        return self._lib.pings_of(self._chip, channel)

    def set_counts_s(self, rates):
        for side, rate in enumerate(rates[: len(self.wiring.encoders)]):
            self._lib.set_counts_s(self._chip, side, ctypes.c_double(rate))

    def hang(self):
        """Send the program into an endless loop."""
        self._lib.hang(self._chip)

    def set_pin(self, pin, high):
        self._lib.set_pin(self._chip, pin, int(high))

    def send(self, data):
        self._lib.send_bytes(self._chip, data, len(data))

    def run(self, ms):
        """Move the chip's time on. Returns what it sent meanwhile."""
        count = self._lib.run_until(self._chip, ctypes.c_double(1000 * (self.now_ms + ms)))
        assert count >= 0, "the firmware crashed"
        return ctypes.string_at(self._lib.output(self._chip), count)


def wheel_speeds(duties, start=0.25, full_m_s=0.8):
    """Of geared motors that have settled. By default they are just what the sketch takes them for."""
    duties = np.array(duties) / 255
    return np.sign(duties) * np.maximum(np.abs(duties) - start, 0) / (1 - np.array(start)) * full_m_s


def velocity_of(duties, track_m=0.15):
    """As the simulator takes it."""
    left, right = wheel_speeds(duties)
    return np.rint([[500 * (left + right), 0, 1000 * (left - right) / track_m]]).astype(np.int16)


class Bench:
    """A host that goes by the chip's time."""

    def __init__(self, board, boot_ms=10):
        self.board, self.decoder, self.messages = board, Decoder(), []
        self.wait(boot_ms)
        self.send(Hello(SESSION))

    def send(self, message):
        self.board.send(encode(message))

    def wait(self, ms):
        messages = self.decoder.feed(self.board.run(ms))
        self.messages += messages
        assert self.decoder.bad_frames == 0
        return [message for message in messages if isinstance(message, Scan)]

    def newest(self, kind):
        return next(message for message in reversed(self.messages) if isinstance(message, kind))

    def next_scan(self):
        return next(scans for _ in range(500) if (scans := self.wait(1)))[-1]

    def answer(self, action, velocity, arm=True, session=SESSION):
        self.send(Command(session, self.next_scan().seq, arm, action, velocity))
        self.wait(4)
        return self.board.duties


class Wheels:
    """Motors that are weaker than the sketch takes them for, and unequal."""

    def __init__(self, bench, wired=(1, 1), counted=(1, 1)):
        self.bench, self.wired, self.counted = bench, np.array(wired), np.array(counted)
        self.speeds, self.place, self.yaw, self.fastest = np.zeros(2), 0j, 0.0, 0.0
        bench.send(AskOdometry(SESSION))

    def drive(self, velocity, seconds):
        """Returns the mean speeds in the last second."""
        bench, history = self.bench, []
        for _ in range(100 * seconds):
            before_ms = bench.board.now_ms
            for scan in bench.wait(10):
                bench.send(Command(SESSION, scan.seq, True, 4, velocity))
            step_s = (bench.board.now_ms - before_ms) / 1000
            turn = (self.speeds[1] - self.speeds[0]) / 0.15 * step_s
            self.place += self.speeds.mean() * step_s * np.exp(1j * (self.yaw + turn / 2))
            self.yaw, self.fastest = self.yaw + turn, max(self.fastest, *abs(self.speeds))
            settled = wheel_speeds(self.wired * bench.board.duties, 0.3, np.array([0.75, 0.62]))
            self.speeds += (settled - self.speeds) * step_s / 0.2
            bench.board.set_counts_s(COUNTS_PER_M * self.counted * self.speeds)
            history.append(self.speeds.copy())
        return np.mean(history[-100:], axis=0)

    def assert_odometry(self):
        self.drive((0, 0, 0), 1)
        x_m, y_m, yaw_rad = self.bench.newest(Odometry).pose
        assert abs(complex(x_m, y_m) - self.place) < 0.03 and abs(math.remainder(yaw_rad - self.yaw, math.tau)) < 0.06
