"""The rows of `robot-io bench`. docs/performance.md has their figures."""

import importlib.util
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
    needs: Callable[[], str] | None = None
    """Says what is missing for it, if anything is."""

    def run(self, seconds: float) -> dict[str, Any]:
        sides = self.measure(seconds)
        unit = _UNITS[self.unit]
        ours, baseline = (getattr(side, self.compared) / unit for side in sides)
        result = {"ours": ours, "baseline": baseline, "ratio": ours / baseline, "unit": self.unit}
        result |= {"compared": self.compared, "target": self.target, "against": self.against}
        for name, side in zip(("ours", "baseline"), sides, strict=True):
            result[f"{name}_p50"] = side.p50 / unit
            result[f"{name}_p99"] = side.p99 / unit
            result[f"{name}_cpu"] = None if side.cpu is None else 100 * side.cpu
        return result


def _latency(device: Device, route: latency.Route) -> Sides:
    measure = partial(latency.measure, device)
    return partial(in_turns, partial(measure, "ours"), partial(measure, route))


def _within(ours: Measure, allowed: float) -> Sides:
    """Against a number of seconds."""
    return lambda seconds: (ours(seconds), Figures([allowed * SECOND]))


def _one_by_one(*sides: Measure) -> Sides:
    return lambda seconds: [side(seconds) for side in sides]


def _missing_extra(extra: str, *modules: str) -> str:
    if all(map(importlib.util.find_spec, modules)):
        return ""
    return f"it needs the extra {extra}: pip install 'path/to/robot_io[{extra}]'"


_ONNX = partial(_missing_extra, "bench", "onnx")
_ZENOH = partial(_missing_extra, "bench", "zenoh")
_DORA = partial(_missing_extra, "bench", "dora", "dora_cli")
_FEETECH = partial(_missing_extra, "feetech", "scservo_sdk")


def rows(given_go1: Path | None) -> dict[str, Row]:
    go1 = given_go1 or Path()
    seven_joints = partial(stations.seven_joints, rate=filters.RATE)
    return {
        "joint_latency": Row(_latency(latency.ARM, "plain"), "plain rclpy", "≤ 0.3"),
        "joint_latency_zenoh": Row(_latency(latency.ARM, "zenoh"), "Zenoh", "≤ 0.5", needs=_ZENOH),
        "joint_latency_dora": Row(_latency(latency.ARM, "dora"), "dora", "≤ 0.4", needs=_DORA),
        "image_latency": Row(_latency(latency.CAMERA, "plain"), "plain rclpy", "≤ 0.05"),
        "image_latency_tuned": Row(
            _latency(latency.CAMERA, "tuned"), "rclpy with a 32 MB segment", "≤ 0.2"
        ),
        "image_latency_floor": Row(_latency(latency.CAMERA, "iceoryx2"), "bare iceoryx2", "≤ 1.3"),
        "image_latency_zenoh": Row(
            _latency(latency.CAMERA, "zenoh"), "Zenoh's shared memory", "≤ 0.9", needs=_ZENOH
        ),
        "image_latency_dora": Row(
            _latency(latency.CAMERA, "dora"), "dora's shared memory", "≤ 0.6", needs=_DORA
        ),
        "policy_overhead": Row(
            policy_overhead.measure, "the same nodes on plain rclpy", "≤ 0.3", needs=_ONNX
        ),
        "loop_jitter": Row(loop.jitter, "a bare sleep loop beside it", "≤ 1.2", "µs", "p99", _ONNX),
        "loop_cpu": Row(
            partial(in_turns, loop.our_cpu, loop.plain_cpu),
            "plain rclpy",
            "≤ 0.35",
            "µs",
            "mean",
            _ONNX,
        ),
        "lockstep_time": Row(
            partial(in_turns, partial(lockstep.ours, go1), partial(lockstep.bare, go1)),
            "a bare MuJoCo and onnxruntime loop",
            "≤ 3",
            "s",
            needs=partial(lockstep.missing_file, given_go1),
        ),
        "leader_to_follower": Row(
            _within(teleop.leader_to_follower, 1 / teleop.RATE + 0.001),
            "one control period and 1 ms",
            "≤ 0.35",
            needs=_FEETECH,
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
            _one_by_one(partial(filters.cpu_per_tick, stations.two_arms), latency.plain_receive),
            "one plain rclpy receive",
            "≤ 1",
            "µs",
            "mean",
        ),
        "dynamixel_read": Row(partial(servos.read_times, "dynamixel"), "the bare SDK", "≤ 1.2"),
        "feetech_read": Row(
            partial(servos.read_times, "feetech"), "the bare SDK", "≤ 1.2", needs=_FEETECH
        ),
        "silent_servo_cpu": Row(
            _one_by_one(*(partial(servos.silence_cpu, bare) for bare in (False, True))),
            "the bare SDK, for each second",
            "no busy-waiting",
        ),
    }
