"""One connection, or several of sensors: the drivers, their devices, and their safety."""

import contextlib
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

import msgspec

from robot_io.errors import DeviceError, InputError, StationError
from robot_io.hal.commands import STARTING_SOURCE
from robot_io.hal.device import Device
from robot_io.hal.samples import Sample
from robot_io.hal.simulator import Simulator
from robot_io.hal.status import DeviceStatus, SafetyStatus
from robot_io.ipc import requests
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import refuse_if
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.base.safety_node import SafetyNode
from robot_io.nodes.device.actuation import Actuation
from robot_io.nodes.device.command_requests import command_from
from robot_io.nodes.device.leader_timing import read_early
from robot_io.nodes.device.objects import Objects
from robot_io.nodes.device.opening import OpenDriver, emulation_folder
from robot_io.nodes.device.sensing import Sensing, describe
from robot_io.nodes.device.standby_line import STANDBY_VARIABLE, StandbyLine
from robot_io.safety.guard import Guard
from robot_io.safety.interlocks import NeighbourInterlock, StandbyInterlock
from robot_io.safety.monitors import monitors_for
from robot_io.station.spec.station import ConnectionPlan, Station
from robot_io.timing.clock import SECOND
from robot_io.timing.priority import MOTION_PRIORITY, SENSOR_PRIORITY
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus

if TYPE_CHECKING:
    from robot_io.safety.barrier_qp import BarrierQP
    from robot_io.sim.scene import SceneEditor

_deadline_of = attrgetter("deadline")


