"""A guard on a device that goes exactly where it is sent, tick by tick."""

import math

import msgspec
import numpy as np

from robot_io.hal import Device, JointLimits, JointState, ModelJoint, Setpoint
from robot_io.hal.commands import JointCommand, Trajectory, Waypoint
from robot_io.hal.status import SafetyStatus
from robot_io.safety.guard import Guard
from robot_io.safety.reach import ToolSolver
from robot_io.safety.state import Fault
from robot_io.station.spec.station import Rules

MS = 1_000_000
LIMITS = JointLimits(
    lower=(-1, -2, -math.inf),
    upper=(1, 0.5, math.inf),
    velocity=(2, 1, 3),
    acceleration=(10, 4, 20),
    jerk=(500, 40, 4000),
    effort=(5, 2, 1),
)
ARM = Device(
    name="arm", kind="arm", rate=100, joints=("a", "b", "c"), limits=LIMITS, home=(0, 0, 0)
)


def array(values):
    return None if values is None else np.array(values, float)


def state_at(position, velocity=None, stamp=0, **fields):
    """A sample of ARM's joints."""
    arrays = {"position": array(position), "velocity": array(velocity)}
    return JointState(stamp=stamp, name=ARM.joints, **arrays, **fields)


def heartbeat(stamp, state="idle", cause="", since=0, **fields):
    return SafetyStatus(stamp=stamp, state=state, reason=cause, cause=cause, since=since, **fields)


def arm(**changes):
    return msgspec.structs.replace(ARM, **changes)


TURNING = arm(
    model_joints=(ModelJoint(-1, 1), ModelJoint(-2, 0.5), ModelJoint(-math.inf, math.inf))
)
"""Its joint c is continuous."""


class Sliders(ToolSolver):
    """The tool's position is the joints'."""

    def __init__(self):
        self.aims = []
        self.goal = np.zeros(3)
        self.miss = 0.0, 0.0

    def prepare(self, command):
        pass

    def aim(self, command, afresh):
        self.aims.append(afresh)
        self.goal = command.position + (self.goal if command.relative_to else 0)

    def step(self, now):
        return self.goal, True

    def distance_to_goal(self):
        return self.miss


class Springs:
    """Soft servos that sag by a fixed amount, and are as far along as they are told to be."""

    def __init__(self, sag=(0, 0, 0)):
        self._sag = array(sag)
        self.position = np.zeros(3)
        self.calls = []

    def sag(self, position):
        return self._sag

    def place(self, position, goal):
        self.calls.append("place")

    def step(self, goal):
        self.calls.append("step")


class Rig:
    def __init__(self, device=ARM, start=(0, 0, 0), changes=None, **rules):
        self.device = msgspec.structs.replace(device, **(changes or {}))
        self.guard = Guard(self.device, Rules(**{"smooth": True, **rules}))
        self.state = JointState(
            stamp=0, name=device.joints, position=array(start), velocity=np.zeros(3)
        )
        self.now = 10_000 * MS
        self.follows = True
        self.outputs = []
        self.faults = []
        self.track = [self.state.position] * 3
        self.guard.enable(self.state, self.now)

    def send(
        self, stamp=0, name=None, source="me", period=0.0, takeover=False, release=False, **arrays
    ):
        command = JointCommand(
            stamp=stamp,
            name=self.device.joints if name is None else name,
            source=source,
            period=period,
            takeover=takeover,
            release=release,
            **{key: array(values) for key, values in arrays.items()},
        )
        return self.guard.submit(command, self.now)

    def send_path(self, *points, stamp=0, name=("a", "b", "c"), source="me"):
        waypoints = [Waypoint(time, *map(array, arrays)) for time, *arrays in points]
        path = Trajectory(stamp=stamp, name=name, points=waypoints, source=source)
        return self.guard.submit(path, self.now)

    def tick(self, count=1, **resend):
        """Returns the last output. A fault stops the guard, as its node would."""
        for _ in range(count):
            if resend:
                self.send(**resend)
            self.guard.watch(self.state, self.now, self.now)
            while self.guard.faults:
                fault = self.guard.faults.pop(0)
                self.faults.append(fault)
                self.guard.stop(fault, self.state, self.now)
            output = self.guard.output(self.state, self.now, True)
            self.outputs.append(output)
            if isinstance(output, Setpoint) and output.position is not None:
                self.track.append(output.position)
                if self.follows:
                    self.state.position = output.position
                    self.state.velocity = output.velocity
            self.now += 10 * MS
        return output

    def stop(self, cause, device=""):
        self.guard.stop(Fault(cause, "", device), self.state, self.now)

    @property
    def owner(self):
        return self.guard.schedule.ownership.owner

    def interventions(self):
        return {(i.filter, i.joint): (i.requested, i.sent) for i in self.guard.interventions.take()}
