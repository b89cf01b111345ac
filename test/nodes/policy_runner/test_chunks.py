import numpy as np
import pytest
from onnx import helper
from policies import roughness, save_chunker, save_constant, save_network
from turntable import TIME, requests, run, series
from world import components, listen, sent, world

from robot_io.station.resolve.files import config_folder
from robot_io.transport import streams

STEPS = np.arange(30) / 30


def joints(robot):
    return listen(robot, streams.measured_by(robot.devices["arm"])[0])


def test_with_slow_inference_the_arm_never_pauses_and_chunks_that_disagree_are_joined(
    manifest, net, turntable
):
    """Each chunk runs on at 0.4 rad/s, up to 0.04 rad from the one before."""
    save_chunker(net, [np.full(30, 0.4), np.full(30, 0.02), np.zeros(30)], 0.4 * STEPS)
    terms = [TIME, {"term": "phase", "frequency": 1.37}]
    rough = {}
    for join in ("blend", "ensemble", "replace"):
        with run(
            turntable(), manifest(terms, rate=30, latency=0.3, chunks={"join": join})
        ) as robot:
            robot.sleep(1.5)  # the first chunk, which began late, is then over
            asked = requests(robot)
            measured = joints(robot)
            robot.sleep(3)
            (times, targets) = series(asked)
            speeds = series(measured, "velocity")[1]
            assert robot.status()["warnings"] == []
        rough[join] = roughness(np.interp(np.arange(times[0], times[-1], 1 / 30), times, targets))
        print(f"{join}: slowest {speeds.min():.3f} rad/s, roughness {rough[join]:.4f} rad")
        assert (speeds.min() > 0.05) == (join != "replace")
    assert max(rough["blend"], rough["ensemble"]) < rough["replace"] / 8


def test_no_join_of_the_demos_chunks_is_rougher_than_they_are(write, blind_so101):
    folder = config_folder() / "policies"
    text = (folder / "so101_pick.yaml").read_text().replace("model: ", f"model: {folder}/")
    with run(blind_so101, write("slow.yaml", f"{text}latency: 0.3")) as robot:
        asked = requests(robot)
        steps = listen(robot, streams.POLICY_STEPS)
        robot.sleep(7)
        commands = asked.take()
        status = robot.status()
        told = [part for step in steps.take() for part in step.streams]
    chunks = [part.values.reshape(30, 6)[:, :5] for part in told if part.topic == "output"]
    times = np.array([command.stamp / 1e9 for command in commands])
    grid = np.arange(times[0], times[-1], 1 / 30)
    played = [np.interp(grid, times, joint) for joint in np.array([c.position for c in commands]).T]
    within = max(map(roughness, chunks))
    joined = roughness(np.transpose(played))
    print(f"roughness: {joined:.4f} rad as played, {within:.4f} within the chunks")
    assert joined <= within + 1e-8 and not status["warnings"]
    assert np.diff(times).max() < 0.0101


def test_actions_keep_their_time_and_are_sent_early(manifest, net, turntable):
    """Each action is its own time, so a command tells which one it is."""
    save_chunker(net, [np.full(30, 0.1)], 0.1 * STEPS)
    path = manifest(TIME, rate=30, latency=0.3)
    with run(turntable({"actuation_latency": 0.15}), path) as robot:
        began = robot.time
        asked = requests(robot)
        robot.sleep(0.35)
        assert series(asked)[1].max() < 0.002, "from rest, a chunk is played from its start"
        robot.sleep(1.65)
        asked.take()
        robot.sleep(1)
        times, targets = series(asked)
    assert targets * 10 == pytest.approx(times - began + 0.15, abs=1e-4)


@pytest.mark.parametrize(("mode", "scale"), [("position", 1), ("velocity", 1), ("effort", 0.002)])
def test_running_out_of_actions_brakes_and_holds(manifest, net, turntable, mode, scale):
    save_chunker(net, [np.zeros(15)], np.linspace(0, 0.5, 15))
    output = {"device": "arm", "mode": mode, "scale": scale}
    with run(turntable(), manifest(TIME, output, rate=30, latency=1.2)) as robot:
        robot.sleep(2.1)
        stopped = robot.observe()["arm"].position
        robot.sleep(0.25)
        arm = robot.observe()["arm"]
        status = robot.status()
        assert stopped > 0.001 and arm.position == pytest.approx(stopped, abs=1e-4)
        assert status["state"] == "active" and "ran out of actions" in status["warnings"][0]
        robot.sleep(0.8)
        assert abs(robot.observe()["arm"].position - stopped) > 1e-4, "the next chunk is played"


