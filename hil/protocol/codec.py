"""Messages to bytes and back. A frame is 0x00, COBS(type, fields, CRC-16), 0x00."""

from binascii import crc_hqx
from collections.abc import Callable
from functools import lru_cache
from struct import Struct
from struct import error as StructError

import numpy as np
from cobs import cobs
from msgspec.structs import astuple

from raydrive.sim.arrays import Floats
from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.millimetres import CLEAR_MM, to_millimetres
from raydrive.sim.pilot import STOP

from .messages import (
    VERSION,
    Answer,
    AskDrive,
    AskOdometry,
    Command,
    Drive,
    Hello,
    Info,
    Message,
    Mode,
    Odometry,
    OtherVersion,
    Outcome,
    Ping,
    Pong,
    Query,
    Resident,
    Scan,
    State,
    VehicleKind,
)

HELLO, COMMAND, PING, QUERY, ASK_ODOMETRY = 0x01, 0x02, 0x03, 0x04, 0x05
INFO, SCAN, PONG, ANSWER, ODOMETRY = 0x81, 0x82, 0x83, 0x84, 0x85
ASK_DRIVE, DRIVE = 0x06, 0x86
ARM = 0xA5  # Four bits away from "not armed".
MAX_FRAME_BYTES = 2048  # A scan of MAX_CHANNELS takes about 1,560.

_HELLO = Struct("<BBH")
_COMMAND = Struct("<BHHBBhhh")
_TOKEN = Struct("<BH")
_INFO = Struct("<BBHBBIHHHHHHHH")
_SCAN = Struct("<BHHBBBH")
_RESIDENT = Struct("<BBBII")
_QUERY = Struct("<BHHB")
_ANSWER = Struct("<BHHBhhhI")
_ODOMETRY = Struct("<BHHiihhh")
_DRIVE = Struct("<BHBBIHHHHHHH")
_U16 = np.dtype("<u2")
_STATES, _OUTCOMES = tuple(State), tuple(Outcome)


def frame(payload: bytes) -> bytes:
    # The leading zero ends whatever junk came before, so damage never spreads to the next frame.
    return b"\0%b\0" % cobs.encode(payload + crc_hqx(payload, 0xFFFF).to_bytes(2))


def encode_command(session: int, seq: int, arm: bool, action: int, forward: int, right: int, turn: int) -> bytes:
    """The same bytes as `encode(Command(...))`, for the control loop."""
    return frame(_COMMAND.pack(COMMAND, session, seq, ARM if arm else 0, action, forward, right, turn))


def encode(message: Message) -> bytes:
    match message:
        case Scan(session, seq, state, action, outcome, passed, ranges_m, ages):
            head = _SCAN.pack(SCAN, session, seq, state, action, outcome, min(passed, 0xFFFF))
            return frame(head + to_millimetres(ranges_m).tobytes() + (ages or bytes(ranges_m.size)))
        case Command(session, seq, arm, action, velocity):
            return encode_command(session, seq, arm, action, *velocity)
        case Hello(session, version):
            return frame(_HELLO.pack(HELLO, version, session))
        case Ping(token):
            return frame(_TOKEN.pack(PING, token))
        case Pong(token):
            return frame(_TOKEN.pack(PONG, token))
        case AskOdometry(session):
            return frame(_TOKEN.pack(ASK_ODOMETRY, session))
        case Odometry():
            return frame(_ODOMETRY.pack(ODOMETRY, *astuple(message)))
        case AskDrive(session):
            return frame(_TOKEN.pack(ASK_DRIVE, session))
        case Drive():
            *fields, starts, speeds, order = astuple(message)
            return frame(_DRIVE.pack(DRIVE, *fields, *starts, *speeds) + bytes(order))
        case Query(session, seq, fresh, ranges_mm):
            return frame(_QUERY.pack(QUERY, session, seq, fresh) + np.array(ranges_mm, _U16).tobytes())
        case Answer(session, seq, action, velocity, decision_us):
            return frame(_ANSWER.pack(ANSWER, session, seq, action, *velocity, decision_us))
        case OtherVersion(version):
            return frame(bytes([INFO, version]))
        case Info() as info:
            timing = info.period_us, info.refresh_ms, info.watchdog_ms
            sensors = info.min_range_mm, info.max_range_mm, len(info.angles_deg)
            head = _INFO.pack(INFO, VERSION, info.session, info.vehicle, info.lockstep, *timing, *info.limits, *sensors)
            tail = _RESIDENT.pack(*astuple(info.resident)) if info.resident else b""
            return frame(head + np.array(centidegrees(info.angles_deg), _U16).tobytes() + tail)


