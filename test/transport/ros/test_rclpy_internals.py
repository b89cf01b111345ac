"""These fail if a release of rclpy renames what robot_io uses of its internals."""

import pytest
from processes import wait_for
from rclpy.action import ActionServer
from std_msgs.msg import String

from robot_io.transport.ros import dds
from robot_io.transport.ros.rclpy_internals import WaitSet, count_publishers, take

pytestmark = pytest.mark.realtime


def test_a_message_is_waited_for_and_taken_with_no_executor():
    node = dds.first_node("internals", "/internals")
    try:
        quiet, spoken = (dds.subscribe(node, String, topic, dds.qos(4)) for topic in "ab")
        guard = node.create_guard_condition(lambda: None)
        waiting = WaitSet(node.context, [quiet, spoken], guard)
        guard.trigger()
        assert waiting.wait() == []
        publisher = node.create_publisher(String, "b", 4)
        wait_for(lambda: count_publishers(spoken) == publisher.get_subscription_count() == 1)
        publisher.publish(String(data="one"))
        publisher.publish(String(data="two"))
        assert waiting.wait() == [1]
        taken = take(spoken)
        assert (taken.message.data, taken.sequence) == ("one", 1)
        assert dds.is_date(taken.published) and dds.is_date(taken.received)
        assert waiting.wait() == [1]
        assert b"two" in take(spoken, serialized=True).message
        assert take(spoken) is None
    finally:
        dds.close(node)


def test_an_action_server_starts_a_goal_by_the_method_that_ours_overrides():
    assert callable(ActionServer.notify_execute)
