from geometry_msgs.msg import WrenchStamped
from policies import save_constant
from turntable import run, seen
from world import publisher

from robot_io.hal.status import Serialized
from robot_io.transport import streams
from robot_io.transport.ros import cdr


def test_a_topics_field_and_its_silence(manifest, net, turntable):
    term = {"term": "topic", "topic": "/scale", "type": "geometry_msgs/WrenchStamped"}
    terms = [term | {"field": "wrench.force"}, term | {"field": "wrench.torque.z", "default": 9}]
    save_constant(net, [[0]], {"obs": 4})
    message = WrenchStamped()
    message.wrench.force.y = 2.0
    message.wrench.torque.z = 3.0
    with run(turntable(), manifest(terms)) as robot:
        topic = publisher(robot, streams.foreign("/scale", "geometry_msgs/msg/WrenchStamped"))
        topic.publish(Serialized(stamp=0, data=cdr.serialize(message)))
        robot.sleep(0.4)
        assert seen(robot).tolist() == [[0, 2, 0, 3]]
        robot.sleep(0.3)
        assert robot.status()["reason"] == "The policy has no fresh data from /scale."