def centidegrees(angles_deg: tuple[float, ...]) -> list[int]:
    return [round(100 * angle) % 36000 for angle in angles_deg]


@lru_cache(maxsize=4)
def _metres(max_range_mm: int) -> Floats:
    """What each value on the wire stands for. A distance that the board cannot have measured is unknown."""
    table = np.arange(0x10000, dtype=np.float32) * np.float32(0.001)
    table[max_range_mm + 1 :] = np.nan
    table[CLEAR_MM] = np.inf
    return table


class Decoder:
    """Bytes in, messages out, for either end of a link. All that is not a whole, plausible frame is counted."""

    def __init__(self) -> None:
        self.frames = 0
        self.bad_frames = 0
        self.bad_info = ""  # What was wrong with the last Info that came undamaged and yet made no sense.
        self._pending = b""
        self._channels = 0  # Known once an Info has passed; from then on a scan must have just that many.
        self._metres = _metres(CLEAR_MM - 1)
        self._parsers: dict[int, Callable[[bytes], Message]] = {
            HELLO: _hello,
            COMMAND: _command,
            PING: lambda data: Ping(_TOKEN.unpack(data[:-2])[1]),
            PONG: lambda data: Pong(_TOKEN.unpack(data[:-2])[1]),
            INFO: self._info,
            SCAN: self._scan,
            ASK_ODOMETRY: lambda data: AskOdometry(_TOKEN.unpack(data[:-2])[1]),
            ODOMETRY: lambda data: Odometry(*_ODOMETRY.unpack(data[:-2])[1:]),
            ASK_DRIVE: lambda data: AskDrive(_TOKEN.unpack(data[:-2])[1]),
            DRIVE: _drive,
            QUERY: _query,
            ANSWER: _answer,
        }

    def feed(self, data: bytes) -> list[Message]:
        chunks = (self._pending + data).split(b"\0")
        self._pending = chunks.pop()[:MAX_FRAME_BYTES]  # Cut short, it is still too long for any message.
        messages = []
        for chunk in chunks:
            if not chunk:
                continue
            try:
                content = cobs.decode(chunk)
                if crc_hqx(content, 0xFFFF) or len(chunk) >= MAX_FRAME_BYTES:
                    raise ValueError("damaged")
                messages.append(self._parsers[content[0]](content))
                self.frames += 1
            except (cobs.DecodeError, ValueError, LookupError, StructError):
                self.bad_frames += 1
        return messages

    def _scan(self, data: bytes) -> Scan:
        _, session, seq, state, action, outcome, passed = _SCAN.unpack_from(data)
        count = self._channels or (len(data) - 12) // 3
        if len(data) != 12 + 3 * count or action > STOP or not 0 < count <= MAX_CHANNELS:
            raise ValueError("implausible scan")
        ranges_m = self._metres.take(np.frombuffer(data, _U16, count, 10))
        return Scan(session, seq, _STATES[state], action, _OUTCOMES[outcome], passed, ranges_m, data[-2 - count : -2])

    def _info(self, data: bytes) -> Info | OtherVersion:
        if len(data) >= 4 and data[1] != VERSION:
            return OtherVersion(data[1])
        self.bad_info = "its length does not fit its fields"
        _, _, session, vehicle, lockstep, period_us, refresh_ms, watchdog_ms, *rest = _INFO.unpack_from(data)
        forward, right, turn, min_mm, max_mm, count = rest
        angles, tail = np.frombuffer(data[:-2], _U16, count, _INFO.size), data[_INFO.size + 2 * count : -2]
        faults = {
            f"its vehicle is {vehicle}, which is no known kind": vehicle > max(VehicleKind),
            f"its lockstep is {lockstep}, not 0 or 1": lockstep > 1,
            "its period is 0": not period_us,
            "its watchdog is 0": not watchdog_ms,
            f"its minimum range ({min_mm} mm) is not below its maximum range ({max_mm} mm)": min_mm >= max_mm,
            f"its maximum range is {max_mm} mm, and must be below {CLEAR_MM}": max_mm >= CLEAR_MM,
            f"it has {count} channels, not 1 to {MAX_CHANNELS}": not 0 < count <= MAX_CHANNELS,
            "an angle is not from 0 to 35999 hundredths of a degree": (angles >= 36000).any(),
            "what follows its angles describes no policy": bool(tail) and not _is_resident(tail),
        }
        self.bad_info = next((fault for fault, found in faults.items() if found), "")
        if self.bad_info:
            raise ValueError("implausible description")
        info = Info(
            session=session,
            vehicle=VehicleKind(vehicle),
            lockstep=bool(lockstep),
            period_us=period_us,
            refresh_ms=refresh_ms,
            watchdog_ms=watchdog_ms,
            limits=(forward, right, turn),
            min_range_mm=min_mm,
            max_range_mm=max_mm,
            angles_deg=tuple((angles / 100).tolist()),
            resident=_resident(tail) if tail else None,
        )
        self._channels, self._metres = count, _metres(max_mm)
        return info


