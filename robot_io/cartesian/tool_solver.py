"""Turns an arm's tool commands into joint positions, one tick at a time."""

import importlib
import threading
from typing import TYPE_CHECKING

import numpy as np

from robot_io.cartesian.admittance import Admittance
from robot_io.cartesian.progress import Progress
from robot_io.cartesian.tool_path import ToolPath
from robot_io.cartesian.tool_trim import ToolTrim
from robot_io.geometry.poses import Placement, rotate, rotate_both, sizes
from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ToolCommand
from robot_io.hal.samples import Wrench
from robot_io.safety.admission import Drop
from robot_io.safety.guard import Guard
from robot_io.safety.health import stale_after
from robot_io.safety.kinematics import Kinematics
from robot_io.safety.reach import ToolSolver
from robot_io.station.spec.station import Rules, Station

if TYPE_CHECKING:
    from robot_io.cartesian.ik import InverseKinematics

_STILL = 0.02  # rad/s
_STILL_TIME = 0.1  # seconds
FIRM_TOUCH = 0.2
"""Of the sensor's limit. A stream of steps pushes no harder, and so does not trip it."""
_ARRIVED = np.array([0.0005, 0.005])  # metres and radians
_SAME = 1e-6
_BARRIERS = ("collision", "workspace")


class ArmSolver(ToolSolver):
    """The path, plus the admittance's offset, through inverse kinematics.

    That gives the joints where they should be. What is sent lies beyond them, by the sag of any
    soft servos, and by the trim that closes a goal's loop.
    """

    def __init__(self, guard: Guard, station: Station) -> None:
        device = guard.device
        self._device = device
        self._guard = guard
        self.rules = station.teleop.tools[device.name]
        carriers = [station.devices[name] for name in self.rules.carriers]
        self.kinematics = Kinematics(station.model(), device, carriers)
        self._sensor = station.devices.get(self.rules.sensor)
        self._firm_touch = FIRM_TOUCH * station.rules.get(self.rules.sensor, Rules()).force
        self._admittance = Admittance(self.rules, 1 / device.rate)
        per_radian = np.broadcast_to(guard.rules.per_radian, len(device.joints))
        self._trim = ToolTrim(per_radian, 1 / device.rate)
        self._progress = Progress(self.rules.speed, self.rules.turn_speed, 1 / device.rate)
        self._joints = np.array(device.home)
        self._sent: Vector | None = None
        self._ik: InverseKinematics | None = None
        self._loader: threading.Thread | None = None
        self.wrench: Wrench | None = None
        self.problem = ""
        """Why the arm must stop. Set for the node to take."""

    def load(self, wait: bool) -> None:
        """Until it has loaded, the arm holds, and its loop goes on."""
        if self._loader is None:
            self._loader = threading.Thread(target=self._load, daemon=True)
            self._loader.start()
        if wait:
            self._loader.join()

    def prepare(self, command: ToolCommand) -> None:
        if command.yields and not self._sensor:
            raise Drop("mode_refused", "admittance needs an F/T sensor on the arm's last link")
        self.load(wait=False)

    def aim(self, command: ToolCommand, afresh: bool) -> None:
        if afresh:
            self._resume_from(np.array(self._guard.position))
            self._path = ToolPath(self.rules, 1 / self._device.rate, self.tool_at(self._joints))
        elif not command.yields:  # it goes on from where it has given way to
            self._path.shift(self._admittance.offset)
        if afresh or not command.yields:
            self._admittance.reset()
        self._command = command
        self._still = 0
        self._trim.restart()
        self._progress.restart()
        self._path.aim(command, self.tool_at(self.kinematics.measured))

    def step(self, now: int) -> tuple[Vector, bool]:
        path = self._path
        admittance = self._admittance
        rate = self._device.rate
        is_goal = not self._command.is_stream
        if is_goal and (self._still > _STILL_TIME * rate or self._progress.has_stalled):
            return self._settle()
        if self._ik is None:
            if self._loader and not self._loader.is_alive() and self._ik is None:
                self.problem = "its inverse kinematics could not be loaded; is mink installed?"
            return self._setpoint(), False
        pose = path.pose
        path.advance()
        load = self._tool_wrench(now) if self._command.yields or path.drops_backlog else None
        if self._command.yields:
            self._give_way(load)
        reached = self.tool_at(self._guard.position - self._offset)
        if is_goal:
            self._progress.step(sizes(reached.step_to(path.goal)))
        lead = reached.step_to(path.pose.moved(admittance.offset))
        path.shift(-admittance.give_up(path.excess(lead, admittance.speeds, self._is_steered)))
        if load is not None and not self._command.yields and self._is_pushing(load, lead):
            path.shift(path.pose.step_to(reached))
        before = self._joints
        self._joints = self._ik.step(before, path.pose.moved(admittance.offset))
        still = np.abs(self._joints - before).max() * rate < _STILL and path.is_slow(pose)
        self._still = self._still + 1 if still else 0
        return self._setpoint(), False

    def distance_to_goal(self) -> tuple[float, float]:
        distance, angle = sizes(self.tool_at(self.kinematics.measured).step_to(self._path.goal))
        # An arm with few joints gives up an orientation that nobody asked for.
        return float(distance), 0.0 if self._command.orientation is None else float(angle)

    def tool_at(self, joints: Vector | list[float]) -> Placement:
        self.kinematics.place(joints)
        return self._site(self.kinematics.tool)

    @property
    def _is_steered(self) -> bool:
        return not self._guard.interventions.filters.keys().isdisjoint(_BARRIERS)

    def _resume_from(self, held: Vector) -> None:
        """Goes on from the setpoint that is held, with no step in it."""
        if self._sent is None or not np.allclose(held, self._sent, rtol=0, atol=_SAME):
            self._trim.keep()
            self._joints = held
            for _ in range(3):
                self._joints = held - self._guard.tracking.sag(self._joints)
        self._offset = held - self._joints
        self._trim.offset = self._offset - self._guard.tracking.sag(self._joints)

    def _setpoint(self) -> Vector:
        wanted = self._joints + self._guard.tracking.sag(self._joints) + self._trim.offset
        self._sent = self._guard.within_range(wanted)
        self._offset = self._sent - self._joints
        return self._sent

    def _settle(self) -> tuple[Vector, bool]:
        """Trims until the measured tool is where the path ended, or comes no nearer."""
        measured = self.kinematics.measured
        trim = self._trim
        error = sizes(self.tool_at(measured).step_to(self.tool_at(self._joints)))
        has_arrived = trim.is_still and bool(np.all(error < _ARRIVED))
        if has_arrived:
            trim.keep()
        if has_arrived or trim.has_stalled or self._is_steered:
            return self._setpoint(), True
        trim.step(self._joints, measured, self._guard.tracking.servos is not None)
        return self._setpoint(), False

    def _tool_wrench(self, now: int) -> Vector | None:
        """The wrench about the tool, in world axes, if it is fresh."""
        sensor = self._sensor
        wrench = self.wrench
        if not (sensor and wrench and now - wrench.stamp <= stale_after(sensor)):
            return None
        tool = self.tool_at(self.kinematics.measured)
        mount = self._site(self.kinematics.model.site(sensor.data_frame).id)
        load = rotate_both(mount.orientation, np.concatenate([wrench.force, wrench.torque]))
        load[3:] += np.cross(mount.position - tool.position, load[:3])
        return load

    def _give_way(self, load: Vector | None) -> None:
        if load is None:
            self.problem = f"admittance has no fresh data from {self.rules.sensor}."
            return
        press = np.zeros(3) if self._command.force is None else self._command.force
        if self._command.frame == "tool":
            press = rotate(self.tool_at(self.kinematics.measured).orientation, press)
        self._admittance.step(load, press)

    def _is_pushing(self, load: Vector, lead: Vector) -> bool:
        """Whether steps lead further into a contact. A pull downward may be the tool's weight."""
        force = np.maximum(load[:3], [-np.inf, -np.inf, 0])
        return bool(np.linalg.norm(force) > self._firm_touch and force @ lead[:3] < 0)

    def _site(self, site: int) -> Placement:
        return Placement(*self.kinematics.linkage.site_pose(site))

    def _load(self) -> None:
        self._ik = importlib.import_module("robot_io.cartesian.ik").InverseKinematics(
            self.kinematics
        )
