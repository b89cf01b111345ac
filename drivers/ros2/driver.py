"""Any robot or sensor that has a ROS 2 driver of its own."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from robot_io.hal import (
    Device,
    DeviceError,
    Driver,
    End,
    JointState,
    Mode,
    ModelJoint,
    Report,
    Review,
    Sample,
    Setpoint,
    Stop,
    clock,
    suggest,
)
from robot_io_drivers.ros2.options import Ros2Options, by_controller, resolve

if TYPE_CHECKING:
    from robot_io_drivers.ros2.readers import Reader

_DISCOVERY = 4 * clock.SECOND
_FIRST_ANSWER = 3 * clock.SECOND  # a new process's first service call can take this long


class Ros2Driver(Driver):
    """Reads other nodes' topics, and sends positions to their controllers."""

    kinds = ("arm", "gripper", "hand", "leader", "camera", "force_torque", "imu", "pose")
    option_kinds: ClassVar = {
        **dict.fromkeys(
            ("command", "interface", "order", "controller_manager", "max_effort"),
            ("arm", "gripper", "hand"),
        ),
        "joints": ("arm", "gripper", "hand", "leader"),
        "frame_id": ("force_torque",),
        "camera_info": ("camera",),
        "depth_topic": ("camera",),
    }
    Options = Ros2Options
    addresses = ("topic",)
    emulator = "robot_io_drivers.ros2.emulator:Ros2Emulator"

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        return ("position", "velocity")

    @classmethod
    def closed_end(cls, joint: ModelJoint, options: Any) -> End | None:
        """ROS drivers have no common convention, so nothing is assumed."""
        return joint.closed_at

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        joints = [joint for device in devices for joint in device.joints]
        for device in devices:
            if device.kind == "camera" and len(devices) > 1:
                raise DeviceError(
                    f"give {device.name} a `driver` of its own, or it delays the rest"
                )
            for joint in options[device.name].joints:
                if joint not in joints:
                    hint = suggest(joint, joints)
                    raise DeviceError(f'`joints`: there is no joint "{joint}". {hint}')
        if not any(own.topic for own in options.values()):  # a rehearsal needs no names
            options = {n: own.model_copy(update={"prefix": "/any"}) for n, own in options.items()}
        options = resolve(devices, options)
        for group in by_controller(devices, options):
            own = options[group[0].name]
            names = [joint.name for d in group for joint in options[d.name].counterparts(d)]
            if len(set(names)) < len(names):
                raise DeviceError("`joints` gives two joints one name")
            if own.interface == "gripper" and len(names) > 1:
                raise DeviceError(f"a gripper action moves one joint, not {', '.join(names)}")
            if own.order and sorted(own.order) != sorted(names):
                raise DeviceError(f"`order` must name each of {', '.join(names)} once")
        return Review()

    def open(self) -> None:
        from robot_io_drivers.ros2.controller import Controller
        from robot_io_drivers.ros2.session import Session

        devices = self.connection.devices
        options = resolve(devices, self.connection.options)
        self._session = Session(f"robot_io_{devices[-1].name}")
        self._warnings: dict[str, str] = {}
        self._controllers: dict[str, Controller] = {}
        try:
            self._readers = {d.name: self._reader(d, options[d.name]) for d in devices}
            for group in by_controller(devices, options):
                controller = Controller(self._session, group, options)
                self._controllers |= {device.name: controller for device in group}
            self._session.start()
            self._discover()
        except BaseException:
            self._session.close()
            raise

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        reader = self._readers[device.name]
        controller = self._controllers.get(device.name)
        try:
            samples = reader.read(now)
        except DeviceError:
            # No sooner than the station stops too, or a pause in the commands would end in a jump.
            if controller and now - reader.received_at > clock.nanoseconds(
                max(0.25, 3 / device.rate)
            ):
                controller.lose(device)
            raise
        for sample in samples:
            if controller and isinstance(sample, JointState):
                controller.complete(device, sample)
        return samples

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        if setpoint.mode in ("effort", "pd") or setpoint.position is None:
            raise DeviceError(f"the ros2 driver sends positions, and has no {setpoint.mode} mode")
        self._controllers[device.name].write(device, setpoint.position)

    def stop(self, device: Device, how: Stop, now: int) -> None:
        """The controller holds its last position, and can do nothing else."""
        if how != "hold":
            self._warnings[device.name] = f"it holds, since ros2 has no `fallback: {how}`."

    def clear_fault(self, device: Device) -> None:
        if controller := self._controllers.get(device.name):
            controller.clear_fault()

    def report(self, device: Device) -> Report:
        reader = self._readers[device.name]
        warning = self._warnings.get(device.name) or reader.warning
        return Report(lost=dict(reader.lost), warning=warning)

    def close(self) -> None:
        for controller in self._controllers.values():
            controller.flush()
        self._session.close()

    def _reader(self, device: Device, options: Ros2Options) -> "Reader":
        from robot_io_drivers.ros2 import readers

        if device.kind == "camera":
            from robot_io_drivers.ros2.images import CameraReader

            return CameraReader(self._session, device, options, self.connection.emit)
        if device.kind == "force_torque":
            return readers.WrenchReader(self._session, device, options, self.connection.model())
        sensors: dict[str, Any] = {"imu": readers.ImuReader, "pose": readers.PoseReader}
        return sensors.get(device.kind, readers.JointReader)(self._session, device, options)

    def _discover(self) -> None:
        """Waits for every topic and controller, so that a wrong name ends the launch."""
        inlets = [inlet for reader in self._readers.values() for inlet in reader.inlets]
        parts: list[Any] = [*inlets, *self._controllers.values()]
        deadline = clock.now() + _DISCOVERY
        while any(part.problem for part in parts):
            has_topics = not any(inlet.problem for inlet in inlets)
            extra = _FIRST_ANSWER if has_topics else 0
            if clock.now() > deadline + extra:
                problems = [inlet.explain() for inlet in inlets if inlet.problem]
                problems = problems or [part.problem for part in parts if part.problem]
                raise DeviceError("; ".join(dict.fromkeys(problems)))
            self._session.hurry()
            clock.sleep(0.03)
