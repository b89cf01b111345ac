"""One station on two computers, through delay, loss and partitions. The tests share the launch."""

import time
from pathlib import Path

import numpy as np
import pytest
from processes import run_json, wait_for
from two_hosts import UPTIME_AHEAD, WALL_AHEAD, joined, run_policy, two_hosts

pytestmark = pytest.mark.realtime
DELAY = 0.003
ARM = "r.observe()['arm']"


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    with two_hosts(tmp_path_factory.mktemp("hosts")) as (robot, gpu, network):
        network.set(DELAY)
        robot.launch()
        robot.says("Waiting for the host gpu")
        gpu.launch(policy="so101_pick")
        refusal = gpu.process.wait(90), gpu.output
        gpu.launch()
        for host in (robot, gpu):
            host.says("is ready")
            host("(r := robot_io.connect())")
        yield robot, gpu, network, refusal


@pytest.fixture
def hosts(launched):
    robot, gpu, network, _ = launched
    network.set(DELAY)
    joined(robot, gpu)
    return robot, gpu, network


def peer_of(host, other):
    """A busy link may not answer, and then another node does, which knows nothing of hosts."""

    def report():
        peer = host.status().get("hosts", {}).get(other, {})
        return peer.get("connected") and peer

    return wait_for(report)


def is_cut_off(host, other):
    return host.status().get("hosts", {}).get(other, {}).get("connected") is False


def stays(host, state):
    """For twice as long as anything could still be on its way."""
    host.wait_for_state(state)
    end = time.monotonic() + 0.5
    while time.monotonic() < end:
        assert host.status()["state"] in (state, "fallback" if state == "idle" else state)
        time.sleep(0.02)


def test_a_host_with_another_policy_is_refused_and_the_right_one_joins(launched):
    robot, gpu, _, (status, output) = launched
    assert status == 2
    assert "The host robot runs another launch: its policy's checksum is" in output
    assert set(gpu.nodes()) == {"policy_runner", "synchronizer", "gpu_link", "gpu_gateway"}
    assert set(robot.nodes()) == {"station", "sim", "wrist_driver", "robot_link", "robot_gateway"}
    wait_for(lambda: gpu.status().get("cause", "start") != "start")  # it was enabled, as asked
    assert "To enable it" not in robot.output


def test_the_clocks_are_measured_and_warned_of(hosts):
    robot, gpu, _ = hosts
    for host, other, ahead in ((robot, "gpu", WALL_AHEAD), (gpu, "robot", -WALL_AHEAD)):
        peer = peer_of(host, other)
        assert peer["clock_uncertainty_ms"] >= 1000 * DELAY * 0.9
        assert abs(peer["clock_offset_ms"] - 1000 * ahead) <= peer["clock_uncertainty_ms"]
    printed = gpu.command("status").stdout
    assert "robot's clock is -2" in printed
    assert "wall clocks of robot and gpu are about 2" in printed
    assert "may be off by about" in printed


def test_stamps_are_corrected_and_images_cross_compressed(hosts):
    robot, gpu, network = hosts
    began = time.monotonic()
    before = network.counts["bytes"]
    for host in (robot, gpu):
        host.begin("frames(r, 'wrist', 'image', 30)")
    there = robot.finish()
    here = gpu.finish()
    rate = (network.counts["bytes"] - before) / (time.monotonic() - began)
    assert rate < 320 * 240 * 3 * 30 / 4
    doubt = peer_of(gpu, "robot")["clock_uncertainty_ms"] / 1000
    assert there.keys() & here.keys()
    for sequence in there.keys() & here.keys():
        (taken, pixels) = there[sequence]
        (stamp, received) = here[sequence]
        assert abs(taken - UPTIME_AHEAD - stamp) <= doubt
        assert 0 < np.abs(np.subtract(pixels, received)).mean() < 10
    assert network.counts["stray"] == 0  # no multicast, and no other node's packets


