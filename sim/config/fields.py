"""The kinds of value that settings take. Every number is bounded, which also shuts out nan and inf."""

from typing import Annotated

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Size = Annotated[float, Meta(ge=0.001, le=1000)]
Distance = Annotated[float, Meta(ge=0, le=1000)]
Offset = Annotated[float, Meta(ge=-1000, le=1000)]
Angle = Annotated[float, Meta(ge=-360, le=360)]
Speed = Annotated[float, Meta(ge=0, le=30)]  # The wire carries millimetres a second in 16 bits.
Rate = Annotated[float, Meta(gt=0, le=1e6)]
Seconds = Annotated[float, Meta(ge=0, le=10)]
Factor = Annotated[float, Meta(ge=0, le=10)]

# A span is one value, or [low, high] to be drawn anew for each episode.
Span = float | tuple[float, float]
ShareSpan = Share | tuple[Share, Share]
DistanceSpan = Distance | tuple[Distance, Distance]
SecondsSpan = Seconds | tuple[Seconds, Seconds]
FactorSpan = Factor | tuple[Factor, Factor]


def bounds(span: Span) -> tuple[float, float]:
    return (min(span), max(span)) if isinstance(span, tuple) else (span, span)


def demand(condition: bool, otherwise: str) -> None:
    """For `__post_init__`, where msgspec adds the name of the table to the message."""
    if not condition:
        raise ValueError(otherwise)


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """One table of a config."""