def _hello(data: bytes) -> Hello:
    _, version, session = _HELLO.unpack(data[:-2])
    return Hello(session, version)


def _command(data: bytes) -> Command:
    _, session, seq, arm, action, forward, right, turn = _COMMAND.unpack(data[:-2])
    if arm not in (0, ARM) or action > STOP:
        raise ValueError("implausible command")
    return Command(session, seq, arm == ARM, action, (forward, right, turn))


def _is_resident(tail: bytes) -> bool:
    return len(tail) == _RESIDENT.size and tail[0] in tuple(Mode) and max(tail[1:3]) <= 1


def _resident(tail: bytes) -> Resident:
    mode, sound, float32, policy_id, weights_id = _RESIDENT.unpack(tail)
    return Resident(Mode(mode), bool(sound), bool(float32), policy_id, weights_id)


def _drive(data: bytes) -> Drive:
    _, *head, left_start, right_start, left_full, right_full = _DRIVE.unpack_from(data[:-2])
    drive = Drive(
        **dict(zip(Drive.__struct_fields__, head, strict=False)),
        start_duties=(left_start, right_start),
        full_speeds_mm_s=(left_full, right_full),
        sensor_order=tuple(data[_DRIVE.size : -2]),
    )
    sound = drive.span_mm and left_full and right_full and max(drive.start_duties) < 1000 and drive.reversed < 16
    counts = drive.encoders == 0 or (drive.encoders <= 2 and drive.um_per_256_counts)
    if not (sound and counts) or sorted(drive.sensor_order) != list(range(len(drive.sensor_order))):
        raise ValueError("implausible drive")
    return drive


def _query(data: bytes) -> Query:
    _, session, seq, fresh = _QUERY.unpack_from(data)
    ranges_mm = np.frombuffer(data[_QUERY.size : -2], _U16)
    if fresh > 1 or not 0 < len(ranges_mm) <= MAX_CHANNELS:
        raise ValueError("implausible query")
    return Query(session, seq, bool(fresh), tuple(ranges_mm.tolist()))


def _answer(data: bytes) -> Answer:
    _, session, seq, action, forward, right, turn, decision_us = _ANSWER.unpack(data[:-2])
    if action > STOP:
        raise ValueError("implausible answer")
    return Answer(session, seq, action, (forward, right, turn), decision_us)
