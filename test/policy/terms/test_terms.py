import json
import sys

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from policies import save_constant, save_linear
from turntable import ANGLE, TIME, run, seen
from world import publisher, world

from robot_io import InputError
from robot_io.geometry.rotation_forms import SIZES
from robot_io.hal.status import Serialized
from robot_io.transport import streams
from robot_io.transport.ros import cdr


def test_poses_and_wrench_are_those_of_the_simulator(manifest, net, blind_so101):
    cube = {"term": "object_pose", "object": "cube", "rotation": "matrix"}
    terms = [
        {"term": "tool_pose", "device": "arm", "rotation": "matrix"},
        cube,
        cube | {"relative_to": "arm"},
        cube | {"relative_to": "arm", "axes": "world"},
        {"term": "wrench", "device": "wrist_ft"},
        {"term": "gripper", "device": "gripper", "closed": 1, "open": 0},
    ]
    save_constant(net, [[0.4, -0.3, 0.2, 1, 0.5]], {"obs": 55})
    with run(blind_so101, manifest(terms)) as robot:
        data = world(robot)[1]
        data.qpos[-4:] = np.cos(0.3), 0, 0, np.sin(0.3)
        robot.sleep(1.001)
        values = seen(robot)[0]
        frame = robot.observe()
        p = data.site("arm_tool").xpos
        r = data.site("arm_tool").xmat.reshape(3, 3)
        q = data.body("cube").xpos
        s = data.body("cube").xmat.reshape(3, 3)
        opening = (frame["gripper"].position + 0.174533) / 1.919863
        parts = [p, r, q, s, r.T @ (q - p), r.T @ s, q - p, s @ r.T]
        parts += [frame["wrist_ft"].force, frame["wrist_ft"].torque, 1 - opening]
        assert values == pytest.approx(np.concatenate(parts, None), abs=1e-3)
        assert list(robot.devices)[-1] == "cube"


@pytest.mark.parametrize(
    ("term", "devices"),
    [
        ({"term": "object_pose", "object": "ball", "part": "position"}, {}),
        ({"term": "linear_velocity", "device": "base"}, {"base": {"kind": "pose", "site": "rim"}}),
    ],
)
def test_what_only_the_simulator_knows_is_refused_for_hardware(
    manifest, net, turntable, report, term, devices
):
    station = turntable({"hardware": {"driver": "scripted"}}, **devices)
    save_constant(net, [[0]], {"obs": 3})
    assert report("check", station, manifest(term))["policy"]["inputs"]["obs"][0]["size"] == 3
    with pytest.raises(InputError, match=r"policy.yaml:\d+: inputs.obs.*only the simulator"):
        report("check", station, manifest(term), "--backend", "sim,arm:hardware")
    on_the_robot = manifest({"term": "object_pose", "object": "rim", "part": "position"})
    assert report("check", station, on_the_robot, "--backend", "sim,arm:hardware")


@pytest.mark.parametrize(
    ("obs", "expected"),
    [
        ([TIME | {"history": 3}, {"term": "last_action", "history": 3}], [0, 0, 0.02, 0, 0, 1]),
        ({"history": 3, "terms": [TIME, {"term": "last_action"}]}, [0, 0, 0, 0, 0.02, 1]),
        (
            [
                {"term": "constant", "value": 2, "size": 5},
                {"term": "command", "default": [4, 5, 6], "pick": 1},
            ],
            [2] * 5 + [5],
        ),
    ],
)
def test_history_by_term_and_by_frame(manifest, net, turntable, obs, expected):
    save_constant(net, [[1]], {"obs": 6})
    with run(turntable(), manifest(obs)) as robot:
        robot.sleep(0.021)
        assert seen(robot)[0] == pytest.approx(expected)


def test_tracking_error_from_the_request_and_from_what_was_sent(manifest, net, turntable):
    save_constant(net, [[2]], {"obs": 3})
    error = {"term": "tracking_error", "device": "arm"}
    with run(turntable(), manifest([ANGLE, error, error | {"target": "sent"}])) as robot:
        robot.sleep(0.301)
        angle, from_request, from_sent = seen(robot)[0]
    assert from_request == pytest.approx(angle - 2) and from_request < -0.5
    assert abs(from_sent) < 0.06


