"""What a computer without the key can try on the test's own network.

python stranger.py look ADDRESS        prints the ROS topics that it finds at a link's ports
python stranger.py replay CAPTURE      sends the packets again, as from their senders and itself
"""

import os
import socket
import sys
import tempfile

from network import read_capture

from robot_io.timing import clock

ADDRESS = "10.77.0.3"
_PROFILE = """<profiles xmlns="http://www.eprosima.com">
<participant profile_name="stranger" is_default_profile="true"><rtps>
<defaultUnicastLocatorList>{data}</defaultUnicastLocatorList>
<builtin>
<metatrafficUnicastLocatorList>{own}</metatrafficUnicastLocatorList>
<initialPeersList>{peer}</initialPeersList>
</builtin></rtps></participant></profiles>"""
_LOCATOR = "<locator><udpv4><address>{}</address><port>{}</port></udpv4></locator>"


def look(address):
    import rclpy

    with tempfile.NamedTemporaryFile("w", suffix=".xml") as profile:
        own, data = (_LOCATOR.format(ADDRESS, port) for port in (7300, 7301))
        profile.write(_PROFILE.format(own=own, data=data, peer=_LOCATOR.format(address, 7300)))
        profile.flush()
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = profile.name
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        rclpy.init(args=[])
        node = rclpy.create_node("stranger", enable_rosout=False)
    own_topics = {"/parameter_events"}
    clock.sleep(1)
    print(*({name for name, _ in node.get_topic_names_and_types()} - own_topics))


def replay(capture):
    with (
        socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_RAW) as raw,
        socket.socket(type=socket.SOCK_DGRAM) as own,
    ):
        own.bind((ADDRESS, 7300))
        for count, packet in enumerate(read_capture(capture)):
            target = socket.inet_ntoa(packet[16:20]), int.from_bytes(packet[22:24], "big")
            raw.sendto(packet, target)
            own.sendto(packet[28:], target)
            if count % 10 == 0:
                clock.sleep(0.002)  # so that no queue on the way overflows


if __name__ == "__main__":
    {"look": look, "replay": replay}[sys.argv[1]](sys.argv[2])
