"""The rows of `robot-io bench`. docs/performance.md has their figures."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from robot_io.bench import (
    filters,
    latency,
    lockstep,
    loop,
    policy_overhead,
    reactions,
    servos,
    stations,
    teleop,
)
from robot_io.bench.figures import Figures, Measure, in_turns
from robot_io.hal import Device
from robot_io.safety.admission import DEFAULT_TIMEOUT
from robot_io.timing.clock import SECOND

_UNITS = {"s": 1e9, "ms": 1e6, "µs": 1e3}
Sides = Callable[[float], Sequence[Figures]]
"""Given the seconds to take, it measures ours and the baseline."""


class Row(NamedTuple):
    """A measurement, what it is compared against, and its target ratio."""

    measure: Sides
    against: str
    target: str
    unit: str = "ms"
    compared: Literal["p50", "p99", "mean"] = "p50"

    def run(self, seconds: float) -> dict[str, Any]:
        sides = self.measure(seconds)
        unit = _UNITS[self.unit]
        ours, baseline = (getattr(side, self.compared) / unit for side in sides)
        result = {"ours": ours, "baseline": baseline, "ratio": ours / baseline, "unit": self.unit}
        result |= {"compared": self.compared, "target": self.target, "against": self.against}
        for name, side in zip(("ours", "baseline"), sides, strict=True):
            result[f"{name}_p50"] = side.p50 / unit
            result[f"{name}_p99"] = side.p99 / unit
            result[f"{name}_cpu"] = side.cpu and 100 * side.cpu
        return result


def _latency(device: Device, route: latency.Route) -> Sides:
    measure = partial(latency.measure, device)
    return partial(in_turns, partial(measure, "ours"), partial(measure, route))


def _within(ours: Measure, allowed: float) -> Sides:
    """Against a number of seconds."""
    return lambda seconds: (ours(seconds), Figures([allowed * SECOND]))


def _one_by_one(*sides: Measure) -> Sides:
    return lambda seconds: [side(seconds) for side in sides]


def rows(go1: Path) -> dict[str, Row]:
    seven_joints = partial(stations.seven_joints, rate=filters.RATE)
    return {
        "joint_latency": Row(_latency(latency.ARM, "plain"), "plain rclpy", "≤ 0.6"),
        "image_latency": Row(_latency(latency.CAMERA, "plain"), "plain rclpy", "≤ 0.05"),
        "image_latency_tuned": Row(
            _latency(latency.CAMERA, "tuned"), "rclpy with a 32 MB segment", "≤ 0.35"
        ),
        "image_latency_floor": Row(_latency(latency.CAMERA, "iceoryx2"), "bare iceoryx2", "≤ 1.6"),
        "policy_overhead": Row(policy_overhead.measure, "the same nodes on plain rclpy", "≤ 0.5"),
        "loop_jitter": Row(loop.jitter, "a bare sleep loop beside it", "≤ 1.5", "µs", "p99"),
        "loop_cpu": Row(
            partial(in_turns, loop.our_cpu, loop.plain_cpu), "plain rclpy", "≤ 1", "µs", "mean"
        ),
        "lockstep_time": Row(
            partial(in_turns, partial(lockstep.ours, go1), partial(lockstep.bare, go1)),
            "a bare MuJoCo and onnxruntime loop",
            "≤ 4",
            "s",
        ),
        "leader_to_follower": Row(
            _within(teleop.leader_to_follower, 1 / teleop.RATE + 0.001),
            "one control period and 1 ms",
            "≤ 1",
        ),
        "estop_reaction": Row(
            _within(partial(reactions.reaction, True), 1 / reactions.RATE),
            "one control period",
            "≤ 2",
            compared="p99",
        ),
        "watchdog_reaction": Row(
            _within(partial(reactions.reaction, False), DEFAULT_TIMEOUT + 2 / reactions.RATE),
            "the timeout and two periods",
            "≤ 1",
            compared="p99",
        ),
        "joint_filters": Row(
            _one_by_one(partial(filters.cpu_per_tick, seven_joints), latency.plain_receive),
            "one plain rclpy receive",
            "ours ≤ 100",
            "µs",
            "mean",
        ),
        "collision_avoidance": Row(
            _within(partial(filters.cpu_per_tick, stations.two_arms), 1 / filters.RATE),
            "one core at 100 Hz",
            "≤ 0.25",
            compared="mean",
        ),
        **{
            f"{driver}_read": Row(partial(servos.read_times, driver), "the bare SDK", "≤ 1.2")
            for driver in ("dynamixel", "feetech")
        },
        "silent_servo_cpu": Row(
            _one_by_one(*(partial(servos.silence_cpu, bare) for bare in (False, True))),
            "the bare SDK, for each second",
            "no busy-waiting",
        ),
    }
