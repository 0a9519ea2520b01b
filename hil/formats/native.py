"""The scans in bytes that were captured from a board. A live board needs a session, and is in sources/board.py."""

from raydrive.sim.arrays import Floats
from raydrive.sim.errors import InputError

from ..devices import Rig
from ..protocol import Decoder, Info, OtherVersion, Scan
from .options import Reading
from .parser import MIN_RANGE_M, Parser


class NativeParser(Parser):
    takes_velocity = True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        reading.refuse_unused("the native format", "angles")
        self._decoder = Decoder()
        self._rig: Rig | None = None

    @staticmethod
    def recognises(data: bytes) -> bool:
        return bool(Decoder().feed(data))

    def feed(self, chunk: bytes) -> list[Floats]:
        scans = []
        for message in self._decoder.feed(chunk):
            if isinstance(message, OtherVersion):
                raise InputError(f"The capture is in version {message.version} of the protocol. Upgrade raydrive.")
            if isinstance(message, Info) and self._rig is None:
                self._rig, self.period_s = Rig.of(message), message.period_s
            elif isinstance(message, Scan):
                self._rig = self._rig or Rig(len(message.ranges_m), None, MIN_RANGE_M)
                if len(message.ranges_m) != self._rig.channels:
                    raise InputError("The capture mixes scans of different boards. Split it.")
                scans.append(message.ranges_m)
        self.frames, self.bad_frames = self.frames + len(scans), self._decoder.bad_frames
        return scans

    def describe(self, channels: int) -> Rig:
        assert self._rig
        return self._rig
