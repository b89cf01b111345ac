"""One connection, or several of sensors: the drivers, their devices, and their safety."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from robot_io.errors import DeviceError, InputError, StationError
from robot_io.hal.commands import STARTING_SOURCE
from robot_io.hal.samples import JointState, Sample
from robot_io.hal.status import DeviceStatus, SafetyStatus
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.component import refuse_if
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.base.safety_node import SafetyNode
from robot_io.nodes.device.actuation import Actuation
from robot_io.nodes.device.opening import EMULATION_VARIABLE, OpenDriver
from robot_io.nodes.device.sensing import Sensing, describe
from robot_io.nodes.device.standby_line import STANDBY_VARIABLE, StandbyLine
from robot_io.safety.guard import Guard
from robot_io.safety.health import stale_after
from robot_io.safety.monitors import monitors_for
from robot_io.safety.state import Fault
from robot_io.station.spec.station import ConnectionPlan
from robot_io.timing.clock import SECOND
from robot_io.timing.priority import MOTION_PRIORITY, SENSOR_PRIORITY
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus

HOMING_TIME, BRAKING_TIME = 3 * SECOND, 8 * SECOND // 10
"""At exit. Together they leave time to close the bag within 5 s."""


class DeviceNode(SafetyNode):
    def __init__(
        self, connection: ConnectionPlan, plan: Plan, bus: Bus, clock: Callable[[], int]
    ) -> None:
        station = plan.station
        self._clock = clock
        connections = [c for c in station.connections if c.node == connection.node]
        is_real = {n: not (c.simulated or c.emulated) for c in connections for n in c.devices}
        # Joints are published last, so that a policy woken by them finds the rest there.
        devices = sorted((station.devices[name] for name in is_real), key=lambda d: d.actuated)
        self._is_urgent = any(is_real[d.name] and d.kind != "camera" for d in devices)
        rules = station.rules
        self._sensing = {
            d.name: Sensing(d, rules[d.name], bus, not is_real[d.name]) for d in devices
        }
        self._steering = {}
        if any(rules[d.name].steered for d in devices):
            from robot_io.safety.assembly import steering_for  # it brings in MuJoCo

            model = station.model()
            self._steering = {
                d.name: steering_for(d, station, model) for d in devices if rules[d.name].steered
            }
        self._actuation = {
            d.name: Actuation(
                Guard(d, rules[d.name], self._steering.get(d.name)),
                self._sensing[d.name],
                rules[d.name].smooth,
                bus,
                plan,
            )
            for d in devices
            if d.actuated
        }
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
        self._elsewhere = {
            device.name: self.listen(streams.measured_by(device)[0], depth=2)
            for device in station.actuated
            if self._steering and device.name not in self._sensing
        }
        self._timed: list[Rate | Actuation] = [self.beat, *self._actuation.values()]
        self._timed += [sensing.rate for sensing in self._sensing.values()]
        self._forces = [s for s in self._sensing.values() if s.device.kind == "force_torque"]
        self._hosts = plan.device_nodes
        self._was_estopped = False
        self._joint_states: dict[str, JointState] = {}
        standby = os.environ.get(STANDBY_VARIABLE)
        self._standby = StandbyLine(standby) if standby else None
        with contextlib.ExitStack() as stack:
            opened = [stack.enter_context(contextlib.closing(self._open(c))) for c in connections]
            self._closing = stack.pop_all()
        self._drivers = {d.name: o.driver for o in opened for d in o.driver.connection.devices}
        self._opened, self._driver = opened[0], opened[0].driver  # of whatever moves
        for actuation in self._actuation.values():
            actuation.follow_servo_laws(self._driver, station)

    @property
    def priority(self) -> int:
        return (MOTION_PRIORITY if self._actuation else SENSOR_PRIORITY) * self._is_urgent

    @property
    def missed_ticks(self) -> int:
        return max(sensing.rate.missed for sensing in self._sensing.values())

    @property
    def deadline(self) -> int:
        return min([part.deadline for part in self._timed])

    def sense(self, now: int) -> None:
        for name, sensing in self._sensing.items():
            if sensing.rate.due(now):
                for sample in sensing.read(self._drivers[name], now):
                    sensing.publish(sample, self._clock())
        for actuation in self._actuation.values():
            actuation.publish_tool_pose()
        for sensing in self._forces:
            sensing.catch_up(self.exiting_since is not None)

    def act(self, now: int) -> None:
        for name, sensing in self._sensing.items():
            for _ in range(len(sensing.unchecked)):
                self.safety.observe(name, sensing.unchecked.popleft(), now)
        if self._steering:
            self._tell_steering(now)
        for actuation in self._actuation.values():
            actuation.watch(now)
        if self.exiting_since and now - self.exiting_since > HOMING_TIME:
            self.safety.stop_guards(Fault("out_of_time", ""), now)
        if self._standby:
            self._tell_standby(self._standby, now)
        self.safety.check(now)
        is_estopped = self.safety.machine.state == "estopped"
        for actuation in self._actuation.values() if is_estopped and not self._was_estopped else ():
            with contextlib.suppress(Exception):  # an absent device is reported by its reads
                self._driver.interrupt(actuation.device)
        self._was_estopped = is_estopped
        for actuation in self._actuation.values():
            actuation.drive(self._driver, now)
            schedule = actuation.guard.schedule
            if schedule and schedule.target and schedule.target.source != STARTING_SOURCE:
                self._opened.unpin()

    def status(self, now: int, **details: object) -> SafetyStatus:
        devices = []
        warnings = []
        for name, sensing in self._sensing.items():
            problem = sensing.health.problem(now)
            device = DeviceStatus(
                name=name,
                problem=problem,
                frozen=sensing.health.is_frozen,
                rate=sensing.measured_rate(now),
                missed_ticks=sensing.rate.missed,
            )
            report = self._drivers[name].report(sensing.device)
            device.dropped = dict(report.lost)
            devices.append(device)
            warnings += [problem, report.warning and f"{name}: {report.warning}"]
            warnings.append(sensing.warning(now))
            if actuation := self._actuation.get(name):
                actuation.follow_servo_laws(self._driver, self.station)
                guard = actuation.guard
                device.dropped = device.dropped | guard.dropped
                device.last_drop = guard.last_drop
                warnings.append(guard.blocked)
                if guard.schedule:
                    device.owner = guard.schedule.ownership.owner
                    warnings.append(guard.schedule.takeover)
        interventions = [i for a in self._actuation.values() for i in a.guard.interventions.take()]
        return super().status(
            now,
            devices=tuple(devices),
            warnings=tuple(filter(None, warnings)),
            interventions=tuple(interventions),
        )

    def unready(self, now: int) -> str:
        problems = (sensing.health.problem(now) for sensing in self._sensing.values())
        return next(filter(None, problems), "") or super().unready(now) or self.unready_to_move(now)

    def unready_to_move(self, now: int) -> str:
        if self._standby and not self._standby.is_watched(now):
            return f"The standby of {self.name} is silent."
        for name in self._elsewhere:
            state = self._joint_states.get(name)
            last = self.safety.heard.get(self._hosts[name])
            if last and last.cause == "exit" and self.exiting_since:
                continue  # it has come to rest, and holds there
            if state is None or now - state.stamp > stale_after(self.station.devices[name]):
                return f"{name}'s joints are not being heard, so it can't be avoided."
        return ""

    def can_exit(self, now: int) -> bool:
        if not self._actuation:  # a monitored sensor keeps watch until the robot is still
            return self.outlasted((device.name for device in self.station.actuated), now)
        waited = now - (self.exiting_since or now)
        return not self.safety.moving or waited > HOMING_TIME + BRAKING_TIME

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

    def on_command(self, request: Message, now: int) -> None:
        actuation = self._actuation.get(request["device"])
        if actuation is None:
            raise StationError(f'{self.name} moves no device "{request["device"]}".')
        refuse_if(actuation.submit(actuation.command_from(request), now))

    def on_may_rest(self, request: Message, now: int) -> None:
        self.hear(now)
        refuse_if("The station is shutting down." if self.exiting_since else "")
        refuse_if(self.safety.refuses_rest(now) or self.unready_to_move(now))

    def on_rest(self, request: Message, now: int) -> None:
        self.on_may_rest(request, now)
        refuse_if(self.safety.go_to_rest(request["at"], now))

    def on_motion(self, request: Message, now: int) -> Message:
        refuse_if(self.safety.refuses_relax())
        return {"moving": self.safety.moving}

    def on_confirm_rest(self, request: Message, now: int) -> None:
        refuse_if(self.safety.distance_from_rest(now))

    def on_relax(self, request: Message, now: int) -> None:
        refuse_if(self.safety.refuses_relax())
        for actuation in self._actuation.values():
            actuation.relax(self._driver, now)
        self.safety.machine.end_rest("The torque is off.", now)

    def on_tare(self, request: Message, now: int) -> None:
        sensing = self._sensing.get(request["device"])
        if sensing is None:
            raise StationError(f'{self.name} reads no device "{request["device"]}".')
        refuse_if(sensing.health.problem(now))
        sensing.tare()

    def on_redraw(self, request: Message, now: int) -> None:
        """An episode starts, with imperfections of its own."""
        if redraw := getattr(self._driver, "redraw", None):
            redraw(request["episode"])

    def on_reset(self, request: Message, now: int) -> None:
        super().on_reset(request, now)
        for name, sensing in self._sensing.items():
            try:
                self._drivers[name].clear_fault(sensing.device)
            except Exception as error:
                raise StationError(
                    f"{name}'s fault could not be cleared: {describe(error)}."
                ) from None

    def _open(self, connection: ConnectionPlan) -> OpenDriver:
        emulation = Path(folder) if (folder := os.environ.get(EMULATION_VARIABLE)) else None
        try:
            return OpenDriver(
                connection, self.station, self._emit, emulation, self.plan.lockstep, self.plan.seed
            )
        except Exception as error:
            raise InputError(f"{', '.join(connection.devices)}: {describe(error)}.") from error

    def _emit(self, device: str, sample: Sample) -> None:
        sensing = self._sensing[device]
        sensing.publish(sample, self._clock())
        if sensing.unchecked:
            self.bus.wake()

    def _tell_standby(self, standby: StandbyLine, now: int) -> None:
        is_active = self.safety.machine.state == "active"
        standby.beat(is_active or self.safety.moving, now)
        if is_active and not standby.is_watched(now):
            self.safety.stop(Fault("silent_node", self.unready_to_move(now)), now)

    def _tell_steering(self, now: int) -> None:
        for name, subscriber in self._elsewhere.items():
            if states := subscriber.receive():
                self._joint_states[name] = states[-1]
        self._joint_states |= {name: a.state for name, a in self._actuation.items() if a.state}
        if self.safety.watching and (problem := self.unready_to_move(now)):
            self.safety.stop(Fault("stale_peer", problem), now)
        for steering in self._steering.values():
            for name, state in self._joint_states.items():
                steering.kinematics.tell(name, state, (now - state.stamp) / SECOND)
