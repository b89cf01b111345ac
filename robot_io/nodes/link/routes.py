"""The streams that may cross between hosts."""

from collections.abc import Callable
from typing import Any, NamedTuple

from robot_io.hal.device import Device
from robot_io.ipc.operator import CONSOLE, COORDINATOR, POLICY, SYNCHRONIZER, TELEOP
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.link.images import Codec
from robot_io.recording.format.layout import recorded_topics
from robot_io.transport import headset_streams, streams
from robot_io.transport.bus import Bus, Subscriber
from robot_io.transport.streams import Stream


class Route(NamedTuple):
    """A stream, and where it belongs."""

    stream: Stream
    node: str
    """The one that publishes it; or, for an input, obeys it."""
    host: str

    @property
    def is_heartbeat(self) -> bool:
        return self.stream == streams.heartbeat(self.node)


def routes_of(plan: Plan) -> list[Route]:
    """In the same order on every host."""
    station = plan.station
    own = {node: [streams.heartbeat(node), streams.loop_timing(node)] for node in plan.nodes}
    for name, node in plan.device_nodes.items():
        own[node] += _of_device(station.devices[name])
    own[COORDINATOR] += [streams.SAFETY_STATUS, streams.DIAGNOSTICS]
    if station.publish_joint_states:
        own[COORDINATOR].append(streams.JOINT_STATES)
    if station.publish_tf:
        own[COORDINATOR].append(streams.TF)
    own[SYNCHRONIZER] += [streams.FRAMES]
    if plan.policy:
        own[POLICY] += [streams.POLICY_STEPS, streams.CMD_VEL]
        own[POLICY] += [streams.planned(device) for device in station.actuated]
        if plan.shadow:
            own[POLICY] += [streams.shadow(device) for device in station.actuated]
    if plan.teleop:
        without = recorded_topics(station, plan.namespace)
        topics = recorded_topics(station, plan.namespace, teleop=True)
        inputs = (topic.stream for name, topic in topics.items() if name not in without)
        tracked = [s for name in station.teleop.headsets for s in headset_streams.tracked(name)]
        own[TELEOP] += [stream for stream in inputs if stream not in (streams.OBJECTS, *tracked)]
        own[CONSOLE] += tracked
    for connection in station.connections:
        if connection.simulated:
            own[connection.node].append(streams.OBJECTS)
    return [Route(stream, node, station.hosts.of(node)) for node in own for stream in own[node]]


def codec_for(route: Route, plan: Plan) -> Codec:
    camera = plan.station.devices[route.stream.topic.partition("/")[0]]
    return Codec(route.stream, camera.size, plan.station.hosts.computers[route.host].lossless)


def _of_device(device: Device) -> list[Stream]:
    if not device.actuated:
        return streams.measured_by(device)
    makers: list[Callable[[Device], Stream]]
    makers = [streams.command, streams.trajectory, streams.requested, streams.sent]
    if device.kind == "arm":
        makers += [streams.tool_command, streams.tool_requested, streams.tool_pose]
    return streams.measured_by(device) + [make(device) for make in makers]


class OnDemandReader:
    """Reads a stream only while it is wanted, so that nothing is made or sent for nobody."""

    def __init__(self, bus: Bus, stream: Stream) -> None:
        self._bus = bus
        self._stream = stream
        self._subscriber: Subscriber | None = None

    def want(self, wanted: bool) -> None:
        if wanted and not self._subscriber:
            self._subscriber = self._bus.subscriber(self._stream, wakes=True)
        elif self._subscriber and not wanted:
            self._bus.unsubscribe(self._subscriber)
            self._subscriber = None

    def receive(self) -> list[Any]:
        return self._subscriber.receive() if self._subscriber else []
