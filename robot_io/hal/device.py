"""A device as the station file describes it, with every default filled in."""

from typing import Literal

from msgspec import Struct

from robot_io.errors import DeviceError
from robot_io.hal.dynamics import Dynamics
from robot_io.hal.servo import ServoLaw

Kind = Literal[
    "arm", "gripper", "hand", "legs", "camera", "force_torque", "imu", "pose", "leader", "input"
]
ACTUATED: tuple[Kind, ...] = ("arm", "gripper", "hand", "legs")
End = Literal["lower", "upper"]
UNKNOWN_END = (
    "it is not known at which end of its range the gripper is closed. "
    "Give it `closed_at: lower` or `closed_at: upper` in the station file"
)


class JointLimits(Struct, frozen=True):
    """The limits in force, in the order of the device's joints. Infinity means none."""

    lower: tuple[float, ...] = ()
    upper: tuple[float, ...] = ()
    velocity: tuple[float, ...] = ()
    acceleration: tuple[float, ...] = ()
    jerk: tuple[float, ...] = ()
    effort: tuple[float, ...] = ()


class ModelJoint(Struct, frozen=True):
    """A joint as the model has it, before any other limit."""

    lower: float
    upper: float
    slides: bool = False
    grips: bool = False
    """It belongs to a gripper."""
    closed_at: End | None = "lower"
    """Where its fingers meet, if that is known. A bag that does not say means `lower`."""
    closed_at_stated: bool = False
    """The station file says so itself."""

    @property
    def stroke(self) -> tuple[float, float]:
        """The joint's position when closed, and when open."""
        if self.closed_at is None:
            raise DeviceError(UNKNOWN_END)
        if self.closed_at == "upper":
            return self.upper, self.lower
        return self.lower, self.upper


class Device(Struct, frozen=True, kw_only=True):
    """One arm, gripper, sensor or input of a station."""

    name: str
    kind: Kind
    rate: float
    """Samples a second."""
    report_rate: float | None = None
    """The real device's own rate, if that can't be set."""
    joints: tuple[str, ...] = ()
    limits: JointLimits = JointLimits()
    model_joints: tuple[ModelJoint, ...] = ()
    home: tuple[float, ...] = ()
    kp: tuple[float, ...] | None = None
    """The station's gains, for commands that bring none. None leaves them to the driver."""
    kd: tuple[float, ...] | None = None
    size: tuple[int, int] = (0, 0)
    """A camera's width and height."""
    depth: bool = False
    latency: float = 0.0
    """Seconds from the event to the stamp that the driver gives it. robot_io subtracts it."""
    reported_in: str = ""
    """The tool frame to which robot_io moves a force sensor's wrench, if any."""
    actuation_latency: float = 0.0
    """Seconds from a write to its effect. A policy's chunks are sent early by this much."""
    simulate_latency: bool = False
    """The simulator delays this device by both latencies."""
    dynamics: Dynamics | None = None
    numbered_axes: tuple[int, ...] = ()
    """The axes of an input that the station gives by number. A driver must not renumber them."""
    numbered_buttons: tuple[int, ...] = ()
    servos: tuple[ServoLaw, ...] | None = None
    """Its soft servos, as the station gives them. With None, `sim` has the model's actuators."""

    @property
    def sample_rate(self) -> float:
        """How many samples a second to expect. It is still read and commanded at `rate`."""
        return min(self.rate, self.report_rate or self.rate)

    @property
    def actuated(self) -> bool:
        return self.kind in ACTUATED

    @property
    def frame(self) -> str:
        """A sensor's name in TF, and that of its site in the model."""
        return f"{self.name}_frame"

    @property
    def data_frame(self) -> str:
        """The frame, and the model's site, of the samples that are published."""
        return self.reported_in or self.frame
