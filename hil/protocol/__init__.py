"""The wire protocol, with no port and no clock. docs/protocol.md is its specification."""

from .codec import Decoder, encode, encode_command
from .interlock import Interlock
from .messages import (
    AGE_STEP_S,
    AT_REST,
    NO_SESSION,
    VERSION,
    Command,
    Hello,
    Info,
    Message,
    OtherVersion,
    Outcome,
    Ping,
    Pong,
    Scan,
    State,
    VehicleKind,
    Velocity,
)

__all__ = [
    "AGE_STEP_S",
    "AT_REST",
    "NO_SESSION",
    "VERSION",
    "Command",
    "Decoder",
    "Hello",
    "Info",
    "Interlock",
    "Message",
    "OtherVersion",
    "Outcome",
    "Ping",
    "Pong",
    "Scan",
    "State",
    "VehicleKind",
    "Velocity",
    "encode",
    "encode_command",
]
