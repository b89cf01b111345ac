"""Keeps a control loop off Fast DDS's shared-memory transport.

That transport shares a mutex between processes. Any ROS process that is killed or stopped while
it holds the mutex hangs every `publish` to it, and with it the publisher's whole interpreter.
"""

import os
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_USERS_OWN = ("FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
# What the range LOCALHOST sets up, less the shared memory that it always adds.
_LOOPBACK_ONLY = """<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loopback</transport_id>
      <type>UDPv4</type>
      <non_blocking_send>true</non_blocking_send>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="robot_io" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>loopback</transport_id></userTransports>
      <builtin>
        <metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
"""


def use_udp_alone(profile: Path) -> None:
    """Call it before the first node is made. `profile` is a file to write."""
    if "fastrtps" not in get_rmw_implementation_identifier():
        return
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    local = os.environ.get(_RANGE, "LOCALHOST") == "LOCALHOST"
    if local and not any(map(os.environ.get, _USERS_OWN)):
        profile.write_text(_LOOPBACK_ONLY)
        os.environ |= {"FASTRTPS_DEFAULT_PROFILES_FILE": str(profile), _RANGE: "SYSTEM_DEFAULT"}
