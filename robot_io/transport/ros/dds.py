"""Nodes and subscriptions as robot_io makes them, and the DDS transports that they use.

DDS's shared-memory transport is avoided where possible. It shares a mutex between processes. Any
ROS process that is killed or stopped while it holds the mutex hangs every `publish` to it, and
with it the publisher's whole interpreter. After a step of the wall clock, closing it can also
crash the process.

Fast DDS reads its profile once in a process, so only our own processes choose a transport.
"""

import os
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import rclpy
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock

from robot_io.errors import InputError
from robot_io.timing import clock
from robot_io.transport.ros import discovery, rclpy_internals

_PROFILE = """<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <non_blocking_send>true</non_blocking_send>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <receiveBufferSize>{buffer}</receiveBufferSize>
      {interfaces}
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>shm</transport_id>
      <type>SHM</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="robot_io" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>{shared_memory}<transport_id>udp</transport_id></userTransports>
      <builtin>
        <metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
        <initialPeersList>{peers}</initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
"""
_LOOPBACK = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
_SHARED_MEMORY = "<transport_id>shm</transport_id>"
_PEER = "<locator><udpv4><address>{}</address></udpv4></locator>"
_LARGE_BUFFER = 1 << 22
_EARLIEST_DATE = 946_684_800 * clock.SECOND  # the year 2000
_LONGEST_QUEUED = 60 * clock.SECOND


class Receipt(NamedTuple):
    """When a message came, and when it was sent."""

    arrival: int
    """On our monotonic clock."""
    published: int = 0
    """On the wall clock of its publisher's computer, whatever the message is stamped by. Zero if
    DDS does not tell."""


def first_node(name: str, namespace: str) -> Any:
    """A node in a new context, and so a DDS participant, that reaches as far as the user chose."""
    context = rclpy.Context()
    with discovery.as_chosen():  # DDS opens its sockets with the first node
        # By default a signal would shut the context down before the robot has stopped.
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        return create_node(context, name, namespace)


def create_node(context: Any, name: str, namespace: str, parameters: bool = False) -> Any:
    return rclpy.create_node(
        name,
        namespace=namespace,
        context=context,
        enable_rosout=False,
        start_parameter_services=parameters,
    )


def close(*nodes: Any) -> None:
    """Destroys the nodes of one context, and then the context."""
    context = nodes[0].context
    for node in nodes:
        node.destroy_node()
    context.try_shutdown()
    context.destroy()


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def qos(depth: int, reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def offered(publishers: list[Any]) -> tuple[bool, bool]:
    """Whether all of these endpoints are reliable, and whether all are latched."""
    profiles = [publisher.qos_profile for publisher in publishers]
    reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in profiles)
    latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in profiles)
    return reliable, latched


def subscribe(
    node: Any,
    message_type: Any,
    topic: str,
    profile: QoSProfile,
    callback: Callable[..., None] = lambda message: None,
) -> Any:
    """With no callback, its messages are for `take_all`."""
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(message_type, topic, callback, profile, event_callbacks=quiet)


def take_all(subscription: Any, most: int) -> list[tuple[Any, Receipt]]:
    """The messages that are waiting, oldest first."""
    messages: list[tuple[Any, Receipt]] = []
    while len(messages) < most:
        taken = rclpy_internals.take(subscription)
        if taken is None:
            break
        arrival = taken.received - wall_offset()
        now = clock.now()
        # Not every DDS tells when it came, and the wall clock may have been set since.
        if not 0 <= now - arrival < _LONGEST_QUEUED:
            arrival = now
        messages.append((taken.message, Receipt(arrival, taken.published)))
    return messages


class ClockTopic:
    """A simulator's /clock. DDS holds its newest message, which costs nothing until it is read."""

    def __init__(self, node: Any) -> None:
        """No executor may spin `node`."""
        self._subscription = subscribe(node, Clock, "/clock", qos(1, reliable=False))
        self._lock = threading.Lock()
        self._time: int | None = None

    def read(self) -> int | None:
        """The simulator's time in nanoseconds, from any thread. None if there is no simulator."""
        with self._lock:
            taken = rclpy_internals.take(self._subscription)
            if taken:
                self._time = nanoseconds(taken.message.clock)
            elif self._time is not None and not rclpy_internals.count_publishers(
                self._subscription
            ):
                self._time = None
            return self._time


def wall_offset() -> int:
    """A thread that is interrupted between the two clocks reads too little, but hardly twice."""
    return max(clock.wall_offset(), clock.wall_offset())


def nanoseconds(time: Any) -> int:
    """Of a ROS Time or Duration."""
    return time.sec * clock.SECOND + time.nanosec


def is_date(stamp: int) -> bool:
    """False for a clock that counts from its own start, as a simulator's does."""
    return stamp >= _EARLIEST_DATE


def has_large_buffers() -> bool:
    """Whether Linux lets a UDP socket hold a few images."""
    return _granted_buffer() >= _LARGE_BUFFER


def _granted_buffer() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _LARGE_BUFFER)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2  # Linux doubles it


def use_udp_alone(profile: Path) -> None:
    """Call it before the first node is made. `profile` is a file to write."""
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    _configure(profile, shared_memory=False)


def use_udp_and_shared_memory(profile: Path) -> None:
    """Call it before the first node is made. `profile` is a file to write."""
    _configure(profile, shared_memory=True)


def _configure(profile: Path, shared_memory: bool) -> None:
    """Stands in for the range LOCALHOST, which adds shared memory and listens everywhere."""
    chosen = discovery.chosen_range()
    is_local = discovery.is_local()
    os.environ[discovery.RANGE] = chosen  # also for the programs that this one starts
    if "fastrtps" not in get_rmw_implementation_identifier() or os.environ.get(discovery.PROFILE):
        return
    if not is_local and chosen != "LOCALHOST":
        return
    peers = ["127.0.0.1"] if is_local else ["127.0.0.1", *_static_peers()]
    text = _PROFILE.format(
        buffer=_granted_buffer(),
        interfaces=_LOOPBACK if is_local else "",
        shared_memory=_SHARED_MEMORY if shared_memory else "",
        peers="".join(map(_PEER.format, peers)),
    )
    profile.write_text(text)
    os.environ[discovery.PROFILE] = str(profile)
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"  # one in the current folder would overrule ours
    if chosen == "LOCALHOST":
        os.environ[discovery.RANGE] = "SYSTEM_DEFAULT"
    for overruling in (discovery.LOCALHOST_ONLY, discovery.NETWORK):
        os.environ.pop(overruling, None)


def _static_peers() -> list[str]:
    addresses = []
    for name in filter(None, os.environ.get(discovery.STATIC_PEERS, "").split(";")):
        try:
            addresses.append(socket.gethostbyname(name))
        except (OSError, UnicodeError):
            raise InputError(f'{discovery.STATIC_PEERS}: "{name}" has no IPv4 address.') from None
    return addresses
