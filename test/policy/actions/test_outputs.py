import json

import numpy as np
import onnxruntime
import pytest
from policies import save_constant, save_linear, save_lstm
from scipy.spatial.transform import Rotation
from turntable import ANGLE, MODEL, TIME, requests, run, seen, series
from world import components, listen, sent

import robot_io
from robot_io import InputError
from robot_io.transport import streams

BOTH = [{"device": "arm"}, {"device": "gripper"}]
JOINTS = [{"term": "joint_position", **entry} for entry in BOTH]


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


@pytest.mark.parametrize("steps", [1, 10])
def test_a_cartesian_pose(manifest, net, blind_so101, steps):
    with robot_io.start(blind_so101, clock="lockstep") as robot:
        robot.command("arm", position=[0.3, -0.4, 0.3, 1.1, 0.2])
        robot.sleep(0.7)
        goal = robot.observe()["arm"]
    turn = Rotation.from_quat(goal.tool_orientation)
    pose = [*goal.tool_position, *2 * turn.as_matrix().T[:2].ravel()]
    save_constant(net, [[pose] * steps], {"obs": 1})
    output = {"device": "arm", "mode": "pose", "rotation": "6d"}
    with run(blind_so101, manifest(TIME, output)) as robot:
        robot.sleep(1.2)
        assert robot.observe()["arm"].position == pytest.approx(goal.position, abs=0.02)


@pytest.mark.parametrize("axes", ["world", "tool"])
def test_cartesian_steps_add_up(manifest, net, stiff_so101, axes):
    save_constant(net, [[0, 0, 1]], {"obs": 1})
    output = {"device": "arm", "mode": "pose_delta", "relative_to": "requested", "axes": axes}
    with run(stiff_so101, manifest(TIME, output | {"part": "position", "scale": 0.001})) as robot:
        asked = listen(robot, streams.tool_requested(robot.devices["arm"]))
        before = robot.observe()["arm"]
        robot.sleep(0.6)
        moved = robot.observe()["arm"].tool_position - before.tool_position
        last = asked.take()[-1]
    along = Rotation.from_quat(before.tool_orientation if axes == "tool" else [0, 0, 0, 1])
    assert last.position - before.tool_position == pytest.approx(along.apply([0, 0, 0.03]))
    assert moved == pytest.approx(along.apply([0, 0, 0.03]), abs=0.006)


def test_turns_do_not_wind_up_ahead_of_a_tool_that_does_not_follow(manifest, net, stiff_so101):
    save_constant(net, [[0, 0, 0.1]], {"obs": 1})
    output = {"device": "arm", "mode": "pose_delta", "relative_to": "requested", "part": "rotation"}
    with run(stiff_so101, manifest(TIME, output), shadow=True) as robot:
        robot.sleep(0.5)
        target = components(robot)["policy_runner"]._reader.requested["arm/requested_tool"]
        tool = Rotation.from_quat(robot.observe()["arm"].tool_orientation)
    lead = (Rotation.from_quat(target[3:]) * tool.inv()).as_rotvec()
    assert lead == pytest.approx([0, 0, 1.1], abs=0.01)


def test_an_lstm_matches_a_plain_loop_and_forgets_between_episodes(
    manifest, net, turntable, tmp_path, report
):
    save_lstm(net, 2, 1)
    session = onnxruntime.InferenceSession(net)
    path = manifest([ANGLE, {"term": "phase", "frequency": 1, "pick": 1}])
    with run(turntable(), path, record=tmp_path / "r") as robot:
        asked = requests(robot)
        for begin in (
            (robot.stop_episode, robot.start_episode),
            (robot.stop_policy, robot.start_policy),
            (),
        ):
            h = c = np.zeros((1, 1, 8), np.float32)
            for _ in range(40):
                robot.sleep(0.02)
                action, h, c = session.run(None, {"obs": seen(robot), "h_in": h, "c_in": c})
                assert asked.take()[-1].position[0] == action[0, 0]
            assert np.abs(c).max() > 0.1
            for act in begin:
                act()
    verified = report("policy", "verify", tmp_path / "r/episode_000001")
    assert verified["steps"] >= 80 and verified["largest"] == 0


