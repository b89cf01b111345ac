import pytest
from policies import save_constant
from turntable import ANGLE, run, seen


def test_tracking_error_from_the_request_and_from_what_was_sent(manifest, net, turntable):
    save_constant(net, [[2]], {"obs": 3})
    error = {"term": "tracking_error", "device": "arm"}
    with run(turntable(), manifest([ANGLE, error, error | {"target": "sent"}])) as robot:
        robot.sleep(0.301)
        angle, from_request, from_sent = seen(robot)[0]
    assert from_request == pytest.approx(angle - 2) and from_request < -0.5
    assert abs(from_sent) < 0.06
