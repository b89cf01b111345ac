"""Topics on cyclonedds, whose messages pass as bytes: the library's serialiser is too slow for a
control loop."""

import contextlib
import os
import socket
import stat
from collections.abc import Iterator, Mapping
from typing import Any

from cyclonedds.core import DDSException, Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from robot_io.hal import DeviceError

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


def _receivers(domain: int) -> Iterator[socket.socket]:
    """Copies of the domain's UDP sockets. cyclonedds binds them to every interface, regardless."""
    first = 7400 + 250 * domain
    for number in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # closed since
            if stat.S_ISSOCK(os.fstat(number).st_mode):
                with socket.socket(fileno=os.dup(number)) as found:
                    is_udp = (found.family, found.type) == (socket.AF_INET, socket.SOCK_DGRAM)
                    if is_udp and 0 <= found.getsockname()[1] - first < 250:
                        yield found


class Link:
    """Hears every topic, but never itself. On `lo`, nothing is multicast or leaves the host."""

    def __init__(self, interface: str, domain: int, types: Mapping[str, Any]) -> None:
        """`types` has each topic's declared type."""
        present = [name for _, name in socket.if_nameindex()]
        if interface not in present:
            raise DeviceError(
                f'there is no network interface "{interface}"; there are: {", ".join(present)}'
            )
        reach = _CONFINED if interface == "lo" else dict.fromkeys(_CONFINED, "")
        try:
            self._domain = Domain(domain, _CONFIG.format(interface=interface, **reach))
        except DDSException as error:
            raise DeviceError(
                f"DDS does not start on {interface} ({error}). Bring it up, with an address"
            ) from None
        if interface == "lo":
            for receiver in _receivers(domain):
                with contextlib.suppress(PermissionError):  # before Linux 5.7
                    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        self._participant = participant = DomainParticipant(domain)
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
