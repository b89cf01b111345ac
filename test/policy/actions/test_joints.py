import numpy as np
import pytest
from policies import save_constant, save_linear
from turntable import MODEL, TIME, requests, run, series
from world import sent

from robot_io import InputError


@pytest.mark.parametrize("base", ["measured", "requested", "sent"])
def test_a_delta_from_each_base(manifest, net, turntable, base):
    save_constant(net, [[0.5]], {"obs": 1})
    output = {"device": "arm", "mode": "delta", "relative_to": base}
    with run(turntable(), manifest(TIME, output)) as robot:
        asked = requests(robot)
        written = sent(robot, "arm")
        robot.sleep(0.2)
        measured = robot.observe()["arm"].position[0]
        last_sent = written.take()[-1].position[0]
        robot.sleep(0.001)
        targets = series(asked)[1]
    assert abs(last_sent - measured) > 1e-4
    if base == "requested":  # it stops at the joint's limit
        assert targets == pytest.approx(np.minimum(0.5 * np.arange(1, 12), np.radians(170)))
    else:
        assert targets[-1] == pytest.approx({"measured": measured, "sent": last_sent}[base] + 0.5)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"mode": "velocity", "scale": 2}, {"mode": "velocity", "velocity": 0.2}),
        ({"mode": "effort", "scale": 0.01}, {"mode": "effort", "effort": 0.001}),
        ({"mode": "pd", "kp": 30, "kd": 1}, {"mode": "pd", "position": 0.1, "kp": 30, "kd": 1}),
        ({"mode": "gripper", "closed": 1, "open": 0}, {"position": np.radians(170) * 0.8}),
        ({"mode": "gripper", "binary": True}, {"position": -np.radians(170)}),
    ],
)
def test_what_reaches_the_driver(manifest, net, turntable, keys, expected):
    save_constant(net, [[0.1]], {"obs": 1})
    with run(turntable(), manifest(TIME, {"device": "arm", **keys})) as robot:
        written = sent(robot, "arm")
        robot.sleep(1.2)
        last = written.take()[-1]
    got = {key: np.ravel(getattr(last, key))[0] for key in expected}
    assert (got, last.source) == (pytest.approx(expected), "policy")


@pytest.mark.parametrize(
    ("arm", "keys", "expected"),
    [
        ({"allow_without_watchdog": True}, {"mode": "effort"}, "needs limits.effort"),
        ({}, {"mode": "pd", "kp": 0, "kd": 1}, "kp: zero makes it an effort"),
    ],
)
def test_commands_that_the_station_would_drop_are_refused_first(
    manifest, net, turntable, write, report, arm, keys, expected
):
    save_linear(net, [[0]])
    station = turntable({"hardware": {"driver": "scripted"}, **arm})
    write("turntable.xml", MODEL.replace('forcerange="-50 50"', ""))
    with pytest.raises(InputError, match=expected):
        report("check", station, manifest(TIME, {"device": "arm", **keys}), "--backend", "hardware")
