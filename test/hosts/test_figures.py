"""Longer trials, which print the figures in docs/performance.md: pytest -m long -s test/hosts"""

import os
import statistics
import time
from pathlib import Path

import pytest
from processes import wait_for
from two_hosts import STATION, UPTIME_AHEAD, WALL_AHEAD, joined, run_policy, two_hosts

pytestmark = [pytest.mark.realtime, pytest.mark.long]


def since(status):
    """When the robot's host entered its state, by our clock."""
    return status["since"] - UPTIME_AHEAD


def cpu_seconds(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def test_a_policy_runs_on_through_loss_and_each_failure_stops_it(tmp_path):
    with two_hosts(tmp_path, STATION.replace("320, 240", "640, 480")) as (robot, gpu, network):
        network.set(0.002)
        for host in (gpu, robot):
            host.launch()
        robot.says("is ready")
        run_policy(robot, gpu)
        network.set(0.002, loss=0.02)
        links = [robot.nodes()["robot_link"], gpu.nodes()["gpu_link"]]
        used = [cpu_seconds(pid) for pid in links]
        began = time.monotonic()
        before = network.counts["bytes"]
        errors = []
        while (seconds := time.monotonic() - began) < 20:
            status = robot.status()
            assert status["state"] == "active", status
            errors.append(abs(status["hosts"]["gpu"]["clock_offset_ms"] - 1000 * WALL_AHEAD))
            time.sleep(0.1)
        print(f"\nclock error: {statistics.median(errors):.3f} ms, at most {max(errors):.3f}")
        print(f"traffic: {(network.counts['bytes'] - before) * 8e-6 / seconds:.1f} Mbit/s")
        for pid, earlier in zip(links, used, strict=True):
            print(f"a link's CPU: {(cpu_seconds(pid) - earlier) / seconds:.0%}")

        for loss in (0, 0.3):
            times = []
            for _ in range(10):
                network.set(0.002)
                run_policy(robot, gpu)
                network.set(0.002, loss)
                pressed = time.monotonic()
                gpu("operator().estop('Now.')")
                robot.wait_for_state("estopped")
                times.append(1000 * (time.monotonic() - pressed))
            middle = statistics.median(times)
            print(f"e-stop seen, at {loss:.0%} loss: {middle:.0f} ms, at most {max(times):.0f}")

        network.set(0.002)
        run_policy(robot, gpu)
        network.cut()
        cut = time.monotonic()
        print(f"fallback after: {1000 * (since(robot.wait_for_state('fallback')) - cut):.0f} ms")
        time.sleep(12)
        gpu("operator().estop('Meanwhile.')")
        network.set(0.002)
        healed = time.monotonic()
        robot.wait_for_state("estopped")
        print(f"e-stop after a long partition: {time.monotonic() - healed:.1f} s")

        run_policy(robot, gpu)
        robot.crash()
        wait_for(lambda: not gpu.status()["hosts"]["robot"]["connected"])
        robot.launch()
        robot.says("To enable it")
        joined(robot, gpu)
        assert robot.status()["state"] == "fallback"
        run_policy(robot, gpu)


def test_both_hosts_end_cleanly_with_their_duration(tmp_path):
    with two_hosts(tmp_path, duration=2, backend="sim") as hosts:
        for host in hosts[:2]:
            host.launch()
        assert [host.process.wait(60) for host in hosts[:2]] == [0, 0], hosts[0].output
