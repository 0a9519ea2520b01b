"""The control loop's side of the radar."""

from pathlib import Path
from typing import NamedTuple

from raydrive.sim.view.sidecar import CLOSED, Sidecar

from ..devices import Sensors
from ..loop.remote import Remote, State

STOP_KEY, ARM_KEY = "space", "f5"  # Arming is on a key that no stray finger finds.


class News(NamedTuple):
    title: str
    state: State
    frames: int
    bad_frames: int
    problem: str
    ended: bool


class RadarLink(Sidecar):
    """Enter it before opening `source`, so that the emergency stop is there before anything can move.

    A window that is closed, or dies, takes the emergency stop with it. So that ends the run, with a stop.
    """

    def __init__(self, remote: Remote, record: Path | None = None, force: bool = False, assist: bool = False) -> None:
        self.source: Sensors | None = None
        self._remote, self.ended = remote, False
        actions = {STOP_KEY: remote.stop, ARM_KEY: remote.arm, CLOSED: remote.quit}

        def on_key(key: str) -> None:
            if key in actions:
                actions[key]()

        super().__init__(
            f"{__package__}.radar:show",
            self._gather,
            on_key,
            on_wish=remote.steer,
            on_place=lambda place: remote.go_to(place.real, place.imag),
            title="raydrive",
            record=record,
            force=force,
            steered=assist,
        )

    def show(self, source: Sensors) -> None:
        self.source = source
        self._remote.watched, self._remote.gives_goals = True, self.attended

    def _gather(self) -> News | None:
        state, source = self._remote.newest, self.source
        if state is None or source is None:
            return None
        return News(source.name, state, source.frames, source.bad_frames, source.problem, self.ended)
