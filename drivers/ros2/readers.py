"""From a topic's messages to a device's samples."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs import msg as sensor

from robot_io.hal import (
    Device,
    DeviceError,
    Imu,
    JointState,
    Pose,
    Sample,
    Wrench,
    clock,
    suggest,
    to_local,
)
from robot_io.transport.ros import dds
from robot_io_drivers.ros2.angles import ContinuousAngles
from robot_io_drivers.ros2.inlet import Inlet
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.session import Session
from robot_io_drivers.ros2.stamps import Stamps, Unusable
from robot_io_drivers.ros2.wrench_frames import WrenchFrames


class Reader(ABC):
    """Turns one device's messages into samples, and says why there are none."""

    def __init__(
        self, session: Session, device: Device, options: Ros2Options, inlet: Inlet
    ) -> None:
        self._simulator = session.simulator
        self.device = device
        self.options = options
        self.inlets = [inlet]
        self.lost: Counter[str] = Counter()
        self.received_at = 0
        """When the newest usable message came."""
        self.stamps = Stamps(options.stamps, session.simulator)
        self._problem = ""
        self._timeout = clock.nanoseconds(max(0.15, 2.5 / device.rate))

    @property
    def warning(self) -> str:
        if self.stamps.missing:
            return (
                f"{self.inlets[0].topic} has no stamps, so a frozen device can't be told from a "
                "still one. `stamps: arrival` accepts that."
            )
        return ""

    def read(self, now: int) -> list[Sample]:
        samples = self._gather()
        if not samples and now - self.received_at > self._timeout:
            inlet = self.inlets[0]
            silent = f"{inlet.topic} is silent. Check its ROS driver, and the network"
            if self._simulator.read() is not None:
                silent = f"{inlet.topic} is silent. The simulator may be paused"
            raise DeviceError(inlet.problem or self._problem or silent)
        return samples

    def _gather(self) -> list[Sample]:
        samples = (self._try(self._convert, *taken) for taken in self.inlets[0].take())
        return [sample for sample in samples if sample]

    def _try(
        self, convert: Callable[[Any, dds.Receipt], Any], message: Any, receipt: dds.Receipt
    ) -> Any:
        try:
            sample = convert(message, receipt)
        except Unusable as error:
            self.lost[error.cause] += 1
            self._problem = f"{self.inlets[0].topic} {error}"
            return None
        if sample:
            self.received_at = receipt.arrival
            self._problem = ""
        return sample

    @abstractmethod
    def _convert(self, message: Any, receipt: dds.Receipt) -> Sample | None: ...


class JointReader(Reader):
    """A device's joints may come in any order, among others, and from several publishers."""

    def __init__(self, session: Session, device: Device, options: Ros2Options) -> None:
        inlet = Inlet(session, str(options.topic), [sensor.JointState])
        super().__init__(session, device, options, inlet)
        theirs = options.counterparts(device)
        self._index = {joint.name: index for index, joint in enumerate(theirs)}
        self._scale = np.array([joint.scale for joint in theirs])
        self._offset = np.array([joint.offset for joint in theirs])
        self._values = np.full((3, len(theirs)), np.nan)
        self._times = np.zeros(len(theirs), np.int64)
        self._clocks: dict[int, Stamps] = {}
        self._angles = ContinuousAngles(device)
        self._others: set[str] = set()
        self._stamp = 0
        self._wanted = 1

    def _gather(self) -> list[Sample]:
        """One a tick, however fast they come; two if the last tick just missed its own."""
        samples = super()._gather()[-self._wanted :]
        self._wanted = 1 if samples else 2
        return samples

    def _convert(self, message: Any, receipt: dds.Receipt) -> JointState | None:
        names = message.name
        where = [index for index, name in enumerate(names) if name in self._index]
        ours = [self._index[names[index]] for index in where]
        if ours:
            self._note(message, where, ours, receipt)
        stamp = int(self._times.min())  # as old as its oldest joint
        if stamp <= self._stamp:
            self._name_missing_joint(names, bool(ours))
            return None
        self._stamp = stamp
        position, velocity, effort = self._values
        return JointState(
            stamp=stamp,
            name=self.device.joints,
            position=self._angles.unwrap((position - self._offset) / self._scale),
            velocity=velocity / self._scale if np.isfinite(velocity).all() else None,
            effort=effort * self._scale if np.isfinite(effort).all() else None,
        )

    def _note(self, message: Any, where: list[int], ours: list[int], receipt: dds.Receipt) -> None:
        count = len(message.name)
        if len(message.position) != count or len(set(ours)) < len(ours):
            raise Unusable("does not give one position for each joint")
        values = np.full((3, len(ours)), np.nan)
        for row, given in enumerate((message.position, message.velocity, message.effort)):
            if len(given) == count:
                values[row] = [given[index] for index in where]
        _finite(values[0])
        if min(ours) not in self._clocks:  # each publisher has a clock of its own
            self._clocks[min(ours)] = Stamps(self.options.stamps, self._simulator)
        self.stamps = self._clocks[min(ours)]
        self._times[ours] = self.stamps.capture_time(message.header, receipt)
        self._values[:, ours] = values

    def _name_missing_joint(self, names: list[str], has_some: bool) -> None:
        if self._stamp and not has_some:
            return
        if len(self._others) < 200:
            self._others |= set(names) - self._index.keys()
        joint = list(self._index)[self._times.argmin()]
        self._problem = f'{self.inlets[0].topic} lacks the joint "{joint}"'
        if not self._stamp:
            self._problem += f". {suggest(joint, sorted(self._others))} `joints` can rename it"


