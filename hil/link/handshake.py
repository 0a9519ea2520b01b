"""Opening a session with a board that may still be booting."""

import random
import time
from typing import NamedTuple

from raydrive.sim.errors import InputError, LinkError

from ..protocol import NO_SESSION, VERSION, AskOdometry, Decoder, Hello, Info, Message, OtherVersion, encode
from .diagnosis import explain_silence
from .port import Port

REPEAT_S = 0.2
_SKETCH_COMMANDS = frozenset(b"01234")


class Greeting(NamedTuple):
    info: Info
    following: list[Message]  # What came in the same read, after the description.


def opening(session: int) -> bytes:
    """The request comes first, so that a session's first scan already has its odometry."""
    return encode(AskOdometry(session)) + encode(Hello(session))


def _new_session(old_session: int) -> int:
    while True:
        # The system's generator, so that a user's seed cannot make two runs share a session.
        session = random.SystemRandom().randint(1, 0xFFFF)
        # The port may turn out to hold a text sketch, which would take a digit among these bytes for a command.
        if session != old_session and _SKETCH_COMMANDS.isdisjoint(opening(session)):
            return session


def shake_hands(port: Port, decoder: Decoder, old_session: int = NO_SESSION) -> Greeting:
    """Repeat a hello until the board answers it. Opening a port resets many boards, for up to three seconds."""
    session = _new_session(old_session)
    bad_frames, deadline, repeat = decoder.bad_frames, time.monotonic() + port.settings.timeout_s, 0.0
    decoder.bad_info = ""
    while (now := time.monotonic()) < deadline and not decoder.bad_info:
        if now >= repeat:
            port.write(opening(session))
            repeat = now + REPEAT_S
        messages = decoder.feed(port.read(min(repeat, deadline) - now))
        for index, message in enumerate(messages):
            if isinstance(message, OtherVersion):
                remedy = "Upgrade raydrive" if message.version > VERSION else "Load `raydrive firmware` on it again"
                raise InputError(
                    f"The board on {port.name} speaks version {message.version} of the protocol, "
                    f"and this raydrive speaks version {VERSION}. {remedy}."
                )
            if isinstance(message, Info) and message.session == session:
                decoder.bad_frames = bad_frames  # A boot banner is not a fault of the link.
                return Greeting(message, messages[index + 1 :])
    if decoder.bad_info:
        raise InputError(
            f"The board on {port.name} answers, so the wiring is sound, but its Info has a bad field: "
            f"{decoder.bad_info}. Mend that in its firmware."
        )
    raise LinkError(explain_silence(port.name, port.baud, port.sample, "native"))
