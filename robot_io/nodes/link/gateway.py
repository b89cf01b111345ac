"""A host's gateway: it stands in, in this host's ROS graph, for the nodes of the other hosts."""

from robot_io.hal.commands import POLICY_SOURCE, STARTING_SOURCE, TELEOP_SOURCE
from robot_io.hal.status import SafetyStatus
from robot_io.ipc.operator import COORDINATOR
from robot_io.nodes.base.component import Component
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.link.peer import LONGEST_DELAY
from robot_io.nodes.link.routes import OnDemandReader, routes_of
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_ECHOES = (POLICY_SOURCE, STARTING_SOURCE, TELEOP_SOURCE)


class Gateway(Component):
    """Copies other hosts' streams between shared memory and this host's ROS topics.

    It is a process apart from the link, so that a slow ROS reader or discovery can't delay the
    network. Safety does not depend on it.
    """

    def __init__(self, plan: Plan, bus: Bus, ros: Bus, now: int) -> None:
        super().__init__(plan.gateway, plan, bus)
        self._ros = ros
        self._stepped_at = now
        nodes = plan.presented_by(self.name)
        remote = [r.stream for r in routes_of(plan) if r.node in nodes and r.host != plan.host]
        public = [stream for stream in remote if not stream.topic.startswith("nodes/")]
        self._inputs = [(ros.subscriber(s, True), bus.publisher(s)) for s in public if s.is_input]
        self._outputs = [
            (s, OnDemandReader(bus, s), ros.publisher(s)) for s in public if not s.is_input
        ]
        if COORDINATOR in nodes and plan.station.publish_tf:
            from robot_io.nodes.base.transforms import Frames  # it brings in MuJoCo

            self._static = ros.publisher(streams.TF_STATIC)
            self._static.publish(Frames(plan.station).static(now))

    def step(self, now: int) -> None:
        stalled = now - self._stepped_at > LONGEST_DELAY
        self._stepped_at = now
        for subscriber, publisher in self._inputs:
            for command in subscriber.receive():
                if not (stalled or (command.sequence and command.source in _ECHOES)):
                    publisher.send(command)
        for _, source, publisher in self._outputs:
            for sample in source.receive():
                publisher.send(sample)
        if self.send_heartbeat(now):
            for stream, source, publisher in self._outputs:
                source.want(stream.latched or bool(publisher.readers))

    def status(self, now: int) -> SafetyStatus:
        return self.plain_status(now)

    def close(self, now: int) -> None:
        self._ros.close()
