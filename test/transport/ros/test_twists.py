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


def test_plain_and_stamped_twists(capsys):
    nodes = [dds.first_node(name, "/twists") for name in ("ours", "joystick", "planner")]
    bus = RosBus(nodes[0], clock.wall_offset())
    try:
        subscriber = bus.subscriber(streams.CMD_VEL)
        plain = nodes[1].create_publisher(Twist, "cmd_vel", 1)
        stamped = nodes[2].create_publisher(TwistStamped, "cmd_vel", 1)
        simulator = nodes[2].create_publisher(Clock, "/clock", 1)
        speeds = set()

        def send(speed, stamp=None):
            twist = Twist(linear=Vector3(x=speed))
            if stamp is None:
                plain.publish(twist)
            else:
                message = TwistStamped(twist=twist)
                message.header.stamp = Time(nanoseconds=stamp).to_msg()
                stamped.publish(message)
            speeds.update(twist.linear[0] for twist in subscriber.receive())
            return speed in speeds

        wait_for(lambda: send(1.0))
        wait_for(lambda: send(2.0, 0))
        wait_for(lambda: send(3.0, clock.now() + clock.wall_offset()))
        wait_for(lambda: send(4.0, 7 * clock.SECOND))  # by a clock that nothing publishes
        old = clock.now() + clock.wall_offset() - clock.SECOND
        wait_for(lambda: send(5.0, old) or "stamps are over 0.5 s old" in capsys.readouterr().err)
        assert 5.0 not in speeds
        replayed = old - 1000 * clock.SECOND
        tick = Clock(clock=Time(nanoseconds=replayed).to_msg())
        wait_for(lambda: simulator.publish(tick) or send(6.0, replayed))
        wait_for(lambda: send(7.0))
    finally:
        bus.close()
        for node in nodes:
            dds.close(node)
