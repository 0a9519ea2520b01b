"""The kinds of value that settings take. Every number is bounded, which also shuts out nan and inf."""

from collections.abc import Iterable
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

# A span is one value, or [low, high] to be drawn anew for each episode.
Span = float | tuple[float, float]
SPAN_LIMITS = {"share": 1, "m": 1000, "s": 10, "deg": 90, "factor": 10}  # By the last word of the key.


def bounds(span: Span) -> tuple[float, float]:
    return (min(span), max(span)) if isinstance(span, tuple) else (span, span)


def demand(condition: bool, otherwise: str) -> None:
    """For `__post_init__`, where msgspec adds the name of the table to the message."""
    if not condition:
        raise ValueError(otherwise)


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """One table of a config."""

    def check_spans(self, names: Iterable[str]) -> None:
        # msgspec 0.23 misreads bounds on a float in a union with a tuple, so they are checked here.
        for name in names:
            span, limit = getattr(self, name), SPAN_LIMITS[name.rpartition("_")[2]]
            values = span if isinstance(span, tuple) else [span]
            demand(all(0 <= value <= limit for value in values), f"{name} must lie between 0 and {limit}")


class TableOfKind(Table, frozen=True, tag_field="kind"):
    """A table whose key `kind` decides which other keys it has."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)
