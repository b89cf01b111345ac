"""The interface that every driver implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from msgspec import Struct

from robot_io.geometry.vector import Vector
from robot_io.hal.device import Device, End, Kind, ModelJoint
from robot_io.hal.imperfections import Imperfections
from robot_io.hal.samples import Sample
from robot_io.hal.servo import ServoLaw

Mode = Literal["position", "velocity", "effort", "pd"]
MODES: tuple[Mode, ...] = ("position", "velocity", "effort", "pd")
Stop = Literal["hold", "damp", "limp"]


class Setpoint(Struct, kw_only=True, eq=False):
    """A command that has passed the safety layer: finite, within limits, in joint order.

    `position` and `velocity` have both: the velocity is the position's rate of change.
    `effort` has the effort alone. `pd` has all five arrays, for the effort
    kp (position - q) + kd (velocity - dq) + effort.
    """

    mode: Mode
    position: Vector | None = None
    velocity: Vector | None = None
    effort: Vector | None = None
    kp: Vector | None = None
    kd: Vector | None = None
    source: str = ""
    """Who asked for it. Empty while the safety layer itself holds, brakes or homes."""


@dataclass(frozen=True, kw_only=True)
class Connection:
    """What a driver is given."""

    devices: tuple[Device, ...]
    options: Mapping[str, Any]
    """For each device's name, its `hardware` block as an instance of the driver's `Options`."""
    emit: Callable[[str, Sample], None]
    """Hands over a device's sample from any thread, for SDKs that call back."""
    model: Callable[[], Any]
    """Makes a `mujoco.MjModel` of the station, whose `qpos` at home is keyframe 0."""
    lockstep: bool = False
    """Time is simulated: `read` must return every sample itself, however long that takes."""
    seed: int = 0
    emulator: Any = None
    """The emulator, if it runs in this process."""
    imperfections: Imperfections = field(default_factory=dict)
    """For the simulator: what varies from one episode to the next."""


class Remote(Struct, frozen=True, kw_only=True):
    """A robot's own hand-held remote, which the station obeys with no teleoperation node.

    Each act has the buttons that are held together for it. Axes 0, 1 and 2 steer `cmd_vel`: to the
    left, forward, and turning.
    """

    device: str
    """The `input` device that it is."""
    disable: tuple[int, ...]
    enable: tuple[int, ...]
    start_policy: tuple[int, ...]


class Review(Struct, frozen=True):
    """What a driver can tell from its options alone."""

    ranges: Mapping[str, tuple[float, float, str]] = {}
    """For a joint, its lowest and highest position, and where they come from."""
    notes: Sequence[str] = ()
    remote: Remote | None = None


class Report(Struct, frozen=True):
    """What is worth knowing of a device, and is no fault."""

    lost: Mapping[str, int] = {}
    """Counts since opening, by cause, such as `bad_packets`."""
    warning: str = ""


class Identity(Struct, frozen=True, kw_only=True):
    """What a device, or one of its motors, says of itself. What it does not say is left empty."""

    part: str = ""
    """A joint's name, or nothing for the whole device."""
    model: str = ""
    serial: str = ""
    firmware: str = ""
    supply: float | None = None
    """In volts."""
    supply_range: tuple[float, float] | None = None
    """The volts that it needs, to work as the station expects."""
    problem: str = ""
    """What does not fit the station, and what to do about it."""