def test_the_workstations_ros_graph_has_the_robot(hosts):
    robot, gpu, _ = hosts
    gpu("(ros := Observer()), (heard := ros.listen('diagnostics', DiagnosticArray))")
    wait_for(lambda: gpu("len(heard)"))
    entries = gpu("{s.name: [s.message, [v.key for v in s.values]] for s in heard[-1].status}")
    message, keys = entries["robot_io: host gpu"]
    assert "wall clocks" in message and "clock_offset_ms" in keys
    wait_for(lambda: gpu("any('loop of policy_runner' in s.name for s in heard[-1].status)"))
    wait_for(lambda: gpu("ros.call('disable').success"))
    wait_for(lambda: gpu("ros.call('enable').success"))
    gpu("(goals := ros.publisher('gripper/command', JointCommand))")

    def arrives():
        gpu("goals.publish(JointCommand(name=['gripper'], position=[0.3], takeover=True))")
        return abs(robot("r.observe()['gripper'].position[0]") - 0.3) < 0.02

    wait_for(arrives)


def test_an_episode_is_whole_despite_loss(hosts):
    robot, gpu, network = hosts
    robot("r.stop_episode()")
    robot.insist("r.start_episode('across')")
    run_policy(robot, gpu)
    lost = network.counts["lost"]
    network.set(DELAY, loss=0.03)
    wait_for(lambda: network.counts["lost"] > lost + 100)
    folder = robot.insist("str(r.stop_episode('success'))")
    topics = run_json("inspect", Path(folder))["topics"]
    for topic in ("/arm/joint_states", "/arm/sent", "/arm/command", "/policy/step"):
        assert topics[topic]["count"] and not topics[topic]["dropped"], topic
    assert topics["/wrist/image_raw"]["count"]


def test_the_estop_arrives_under_heavy_loss_and_a_reset_clears_both_latches(hosts):
    robot, gpu, network = hosts
    run_policy(robot, gpu)
    network.set(DELAY, loss=0.3)
    gpu("r.estop('Far away.')")
    assert robot.wait_for_state("estopped")["reason"] == "Far away."
    network.set(DELAY)
    wait_for(lambda: robot("RunFolder.find_one(None).latch") == "Far away.")
    assert robot("r.enable()").startswith("refused")
    gpu.insist("r.reset()")
    assert [host("RunFolder.find_one(None).latch") for host in (robot, gpu)] == [None, None]


def test_in_a_partition_the_robot_stops_by_itself_and_nothing_resumes(hosts):
    robot, gpu, network = hosts
    run_policy(robot, gpu)
    network.cut()
    robot.wait_for_state("fallback")
    wait_for(lambda: robot(f"float(abs({ARM}.velocity).max())") < 0.01)
    held = robot(f"{ARM}.position.tolist()")
    wait_for(lambda: gpu(f"{ARM}.stale"))
    assert robot("r.enable()").startswith("refused")
    network.set(DELAY)
    joined(robot, gpu)
    stays(robot, "fallback")
    assert robot(f"{ARM}.position.tolist()") == pytest.approx(held, abs=0.005)

    # The wire itself delivers this one when the network is back, and its sender is still waiting.
    network.cut()
    gpu.begin("(o := operator()).ask(o.safety_nodes[:1], {'action': 'enable', 'at': o.now()}, 20)")
    wait_for(lambda: is_cut_off(robot, "gpu"))
    network.set(DELAY)
    assert gpu.finish()["sim"] != {}
    stays(robot, "fallback")


def test_an_estop_in_a_partition_is_reported_and_arrives_later(hosts):
    robot, gpu, network = hosts
    network.cut()
    wait_for(lambda: is_cut_off(gpu, "robot"))
    pressed = gpu.command("estop", "-n", "/")
    assert pressed.returncode == 1
    assert "It may not have reached robot" in pressed.stderr
    assert robot.wait_for_state("fallback")
    network.set(DELAY)
    assert "`robot-io estop` was run" in robot.wait_for_state("estopped")["reason"]


def test_a_host_may_crash_come_back_and_leave(hosts):
    robot, gpu, _ = hosts
    run_policy(robot, gpu)
    gpu("r.close()")
    gpu.crash()
    robot.wait_for_state("fallback")
    assert "may not have reached gpu" in robot("operator().estop('Meanwhile.')")
    gpu.launch()
    gpu.says("To enable it")
    assert gpu.wait_for_state("estopped")["reason"] == "Meanwhile."
    robot.insist("r.reset()")
    stays(robot, "idle")
    run_policy(robot, gpu)
    gpu.end()
    wait_for(lambda: "The host gpu has shut down." in robot.status().get("warnings", ()))
    assert robot.status()["state"] != "active"
