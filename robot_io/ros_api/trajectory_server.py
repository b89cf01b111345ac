"""Serves DEVICE/follow_joint_trajectory: python -m robot_io.ros_api.trajectory_server RUN_FOLDER.

It is one more source of commands, in a process of its own, so no goal can delay a control loop.
"""

import contextlib
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse
from rclpy.executors import SingleThreadedExecutor

from robot_io.errors import StationError
from robot_io.geometry.vector import Vector
from robot_io.hal.commands import ACTION_SOURCE, JointCommand, Trajectory
from robot_io.hal.device import Device
from robot_io.hal.samples import JointState
from robot_io.hal.status import SafetyStatus
from robot_io.ipc.operator import TIMEOUT, Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.ros_api import trajectory_goal as goals
from robot_io.ros_api.trajectory_goal import Goal, Outcome, Tolerances
from robot_io.safety.admission import Drop
from robot_io.timing import clock
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus
from robot_io.transport.ros.bus import RosBus
from robot_io.transport.ros.graph import Graph
from robot_io.transport.ros.messages import converter_for
from robot_io.transport.ros.simulated_time import SimulatedTime
from robot_io.transport.shm.bus import SharedMemoryBus

_RATE = 50.0
_STAMP_TIMEOUT = clock.SECOND // 4


class _Action(ActionServer):
    """Its callback runs once a goal is over. One that waited for that would stall the executor."""

    def notify_execute(self, goal_handle: Any, execute_callback: Any) -> None:
        pass

    def conclude(self, handle: Any, outcome: Outcome) -> None:
        def result(handle: Any) -> Any:
            if handle.is_cancel_requested and not outcome.code:
                handle.canceled()
            elif outcome.code:
                handle.abort()
            else:
                handle.succeed()
            return FollowJointTrajectory.Result(error_code=outcome.code, error_string=outcome.text)

        super().notify_execute(handle, result)


