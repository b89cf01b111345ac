"""The owner in a rehearsal, whose hands and eyes know only the emulated world's truth."""

import random
from pathlib import Path

import numpy as np

from robot_io.bringup.guide.drawing import Drawing
from robot_io.bringup.guide.owner import Dialogue, Owner
from robot_io.bringup.guide.robot_model import DEGREE, Joint, Pose, RobotModel, joints_of
from robot_io.emulation.remote import move_at
from robot_io.emulation.world import World
from robot_io.geometry.vector import Vector
from robot_io.hal import Device
from robot_io.station.spec.station import Station
from robot_io.timing import clock

_HAND_ERROR = 2 * DEGREE
_MIN_VISIBLE_ERROR = 15 * DEGREE
_MIN_VISIBLE_MOVE = DEGREE
_PAUSE = 0.1  # seconds, before an owner says that it is done


class EmulatedOwner(Owner):
    """Never learns what a driver reads, and is no more exact than a hand or an eye."""

    def __init__(self, dialogue: Dialogue) -> None:
        super().__init__(dialogue)
        self._random = random.Random(0)
        self._set_down: dict[str, Pose] = {}
        self._watched: dict[str, float] = {}

    def enter(self, station: Station, emulation: Path | None) -> None:
        assert emulation
        self._station = station
        self._folder = emulation
        self._world = World(emulation)
        self._world.unpin()  # the gantry has it
        for name, pose in self._set_down.items():  # each station has a new world
            move_at(emulation, name, pose)

    def pose(
        self, device: Device, pose: Pose, request: str, drawing: Drawing | None = None
    ) -> None:
        super().pose(device, pose, request, drawing)
        reached = {}
        for joint in joints_of(device):
            if joint.name in pose:
                slip = self._random.uniform(-_HAND_ERROR, _HAND_ERROR) * joint.scale
                position = pose[joint.name] + slip
                reached[joint.name] = min(max(position, joint.model.lower), joint.model.upper)
        self._move(device, reached)

    def turn_any_way(self, device: Device, joint: Joint, distance: float, request: str) -> None:
        super().turn_any_way(device, joint, distance, request)
        position = self._truth(device)[joint.name]
        way = 1 if position + distance <= joint.model.upper else -1
        self._move(device, {joint.name: max(position + way * distance, joint.model.lower)})

    def set_down(self, devices: list[Device], request: str) -> None:
        super().set_down(devices, request)
        for device in devices:
            rest = self._station.rules[device.name].rest or device.home
            pose = dict(zip(device.joints, rest, strict=True))
            self._move(device, pose)
            if device.actuated:
                self._set_down[device.name] = pose

    def push(self, sensor: Device, force: Vector, request: str) -> None:
        super().push(sensor, force, request)
        pose = {j: q for d in self._station.actuated for j, q in self._truth(d).items()}
        axes = RobotModel(self._station).place(pose).site(sensor.frame).xmat.reshape(3, 3)
        move_at(self._folder, sensor.name, np.concatenate([axes.T @ force, np.zeros(3)]))
        clock.sleep(_PAUSE)

    def sees_pose(self, device: Device, pose: Pose, question: str, drawing: Drawing) -> bool:
        truth = self._truth(device)
        shown = [joint for joint in joints_of(device) if joint.name in pose]
        errors = [joint.angle(truth[joint.name] - pose[joint.name]) for joint in shown]
        return self._answer(question, max(map(abs, errors)) < _MIN_VISIBLE_ERROR)

    def watch(self, device: Device) -> None:
        self._watched = self._truth(device)

    def saw_move(self, joint: Joint, way: int, question: str, drawing: Drawing) -> bool:
        moved = self._world.joints([joint.name]).position[0] - self._watched[joint.name]
        return self._answer(question, way * joint.angle(moved) > _MIN_VISIBLE_MOVE)

    def _answer(self, question: str, is_so: bool) -> bool:
        self.dialogue.tell(f"{question} The emulated owner says {'yes' if is_so else 'no'}.")
        return is_so

    def _move(self, device: Device, pose: Pose) -> None:
        move_at(self._folder, device.name, pose)
        clock.sleep(_PAUSE)

    def _truth(self, device: Device) -> dict[str, float]:
        if device.actuated:
            positions = self._world.joints(device.joints).position
        else:
            positions = self._world.by_hand(device)
        return dict(zip(device.joints, positions.tolist(), strict=True))
