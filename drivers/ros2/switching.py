"""Watches a controller through its controller manager, and activates it when asked."""

from typing import Any

from robot_io.hal import clock, suggest
from robot_io_drivers.ros2.options import Ros2Options
from robot_io_drivers.ros2.session import Session, interfaces

_SECONDS_TO_SWITCH = 3
_LONGEST_WAIT = 80_000_000


class Switch:
    """The state of one controller, as its controller manager reports it."""

    def __init__(self, session: Session, options: Ros2Options, joints: list[str]) -> None:
        self._services = interfaces("controller_manager_msgs.srv", "`controller_manager`")
        self._session = session
        self._joints = set(joints)
        self._manager = options.controller_manager
        self.name = options.controller.rpartition("/")[2]
        client = session.spun.create_client
        self._list = client(self._services.ListControllers, f"{self._manager}/list_controllers")
        self._switch = client(self._services.SwitchController, f"{self._manager}/switch_controller")
        self._silent = f"{self._manager} does not answer"
        self.problem = self._silent
        self.refusal = ""
        self.active = False
        self.wanted = False
        session.periodic.append(self._refresh)

    def activate(self) -> None:
        """It is tried once, and `wanted` is true until then.

        The robot is at rest, so its loop can wait a moment; a policy may then start at once.
        """
        self.wanted = True
        deadline = clock.now() + _LONGEST_WAIT
        self._session.hurry()
        while self.wanted and clock.now() < deadline:
            clock.sleep(0.002)

    def _refresh(self) -> None:
        wanted = self.wanted
        reply = self._session.call(self._list, self._services.ListControllers.Request())
        if reply is None:
            # While another controller starts, the manager is busy for seconds; the robot is not.
            if not self._list.service_is_ready():
                self.problem = self._silent
            return
        controllers = {controller.name: controller for controller in reply.controller}
        own = controllers.get(self.name)
        if own is None:
            hint = suggest(self.name, controllers)
            self.problem = f'{self._manager} has no controller "{self.name}". {hint} Or load it'
        elif own.state not in ("active", "inactive"):
            self.problem = f"{self.name} is {own.state}. Configure it"
        else:
            self.problem = ""
            self.active = own.state == "active"
        if wanted:
            if self.wanted and not (self.problem or self.active):
                self._replace([c.name for c in reply.controller if self._is_rival(c)])
            self.wanted = False

    def _is_rival(self, controller: Any) -> bool:
        """By joint, since hardware can't take two kinds of command for one."""
        claimed = {interface.rpartition("/")[0] for interface in controller.claimed_interfaces}
        return controller.state == "active" and bool(claimed & self._joints)

    def _replace(self, rivals: list[str]) -> None:
        request = self._services.SwitchController.Request(
            activate_controllers=[self.name], deactivate_controllers=rivals, activate_asap=True
        )
        request.strictness = request.STRICT
        request.timeout.sec = _SECONDS_TO_SWITCH
        reply = self._session.call(self._switch, request, _SECONDS_TO_SWITCH + 1)
        if reply and reply.ok:
            self.active = True
        else:
            why = getattr(reply, "message", "") or ("see its log" if reply else "it did not answer")
            self.refusal = f"{self._manager} did not activate {self.name}: {why}"
