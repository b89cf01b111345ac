"""Carries one device's commands through its guard to the driver, and publishes both ends."""

import math

import msgspec
import numpy as np

from robot_io.errors import StationError, suggest
from robot_io.hal.commands import ARRAYS, Command, JointCommand, ToolCommand, Trajectory, Waypoint
from robot_io.hal.driver import Driver, Setpoint
from robot_io.hal.samples import JointState
from robot_io.ipc.sockets import Message
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.device.sensing import Sensing, describe
from robot_io.safety.deadlines import Deadlines
from robot_io.safety.guard import Guard
from robot_io.safety.state import Fault
from robot_io.station.spec.station import Station
from robot_io.timing.clock import NEVER, SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Bus

_WRITE_TIMEOUT = SECOND // 10


class Actuation:
    def __init__(
        self, guard: Guard, sensing: Sensing, smooth: bool, bus: Bus, plan: Plan | None = None
    ) -> None:
        self.guard = guard
        self.device = guard.device
        self._sensing = sensing
        self._smooth = smooth
        # A smoothed device acts on its own tick, so it need not be woken.
        inputs = (streams.command(self.device), streams.trajectory(self.device))
        self._inputs = [bus.subscriber(stream, wakes=not smooth) for stream in inputs]
        self._requested = bus.publisher(streams.requested(self.device))
        self._sent = bus.publisher(streams.sent(self.device))
        self._deadlines = Deadlines(sensing.rate.period)
        self._tick = 0
        self._missed = 0
        self._failing_since: int | None = None
        self._unsent: Setpoint | str | None = None
        self._heard: list[tuple[JointCommand, str, int]] = []
        """With any refusal, and when. Published after the write, which must not wait for them."""
        self._on_path: JointCommand | None = None
        self._tooling = None
        if plan and self.device.kind == "arm":
            from robot_io.nodes.device.tooling import Tooling  # it brings in MuJoCo

            self._tooling = Tooling(guard, plan, bus)
            self._inputs.append(self._tooling.commands)

    @property
    def deadline(self) -> int:
        schedule = self.guard.schedule
        return NEVER if self._smooth or schedule is None else schedule.next_due

    @property
    def state(self) -> JointState | None:
        return self._sensing.health.latest  # type: ignore[return-value]

    def submit(self, command: Command, now: int, streamed: bool = False) -> str:
        refusal = self.guard.submit(command, now)
        if isinstance(command, JointCommand) and not command.release:
            if streamed:
                self._heard.append((command, refusal, now))
            else:
                self._echo(command, refusal, now)
        elif isinstance(command, ToolCommand) and self._tooling and not refusal:
            self._tooling.accepted(command, now)
        return refusal

    def relax(self, driver: Driver, now: int) -> None:
        """Switches the torque off. If the driver refuses, the device goes on holding."""
        try:
            driver.stop(self.device, "limp", now)
        except Exception as error:
            problem = f"{self.device.name}'s torque could not be switched off: {describe(error)}."
            raise StationError(problem) from None
        self._unsent = None
        self.guard.relax()
        self._publish_sent("limp", now)

    def follow_servo_laws(self, driver: Driver, station: Station) -> None:
        """Keeps the guard's idea of the servos up with what the driver has read from them."""
        device = self.device
        tracking = self.guard.tracking
        if device.kind != "arm" and self.guard.rules.tracking_error == math.inf:
            return
        told = driver.servo_laws(device)
        laws = told or device.servos
        is_simulated = any(c.simulated and device.name in c.devices for c in station.connections)
        tracking.is_confirmed = bool(told) or is_simulated
        if laws and tracking.servos is None:
            from robot_io.safety.soft_servos import SoftServos  # it brings in MuJoCo

            tracking.servos = SoftServos(station.model(), device, laws)
        elif laws and tracking.servos and laws != tracking.servos.laws:
            tracking.servos.obey(laws)

    def publish_tool_pose(self) -> None:
        if self._tooling and (state := self.state):
            self._tooling.publish_pose(state)

    def watch(self, now: int) -> None:
        for subscriber in self._inputs:
            for command in subscriber.receive():
                self.submit(command, now, streamed=True)
        rate = self._sensing.rate
        state = self.state
        if state and (rate.tick != self._tick or self.deadline <= now):
            if self._tooling:
                self._tooling.listen(state)
            self.guard.watch(state, now, rate.tick)
            if self._tooling:
                self._tooling.check()
        missed = rate.missed - self._missed
        self._missed = rate.missed
        if missed and (lateness := self._deadlines.note(missed, now)) and self.guard.schedule:
            reason = (
                f"{self.device.name}: its loop {lateness}. Lower its rate, or free the computer."
            )
            self.guard.faults.append(Fault("missed_deadlines", reason))

    def drive(self, driver: Driver, now: int) -> None:
        written = self._write(driver, now)
        for heard in self._heard:
            self._echo(*heard)
        self._heard.clear()
        if self._on_path:
            self._requested.publish(self._on_path)
            self._on_path = None
        if written is not None:
            self._publish_sent(written, now)

    def _write(self, driver: Driver, now: int) -> Setpoint | str | None:
        tick = self._sensing.rate.tick
        state = self.state
        guard = self.guard
        ticked = tick != self._tick
        self._tick = tick
        if (
            ticked
            and guard.schedule
            and guard.schedule.on_path
            and (target := guard.schedule.target)
        ):
            self._on_path = JointCommand(
                stamp=now, name=self.device.joints, position=target.position, source=target.source
            )
        output = guard.output(state, now, ticked) if state else None
        if output is None and ticked and isinstance(self._unsent, str):
            output = self._unsent  # type: ignore[assignment]  # a stop is tried until it gets through
        if output is None:
            return None
        try:
            if isinstance(output, Setpoint):
                driver.write(self.device, output, now)
            else:
                driver.stop(self.device, output, now)
        except Exception as error:  # a vendor's SDK can raise anything, and the loop must go on
            self._unsent = output
            self._failing_since = self._failing_since or now
            if now - self._failing_since >= _WRITE_TIMEOUT:
                reason = f"{self.device.name} can't be commanded: {describe(error)}."
                guard.faults.append(Fault("device_fault", reason, self.device.name))
            return None
        self._unsent = None
        self._failing_since = None
        return output

    def command_from(self, request: Message) -> Command:
        """A position given by joint name may leave joints out: those keep their goal."""
        if path := request.get("trajectory"):
            points = [Waypoint(t, np.array(q), dq and np.array(dq)) for t, q, dq in path["points"]]
            stamp = path["stamp"]
            names = tuple(path["name"])
            return Trajectory(stamp=stamp, name=names, points=points, source=request["source"])
        common = {key: request[key] for key in ("source", "period", "takeover", "release")}
        if tool := request.get("tool"):
            arrays = {k: np.array(v, float) for k, v in tool.items() if isinstance(v, list)}
            return ToolCommand(stamp=0, **common, **tool | arrays)
        joints = self.device.joints
        schedule = self.guard.schedule
        command = JointCommand(stamp=0, name=joints, **common)
        for name in ARRAYS:
            values = request.get(name)
            if isinstance(values, dict):
                for joint in sorted(values.keys() - set(joints)):
                    raise StationError(
                        f'{self.device.name} has no joint "{joint}". {suggest(joint, joints)}'
                    )
                if name in ("kp", "kd") and len(values) < len(joints):
                    raise StationError(f"{name}: give every joint a gain, or the rest would fall.")
                rest = [0.0] * len(joints)
                if name == "position":
                    goal = schedule.goal if schedule else None
                    rest = self.guard.position if goal is None else goal.tolist()
                values = [values.get(joint, kept) for joint, kept in zip(joints, rest, strict=True)]
            if values is not None:
                setattr(command, name, np.array(values, float))
        return command

    def _echo(self, command: JointCommand, refusal: str, now: int) -> None:
        stamp, mode = (now, "dropped") if refusal else (command.stamp or now, "")
        self._requested.publish(
            msgspec.structs.replace(command, stamp=stamp, mode=mode, received=now)
        )

    def _publish_sent(self, output: Setpoint | str, now: int) -> None:
        if isinstance(output, str):
            return self._sent.publish(JointCommand(stamp=now, name=self.device.joints, mode=output))
        sent = JointCommand(
            stamp=now,
            name=self.device.joints,
            position=output.position,
            velocity=output.velocity,
            effort=output.effort,
            kp=output.kp,
            kd=output.kd,
            source=output.source,
            mode=output.mode,
            filters=tuple(self.guard.interventions.filters),
        )
        return self._sent.publish(sent)
