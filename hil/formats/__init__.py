"""Bytes in, scans out. Nothing here touches a port or a clock.

A new format is a module with a `Parser` in it, and a line below. The modules load late, so that `--help` is fast.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .parser import Parser

# Bytes are recognised in this order. Those with no checksum come last.
FORMATS = {
    "ld06": "ld06:Ld06Parser",
    "native": "native:NativeParser",
    "rplidar": "rplidar:RplidarParser",
    "text": "text:TextParser",
}


def parser_for(name: str) -> "type[Parser]":
    parser: type[Parser] = resolve_name(f"{__name__}.{FORMATS[name]}")
    return parser


def guess_format(data: bytes) -> str | None:
    return next((name for name in FORMATS if parser_for(name).recognises(data)), None)
