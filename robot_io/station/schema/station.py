"""The keys of a station file. `make reference` turns their docstrings into docs/reference."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from robot_io.files.validation import (
    GainPerJoint,
    Hertz,
    NotNegative,
    Number,
    Positive,
    Section,
    Threshold,
    as_list,
)
from robot_io.hal.device import End, Kind
from robot_io.station.schema.force import PayloadKey
from robot_io.station.schema.geometry import Base, Collisions, Mount, Tool
from robot_io.station.schema.hosts import HostsKey, NodeEntry
from robot_io.station.schema.limits import ActuatorLimits, ForceLimits, TiltLimits
from robot_io.station.schema.realtime import ProcessName, Realtime
from robot_io.station.schema.recording import Recording, Sync
from robot_io.station.schema.servo import SoftServo
from robot_io.station.schema.teleop import Cartesian, Pairing

Names = Annotated[list[str], Field(min_length=1), BeforeValidator(as_list)]
Pixels = Annotated[int, Field(ge=8, le=4096)]


def _as_xacro_reads_it(value: object) -> object:
    """Also takes a number, a boolean, or a list of numbers."""
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(map(str, value)) if isinstance(value, list) else value


XacroValue = Annotated[str, BeforeValidator(_as_xacro_reads_it)]


class Gains(Section):
    """The gains of a PD controller."""

    kp: GainPerJoint
    """Stiffness, in N m/rad or N/m."""
    kd: GainPerJoint
    """Damping, in N m s/rad or N s/m."""


class DeviceEntry(Section):
    """The keys that every device has."""

    kind: Kind
    """What it is, which decides its other keys."""
    rate: Hertz = 100
    """Samples a second."""
    latency: Annotated[NotNegative, Field(le=0.9)] = 0
    """Seconds of sensing delay, subtracted from stamps on hardware."""
    simulate_latency: bool = False
    """The simulator delivers samples `latency` late, and obeys writes `actuation_latency` late."""
    hardware: Any = None
    """The driver and [its options](docs/reference/drivers.md). Or the device whose connection this
    one shares, which `{connection: DEVICE, …}` also says, with options of its own. Takes `{driver:
    NAME, …}`, or a device's name."""
    host: str | None = None
    """The one of `hosts` that it is plugged into. Default: its connection's, or the first."""
    optional: bool = False
    """On hardware, leave the device out while `hardware` names no driver or no address."""
    process: ProcessName | None = None
    """Sensors that give the same name [share a process](docs/realtime.md#sharing-a-process)."""


class ActuatorEntry(DeviceEntry):
    """An arm, a gripper, a hand or legs."""

    joints: Names | None = None
    """By name, in the order that the device uses. Default: the actuated joints that no other device
    has."""
    tool: Tool | None = None
    """The frame that Cartesian commands and limits apply to. Default: the last joint's link."""
    limits: ActuatorLimits = ActuatorLimits()
    """The tightest of the model's, the calibration's, the `file`'s and these wins."""
    gains: Gains | None = None
    """For commands that bring none. Default: the model's or the driver's."""
    servo: SoftServo | None = None
    """For [soft servos](docs/safety.md#soft-servos), which lag and sag. `sim` then has them in
    place of the model's actuators."""
    gravity_compensation: bool | None = None
    """Whether its simulated controller [carries its weight](docs/models.md#in-the-simulator).
    Default: true where the model has no position actuator of its own."""
    actuation_latency: Annotated[NotNegative, Field(le=0.9)] = 0
    """Seconds from a write to its effect. A policy's [chunks](docs/policies.md#chunks) are sent
    that much earlier."""
    fallback: Literal["hold", "home", "damp", "limp"] | None = None
    """What it does on [leaving `active`](docs/safety.md#states). Default: `damp` for legs, else
    `hold`."""
    rest: dict[str, Number] | None = None
    """Each joint's position in the pose where an arm lies still with its torque off. [`robot-io
    relax`](docs/safety.md#switching-the-torque-off) goes there."""
    timeout: Annotated[Positive, Field(le=10)] | None = None
    """Seconds after which a stream of commands is stale. Default: 0.25, or three of its periods."""
    low_pass: Threshold = math.inf
    """The cutoff of a filter on commands, in Hz."""
    smooth: Literal[True] | None = None
    """Gives legs or a hand an arm's smoothing. So does any key that needs it: a velocity,
    acceleration or jerk limit, in `limits` or its `file`, a workspace or tool-speed limit,
    `avoid_collisions` or `fallback: home`."""
    avoid_collisions: bool | None = None
    """Turns the [collision filter](docs/safety.md#collisions) on or off. Default: true for arms and
    grippers."""
    allow_without_watchdog: bool = False
    """Permits velocity and effort commands on a device that would not stop by itself."""
    closed_at: End | dict[str, End] | None = None
    """The end of its range at which a gripper is [closed](docs/grippers.md#which-end-is-closed).
    Takes `lower`, `upper`, or `{joint: end}`. Default: by the model's shape, or the driver."""
    cartesian: Cartesian | None = None
    """An arm's [Cartesian control and admittance](docs/teleop.md#cartesian-control)."""


class SensorEntry(DeviceEntry):
    """A sensor, which has a place on the robot or in the scene."""

    mount: Mount | None = None
    """Where it is. A camera looks along x, with z up. A force sensor feels what its link carries.
    Default: the world's origin."""
    site: str | None = None
    """Instead of a mount, an MJCF site."""
    frozen_after: Threshold = 1.0
    """Seconds of identical samples that count as frozen on hardware."""