class WrenchReader(Reader):
    """It gives the wrench in the sensor's frame, whichever frame the message names."""

    def __init__(self, session: Session, device: Device, options: Ros2Options, model: Any) -> None:
        inlet = Inlet(session, str(options.topic), [WrenchStamped])
        super().__init__(session, device, options, inlet)
        self._frames = WrenchFrames(model, device, options.frame_id)

    @property
    def warning(self) -> str:
        return super().warning or self._frames.warning

    def _convert(self, message: Any, receipt: dds.Receipt) -> Wrench:
        force, torque = self._frames.move(
            message.header.frame_id, _vector(message.wrench.force), _vector(message.wrench.torque)
        )
        stamp = self.stamps.capture_time(message.header, receipt)
        return Wrench(stamp=stamp, force=force, torque=torque)


class ImuReader(Reader):
    """It needs an orientation, which a raw IMU lacks."""

    def __init__(self, session: Session, device: Device, options: Ros2Options) -> None:
        super().__init__(session, device, options, Inlet(session, str(options.topic), [sensor.Imu]))

    def _convert(self, message: Any, receipt: dds.Receipt) -> Imu:
        if message.orientation_covariance[0] == -1:
            raise Unusable("has no orientation. Pass it through a filter such as Madgwick's")
        return Imu(
            orientation=_quaternion(message.orientation),
            angular_velocity=_vector(message.angular_velocity),
            linear_acceleration=_vector(message.linear_acceleration),
            stamp=self.stamps.capture_time(message.header, receipt),
        )


class PoseReader(Reader):
    """A PoseStamped has no velocities, so they are the change since the pose before."""

    def __init__(self, session: Session, device: Device, options: Ros2Options) -> None:
        inlet = Inlet(session, str(options.topic), [Odometry, PoseStamped])
        super().__init__(session, device, options, inlet)
        self._before: tuple[int, int, np.ndarray, np.ndarray] | None = None

    def _convert(self, message: Any, receipt: dds.Receipt) -> Pose | None:
        has_twist = isinstance(message, Odometry)
        pose = message.pose.pose if has_twist else message.pose
        position = _vector(pose.position)
        orientation = _quaternion(pose.orientation)
        stamp = self.stamps.capture_time(message.header, receipt)
        if has_twist:
            twist = message.twist.twist
            linear = _vector(twist.linear)
            angular = _vector(twist.angular)
        else:
            theirs = dds.nanoseconds(message.header.stamp)
            before = self._before
            self._before = (stamp, theirs, position, orientation)
            if before is None or not 0 < stamp - before[0] <= self._timeout:
                return None
            span = theirs - before[1]  # their own has none of the network's jitter
            seconds = (span if 0 < span <= self._timeout else stamp - before[0]) / clock.SECOND
            linear = to_local(orientation, tuple(position - before[2])) / seconds
            angular = _turn(before[3], orientation) / seconds
        return Pose(
            stamp=stamp,
            position=position,
            orientation=orientation,
            linear_velocity=linear,
            angular_velocity=angular,
        )


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise Unusable("holds a value that is not finite")
    return values


def _vector(vector: Any) -> np.ndarray:
    return _finite(np.array([vector.x, vector.y, vector.z]))


def _quaternion(quaternion: Any) -> np.ndarray:
    values = np.array([quaternion.x, quaternion.y, quaternion.z, quaternion.w])
    length = np.linalg.norm(values)
    if not abs(length - 1) < 0.05:
        raise Unusable("holds an orientation that is no unit quaternion")
    return values / length


def _turn(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The rotation vector from one orientation to another, in their own frame."""
    if start @ end < 0:
        end = -end
    axis = start[3] * end[:3] - end[3] * start[:3] - np.cross(start[:3], end[:3])
    half = np.arctan2(np.linalg.norm(axis), start @ end)
    return 2 * axis / np.sinc(half / np.pi)
