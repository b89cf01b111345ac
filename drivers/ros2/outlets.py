"""Sends commands to each kind of controller: only positions, since those end by themselves."""

import math
from abc import ABC, abstractmethod
from typing import Any

from rcl_interfaces.msg import ParameterValue
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionClient, get_action_names_and_types
from rclpy.event_handler import PublisherEventCallbacks
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robot_io.hal import clock
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.session import Session, interfaces

_GOAL_PERIOD = 0.05


class Outlet(ABC):
    """The topic or action on which one controller takes commands."""

    def __init__(
        self,
        session: Session,
        options: Ros2Options,
        joints: list[str],
        period: float,
        effort: float = math.inf,
    ) -> None:
        """`joints` are the robot's own names, in the order that `send` is given positions.

        `effort` is the first one's limit, in the robot's own units.
        """
        self._session = session
        self._options = options
        self._effort_limit = effort
        service = f"{options.controller}/get_parameters"
        self._parameters = session.spun.create_client(GetParameters, service)
        self._joints = joints
        self._period = period
        self._absent = f"no controller listens on {options.command}. Load it, or correct `command`"
        self.problem = self._absent
        """Why it can't be commanded. The session's thread keeps it true."""
        self.refusal = ""
        self._start()
        session.periodic.append(self._discover)

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _discover(self) -> None: ...

    @abstractmethod
    def send(self, positions: list[float]) -> None: ...

    @abstractmethod
    def withdraw(self) -> None:
        """Discards the commands that have not been delivered."""

    def flush(self) -> None:  # noqa: B027 - optional
        """Waits for the last command to go out, before closing."""

    def _ask(self, name: str) -> Any:
        """A parameter of the controller's, which is unset if it has none. None if it is silent.

        One at a time, since a node that lacks one of several tells none.
        """
        reply = self._session.call(self._parameters, GetParameters.Request(names=[name]))
        if reply is None:
            return None
        return reply.values[0] if reply.values else ParameterValue()


class _TopicOutlet(Outlet):
    """A controller that subscribes to its commands."""

    kind: Any

    def _start(self) -> None:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher = self._session.polled.create_publisher(
            self.kind, self._options.command, 1, event_callbacks=quiet
        )

    def _discover(self) -> None:
        node = self._session.spun
        controller = self._options.controller
        subscribers = node.get_subscriptions_info_by_topic(self._options.command)
        fitting = [
            subscriber
            for subscriber in subscribers
            if subscriber.topic_type.endswith(f"/{self.kind.__name__}")
            and not subscriber.node_name.startswith(("rosbag2", "_ros2cli"))  # they only watch
        ]
        if (
            subscribers
            and not fitting
            and not subscribers[0].topic_type.endswith(self.kind.__name__)
        ):
            self.problem = f"{controller} takes {subscribers[0].topic_type}. Check `interface`"
        elif fitting:
            self.problem = self._check({bytes(subscriber.endpoint_gid) for subscriber in fitting})
        else:
            self.problem = self._absent

    def _check(self, subscribers: set[bytes]) -> str:
        return ""

    def withdraw(self) -> None:
        self._session.polled.destroy_publisher(self._publisher)  # or DDS would keep trying
        _TopicOutlet._start(self)


class TrajectoryOutlet(_TopicOutlet):
    """The last position for now, and the new one a period ahead.

    Before its first point a controller starts from the measured position, which lags, so with
    one point each message would pull the robot back. The stamp is zero: now, on any clock.
    """

    kind = JointTrajectory

    def _start(self) -> None:
        super()._start()
        self._last: list[float] = []
        self._asked: set[bytes] = set()

    def send(self, positions: list[float]) -> None:
        start = JointTrajectoryPoint(positions=self._last or positions)
        end = JointTrajectoryPoint(positions=positions)
        ahead = end.time_from_start
        ahead.sec, ahead.nanosec = divmod(clock.nanoseconds(self._period), clock.SECOND)
        self._publisher.publish(JointTrajectory(joint_names=self._joints, points=[start, end]))
        self._last = positions

    def withdraw(self) -> None:
        super().withdraw()
        self._last = []

    def _check(self, subscribers: set[bytes]) -> str:
        """A message with other joints than the controller's is only logged."""
        if subscribers <= self._asked:
            return ""
        joints = self._ask("joints")
        if joints is None:
            return ""
        theirs = set(joints.string_array_value)
        fits = not theirs or theirs == set(self._joints)
        if theirs > set(self._joints):
            partial = self._ask("allow_partial_joints_goal")
            fits = bool(partial and partial.bool_value)
        if not fits:
            names = ", ".join(joints.string_array_value)
            return (
                f"{self._options.controller} has the joints {names}, not {', '.join(self._joints)}"
            )
        self._asked = subscribers
        return ""


