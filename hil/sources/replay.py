"""A file as a source: a recording, a table of ranges, or bytes captured from a port."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from time import perf_counter

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from ..formats.ld06 import CHANNELS, Ld06Parser
from ..formats.options import Reading
from ..formats.text import TextParser
from ..link.diagnosis import guess_format
from ..protocol import Decoder, Info, OtherVersion, Scan
from ..recording import LATCHED, PROBE, STALE, Recording, is_recording
from .base import Ended, Rig, Source
from .stream import MIN_RANGE_M, Parser, describe, make_parser

CHUNK_BYTES = 65_536
HEAD_BYTES = 8192
MAX_BYTES_WITHOUT_SCAN = 2**21


class ReplaySource(Source):
    """Streams the file, so that memory does not grow with it."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.name, self._reading = str(path), reading
        if not path.is_file():
            raise InputError(f"{path} is not a file. --replay takes a recording, a CSV of ranges or a raw capture.")
        self._file = path.open("rb")
        self._parser: Parser | None = None
        try:
            self._scans = self._open()
        except BaseException:
            self.close()
            raise

    def read(self, timeout_s: float) -> list[Floats]:
        scans = next(self._scans, None)
        if scans is None and self.rig is None:
            example = f" For example, {self.problem}." if self.problem else " Check --format."
            raise InputError(f"{self.name} holds no scans.{example}")
        if scans is None:
            raise Ended
        self.arrived = perf_counter()
        return scans

    def explain_unknown(self, channels: Iterable[int]) -> str:
        if isinstance(self._parser, TextParser):
            return self._parser.explain_unknown(channels)
        if self.bare and self.rig and self.rig.channels != CHANNELS:  # A recording of a sketch.
            return "If the sketch prints 0 for no echo, record again with --zero clear."
        return ""

    def close(self) -> None:
        self._file.close()

    def _open(self) -> Iterator[list[Floats]]:
        head = self._file.read(HEAD_BYTES)
        self._file.seek(0)
        if head.startswith((b"\xff\xfe", b"\xfe\xff", b"PK\x03\x04")):
            raise InputError(f"{self.name} is a workbook or UTF-16 text. Save it as CSV in UTF-8.")
        if is_recording(head):
            self._reading.refuse_unused(
                "a recording, whose readings are already converted", "angles", otherwise="record again with it"
            )
            recording = Recording(self._file, self.name)
            self.rig, self.reflex, self.bare = self._with_angles(recording.rig), recording.reflex, recording.bare
            return self._rows(recording)
        self.format = self._reading.format or guess_format(head)
        if self.format is None:
            raise InputError(f"{self.name} is not a recording, a table of ranges or a capture. If it is, add --format.")
        return self._frames() if self.format == "native" else self._parsed()

    def _with_angles(self, rig: Rig) -> Rig:
        angles = self._reading.angles_for(rig.channels) or rig.angles_deg
        if angles and len(angles) != rig.channels:
            raise InputError(f"--angles lists {len(angles)} channels, but {self.name} has {rig.channels}.")
        return rig._replace(angles_deg=angles)

    def _chunks(self) -> Iterator[bytes]:
        while chunk := self._file.read(CHUNK_BYTES):
            yield chunk
            if self.rig is None and self._file.tell() > MAX_BYTES_WITHOUT_SCAN:
                return

    def _rows(self, recording: Recording) -> Iterator[list[Floats]]:
        for row in recording:
            self.time_s, self.bad_frames = row.time_s, recording.bad_rows
            self.recorded = None if row.stop == PROBE else row.action
            if row.stop != STALE:
                self.latch = "the recording" if row.stop == LATCHED else ""
            self.frames += row.stop != STALE
            yield [] if row.stop == STALE else [row.scan_m]
        self.bad_frames = recording.bad_rows

    def _frames(self) -> Iterator[list[Floats]]:
        self._reading.refuse_unused("the native format", "angles")
        decoder, period_s = Decoder(), None
        for chunk in self._chunks():
            for message in decoder.feed(chunk):
                if isinstance(message, OtherVersion):
                    raise InputError(f"{self.name} is in version {message.version} of the protocol. Upgrade raydrive.")
                if isinstance(message, Info) and self.rig is None:
                    self.rig = self._with_angles(Rig.of(message))
                    period_s = message.period_s
                elif isinstance(message, Scan):
                    self.rig = self.rig or self._with_angles(Rig(len(message.ranges_m), None, MIN_RANGE_M))
                    if len(message.ranges_m) != self.rig.channels:
                        raise InputError(f"{self.name} mixes scans of different boards. Split it.")
                    self.time_s = period_s and self.frames * period_s
                    self.frames += 1
                    yield [message.ranges_m]
            self.bad_frames = decoder.bad_frames

    def _parsed(self) -> Iterator[list[Floats]]:
        parser, self.bare = make_parser(self._reading, self.format), True
        self._parser = parser
        for scans in self._batches(parser):
            self.bad_frames, self.problem = parser.bad_frames, parser.problem
            for scan in scans:
                self.rig = self.rig or describe(parser, self._reading, len(scan))
                if isinstance(parser, Ld06Parser):
                    self.frames, self.time_s = parser.frames, (self.time_s or 0) + parser.turn_s
                else:
                    self.frames += 1
                yield [scan]
            self.frames = parser.frames

    def _batches(self, parser: Parser) -> Iterator[list[Floats]]:
        for chunk in self._chunks():
            if isinstance(parser, TextParser):
                yield parser.feed(chunk, patient=True)
            else:  # In pieces of less than a turn, so that each scan gets its own count and time.
                yield from (parser.feed(chunk[at : at + 512]) for at in range(0, len(chunk), 512))
        if isinstance(parser, TextParser):
            yield parser.finish()