@pytest.mark.parametrize("mode", ["mean_std", "min_max", "quantiles"])
def test_lerobots_units_and_statistics_work_in_both_directions(
    manifest, net, write, data, tmp_path, report, mode
):
    names = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
    motors = {
        name: {"id": n, "drive_mode": 0, "homing_offset": 0, "range_min": 700, "range_max": 3400}
        for n, name in enumerate(names, 1)
    }
    motors["gripper"] |= {"range_min": 2000, "range_max": 3200}
    write("follower.json", json.dumps(motors))
    devices = "{wrist: null, arm: {hardware: {calibration: follower.json}}}"
    text = f"extends: so101\nservo_model: stiff\ndevices: {devices}"
    station = write("mine.yaml", text)
    with robot_io.start(station, clock="lockstep", record=tmp_path / "r") as robot:
        for angle in (0.1, 0.2):
            robot.command("arm", position=np.array(robot.devices["arm"].home) + angle)
            robot.command("gripper", position=0.6 + angle)
            robot.sleep(0.3)
    report("export", "lerobot", tmp_path / "r", "--out", tmp_path / "d", "--units", "lerobot")
    stats = json.loads((tmp_path / "d/meta/stats.json").read_text())
    entry = {"file": "d/meta/stats.json", "mode": mode}
    normalize = {"obs": entry | {"feature": "observation.state"}, "action": entry}
    save_constant(net, [[1] * 6], {"obs": 6})
    with run(station, manifest(JOINTS, BOTH, units="lerobot", normalize=normalize)) as robot:
        asked = [requests(robot, name) for name in ("arm", "gripper")]
        robot.sleep(0.001)
        given = seen(robot)[0]
        target = np.concatenate([a.take()[0].position for a in asked])

    def in_lerobots(si):
        ticks = np.array(si) * 4096 / (2 * np.pi)
        return np.append(ticks[:5] * 360 / 4095, (si[5] + 0.174533) * 4096 / (2 * np.pi) / 12)

    def at_minus_and_plus_one(feature):
        s = {key: np.array(value) for key, value in stats[feature].items()}
        spread = s["mean"] - s["std"], s["mean"] + s["std"]
        return {"min_max": (s["min"], s["max"]), "quantiles": (s["q01"], s["q99"])}.get(
            mode, spread
        )

    low, high = at_minus_and_plus_one("observation.state")
    home = in_lerobots([0, -0.6, 0.4, 1.2, 0, 0.6])
    assert given == pytest.approx(2 * (home - low) / (high - low) - 1, abs=1e-4)
    assert in_lerobots(target) == pytest.approx(at_minus_and_plus_one("action")[1])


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


def test_percent_of_range(manifest, net, turntable):
    save_linear(net, [[0]], 50)
    with run(turntable(), manifest(ANGLE, units="lerobot_percent")) as robot:
        robot.sleep(1)
        assert robot.observe()["arm"].position == pytest.approx([np.radians(85)], abs=1e-3)
        assert seen(robot)[0] == pytest.approx([50], abs=0.1)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"action": {"device": "arm", "mode": "delta"}}, "relative_to: this key is required"),
        ({"action": {"device": "arm", "mode": "positoin"}}, 'Did you mean "position"?'),
        ({"action": {"device": "arm", "mode": "pd", "kp": 1}}, "kd: PD setpoints need both"),
        ({"action": {"device": "arm", "mode": "pose", "compliant": True}}, "no force_torque"),
        ({"action": ["arm"]}, "outputs.action.0: "),
        ({"start": {"trun": 1}}, 'Did you mean "turn"?'),
        ({"start": {"turn": 90}}, "in SI units"),
        ({"sha256": "0" * 64}, "not the model that this manifest was written for"),
        ({"normalize": {"obs": {"mean": 1}}}, "give `mean` and `std`"),
        ({"normalize": {"ob": {"mean": 1, "std": 1}}}, 'Did you mean "obs"?'),
        ({"normalize": {"obs": {"file": "net.onnx"}}}, "not a dataset's stats.json"),
        ({"state": {"h": "action"}}, "no such input"),
        ({"inputs": {}}, 'also takes "obs"'),
        ({"chunks": {"every": 5}}, "only 1 steps"),
        ({"model": ""}, "model: this key is required"),
        ({"providers": "cuda"}, "providers: this onnxruntime has no cuda"),
        ({"providers": ["tensort", "cpu"]}, 'Did you mean "tensorrt"?'),
        ({"providers": ["azure", "cpu"]}, "ran no part of this model"),
    ],
)
def test_a_manifest_that_does_not_fit(manifest, net, turntable, report, keys, expected):
    save_linear(net, [[1]])
    with pytest.raises(InputError, match=r"policy.yaml:\d+: ") as error:
        report("check", turntable(), manifest(TIME, **keys))
    assert expected in str(error.value)
