"""The policy that a board holds: checking it, and telling what it does."""

import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from raydrive.sim.errors import InputError
from raydrive.sim.pilot import ACTIONS

from .protocol import Resident, State

if TYPE_CHECKING:  # A probe needs no onnxruntime.
    from raydrive.agent.policy import Policy


@dataclass(frozen=True)
class Standalone:
    """What a stand-alone board has been doing while it was watched."""

    policy_id: str
    sound: bool
    state: str  # idle, armed, timed_out or disarmed.
    actions: list[int]  # Scans on which the motors obeyed each action,
    stops: int  # and on which they were stopped.

    @classmethod
    def of(cls, onboard: Resident, state: State, obeyed: list[int]) -> Self:
        return cls(f"{onboard.policy_id:08x}", onboard.sound, state.name.lower(), obeyed[:-1], obeyed[-1])

    def __str__(self) -> str:
        counts = ", ".join(f"{name} {count:,}" for name, count in zip(ACTIONS, self.actions, strict=True))
        state = self.state.replace("_", " ") if self.sound else "FAILED its self-check"
        return f"Stand-alone, with policy {self.policy_id}: {state}. {counts}, stop {self.stops:,}"


def policy_id(policy: "Policy") -> int:
    return zlib.crc32(policy.model)


def check_onboard(onboard: Resident, policy: "Policy", port: str) -> None:
    if onboard.policy_id != policy_id(policy):
        raise InputError(
            f"The board on {port} holds another policy ({onboard.policy_id:08x}) than {policy.path} "
            f"({policy_id(policy):08x}). Name that one, or write and load the firmware again for this one."
        )
    if not onboard.sound:
        raise InputError(
            f"The board on {port} failed its self-check, so it will not drive. "
            "Write the firmware again, and build it with no edits to the rdp_ files."
        )
