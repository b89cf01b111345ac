"""Reads a bag by the topics that a station's `ros2` devices name."""

from collections.abc import Iterable

from robot_io.recording.read.bag import Bag
from robot_io.recording.read.foreign.episode import ForeignEpisode
from robot_io.recording.read.foreign.mapping import Role, Source
from robot_io.recording.read.regrouped import Counterpart, RegroupedEpisode
from robot_io.station.spec.station import Station
from robot_io.transport.ros.pixels import is_rectified

DRIVER = "ros2"
_ROLES: dict[str, Role] = {
    "camera": "camera",
    "force_torque": "wrench",
    "imu": "imu",
    "pose": "pose",
}


def episode_on(bag: Bag, station: Station, given: Iterable[Source]) -> RegroupedEpisode:
    """`given` add to the station's topics, or replace those of the same name.

    A station with no `ros2` device still gives the joints their devices and their model.
    """
    sources, counterparts = _sources_of(station, {topic.strip("/") for topic in bag.channels})
    extra = list(given)
    replaced = {
        (source.role, key) for source in extra for key in (source.name, source.topic) if key
    }
    kept = [s for s in sources if not {(s.role, s.name), (s.role, s.topic)} & replaced]
    return RegroupedEpisode(ForeignEpisode(bag, [*kept, *extra]), station, counterparts)


def _sources_of(
    station: Station, recorded: set[str]
) -> tuple[list[Source], dict[str, Counterpart]]:
    options = {
        name: connection.options[name]
        for connection in station.connections
        if connection.driver == DRIVER
        for name in connection.devices
    }
    actuated = [name for name in options if station.devices[name].actuated]
    usual = next(filter(None, (options[name].get("topic") for name in actuated)), "/joint_states")
    sources: dict[tuple[Role, str], Source] = {}
    counterparts = {}
    for name, own in options.items():
        device = station.devices[name]
        found = []
        if device.actuated:
            topic = own.get("topic") or usual
            for joint in device.joints:
                theirs = own.get("joints", {}).get(joint, joint)
                fields = {"name": theirs} if isinstance(theirs, str) else dict(theirs)
                counterparts[joint] = Counterpart(**fields, topic=topic)
            found.append(Source("state", topic, latency=device.latency))
            if command := _recorded_commands(own.get("command") or "", recorded):
                found.append(
                    Source("commands", command, order=tuple(own.get("order") or ()), state=topic)
                )
        elif device.kind in _ROLES and own.get("topic"):
            found.append(Source(_ROLES[device.kind], own["topic"], name, latency=device.latency))
            if (own.get("depth_topic") or "").strip("/") in recorded:
                found.append(Source("depth", own["depth_topic"], name, latency=device.latency))
            if (own.get("camera_info") or "").strip("/") in recorded:
                found.append(
                    Source(
                        "camera_info",
                        own["camera_info"],
                        name,
                        rectified=is_rectified(own["topic"]),
                    )
                )
        for source in found:
            sources.setdefault((source.role, source.topic), source)
    return list(sources.values()), counterparts


def _recorded_commands(command: str, recorded: set[str]) -> str:
    """A bag has no action's goals, but may have the controller's own account of its reference."""
    controller = command.rpartition("/")[0]
    topics = (command, f"{command}/goal", f"{controller}/controller_state")
    return next((topic for topic in topics if command and topic.strip("/") in recorded), "")
