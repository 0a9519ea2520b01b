"""What whole lines have in common. Text has no checksum, so this is all that tells a damaged line from a good one."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from raydrive.sim.config.sensors import MAX_CHANNELS
from raydrive.sim.errors import InputError

from .columns import Columns
from .fields import Field

LEARNING_LINES = 200
AGREEING_LINES = 3
AGREEING_BARE_NUMBERS = 40  # A boot banner may print a number on each of many lines.


class Shape(NamedTuple):
    labels: tuple[str, ...]  # One for each field; empty where it has none.
    chosen: tuple[int, ...]  # The fields that are ranges.
    header: tuple[str, ...]


class Shapes:
    """The first lines vote. `usual` is set as soon as that is safe, and may be outvoted until `learning` ends."""

    def __init__(self, columns: Columns) -> None:
        self.usual: Shape | None = None
        self._columns = columns
        self._votes: Counter[Shape] = Counter()
        self._headers: dict[int, tuple[str, ...]] = {}  # By their number of names.

    @property
    def learning(self) -> bool:
        return self._votes.total() < LEARNING_LINES

    def take_header(self, fields: Sequence[Field]) -> bool:
        """Whether this line is a title or a header, as it can be only before the table starts."""
        if max(self._votes.values(), default=0) > 1 or self.usual or not _is_header(fields):
            return False
        names = tuple(field.text.lower() for field in fields)
        if above := self._headers.get(len(names)):  # A second row holds units.
            pairs = zip(above, names, strict=True)
            names = tuple(
                f"{name} ({unit.strip('()[]')})"[:200] if name and unit else name or unit for name, unit in pairs
            )
        if 1 < len(names) <= 2 * MAX_CHANNELS and sum(map(bool, names)) > 1:
            self._headers[len(names)] = names
        return True

    def vote(self, fields: Sequence[Field]) -> str:
        """Returns why the line can be no scan, if that is so."""
        header = self._headers.get(len(fields)) or self._headers.get(len(fields) - (not fields[-1].text), ())
        chosen = self._columns.choose(fields, header)
        if isinstance(chosen, str):
            return chosen
        if len(chosen) > MAX_CHANNELS:
            raise InputError(f"A line holds {len(chosen):,} ranges, and the limit is {MAX_CHANNELS}.")
        self._votes[Shape(tuple(field.label for field in fields), chosen, header)] += 1
        return ""

    def settle(self, at_last: bool) -> None:
        """Adopt the most common shape that has enough votes, or with `at_last`, any at all."""
        # Of shapes with as many votes, the later one is the table's, and the earlier its title's.
        for shape, votes in sorted(self._votes.items(), key=lambda item: item[1])[::-1]:
            channels = len(shape.chosen)
            needed = 1 if self._columns.count else AGREEING_LINES if channels > 1 else AGREEING_BARE_NUMBERS
            if self.usual and (channels != len(self.usual.chosen) or votes <= self._votes[self.usual]):
                continue
            if at_last or votes >= needed:
                self.usual = shape
                return


def _is_header(fields: Sequence[Field]) -> bool:
    """Names, or numbers that count up as no scan would: "Sensor 1, Sensor 2", or the "0, 1, 2, 3" of pandas."""
    numbered = [field for field in fields if field.text.strip("-") and field.value is not None]
    numbers = [field.value for field in numbered]
    counting = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    least = 2 if all(field.label for field in numbered) else 4
    return not numbers or (counting and len(numbers) >= least)
