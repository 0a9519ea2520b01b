"""A policy and a virtual board of its own scenario, joined in one call."""

from pathlib import Path
from typing import Any

from raydrive.agent.policy import Policy

from ..loop.driving import drive
from ..loop.report import Report
from ..sources.opening import open_port
from .faults import Faults
from .server import BoardServer


def drive_virtual(
    policy: str | Path | Policy, seed: int = 0, *, lockstep: bool = True, faults: Faults | None = None, **options: Any
) -> Report:
    """Drive one episode of the policy's own scenario, armed, through pyserial. `options` are those of `drive`."""
    policy = Policy.load(policy)
    with BoardServer(policy.config, seed, lockstep=lockstep, faults=faults) as server:
        return drive(policy, open_port(server.port), arm=True, **options)
