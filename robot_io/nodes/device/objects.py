"""Tells the console and the recorder where the simulator's free bodies are."""

from robot_io.geometry.quaternions import xyzw
from robot_io.hal.simulator import Simulator
from robot_io.hal.status import Transform, Transforms
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_FREE_JOINT = 0  # mujoco.mjtJoint.mjJNT_FREE


class Objects:
    """It publishes on the node's own ticks, and wakes nothing."""

    def __init__(self, simulator: Simulator, bus: Bus) -> None:
        self._simulator = simulator
        model = simulator.model
        self._publisher = bus.publisher(streams.OBJECTS)
        self._rate = Rate(streams.OBJECTS.rate)
        self._addresses = {
            model.body(body).name or f"link_{body}": int(address)
            for kind, body, address in zip(
                model.jnt_type, model.jnt_bodyid, model.jnt_qposadr, strict=True
            )
            if kind == _FREE_JOINT
        }

    def publish(self, now: int) -> None:
        if not (self._addresses and self._rate.due(now)):
            return
        transforms = []
        for name, address in self._addresses.items():
            pose = self._simulator.data.qpos[address : address + 7]
            rotation = tuple(xyzw(pose[3:]).tolist())
            transforms.append(Transform("world", name, tuple(pose[:3].tolist()), rotation))
        self._publisher.publish(Transforms(stamp=now, transforms=tuple(transforms)))
