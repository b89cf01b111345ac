"""A stream is mirrored to ROS while it has subscribers there, who are not counted per sample."""

from unittest.mock import Mock, PropertyMock

from robot_io.timing import clock
from robot_io.transport import streams
from robot_io.transport.ros.mirror import COUNT_PERIOD, MirroredPublisher


def test_subscribers_are_counted_once_a_period(monkeypatch):
    inner = Mock(readers=1)
    ros = Mock()
    type(ros).readers = count = PropertyMock(return_value=2)  # the taking node's own
    publisher = MirroredPublisher(inner, ros, streams.CMD_VEL)
    monkeypatch.setattr(clock, "now", lambda: 5)
    assert publisher.readers == 1
    count.return_value = 3
    monkeypatch.setattr(clock, "now", lambda: 4 + COUNT_PERIOD)
    publisher.send("early")
    assert (publisher.readers, count.call_count) == (1, 1)
    monkeypatch.setattr(clock, "now", lambda: 5 + COUNT_PERIOD)
    publisher.send("late")
    assert publisher.readers == 2
    ros.send.assert_called_once_with("late")
    assert inner.send.call_count == 2
