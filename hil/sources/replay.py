"""A file as a source: a recording, a table of ranges, or bytes captured from a port."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from raydrive.sim.errors import InputError

from ..devices import Ended, Fields, Motors, NoMotors, Rig, Sample, Sensors
from ..formats import guess_format, parser_for
from ..formats.lidar import CHANNELS
from ..formats.options import Reading
from ..formats.parser import Parser
from ..protocol import Velocity
from ..recording import Recording, Setting, is_recording

CHUNK_BYTES = 65_536
HEAD_BYTES = 8192
MAX_BYTES_WITHOUT_SCAN = 2**21


class ReplaySource(Sensors):
    """Streams the file, so that memory does not grow with it."""

    live = False
    reflex = True  # A recording says whether its run had the reflex on,
    assisted = False  # whether a person steered,
    actions: tuple[str, ...] = ()  # and what its policy's actions were.
    setting: Setting | None = None  # Only if it drove to goals.
    _limits: Velocity | None = None

    def __init__(self, path: Path, reading: Reading) -> None:
        self.name, self._reading = str(path), reading
        if not path.is_file():
            raise InputError(f"{path} is not a file. --replay takes a recording, a CSV of ranges, a capture or a bag.")
        self._file = path.open("rb")
        self._parser: Parser | None = None
        try:
            self._samples = self._open()
        except BaseException:
            self.close()
            raise

    @property
    def motors(self) -> Motors:
        return NoMotors(self._takes_velocity, self._limits)

    @property
    def fields(self) -> Fields | None:
        return self._parser.fields if self._parser else None

    def read(self, timeout_s: float) -> list[Sample]:
        if sample := next(self._samples, None):
            return [sample]
        if self.rig is None:
            if self._parser:
                self._parser.refuse_unread()
            example = f" For example, {self.problem}." if self.problem else " Check --format."
            raise InputError(f"{self.name} holds no scans.{example}")
        raise Ended

    def explain_unknown(self, channels: Iterable[int]) -> str:
        if self._parser:
            return self._parser.explain_unknown(channels)
        if not self._takes_velocity and self.rig and not self.rig.is_lidar:  # A recording of a sketch.
            return "If the sketch prints 0 for no echo, record again with --zero clear."
        return ""

    def close(self) -> None:
        self._file.close()

    def _open(self) -> Iterator[Sample]:
        head = self._file.read(HEAD_BYTES)
        self._file.seek(0)
        if head.startswith((b"\xff\xfe", b"\xfe\xff", b"PK\x03\x04")):
            raise InputError(f"{self.name} is a workbook or UTF-16 text. Save it as CSV in UTF-8.")
        if is_recording(head):
            self._reading.refuse_unused(
                "a recording, whose readings are already converted", "angles", otherwise="record again with it"
            )
            recording = Recording(self._file, self.name)
            self.rig = self._with_angles(recording.rig)
            self.reflex, self._takes_velocity = recording.reflex, recording.takes_velocity
            self.actions, self._limits = recording.actions, recording.limits
            self.assisted, self.setting = recording.assisted, recording.setting
            self.gives_goals = bool(self.setting)
            return self._rows(recording)
        self.format = self._reading.format or guess_format(head)
        if self.format is None:
            raise InputError(f"{self.name} is not a recording, a table of ranges or a capture. If it is, add --format.")
        self._parser = parser_for(self.format)(self._reading)
        self._takes_velocity = self._parser.takes_velocity
        return self._parsed(self._parser)

    def _with_angles(self, rig: Rig) -> Rig:
        if rig.mount_m and self._reading.angles and rig.channels != CHANNELS:
            raise InputError(f"--angles does not fit the {rig.channels} beams of {self.name}. Record again with it.")
        angles = self._reading.angles_for(rig.channels) or rig.angles_deg
        if angles and len(angles) != rig.channels:
            raise InputError(f"--angles lists {len(angles)} channels, but {self.name} has {rig.channels}.")
        return rig._replace(angles_deg=angles)

    def _chunks(self) -> Iterator[bytes]:
        while chunk := self._file.read(CHUNK_BYTES):
            yield chunk
            if self.rig is None and self._file.tell() > MAX_BYTES_WITHOUT_SCAN:
                return

    def _rows(self, recording: Recording) -> Iterator[Sample]:
        for sample in recording:
            self.frames, self.bad_frames = self.frames + (sample.scan_m is not None), recording.bad_rows
            yield sample
        self.bad_frames = recording.bad_rows

    def _parsed(self, parser: Parser) -> Iterator[Sample]:
        time_s = None
        for scans in parser.feed_file(self._chunks()):
            self.bad_frames, self.problem = parser.bad_frames, parser.problem
            for index, scan in enumerate(scans, 1):
                self.rig = self.rig or self._with_angles(parser.describe(len(scan)))
                # The parser has counted the whole batch, and the run may end before its last scan.
                self.frames = max(self.frames, parser.frames - len(scans) + index)
                time_s = parser.period_s and (time_s or 0) + parser.period_s
                yield Sample(scan, time_s)
            self.frames = parser.frames
