"""Which robot to talk to, and over what network."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

from raydrive.sim.errors import InputError

MAX_DOMAIN = 232
PEERS_A_HOST = 100  # Without multicast, a host's processes are found by trying the ports of so many.
_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*/?|/", re.ASCII)


@dataclass(frozen=True)
class RosSettings:
    """A topic that does not start with a slash is within the namespace."""

    namespace: str | None = None
    domain: int | None = None  # Unset, ROS_DOMAIN_ID, or else 0.
    scan_topic: str | None = None  # Unset, `scan`, or a bag's only topic of scans.
    odom_topic: str | None = None  # Unset, `odom`, or a bag's only topic of odometry. Failing those, /tf is used.
    cmd_topic: str | None = None  # Unset, `cmd_vel`.
    goal_topic: str | None = None  # Unset, `goal_pose`.
    base_frame: str | None = None  # Unset, the odometry's own, or else base_link or base_footprint.
    timeout_s: float = 5.0  # For finding the robot, and for silence afterwards.

    def __post_init__(self) -> None:
        for option in "namespace", "scan_topic", "odom_topic", "cmd_topic", "goal_topic":
            if (name := getattr(self, option)) and not (len(name) < 200 and _NAME.fullmatch(name)):
                raise InputError(
                    f"--{option.replace('_', '-')} takes a ROS name, of letters, digits and underscores "
                    f"between slashes, and {name!r} is not one."
                )
        if not 0 < self.timeout_s <= 3600:
            raise InputError("--timeout must be above 0, and at most 3600 seconds.")

    def refuse_unused(self, what: str, *used: str) -> None:
        for name, value in vars(self).items():
            if value is not None and name not in (*used, "timeout_s"):
                raise InputError(f"--{name.replace('_', '-')} does not apply to {what}. Drop it.")

    def topic(self, name: str) -> str:
        """In full."""
        parts = name.split("/") if name.startswith("/") else f"{self.namespace or ''}/{name}".split("/")
        return "/" + "/".join(filter(None, parts))

    def domain_id(self, environment: Mapping[str, str] = os.environ) -> int:
        given = environment.get("ROS_DOMAIN_ID", "").strip() or "0" if self.domain is None else str(self.domain)
        if not (re.fullmatch(r"[0-9]{1,3}", given) and int(given) <= MAX_DOMAIN):
            source = "ROS_DOMAIN_ID" if self.domain is None else "--domain"
            raise InputError(f"{source} must be a whole number from 0 to {MAX_DOMAIN}, not {given!r}.")
        return int(given)


def keeps_to_localhost(environment: Mapping[str, str] = os.environ) -> bool:
    """As in ROS, a range that is not understood means this computer."""
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
    return environment.get("ROS_LOCALHOST_ONLY") == "1" or reach not in ("SUBNET", "SYSTEM_DEFAULT")


def network_config(environment: Mapping[str, str] = os.environ) -> str:
    """Cyclone DDS's configuration, by ROS's rules for its environment variables."""
    reach, peers = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE"), environment.get("ROS_STATIC_PEERS", "")
    if environment.get("ROS_LOCALHOST_ONLY") == "1":
        reach, peers = "LOCALHOST", ""
    if reach == "OFF":
        raise InputError("ROS_AUTOMATIC_DISCOVERY_RANGE is OFF, so no robot can be found. Set LOCALHOST or SUBNET.")
    hosts = [] if reach == "SYSTEM_DEFAULT" else [host.strip() for host in peers.split(";") if host.strip()]
    general, own = "", environment.get("CYCLONEDDS_URI", "")
    if keeps_to_localhost(environment):
        general = "<AllowMulticast>false</AllowMulticast>"
        if not hosts:  # A configuration of the user's own could only widen this.
            general, own = general + '<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>', ""
        hosts = ["127.0.0.1", *hosts]
    if not hosts:
        return own
    listed = "".join(f'<Peer address="{escape(host)}"/>' for host in hosts)
    discovery = (
        f"<ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>{PEERS_A_HOST}</MaxAutoParticipantIndex>"
        f"<Peers>{listed}</Peers>"
    )
    domain = f"<Domain><General>{general}</General><Discovery>{discovery}</Discovery></Domain>"
    return f"<CycloneDDS>{domain}</CycloneDDS>,{own}"
