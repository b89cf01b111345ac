"""Feeds the ros2 driver's readers by hand, with no ROS graph."""

from types import SimpleNamespace

from robot_io.hal import Device, ModelJoint
from robot_io.transport.ros.dds import Receipt
from robot_io_drivers.ros2.options import Ros2Options

SESSION = SimpleNamespace(
    periodic=[], polled=None, spun=None, simulator=SimpleNamespace(read=lambda: None)
)
ARM = Device(
    name="arm", kind="arm", rate=100, joints=("a", "b"), model_joints=(ModelJoint(-1, 1),) * 2
)


def make(kind, device, *more, **options):
    reader = kind(SESSION, device, Ros2Options(topic="/theirs", **options), *more)
    reader.inlets[0].problem = ""
    return reader


def feed(reader, message, at):
    reader.inlets[0].take = lambda: [(message, Receipt(at))]
    return reader.read(at)
