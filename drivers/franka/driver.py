"""An FR3 under joint position control. franky's native thread runs the 1 kHz loop."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from pydantic import BaseModel, Field

from robot_io.hal import Device, Identity, Report, Review, Setpoint
from robot_io_drivers.common.arm_controller.driver import ControllerDriver, Host
from robot_io_drivers.franka import limits


class FrankaDriver(ControllerDriver):
    """An FR3, and its Franka Hand."""

    kinds = ("arm", "gripper")
    option_kinds: ClassVar = {
        **dict.fromkeys(("realtime", "smoothing", "collision_torque", "collision_force"), ("arm",)),
        **dict.fromkeys(("speed", "force"), ("gripper",)),
    }
    has_watchdog = True
    emulator = "robot_io_drivers.franka.emulator:FrankaEmulator"
    session = "robot_io_drivers.franka.session"
    sdk = ("franky", "franky-control")
    joint_counts = (7,)
    fastest = 500
    advice = "Check its address and its cable, and in Desk unlock its joints and activate FCI"
    report_rates: ClassVar = {"gripper": 10}
    goes_limp = False
    braking_advice = (
        "the FCI can't apply the brakes, so it goes on holding. Lock its joints in Desk"
    )
    _was_cut_short = False
    """The hand's last command was cut short, so where its setpoint comes to rest is no goal."""

    class Options(BaseModel):
        """The `hardware` keys of an FR3 and its hand."""

        host: Host | None = None
        """The control box's address."""
        realtime: bool = True
        """`false` runs on an ordinary kernel, at the risk of communication reflexes."""
        smoothing: Annotated[float, Field(ge=0.01, le=0.2)] = 0.04
        """The least seconds in which it heads for each setpoint, and so about its lag."""
        collision_torque: Annotated[float, Field(gt=0, le=100)] = 20
        """The collision reflex's threshold, in N m."""
        collision_force: Annotated[float, Field(gt=0, le=100)] = 30
        """The same, in N."""
        speed: Annotated[float, Field(ge=0.01, le=0.1)] = 0.1
        """Of a hand's opening, in m/s."""
        force: Annotated[float, Field(ge=1, le=70)] = 30
        """Of a hand's grasp, in N."""

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        super().review(devices, options)
        arm = next(device for device in devices if device.kind == "arm")
        ranges = limits.safe_ranges(limits.USUAL_VELOCITY).tolist()
        source = "the FR3's speed limit near the ends"
        rows = zip(arm.joints, ranges, strict=True)
        return Review(ranges={joint: (lower, upper, source) for joint, (lower, upper) in rows})

    def open(self) -> None:
        self._limit_problems = {
            d.name: _limit_problem(d) for d in self.connection.devices if d.kind == "arm"
        }
        super().open()

    def report(self, device: Device) -> Report:
        report = super().report(device)
        return Report(report.lost, report.warning or self._limit_problems.get(device.name, ""))

    def identify(self, device: Device) -> Sequence[Identity]:
        problem = self._limit_problems.get(device.name, "")
        return [msgspec.structs.replace(i, problem=problem) for i in super().identify(device)]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        if device.kind == "gripper" and setpoint.velocity is not None:
            if setpoint.source:
                self._was_cut_short = bool(setpoint.velocity.any())
            elif self._was_cut_short:  # the hand sets off only for a setpoint at rest
                setpoint = msgspec.structs.replace(setpoint, velocity=np.ones(1))
        super().write(device, setpoint, now)

    def interrupt(self, device: Device) -> None:
        self._was_cut_short = True
        super().interrupt(device)

    def settings(self, devices: Mapping[str, Device]) -> dict[str, Any]:
        options = {kind: self.connection.options[d.name] for kind, d in devices.items()}
        grip = {"speed", "force"}
        allowed = devices["arm"].limits
        dynamics = {
            "velocity": limits.planned_velocity(allowed.velocity).tolist(),
            "braking": np.maximum(allowed.acceleration, limits.ACCELERATION).tolist(),
        }
        return {
            "arm": options["arm"].model_dump(exclude={"host", *grip}) | dynamics,
            "hand": options["gripper"].model_dump(include=grip) if "gripper" in options else None,
        }


def _limit_problem(arm: Device) -> str:
    """A warning about a limit of the station's that the robot can't keep to, or nothing."""
    allowed = arm.limits
    if max(allowed.acceleration) > limits.ACCELERATION:
        return f"it will lag, unless its acceleration limit is at most {limits.ACCELERATION:g}."
    for index, (lowest, highest) in enumerate(limits.safe_ranges(allowed.velocity)):
        if allowed.lower[index] < lowest or allowed.upper[index] > highest:
            return (
                f"at its velocity limit, {arm.joints[index]} would cause a reflex near its ends. "
                f"Lower that limit, or give it the position limits [{lowest:g}, {highest:g}]."
            )
    return ""
