"""An arm's tool on its device node: its commands, its pose, and what its solver must hear."""

import msgspec

from robot_io.cartesian.tool_solver import ArmSolver
from robot_io.hal.commands import ToolCommand
from robot_io.hal.samples import JointState
from robot_io.hal.status import ToolPose
from robot_io.nodes.base.plan import Plan
from robot_io.safety.guard import Guard
from robot_io.safety.state import Fault
from robot_io.transport import streams
from robot_io.transport.bus import Bus


class Tooling:
    def __init__(self, guard: Guard, plan: Plan, bus: Bus) -> None:
        device = guard.device
        station = plan.station
        self._guard = guard
        self._lockstep = plan.lockstep
        guard.solver = self._solver = solver = ArmSolver(guard, station)
        if plan.cartesian:
            solver.load(wait=True)
        self.commands = bus.subscriber(streams.tool_command(device))
        self._requested = bus.publisher(streams.tool_requested(device))
        self._pose = bus.publisher(streams.tool_pose(device))
        self._stamp = 0
        self._others = {
            name: bus.subscriber(streams.measured_by(station.devices[name])[0], depth=2)
            for name in filter(None, (*solver.rules.carriers, solver.rules.sensor))
        }

    def accepted(self, command: ToolCommand, now: int) -> None:
        self._solver.load(wait=self._lockstep)
        self._requested.publish(msgspec.structs.replace(command, stamp=command.stamp or now))

    def publish_pose(self, state: JointState) -> None:
        if state.stamp != self._stamp and self._pose.readers:
            self._stamp = state.stamp
            self.listen(state)
            position, orientation = self._solver.tool_at(state.position)
            pose = ToolPose(stamp=state.stamp, position=position, orientation=orientation)
            self._pose.publish(pose)

    def listen(self, state: JointState) -> None:
        self._solver.kinematics.measured = state.position
        for name, subscriber in self._others.items():
            for sample in subscriber.receive()[-1:]:
                if isinstance(sample, JointState):
                    self._solver.kinematics.tell(name, sample, 0)
                else:
                    self._solver.wrench = sample

    def check(self) -> None:
        if problem := self._solver.problem:
            self._solver.problem = ""
            reason = f"{self._guard.device.name}: {problem}"
            self._guard.faults.append(Fault("tool_control", reason))