class ForwardOutlet(_TopicOutlet):
    """Its messages have no names, so the controller is asked for its order, and never guessed."""

    kind = Float64MultiArray

    def _start(self) -> None:
        super()._start()
        self._order: list[int] = []
        self._asked: set[bytes] = set()

    def send(self, positions: list[float]) -> None:
        self._publisher.publish(Float64MultiArray(data=[positions[i] for i in self._order]))

    def _check(self, subscribers: set[bytes]) -> str:
        if subscribers <= self._asked:  # one that is loaded anew may have another order
            return ""
        controller = self._options.controller
        given = self._options.order
        joints = self._ask("joints")
        interface = self._ask("interface_name")
        if self.problem and not (joints and interface) and self._parameters.service_is_ready():
            return f"{controller} does not answer, so it may take velocities"
        order = list(joints.string_array_value) if joints else []
        if interface and interface.string_value not in ("", "position"):
            return f"{controller} takes {interface.string_value}, not position. Name another"
        if order and given and order != given:
            return f"{controller} has the joints {', '.join(order)}. Remove `order`"
        order = order or given or []
        if not order:
            return f"{controller} does not tell the order of its joints. List them as `order`"
        if sorted(order) != sorted(self._joints):
            return f"{controller} has the joints {', '.join(order)}, not {', '.join(self._joints)}"
        self._order = [self._joints.index(joint) for joint in order]
        self._asked = subscribers if joints and interface else set()
        return ""


class GripperOutlet(Outlet):
    """Each goal pre-empts the last. One that is aborted has only stalled, as a grasp does."""

    def _start(self) -> None:
        self._actions = interfaces("control_msgs.action", "a gripper action")
        self._client: Any = None
        self._own_effort: float | None = None
        """The controller's `max_effort`, once it has answered. Zero if it has none."""
        self._wanted: float | None = None
        self._sent: float | None = None
        self._session.spun.create_timer(_GOAL_PERIOD, self._send_goal)

    def send(self, positions: list[float]) -> None:
        self._wanted = positions[0]

    def withdraw(self) -> None:
        self._wanted = None
        self._sent = None

    def flush(self) -> None:
        deadline = clock.now() + clock.nanoseconds(4 * _GOAL_PERIOD)
        while self._wanted != self._sent and clock.now() < deadline:
            clock.sleep(0.01)

    def _discover(self) -> None:
        node = self._session.spun
        name = self._options.command
        if self._client is None:  # two types of action go by this one name
            for found in dict(get_action_names_and_types(node)).get(name, ()):
                if found.endswith("GripperCommand"):
                    self._kind = getattr(self._actions, found.rpartition("/")[2])
                    self._client = ActionClient(node, self._kind, name)
        if not (self._client and self._client.server_is_ready()):
            self.problem = self._absent
            self._own_effort = None
            return
        if self._own_effort is None and (value := self._ask("max_effort")):
            self._own_effort = value.double_value
        if self._kind is self._actions.GripperCommand and self._effort() == math.inf:
            self.problem = f"{name} needs an effort, and the joint has no limit. Add `max_effort`"
        else:
            self.problem = ""

    def _effort(self) -> float:
        """A controller that commands effort exerts no more than its goal allows."""
        return self._options.max_effort or min(self._own_effort or math.inf, self._effort_limit)

    def _send_goal(self) -> None:
        position = self._wanted
        if position in (None, self._sent) or self.problem:
            return
        goal = self._kind.Goal()
        effort = self._effort()
        if self._kind is self._actions.GripperCommand:
            goal.command.position = position
            goal.command.max_effort = effort
        else:
            goal.command.name = self._joints
            goal.command.position = [position]
            # With none it takes its own, which must not be raised unknowingly.
            is_known = self._options.max_effort or self._own_effort is not None
            goal.command.effort = [effort] if is_known and effort < math.inf else []
        self._client.send_goal_async(goal).add_done_callback(self._answered)
        self._sent = position

    def _answered(self, future: Any) -> None:
        if not future.result().accepted:
            self.refusal = f"{self._options.command} refused a goal"


OUTLETS: dict[str, type[Outlet]] = {
    "trajectory": TrajectoryOutlet,
    "forward": ForwardOutlet,
    "gripper": GripperOutlet,
}