class DeviceNode(SafetyNode):
    """At each tick it reads its devices, lets `safety` decide, and writes to them."""

    def __init__(
        self, connection: ConnectionPlan, plan: Plan, bus: Bus, clock: Callable[[], int]
    ) -> None:
        station = plan.station
        rules = station.rules
        self._clock = clock
        self._scene_seed = plan.seed
        connections = [c for c in station.connections if c.node == connection.node]
        is_real = {n: c.is_real for c in connections for n in c.devices}
        # Joints are published last, so that a policy woken by them finds the rest there.
        devices = sorted((station.devices[name] for name in is_real), key=lambda d: d.actuated)
        self._is_urgent = any(is_real[d.name] and d.kind != "camera" for d in devices)
        self._sensing = {
            d.name: Sensing(d, rules[d.name], bus, not is_real[d.name], read_early(d, station))
            for d in devices
        }
        self._barrier_qps = _barrier_qps(devices, station)
        self._actuation = {}
        for device in devices:
            if device.actuated:
                guard = Guard(device, rules[device.name], self._barrier_qps.get(device.name))
                self._actuation[device.name] = Actuation(
                    guard, self._sensing[device.name], bus, plan
                )
        needed = [d for d in devices if d.actuated or rules[d.name].monitored]
        super().__init__(
            connection.node,
            plan,
            bus,
            clock(),
            guards=[actuation.guard for actuation in self._actuation.values()],
            needed=[self._sensing[d.name].health for d in needed],
            monitors=[monitor for d in needed for monitor in monitors_for(d, rules[d.name])],
        )
        self._watch_neighbours()
        self._timed: list[Rate | Actuation] = [self.beat, *self._actuation.values()]
        self._timed += [sensing.rate for sensing in self._sensing.values()]
        self._forces = [s for s in self._sensing.values() if s.device.kind == "force_torque"]
        self._standby: StandbyLine | None = None
        if path := os.environ.get(STANDBY_VARIABLE):
            self._standby = StandbyLine(path)
            self.safety.standby = StandbyInterlock(self.name)
        self._open_drivers(connections)
        for actuation in self._actuation.values():
            actuation.follow_servo_laws(self._driver)
        self._objects = None
        if self.simulator and (plan.teleop or plan.console):
            self._objects = Objects(self.simulator, bus)

    @property
    def simulator(self) -> Simulator | None:
        """Its driver, if that is the simulator."""
        return self._driver if isinstance(self._driver, Simulator) else None

    @property
    def priority(self) -> int:
        if not self._is_urgent:
            return 0
        return MOTION_PRIORITY if self._actuation else SENSOR_PRIORITY

    @property
    def missed_ticks(self) -> int:
        return max(sensing.rate.missed for sensing in self._sensing.values())

    @property
    def deadline(self) -> int:
        return min(map(_deadline_of, self._timed))

    def sense(self, now: int) -> None:
        for name, sensing in self._sensing.items():
            if sensing.rate.due(now):
                for sample in sensing.read(self._drivers[name], now):
                    sensing.publish(sample, self._clock())
        if self.plan.lockstep:  # in real time, the write must not wait for it
            self._publish_tool_poses()
        for sensing in self._forces:
            sensing.catch_up(self.exiting_since is not None)

    def act(self, now: int) -> None:
        safety = self.safety
        for name, sensing in self._sensing.items():
            for _ in range(len(sensing.unchecked)):  # a driver's thread may be adding more
                safety.observe(name, sensing.unchecked.popleft(), now)
        if safety.neighbours:
            self._update_barriers(safety.neighbours, now)
        for actuation in self._actuation.values():
            actuation.watch(now)
        if self._standby and safety.standby:
            self._standby.beat(safety.driving, now)
            safety.standby.answered_at = self._standby.answered_at
        safety.check(now)
        if safety.take_interrupt():
            self._interrupt_drivers()
        for actuation in self._actuation.values():
            actuation.drive(self._driver, now)
        if self._opened.is_pinned and self._is_commanded():
            self._opened.unpin()
        if not self.plan.lockstep:
            self._publish_tool_poses()
        if self._objects:
            self._objects.publish(now)

    def status(self, now: int, **details: object) -> SafetyStatus:
        devices = []
        warnings = []
        interventions = []
        for name, sensing in self._sensing.items():
            report = self._drivers[name].report(sensing.device)
            device = DeviceStatus(
                name=name,
                problem=sensing.health.problem(now),
                frozen=sensing.health.is_frozen,
                rate=sensing.measured_rate(now),
                missed_ticks=sensing.rate.missed,
                dropped=dict(report.lost),
            )
            devices.append(device)
            warnings.append(device.problem)
            if report.warning:
                warnings.append(f"{name}: {report.warning}")
            warnings.append(sensing.warning(now))
            if actuation := self._actuation.get(name):
                self._keep_up(actuation)
                guard = actuation.guard
                device.dropped |= guard.dropped
                device.last_drop = guard.last_drop
                device.goal = guard.goals.status
                warnings.append(guard.goals.warning)
                warnings.append(actuation.warning(now))
                interventions += guard.interventions.take()
                if guard.schedule:
                    device.owner = guard.schedule.ownership.owner
                    warnings.append(guard.schedule.takeover)
        return super().status(
            now,
            devices=tuple(devices),
            warnings=tuple(filter(None, warnings)),
            interventions=tuple(interventions),
        )

    def unready(self, now: int) -> str:
        for sensing in self._sensing.values():
            if problem := sensing.health.problem(now):
                return problem
        return super().unready(now)

    def can_exit(self, now: int) -> bool:
        if not self._actuation:  # a monitored sensor keeps watch until the robot is still
            return self.have_ended((device.name for device in self.station.actuated), now)
        return self.safety.may_exit(now)

    def close(self, now: int) -> None:
        for actuation in self._actuation.values():
            if how := actuation.guard.let_go():
                with contextlib.suppress(Exception):  # the other devices must be stopped too
                    self._driver.stop(actuation.device, how, now)
        if self._standby:
            self._standby.leave()
        try:
            self._closing.close()
        except DeviceError as error:
            raise InputError(f"{', '.join(self._sensing)}: {describe(error)}.") from None

    def on_command(self, request: requests.Command, now: int) -> None:
        actuation = self._actuation_of(request.device)
        refuse_if(actuation.submit(command_from(request, actuation.guard), now))

    def on_goal(self, request: requests.ForDevice, now: int) -> Message:
        """Newer than the station's status, which waits for a heartbeat."""
        guard = self._actuation_of(request.device).guard
        return {
            "goal": msgspec.to_builtins(guard.goals.status),
            "owner": guard.schedule.ownership.owner if guard.schedule else "",
        }

    def on_may_rest(self, request: requests.Request, now: int) -> None:
        self.receive_heartbeats(now)
        refuse_if(self.safety.refuses_rest(now))

    def on_rest(self, request: requests.Act, now: int) -> None:
        self.on_may_rest(request, now)
        refuse_if(self.safety.go_to_rest(request.at, now))

    def on_may_let_go(self, request: requests.LetGo, now: int) -> Message:
        """The asker must wait for as long as the reply says `moving`."""
        refuse_if(self.safety.refuses_let_go())
        if request.at_rest and not self.safety.moving:
            refuse_if(self.safety.refuses_let_go_at_rest(now))
        return {"moving": self.safety.moving}

    def on_let_go(self, request: requests.Request, now: int) -> None:
        refuse_if(self.safety.refuses_let_go())
        for actuation in self._actuation.values():
            actuation.switch_torque_off(self._driver, now)
        self.safety.machine.end_relaxing(now)

    def on_tare(self, request: requests.ForDevice, now: int) -> None:
        sensing = self._sensing.get(request.device)
        if sensing is None:
            raise StationError(f'{self.name} reads no device "{request.device}".')
        refuse_if(sensing.health.problem(now))
        sensing.tare()

    def on_redraw(self, request: requests.Redraw, now: int) -> None:
        """An episode starts, with imperfections of its own."""
        if simulator := self.simulator:
            simulator.redraw(request.episode)

    def on_place(self, request: requests.Place, now: int) -> Message:
        if self._scene:
            self._scene.place(request.name, request.position, request.orientation)
        return {"simulated": bool(self._scene)}

    def on_reset_scene(self, request: requests.ResetScene, now: int) -> Message:
        if not self._scene:
            return {"simulated": False}
        self._scene_seed = self._scene_seed + 1 if request.seed is None else request.seed
        return {"simulated": True, "drawn": self._scene.reset(self._scene_seed)}

    def on_reset(self, request: requests.Act, now: int) -> None:
        super().on_reset(request, now)
        for name, sensing in self._sensing.items():
            try:
                self._drivers[name].clear_fault(sensing.device)
            except Exception as error:
                raise StationError(
                    f"{name}'s fault could not be cleared: {describe(error)}."
                ) from None

    @cached_property
    def _scene(self) -> "SceneEditor | None":
        simulator = self.simulator
        if not simulator:
            return None
        from robot_io.sim.scene import SceneEditor  # it brings in MuJoCo

        station = self.station
        joints = [joint for device in station.actuated for joint in device.joints]
        return SceneEditor(
            simulator.model, simulator.data, joints, station.model, station.imperfections
        )

    def _actuation_of(self, device: str) -> Actuation:
        if device not in self._actuation:
            raise StationError(f'{self.name} moves no device "{device}".')
        return self._actuation[device]

    def _watch_neighbours(self) -> None:
        """A device that avoids others needs the joints of those on other nodes."""
        if not self._barrier_qps:
            return
        others = [device for device in self.station.actuated if device.name not in self._sensing]
        nodes = self.plan.device_nodes
        self.safety.neighbours = NeighbourInterlock((d, nodes[d.name]) for d in others)
        self._neighbours = {
            device.name: self.subscribe(streams.measured_by(device)[0], depth=2)
            for device in others
        }

    def _open_drivers(self, connections: Sequence[ConnectionPlan]) -> None:
        with contextlib.ExitStack() as stack:
            opened = [stack.enter_context(contextlib.closing(self._open(c))) for c in connections]
            self._closing = stack.pop_all()
        self._drivers = {d.name: o.driver for o in opened for d in o.driver.connection.devices}
        self._opened = opened[0]  # only sensors share a node
        self._driver = self._opened.driver

    def _open(self, connection: ConnectionPlan) -> OpenDriver:
        plan = self.plan
        try:
            return OpenDriver(
                connection, self.station, self._emit, emulation_folder(), plan.lockstep, plan.seed
            )
        except Exception as error:
            raise InputError(f"{', '.join(connection.devices)}: {describe(error)}.") from error

    def _emit(self, device: str, sample: Sample) -> None:
        sensing = self._sensing[device]
        sensing.publish(sample, self._clock())
        if sensing.unchecked:
            self.bus.wake()

    def _keep_up(self, actuation: Actuation) -> None:
        """What need only be done at the heartbeat's rate."""
        actuation.follow_servo_laws(self._driver)
        if actuation.tooling:
            actuation.tooling.count_readers()

    def _publish_tool_poses(self) -> None:
        for actuation in self._actuation.values():
            actuation.publish_tool_pose()

    def _interrupt_drivers(self) -> None:
        for actuation in self._actuation.values():
            with contextlib.suppress(Exception):  # an absent device is reported by its reads
                self._driver.interrupt(actuation.device)

    def _is_commanded(self) -> bool:
        """By anything but the move to a policy's starting pose."""
        for actuation in self._actuation.values():
            schedule = actuation.guard.schedule
            if schedule and schedule.target and schedule.target.source != STARTING_SOURCE:
                return True
        return False

    def _update_barriers(self, neighbours: NeighbourInterlock, now: int) -> None:
        """Tells the filters where every device is."""
        states = neighbours.states
        for name, subscriber in self._neighbours.items():
            if received := subscriber.receive():
                states[name] = received[-1]
        for name, actuation in self._actuation.items():
            if state := actuation.state:
                states[name] = state
        for barrier_qp in self._barrier_qps.values():
            for name, state in states.items():
                barrier_qp.kinematics.tell(name, state, (now - state.stamp) / SECOND)


def _barrier_qps(devices: Sequence[Device], station: Station) -> dict[str, "BarrierQP"]:
    """For the devices that have a filter which needs the model's geometry."""
    steered = [device for device in devices if station.rules[device.name].steered]
    if not steered:
        return {}
    from robot_io.safety.assembly import steering_for  # it brings in MuJoCo

    model = station.model()
    return {device.name: steering_for(device, station, model) for device in steered}
