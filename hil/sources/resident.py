"""Checking the policy that a board holds."""

import zlib
from typing import TYPE_CHECKING

from raydrive.agent.policy import Policy
from raydrive.sim.errors import InputError

if TYPE_CHECKING:
    from ..protocol import Resident


def policy_id(policy: Policy) -> int:
    return zlib.crc32(policy.model)


def check_resident(resident: "Resident", policy: Policy, port: str) -> None:
    if resident.policy_id != policy_id(policy):
        raise InputError(
            f"The board on {port} holds another policy ({resident.policy_id:08x}) than {policy.path} "
            f"({policy_id(policy):08x}). Name that one, or write and load the firmware again for this one."
        )
    if not resident.sound:
        raise InputError(
            f"The board on {port} failed its self-check, so it will not drive. "
            "Write the firmware again, and build it with no edits to the rdp_ files."
        )
