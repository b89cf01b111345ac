"""`cmd_vel` takes both kinds of twist at once, stamped by any clock."""

import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from processes import wait_for
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from robot_io.timing import clock
from robot_io.transport import streams
from robot_io.transport.ros import dds
from robot_io.transport.ros.bus import RosBus

pytestmark = pytest.mark.realtime


def test_plain_and_stamped_twists():
    nodes = [dds.first_node(name, "/twists") for name in ("ours", "joystick", "planner")]
    offset = clock.wall_offset()
    bus = RosBus(nodes[0], offset)
    try:
        subscriber = bus.subscriber(streams.CMD_VEL)
        plain = nodes[1].create_publisher(Twist, "cmd_vel", 1)
        stamped = nodes[2].create_publisher(TwistStamped, "cmd_vel", 1)
        simulator = nodes[2].create_publisher(Clock, "/clock", 1)
        stamps = {}

        def send(speed, stamp=None):
            twist = Twist(linear=Vector3(x=speed))
            if stamp is None:
                plain.publish(twist)
            else:
                message = TwistStamped(twist=twist)
                message.header.stamp = Time(nanoseconds=stamp).to_msg()
                stamped.publish(message)
            stamps.update({twist.linear[0]: twist.stamp for twist in subscriber.receive()})
            return speed in stamps

        wait_for(lambda: send(1.0))
        wait_for(lambda: send(2.0, 0))
        wait_for(lambda: send(4.0, 7 * clock.SECOND))  # by a clock that nothing publishes
        old = clock.now() - clock.SECOND
        wait_for(lambda: send(5.0, old + offset))
        assert stamps == {1.0: 0, 2.0: 0, 4.0: 0, 5.0: old}
        replayed = old + offset - 1000 * clock.SECOND
        tick = Clock(clock=Time(nanoseconds=replayed).to_msg())
        wait_for(lambda: simulator.publish(tick) or (send(6.0, replayed) and stamps[6.0] > old))
        wait_for(lambda: send(7.0))
    finally:
        bus.close()
        for node in nodes:
            dds.close(node)