class CameraEntry(SensorEntry):
    """A colour camera, with or without depth."""

    rate: Hertz = 30
    """Images a second."""
    size: tuple[Pixels, Pixels] = (640, 480)
    """Width and height, in pixels."""
    depth: bool = False
    """It also gives depth, aligned to the image."""
    camera: str | None = None
    """Instead of a mount, an MJCF camera."""
    fovy: Annotated[Positive, Field(lt=math.pi)] | None = None
    """The simulated vertical field of view. Default: 1.05, or the MJCF camera's."""


class ForceTorqueEntry(SensorEntry):
    """A six-axis force sensor."""

    limits: ForceLimits = ForceLimits()
    """Past these, the station falls back."""
    payload: PayloadKey = None
    """The [weight to take off](docs/force.md#payload) in every pose. `model` is the mount's link
    and all that it carries, as the model has them at home."""
    frame: str | None = None
    """An arm's [tool frame](docs/force.md#tool-frame), such as `arm_tool`, to give the wrench in
    and about. Default: the sensor's."""


class ImuEntry(SensorEntry):
    """An inertial measurement unit."""

    limits: TiltLimits = TiltLimits()
    """Past these, the station falls back."""


class PoseEntry(ImuEntry):
    """A source of a body's position and orientation."""

    frozen_after: Threshold = math.inf


class LeaderEntry(DeviceEntry):
    """An arm that an operator moves by hand."""

    drives: Names
    """Its followers, whose joints it reads."""


class InputEntry(DeviceEntry, Pairing):
    """A gamepad, a pedal or another operator's input."""


ENTRIES: dict[str, type[DeviceEntry]] = {
    "arm": ActuatorEntry,
    "gripper": ActuatorEntry,
    "hand": ActuatorEntry,
    "legs": ActuatorEntry,
    "camera": CameraEntry,
    "force_torque": ForceTorqueEntry,
    "imu": ImuEntry,
    "pose": PoseEntry,
    "leader": LeaderEntry,
    "input": InputEntry,
}


class StopButton(Section):
    """A wired e-stop button."""

    port: str
    """The serial adapter that has the switch between TX and RX."""


class Publish(Section):
    """Which of the whole robot's topics the station publishes."""

    joint_states: bool = True
    """Every device's joints in one topic."""
    tf: bool = True
    """Links, tools and sensor mounts."""
    robot_description: bool = True
    """The model, if it is a URDF."""


class StationFile(Section):
    """The top-level keys of a station file."""

    extends: str | None = None
    """A built-in station or a file. Mappings merge, other values replace, and `null` removes."""
    name: str | None = None
    """Shown to the operator, and stored in each bag. Default: the file's."""
    model: str | None = None
    """MJCF, URDF or xacro: a path, `package://…`, `menagerie:NAME`, or
    [`topic:/robot_description`](docs/ros2.md)."""
    xacro_args: dict[str, XacroValue] = {}
    """The [arguments](docs/models.md#xacro) of a xacro `model` or `scene`."""
    scene: str | None = None
    """A second model, of what stands around the robot."""
    base: Base | None = None
    """Where a fixed-base model stands."""
    home: Any = None
    """Where the simulator starts, and where `fallback: home` goes. Takes a keyframe's name, or
    `{joint: value}`. Default: the keyframe `home`, or zero."""
    servo_model: Literal["soft", "stiff"] | None = None
    """`stiff` gives `sim` the model's own actuators, whatever each device's `servo` is. Default:
    `soft`, unless the `dynamics` are `of: model`."""
    dynamics: Any = None
    """How the real joints differ from the model. Takes [`{DEVICE:
    keys}`](docs/reference/simulation.md#dynamics), or a file of that."""
    imperfections: Any = None
    """What varies in the simulator. Takes [keys](docs/reference/simulation.md#imperfections), or a
    file of them."""
    constrained: Any = None
    """The limits of a policy on trial. Takes [keys](#constrained)."""
    devices: Annotated[dict[str, Any], Field(min_length=1, max_length=64)]
    """Up to 64, by name. `null` removes one. Takes [`{NAME: keys}`](#every-device)."""
    hosts: HostsKey = {}
    """The [computers](docs/deployment.md) that share the station, each with its address or these
    keys. The first runs whatever is not placed."""
    nodes: dict[str, NodeEntry] = {}
    """Places `policy_runner`, `synchronizer`, `teleop`, `console`, `station` and `stop_button`."""
    collisions: Collisions = Collisions()
    """What arms [keep clear of](docs/safety.md#collisions)."""
    stop_button: StopButton | None = None
    """A wired [e-stop](docs/safety.md#the-e-stop)."""
    publish: Publish = Publish()
    """Turn off those that another node publishes. Beside a [ROS robot](docs/ros2.md) they are off
    unless given."""
    sync: Sync = Sync()
    """How streams are aligned into [frames](docs/recording.md#frames)."""
    recording: Recording = Recording()
    """What [episodes](docs/recording.md) hold."""
    realtime: dict[str, Realtime | None] = {}
    """[Priority, CPUs and locked memory](docs/realtime.md), by device, by node, or for `all`."""


class Home(Section):
    """Checks a `home` that is no keyframe's name."""

    home: dict[str, Number]