class Driver(ABC):
    """One connection, serving one or more devices. It has no loop and no safety logic.

    All methods are called from one thread. Raise `DeviceError` with what to check when the device
    fails. Import the vendor's SDK in `open`.
    """

    kinds: ClassVar[tuple[Kind, ...]]
    Options: ClassVar[Any] = None
    """A pydantic model of the `hardware` keys besides `driver`. Paths are made absolute."""
    option_kinds: ClassVar[Mapping[str, tuple[Kind, ...]]] = {}
    """For an option that only some of `kinds` read, those. Given to another, it gets a note."""
    has_watchdog: ClassVar[bool] = False
    """The device stops by itself when this process dies."""
    back_drivable: ClassVar[bool] = False
    """After a `limp` stop its joints are still read, and a hand can move them. `robot-io bringup`
    then checks them by hand. Leave it false for brakes, locking gears and whatever is unknown."""
    standby_after: ClassVar[float | None] = None
    """Set it if the device needs commands even to stay safe. When the node dies, or is frozen for
    this many seconds, a standby process opens the driver and calls `stop`, and then `read`."""
    goes_limp: ClassVar[bool] = True
    """Its torque can be switched off, or its brakes applied. Else `fallback: limp` is refused."""
    report_rates: ClassVar[Mapping[Kind, float]] = {}
    """In Hz, for a kind of device that reports no faster, whatever its `rate`."""
    noiseless: ClassVar[bool] = False
    """Identical samples in a row are normal, and no sign of a frozen sensor."""
    addresses: ClassVar[tuple[str, ...]] = ()
    """The options that can say where the real device is. On hardware one must be given. Under
    emulation they are dropped, so each needs a default that reaches nothing."""
    emulator: ClassVar[str] = ""
    """Its `robot_io.emulation.Emulator`, as `module:Class`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        """Called when a station is loaded, on any backend. It may read files, but opens no port.

        Raise `robot_io.InputError` for a bad file, and `DeviceError` for options that don't fit
        the devices. In `sim`, only `robot-io check` minds the first, and nothing the second.
        """
        return Review()

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        """What `write` takes. A policy that needs another is refused, and a command dropped."""
        return MODES

    @classmethod
    def default_gains(cls, device: Device) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
        """The kp and kd that it gives legs if neither the command nor the station has any."""
        return None

    @classmethod
    def closed_end(cls, joint: ModelJoint, options: Any) -> End | None:
        """The end of a gripper's joint that this driver gives for closed fingers.

        `joint.closed_at` is what the station or the model's shape says, if either does. From
        `review` on, it is this answer, and `joint.stroke` has the positions.
        """
        return joint.closed_at or "lower"

    def stand_by(self) -> None:  # noqa: B027 - optional
        """Prepares a later `open` to be quick, while another process drives. It sends nothing."""

    @abstractmethod
    def open(self) -> None:
        """Connects, without powering or moving anything."""

    @abstractmethod
    def read(self, device: Device, now: int) -> Sequence[Sample]:
        """The device's new samples, if any. Called at its rate; never waits for long."""

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        """Sends a setpoint, powering the device if it is not yet."""
        raise NotImplementedError(f"{type(self).__name__} can't command {device.name}")

    def stop(self, device: Device, how: Stop, now: int) -> None:
        """Leaves the device safe with no further writes: in place, damped, or unpowered.

        `hold` keeps the last position setpoint, and ends any velocity or effort.
        """
        raise NotImplementedError(f"{type(self).__name__} can't stop {device.name}")

    def clear_fault(self, device: Device) -> None:  # noqa: B027 - optional
        """Called only for an operator's reset."""

    def interrupt(self, device: Device) -> None:  # noqa: B027 - optional
        """Called at each e-stop, to end any motion that `clear_fault` began."""

    def report(self, device: Device) -> Report:
        """For the station's status, 20 times a second. It must not use the connection."""
        return Report()

    def identify(self, device: Device) -> Sequence[Identity]:
        """For `robot-io bringup`. It may use the connection, but powers and moves nothing."""
        return ()

    def servo_laws(self, device: Device) -> Sequence[ServoLaw] | None:
        """How each joint follows a position, if softly enough to lag and sag.

        The tracking error is then counted from where such a servo should be. This is asked
        20 times a second, and must not use the connection.
        """
        return None

    @abstractmethod
    def close(self) -> None:
        """Disconnects, leaving each device as `stop` left it."""
