"""A place in ROS 2's graph, on Cyclone DDS alone: its names, types and QoS, and who else is there."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication, BuiltinTopicDcpsSubscription
from cyclonedds.core import DDSException, InstanceState, Listener, Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

from raydrive.sim.errors import LinkError

from .settings import network_config

STORE = get_typestore(Stores.ROS2_HUMBLE)  # These few types are the same in every release.
MAX_ENDPOINTS = 10_000
WRITE_TIMEOUT_NS = 20_000_000
# By their numbers in the DDS standard, those policies that can keep a writer and a reader apart.
_POLICIES = {2: "durability", 3: "presentation", 4: "deadline", 5: "latency budget", 6: "ownership"}
_POLICIES |= {8: "liveliness", 11: "reliability", 12: "destination order", 24: "type consistency"}


class Endpoint(NamedTuple):
    topic: str
    kind: str  # As ROS names it.


class Packet:
    """A message's bytes. rosbags reads a scan many times faster than Cyclone does."""

    def __init__(self, data: bytes) -> None:
        self.data = data


@cache
def dds_type(kind: str) -> Any:
    """The class that stands for a ROS type, made from its definition."""
    package, _, name = kind.split("/")
    fields = {field: _field_type(*description) for field, description in STORE.fielddefs[kind][1]}
    made: Any = make_idl_struct(name, f"{package}.msg.dds_.{name}_", fields)
    made.deserialize = Packet
    return made


def _field_type(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.BASE:
        return str if detail[0] == "string" else getattr(types, detail[0])
    if node == Nodetype.NAME:
        return dds_type(detail)
    element, length = _field_type(*detail[0]), detail[1]
    idl: Any = types  # Its containers are subscripted, but are not generic classes.
    return idl.array[element, length] if node == Nodetype.ARRAY else idl.sequence[element]


def take(reader: DataReader[Any], most: int = 100) -> list[bytes]:
    return [packet.data for packet in reader.take(most) if isinstance(packet, Packet)]


def write(writer: DataWriter[Any], data: bytes) -> None:
    """Publish bytes that are already encoded."""
    message = object.__new__(writer.data_type)
    message.serialize = lambda **_: data
    writer.write(message)


def refused_policy(status: Any) -> str | None:
    """From the status of a reader or a writer, the quality of service over which a peer could not be matched."""
    return _POLICIES.get(status.last_policy_id, "quality of service") if status.total_count else None


class Graph:
    def __init__(self, domain_id: int) -> None:
        try:
            self._domain = Domain(domain_id, network_config())
            self._participant = DomainParticipant(domain_id)
        except (DDSException, UnicodeEncodeError) as error:
            suspects = [name for name in ("CYCLONEDDS_URI", "ROS_STATIC_PEERS") if os.environ.get(name)]
            raise LinkError(
                f"Cannot join ROS domain {domain_id} ({str(error).split(']')[0].lstrip('[')}). Check "
                f"{' and '.join(suspects) or 'that a network is up, and that this process has not joined it already'}."
            ) from None
        self._writers = BuiltinDataReader(self._participant, BuiltinTopicDcpsPublication)
        self._readers = BuiltinDataReader(self._participant, BuiltinTopicDcpsSubscription)
        self._own: list[Any] = []

    def subscribe(
        self, topic: str, kind: str, depth: int, *, latched: bool = False, on_data: Callable[[Any], None] | None = None
    ) -> DataReader[Any]:
        """Best-effort, which hears every publisher, unless it is to be given what was `latched` before it came."""
        policies = [Policy.Reliability.BestEffort]
        if latched:
            policies = [Policy.Reliability.Reliable(WRITE_TIMEOUT_NS), Policy.Durability.TransientLocal]
        listener = Listener(on_data_available=on_data) if on_data else None
        reader = DataReader(self._participant, self._topic(topic, kind), _qos(kind, depth, *policies), listener)
        self._own.append(reader)
        return reader

    def advertise(self, topic: str, kind: str) -> DataWriter[Any]:
        """Reliable, which every subscriber hears, and with no queue in which a command could grow old."""
        plain = Policy.DataRepresentation(use_cdrv0_representation=True)
        qos = _qos(kind, 1, Policy.Reliability.Reliable(WRITE_TIMEOUT_NS), plain)
        self._own.append(writer := DataWriter(self._participant, self._topic(topic, kind), qos))
        return writer

    def publishers(self) -> set[Endpoint]:
        return self._others(self._writers)

    def subscribers(self) -> set[Endpoint]:
        return self._others(self._readers)

    def close(self) -> None:
        # The library deletes an entity only with its last reference, which an exception's traceback may hold.
        for entity in *self._own, self._writers, self._readers, self._participant, self._domain:
            entity.__del__()

    def _topic(self, topic: str, kind: str) -> Topic[Any]:
        return Topic(self._participant, f"rt{topic}", dds_type(kind))

    def _others(self, reader: BuiltinDataReader) -> set[Endpoint]:
        return {
            Endpoint(found.topic_name[2:], found.type_name.replace("dds_::", "").removesuffix("_").replace("::", "/"))
            for found in reader.read(MAX_ENDPOINTS)
            if found.sample_info.instance_state == InstanceState.Alive
            and (found.topic_name or "").startswith("rt/")
            and found.participant_key != self._participant.guid
        }


def _qos(kind: str, depth: int, *policies: Any) -> Qos:
    hashed = f"typehash={STORE.hash_rihs01(kind)};"  # From Jazzy on, a node warns of a peer that has none.
    return Qos(Policy.History.KeepLast(depth), Policy.Userdata(hashed.encode()), *policies)
