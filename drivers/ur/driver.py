"""An e-Series arm and its force sensor, over RTDE."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field

from robot_io.hal import Device
from robot_io_drivers.common.arm_controller.driver import ControllerDriver, Host


class UrDriver(ControllerDriver):
    """Takes control by sending a script, and gives it up by ending that script."""

    kinds = ("arm", "force_torque")
    option_kinds: ClassVar = dict.fromkeys(("api_port", "lookahead", "gain", "watchdog"), ("arm",))
    has_watchdog = True
    emulator = "robot_io_drivers.ur.emulator:UrEmulator"
    session = "robot_io_drivers.ur.session"
    sdk = ("rtde_control", "ur_rtde")
    joint_counts = (6,)
    fastest = 500
    advice = "Check its address, its cable, and that the pendant has its services enabled"

    class Options(BaseModel):
        """The `hardware` keys of a UR arm and its force sensor."""

        host: Host | None = None
        """The controller's address."""
        api_port: Annotated[int, Field(ge=1, le=65535)] = 80
        """Of PolyScope X's Robot API. The emulator uses 10080, so it needs no root."""
        lookahead: Annotated[float, Field(ge=0.03, le=0.2)] = 0.1
        """`servoj`'s, in seconds. The arm lags by about this."""
        gain: Annotated[float, Field(ge=100, le=2000)] = 300
        """`servoj`'s."""
        watchdog: Annotated[float, Field(ge=0.02, le=0.4)] = 0.25
        """Seconds with no setpoint, after which the controller stops the arm."""

    def settings(self, devices: Mapping[str, Device]) -> dict[str, Any]:
        arm = devices["arm"]
        return {
            **self.connection.options[arm.name].model_dump(exclude={"host"}),
            "period": 1 / arm.rate,
            "has_sensor": "force_torque" in devices,
        }
