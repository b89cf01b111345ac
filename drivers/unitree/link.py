"""Topics on cyclonedds, whose messages pass as bytes: the library's serialiser is too slow for a
control loop."""

import contextlib
import socket
from collections.abc import Mapping
from typing import Any

from cyclonedds.core import DDSException, Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from robot_io.hal import DeviceError, new_sockets_on_loopback

_CONFIG = """<CycloneDDS><Domain Id="any">
<General><Interfaces><NetworkInterface name="{interface}"/></Interfaces>{general}</General>
{discovery}</Domain></CycloneDDS>"""
_CONFINED = {
    "general": "<AllowMulticast>false</AllowMulticast>",
    "discovery": "<Discovery><ParticipantIndex>auto</ParticipantIndex>"
    '<Peers><Peer address="127.0.0.1"/></Peers></Discovery>',
}


class _Bytes:
    """A sample as it came."""

    def __init__(self, data: bytes) -> None:
        self.data = data


def _as_bytes(kind: Any) -> Any:
    kind.serialize = lambda self, **_: self.data
    kind.deserialize = _Bytes
    return kind


class Link:
    """Subscribes to every topic, but not to itself. On `lo`, nothing leaves the host."""

    def __init__(self, interface: str, domain: int, types: Mapping[str, Any]) -> None:
        """`types` has each topic's declared type."""
        present = [name for _, name in socket.if_nameindex()]
        if interface not in present:
            raise DeviceError(
                f'there is no network interface "{interface}"; there are: {", ".join(present)}'
            )
        reach = _CONFINED if interface == "lo" else dict.fromkeys(_CONFINED, "")
        # cyclonedds binds its sockets to every interface, whichever it is given.
        confine = new_sockets_on_loopback if interface == "lo" else contextlib.nullcontext
        try:
            with confine():
                self._domain = Domain(domain, _CONFIG.format(interface=interface, **reach))
        except DDSException as error:
            raise DeviceError(
                f"DDS does not start on {interface} ({error}). Bring it up, with an address"
            ) from None
        participant = DomainParticipant(domain)
        self._participant = participant
        self._types = types
        self._topics = {n: Topic(participant, n, _as_bytes(kind)) for n, kind in types.items()}
        newest = Qos(
            Policy.Reliability.BestEffort,
            Policy.History.KeepLast(1),
            Policy.IgnoreLocal.Participant,
        )
        self._readers = {n: DataReader(participant, t, newest) for n, t in self._topics.items()}
        self._writers: dict[str, Any] = {}

    def advertise(self, topic: str) -> None:
        # Reliable, to match either kind of reader. Keeping only the last, it never waits.
        qos = Qos(Policy.Reliability.Reliable(0), Policy.History.KeepLast(1))
        self._writers[topic] = DataWriter(self._participant, self._topics[topic], qos)

    def take(self, topic: str) -> bytes | None:
        """The newest message, once."""
        samples = self._readers[topic].take(4)
        return next((s.data for s in reversed(samples) if isinstance(s, _Bytes)), None)

    def send(self, topic: str, data: bytes) -> None:
        sample = object.__new__(self._types[topic])
        sample.data = data
        try:
            self._writers[topic].write(sample)
        except DDSException as error:
            raise DeviceError(f"DDS did not send {topic}: {error}") from None

    def close(self) -> None:
        entities = [*self._writers.values(), *self._readers.values(), *self._topics.values()]
        for entity in (*entities, self._participant, self._domain):
            entity.__del__()  # the library has no other way to end one at once
