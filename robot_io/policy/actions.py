"""Turns a slice of an ONNX output into a device's command."""

from typing import Any

import numpy as np

from robot_io.hal.commands import POLICY_SOURCE, JointCommand
from robot_io.hal.device import ACTUATED
from robot_io.hal.samples import Vector
from robot_io.policy.binding import Binding
from robot_io.policy.manifest import OutputEntry
from robot_io.station.validation import validate


class Action:
    """Joints that the policy leaves out stay at home, or get zero velocity or effort."""

    def __init__(self, data: Any, binding: Binding, rate: float) -> None:
        entry = validate(OutputEntry, data, binding.document, binding.key)
        self.device = binding.device(entry.device, ACTUATED)
        self._joints = np.array(binding.joints(self.device, entry.joints))
        self.size, self.mode, self._period = len(self._joints), entry.mode, 1 / rate
        is_position = entry.mode == "position"
        if not (is_position or binding.station.rules[entry.device].allow_rate_modes):
            fix = "Set allow_without_watchdog: true on it in the station file, to accept that."
            raise binding.error(
                "mode", f"{entry.device} has no watchdog to end this after a crash. {fix}"
            )
        self._rest = np.array(self.device.home) * is_position
        self._scaling = binding.scaling(
            entry, self.size, self._rest[self._joints] if is_position else None
        )

    def command(self, output: Vector, now: int) -> JointCommand:
        scaling, target = self._scaling, self._rest.copy()
        scaled = scaling.offset + scaling.scale * output
        # Clipping must not make an infinity look like a sound target.
        target[self._joints] = scaling.clip(scaled) if np.isfinite(scaled).all() else scaled
        command = JointCommand(
            stamp=now, name=self.device.joints, source=POLICY_SOURCE, period=self._period
        )
        setattr(command, self.mode, target)
        return command
