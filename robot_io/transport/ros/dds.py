"""Says whom a node's DDS talks to, and keeps nodes off its shared-memory transport if it can.

That transport shares a mutex between processes. Any ROS process that is killed or stopped while
it holds the mutex hangs every `publish` to it, and with it the publisher's whole interpreter.
After a step of the wall clock, closing it can also crash the process.

Fast DDS reads its profile once in a process, so these are only for processes of our own.
"""

import os
import socket
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

from robot_io.errors import InputError
from robot_io.transport.ros import discovery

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