def test_a_chunk_with_a_nan_is_never_played(manifest, net, turntable):
    save_constant(net, [[[0.1], [0.2], [np.nan]]], {"obs": 1})
    with run(turntable(), manifest(TIME)) as robot:
        written = sent(robot, "arm")
        robot.sleep(0.2)
        assert robot.status()["reason"] == "The policy failed: a chunk holds nan."
        assert not series(written)[1].any()


def save_tracker(path):
    """From where the ball is in three images, a parabola through them into the future."""
    node = helper.make_node
    nodes = [
        node("ReduceSum", ["obs", "down"], ["columns"], keepdims=0),
        node("Mul", ["columns", "places"], ["weighted"]),
        node("ReduceSum", ["weighted", "across"], ["moment"], keepdims=0),
        node("ReduceSum", ["columns", "across"], ["area"], keepdims=0),
        node("Div", ["moment", "area"], ["centre"]),
        node("MatMul", ["centre", "onward"], ["flat"]),
        node("Unsqueeze", ["flat", "across"], ["action"]),
    ]
    onward = np.vander(STEPS, 3) @ np.linalg.pinv(np.vander(np.arange(-7, 1) / 30, 3))
    constants = {
        "down": np.array([2, 3]),
        "across": np.array([2]),
        "places": np.float32((79.5 - np.arange(160)) / (24 / np.tan(0.2))),
        "onward": np.float32(onward.T),
    }
    save_network(path, nodes, constants, {"obs": [1, 8, 3, 48, 160]}, {"action": [1, 30, 1]})


def test_compensation_halves_the_error_of_tracking_a_ball_through_delays(manifest, net, turntable):
    save_tracker(net)
    late = {"simulate_latency": True}
    eye = {"kind": "camera", "size": [160, 48], "fovy": 0.4, "latency": 0.1, **late}
    station = turntable({"actuation_latency": 0.1, **late}, eye=eye)
    image = {"term": "image", "device": "eye", "history": 8}

    def error(compensate):
        chunks = {"every": 2, "blend": 0.066, "compensate": compensate}
        with run(station, manifest(image, rate=30, chunks=chunks)) as robot:
            errors = []
            data = world(robot)[1]
            began = robot.time
            while (elapsed := robot.time - began) < 4:
                data.mocap_pos[0, 1] = 0.4 * np.sin(1.5 * (elapsed + 1 / 300))
                robot.sleep(1 / 300)
                errors.append(data.qpos[0] - data.mocap_pos[0, 1])
            assert robot.status()["state"] == "active"
        return np.sqrt(np.mean(np.square(errors[300:])))

    with_it = error(True)
    without = error(False)
    print(f"RMS error: {with_it:.4f} with compensation, {without:.4f} without")
    assert with_it <= without / 2


def test_inference_that_never_ends_falls_back(manifest, net, turntable):
    save_chunker(net, [np.zeros(30)], STEPS)
    with run(turntable(), manifest(TIME, rate=30, timeout=0.5)) as robot:
        robot.sleep(0.1)
        components(robot)["policy_runner"]._worker._run = lambda *_: None
        robot.sleep(1)
        assert robot.status()["reason"] == "The policy failed: it gave no answer within 0.5 s."


@pytest.mark.parametrize(("join", "every"), [("blend", 10), ("replace", 1), ("ensemble", 1)])
def test_steps_that_chunks_share_are_taken_once(manifest, net, turntable, join, every):
    save_chunker(net, [np.zeros(30)], 0.01)
    output = {"device": "arm", "mode": "delta", "relative_to": "requested"}
    path = manifest(TIME, output, rate=30, chunks={"join": join, "every": every})
    with run(turntable({"actuation_latency": 0.1}), path) as robot:
        asked = requests(robot)
        robot.sleep(2.5)
        times, targets = series(asked)
    assert np.polyfit(times[-100:], targets[-100:], 1)[0] == pytest.approx(0.3, rel=0.03)


def test_each_chunk_is_published_as_a_plan(manifest, net, turntable):
    save_chunker(net, [np.zeros(90)], np.arange(90) / 300)
    with run(turntable(), manifest(TIME, rate=30)) as robot:
        plans = listen(robot, streams.planned(robot.devices["arm"]))
        robot.sleep(0.1)
        (plan,) = plans.take()
    assert (plan.name, len(plan.points)) == (("turn",), 30)
    assert [p.position[0] for p in plan.points] == pytest.approx([p.time / 10 for p in plan.points])