class Server:
    """One device's action. It accepts and then aborts a bad goal, since a rejection has no text."""

    def __init__(
        self,
        node: Any,
        bus: Bus,
        device: Device,
        plan: Plan,
        operator: Operator,
        simulated: SimulatedTime,
    ) -> None:
        self._simulated = simulated
        self._device = device
        self._rules = plan.station.rules[device.name]
        self._operator = operator
        self._host = plan.device_nodes[device.name]
        self._converter = converter_for(streams.trajectory(device), plan.time_offset)
        self._states = bus.subscriber(streams.measured_by(device)[0], depth=2)
        self._heartbeats = bus.subscriber(streams.heartbeat(self._host), depth=2)
        self._setpoints = bus.subscriber(streams.sent(device), depth=2)
        self._sent: JointCommand | None = None
        self._state: JointState | None = None
        self._status: SafetyStatus | None = None
        self.running: tuple[Any, Goal] | None = None
        self._action = _Action(
            node,
            FollowJointTrajectory,
            f"{device.name}/follow_joint_trajectory",
            execute_callback=lambda handle: None,
            handle_accepted_callback=self._accepted,
            cancel_callback=lambda handle: CancelResponse.ACCEPT,
        )

    def step(self) -> None:
        for sample in self._states.receive():
            self._state = sample
        for setpoint in self._setpoints.receive():
            self._sent = setpoint
        for heartbeat in self._heartbeats.receive():
            self._status = heartbeat
        if self.running is None:
            return
        handle, goal = self.running
        now = clock.now()
        state = self._state
        status = self._status
        if handle.is_cancel_requested:
            self.end(Outcome(goals.SUCCESSFUL, "Canceled."))
        elif not (state and status):
            if goal.elapsed(now) > 3 * clock.SECOND:
                self.end(Outcome(goals.OFF_PATH, f"{self._device.name} has sent no data."))
        elif outcome := goal.judge(state, status, now, self._sent):
            self.end(outcome)
        elif goal.desired is not None:
            handle.publish_feedback(self._feedback(goal, state))

    def end(self, outcome: Outcome, brake: bool = True) -> None:
        if self.running is None:
            return
        handle, _ = self.running
        self.running = None
        if brake and (outcome.code or handle.is_cancel_requested):
            # A refusal means that it has stopped, or is another's by now.
            request = self._request(Trajectory(stamp=0, name=(), points=[]))
            if self._operator.ask([self._host], request, TIMEOUT)[self._host] is None:
                unanswered = f"{self._device.name} did not answer, and may still be moving."
                outcome = Outcome(goals.OFF_PATH, f"{outcome.text} {unanswered}")
        self._action.conclude(handle, outcome)

    def _accepted(self, handle: Any) -> None:
        handle.execute()
        try:
            goal = self._start(handle.request)
        except Drop as drop:
            codes = {"bad_joints": goals.INVALID_JOINTS, "late": goals.OLD_STAMP}
            code = codes.get(drop.cause, goals.INVALID_GOAL)
            self._action.conclude(handle, Outcome(code, f"The goal was refused: {drop}."))
        except StationError as refusal:
            self._action.conclude(handle, Outcome(goals.INVALID_GOAL, str(refusal)))
        else:
            self.end(Outcome(goals.INVALID_GOAL, "A newer goal replaced it."), brake=False)
            self.running = handle, goal

    def _start(self, request: Any) -> Goal:
        if request.multi_dof_trajectory.points:
            raise Drop("bad_shape", "only joints with one axis can be moved")
        trajectory = self._converter.from_message(request.trajectory)
        trajectory.stamp = self._simulated.correct(trajectory.stamp)
        now = clock.now()
        age = now - trajectory.stamp
        if trajectory.stamp and age > _STAMP_TIMEOUT:
            raise Drop("late", f"its stamp is {age / clock.SECOND:.3f} s old; zero means now")
        time = request.goal_time_tolerance
        tolerances = Tolerances(
            path={each.name: each.position for each in request.path_tolerance},
            goal={each.name: each.position for each in request.goal_tolerance},
            seconds=time.sec + time.nanosec / clock.SECOND,
        )
        Goal(trajectory, tolerances, self._device, self._rules, now)  # checks it, before it moves
        self._operator.request(self._host, self._request(trajectory))
        return Goal(trajectory, tolerances, self._device, self._rules, clock.now())

    def _request(self, trajectory: Trajectory) -> dict[str, Any]:
        points = [
            (point.time, *map(_as_list, (point.position, point.velocity, point.acceleration)))
            for point in trajectory.points
        ]
        return {
            "action": "command",
            "device": self._device.name,
            "source": ACTION_SOURCE,
            "trajectory": {"stamp": trajectory.stamp, "name": trajectory.name, "points": points},
        }

    def _feedback(self, goal: Any, state: Any) -> Any:
        feedback = FollowJointTrajectory.Feedback(joint_names=list(self._device.joints))
        feedback.header.stamp = self._converter.time(state.stamp)
        for point, positions in (
            (feedback.desired, goal.desired),
            (feedback.actual, state.position),
            (feedback.error, goal.desired - state.position),
        ):
            point.positions = positions.tolist()
            time = point.time_from_start
            time.sec, time.nanosec = divmod(goal.elapsed(state.stamp), clock.SECOND)
        return feedback


def _as_list(values: Vector | None) -> list[float] | None:
    return None if values is None else values.tolist()


def serve(run: RunFolder) -> None:
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ending.set())
    plan = Plan.load(run.plan)
    with contextlib.ExitStack() as stack:
        run.join()
        stack.callback(run.leave)
        graph = Graph(plan.namespace)
        stack.callback(graph.close)
        node = graph.node("trajectory_server")
        polled = graph.node("trajectory_server_watch")
        simulated = SimulatedTime(polled, plan.time_offset)
        bus = SharedMemoryBus(run) if plan.transport == "shm" else RosBus(polled, plan.time_offset)
        stack.callback(bus.close)
        devices = [device for device in plan.station.actuated if device.kind != "legs"]
        servers = [
            Server(node, bus, device, plan, Operator.of(run), simulated) for device in devices
        ]
        executor = SingleThreadedExecutor(context=node.context)
        rate = Rate(_RATE)
        executor.add_node(node)
        while not ending.is_set():
            busy = any(server.running for server in servers)
            executor.spin_once(max(rate.deadline - clock.now(), 0) / clock.SECOND if busy else 0.1)
            if rate.due(clock.now()):
                for server in servers:
                    server.step()
        for server in servers:
            server.end(Outcome(goals.OFF_PATH, "The station is shutting down."))
        for _ in range(4 * len(servers)):  # for the results to go out
            executor.spin_once(0.005)


if __name__ == "__main__":
    serve(RunFolder(Path(sys.argv[1])))