def test_the_task_is_text_and_follows_the_episode(manifest, net, turntable, tmp_path):
    save_constant(net, [[0]], {"obs": ([1], object)})
    path = manifest({"term": "task", "default": "Wait."})
    with run(turntable(), path, record=tmp_path / "r") as robot:
        robot.sleep(0.03)
        assert seen(robot).tolist() == ["Wait."]
        robot.stop_episode()
        robot.start_episode("Trie les épices")
        robot.sleep(0.03)
        assert seen(robot).tolist() == ["Trie les épices"]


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


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ({"term": "object_pose", "object": "bal"}, 'Did you mean "ball"?'),
        ({"term": "time", "pick": 1}, "pick from 0 to 0"),
        ({"term": "task"}, "another type"),
        ({"term": "topic", "topic": "a", "type": "std_msgs/Float64", "field": "dta"}, '"data"?'),
        ({"term": "topic", "topic": "a", "type": "std_msgs/String"}, "holds text"),
        ({"term": "topic", "topic": "a", "type": "std_msgs/Float64MultiArray"}, "size: a list's"),
        ({"term": "topic", "topic": "a", "type": "std_msgs/Flot64"}, '"Float64"?'),
        ({"terms": [TIME | {"history": 2}], "history": 2}, "not both"),
        ([], "give one or more terms"),
    ],
)
def test_a_wrong_term(manifest, net, turntable, report, term, expected):
    save_constant(net, [[0]], {"obs": 1})
    with pytest.raises(InputError, match=r"policy.yaml:\d+: inputs.obs") as error:
        report("check", turntable(), manifest(term))
    assert expected in str(error.value)


def test_the_manuals_own_term_through_an_entry_point(manifest, net, turntable, write, monkeypatch):
    from manual import example

    code = next(text for text in example("docs/policies.md", "python") if "(Term)" in text)
    write("site/my_terms.py", code)
    write("site/my_terms-1.dist-info/METADATA", "Name: my_terms\nVersion: 1\n")
    entry = "[robot_io.terms]\njoint_sines = my_terms:JointSines\nbroken = json:loads"
    monkeypatch.syspath_prepend(
        write("site/my_terms-1.dist-info/entry_points.txt", entry).parents[1]
    )
    save_linear(net, [[0]], 1)
    with run(turntable(), manifest({"term": "joint_sines", "device": "arm", "scale": 2})) as robot:
        robot.sleep(1)
        assert seen(robot)[0] == pytest.approx([2 * np.sin(1)], abs=1e-3)
        monkeypatch.setattr(sys.modules["my_terms"].JointSines, "read", lambda *_: json.loads(""))
        robot.sleep(0.1)
        assert "the term joint_sines: JSONDecodeError" in robot.status()["reason"]
    with pytest.raises(InputError, match="not a subclass"):
        run(turntable(), manifest({"term": "broken"}))


@pytest.mark.parametrize("form", ["quaternion", "quaternion_wxyz", "rotation_vector", "euler"])
def test_a_rotation_through_half_a_turn(manifest, net, turntable, write, tmp_path, report, form):
    """The tool is half a turn from the world's axes, and moves through that."""
    station = turntable({"tool": {"link": "table", "rpy": [0, 0, np.pi]}})
    size = SIZES[form]
    term = {"term": "tool_pose", "device": "arm", "part": "rotation", "rotation": form}
    plain = term | {"continuous": False}
    continuous = term | {"continuous": True}
    save_linear(net, np.full((2 * size, 1), 0.01))
    path = manifest([plain, continuous], start=None)
    with run(station, path, shadow=True, record=tmp_path / "r") as robot:
        values = []
        for goal in (0.05, -0.05, 0.05):
            robot.command("arm", position=goal)
            for _ in range(8):
                robot.sleep(0.02)
                values.append(seen(robot)[0])
    steps = np.abs(np.diff(values, axis=0))
    assert steps[:, :size].max() > 1.9 and steps[:, size:].max() < 0.1
    assert report("policy", "verify", tmp_path / "r")["largest"] < 1e-6


def test_near_chooses_how_a_continuous_rotation_begins(manifest, net, turntable, report):
    term = {"term": "tool_pose", "device": "arm", "part": "rotation"}
    save_constant(net, [[0]], {"obs": 4})
    with run(turntable(), manifest(term | {"continuous": True, "near": [0, 0, 0, -1]})) as robot:
        robot.sleep(0.1)
        assert seen(robot)[0] == pytest.approx([0, 0, 0, -1], abs=1e-3)
    assert "jumps where the tool" in str(report("check", turntable(), manifest(term))["notes"])
    with pytest.raises(InputError, match="near: this needs `continuous"):
        run(turntable(), manifest(term | {"near": [0, 0, 0, -1]}))
