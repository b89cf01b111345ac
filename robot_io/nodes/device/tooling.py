"""An arm's tool on its device node: its commands, its pose, and its solver's inputs."""

import msgspec

from robot_io.cartesian.tool_solver import ArmSolver
from robot_io.hal.commands import ToolCommand
from robot_io.hal.samples import JointState
from robot_io.hal.status import ToolPose
from robot_io.nodes.base.plan import Plan
from robot_io.safety.guard import Guard
from robot_io.transport import streams
from robot_io.transport.bus import Bus


class Tooling:
    """Gives the guard its solver, and keeps that up to date."""

    def __init__(self, guard: Guard, plan: Plan, bus: Bus) -> None:
        device = guard.device
        station = plan.station
        self._lockstep = plan.lockstep
        self._solver = ArmSolver(guard, station)
        guard.solver = self._solver
        if plan.cartesian:
            self._solver.load(wait=True)
        self.commands = bus.subscriber(streams.tool_command(device))
        self._requested = bus.publisher(streams.tool_requested(device))
        self._pose = bus.publisher(streams.tool_pose(device))
        self._stamp = 0
        self._is_read = False
        rules = self._solver.rules
        self._others = {
            name: bus.subscriber(streams.measured_by(station.devices[name])[0], depth=2)
            for name in filter(None, (*rules.carriers, rules.sensor))
        }

    def accepted(self, command: ToolCommand, now: int) -> None:
        self._solver.load(wait=self._lockstep)
        self._requested.publish(msgspec.structs.replace(command, stamp=command.stamp or now))

    def count_readers(self) -> None:
        """In real time, counting costs too much to do at each tick."""
        self._is_read = self._pose.readers > 0

    def publish_pose(self, state: JointState) -> None:
        if self._lockstep:
            self.count_readers()
        if self._is_read and state.stamp != self._stamp:
            self._stamp = state.stamp
            self.update_solver(state)
            position, orientation = self._solver.tool_at(state.position)
            pose = ToolPose(stamp=state.stamp, position=position, orientation=orientation)
            self._pose.publish(pose)

    def update_solver(self, state: JointState) -> None:
        """With the arm's joints, those of what carries it, and the wrench."""
        self._solver.kinematics.measured = state.position
        for name, subscriber in self._others.items():
            samples = subscriber.receive()
            if not samples:
                continue
            if isinstance(samples[-1], JointState):
                self._solver.kinematics.tell(name, samples[-1], 0)
            else:
                self._solver.wrench = samples[-1]
