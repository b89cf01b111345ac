"""An xArm in servo mode, and the xArm Gripper on its tool port."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field

from robot_io.hal import Device
from robot_io_drivers.common.arm_controller.driver import ControllerDriver, Host


class XarmDriver(ControllerDriver):
    """Streams setpoints in servo mode, in which the controller does no smoothing."""

    kinds = ("arm", "gripper")
    option_kinds: ClassVar = {"port": ("arm",), "speed": ("gripper",)}
    report_rates: ClassVar = {"gripper": 20}  # each reading is two requests on its slow bus
    emulator = "robot_io_drivers.xarm.emulator:XarmEmulator"
    session = "robot_io_drivers.xarm.session"
    sdk = ("xarm", "xarm-python-sdk")
    joint_counts = (5, 6, 7)
    fastest = 250
    advice = "Check its address, its cables, and that its firmware is 2.1 or later"

    class Options(BaseModel):
        """The `hardware` keys of an xArm and its gripper."""

        host: Host | None = None
        """The controller's address."""
        port: Annotated[int, Field(ge=1, le=65535)] = 502
        """The command port. The emulator uses 10502, so it needs no root."""
        speed: Annotated[int, Field(ge=1000, le=5000)] = 5000
        """Of a gripper's motor, in rpm."""

    def settings(self, devices: Mapping[str, Device]) -> dict[str, Any]:
        options = {kind: self.connection.options[d.name] for kind, d in devices.items()}
        limits = devices["arm"].limits
        return {
            "port": options["arm"].port,
            "ranges": list(zip(limits.lower, limits.upper, strict=True)),
            "gripper_speed": options["gripper"].speed if "gripper" in options else None,
            "gripper_rate": self.report_rates["gripper"],
        }
