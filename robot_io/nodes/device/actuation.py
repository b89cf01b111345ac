"""Carries one device's commands through its guard to the driver, and publishes both ends."""

import math
from typing import TYPE_CHECKING

import msgspec

from robot_io.errors import StationError
from robot_io.hal.commands import Command, JointCommand, ToolCommand, Trajectory
from robot_io.hal.driver import Driver, Setpoint, Stop
from robot_io.hal.samples import JointState
from robot_io.nodes.base.plan import Plan
from robot_io.nodes.device.sensing import Sensing, describe
from robot_io.safety.delivery import Delivery
from robot_io.safety.guard import Guard
from robot_io.safety.ordering import CommandOrder
from robot_io.timing.clock import NEVER, SECOND
from robot_io.transport import streams
from robot_io.transport.bus import Bus

if TYPE_CHECKING:
    from robot_io.nodes.device.tooling import Tooling

_WARNING_TIME = 5 * SECOND


class Actuation:
    """The I/O around one `Guard`. At each step its node calls `watch`, and then `drive`."""

    def __init__(self, guard: Guard, sensing: Sensing, bus: Bus, plan: Plan) -> None:
        self.guard = guard
        self.device = guard.device
        self._station = plan.station
        self._health = sensing.health
        self._rate = sensing.rate
        self._smooth = guard.rules.smooth
        self._is_simulated = any(
            connection.simulated and self.device.name in connection.devices
            for connection in plan.station.connections
        )
        # A smoothed device acts on its own tick, so it need not be woken.
        inputs = (streams.command(self.device), streams.trajectory(self.device))
        self._inputs = [bus.subscriber(stream, wakes=not self._smooth) for stream in inputs]
        self._order = CommandOrder()
        self._requested = bus.publisher(streams.requested(self.device))
        self._sent = bus.publisher(streams.sent(self.device))
        self._delivery = Delivery(self.device.name)
        self._tick = 0
        self._missed = 0
        self._warning = ""
        self._warn_until = 0
        self._received: list[tuple[JointCommand, str, int]] = []
        """With any refusal, and when. Published after the write, which must not wait for them."""
        self.tooling: Tooling | None = None
        if self.device.kind == "arm":
            from robot_io.nodes.device import tooling  # it brings in MuJoCo

            self.tooling = tooling.Tooling(guard, plan, bus)
            self._inputs.append(self.tooling.commands)

    @property
    def deadline(self) -> int:
        schedule = self.guard.schedule
        return NEVER if self._smooth or schedule is None else schedule.next_due

    @property
    def state(self) -> JointState | None:
        return self._health.latest  # type: ignore[return-value]

    def submit(self, command: Command, now: int, streamed: bool = False) -> str:
        """Returns why it was dropped, or nothing."""
        refusal = self.guard.submit(command, now)
        if isinstance(command, JointCommand) and not command.release:
            if streamed:
                self._received.append((command, refusal, now))
            else:
                self._publish_requested(command, refusal, now)
        elif isinstance(command, ToolCommand) and self.tooling and not refusal:
            self.tooling.accepted(command, now)
        elif isinstance(command, Trajectory) and streamed and refusal:
            # The first text stays, or a stream's refusals would each be printed.
            self._warning = self.warning(now) or refusal
            self._warn_until = now + _WARNING_TIME
        return refusal

    def warning(self, now: int) -> str:
        """Why a published trajectory was dropped lately, since its sender gets no reply."""
        return self._warning if now < self._warn_until else ""

    def switch_torque_off(self, driver: Driver, now: int) -> None:
        """If the driver refuses, the device goes on holding."""
        try:
            driver.stop(self.device, "limp", now)
        except Exception as error:
            problem = f"{self.device.name}'s torque could not be switched off: {describe(error)}."
            raise StationError(problem) from None
        self._delivery.succeeded()
        self.guard.note_limp()
        self._publish_sent("limp", now)

    def follow_servo_laws(self, driver: Driver) -> None:
        """Keeps the guard's idea of the servos up with what the driver has read from them."""
        device = self.device
        tracking = self.guard.tracking
        if device.kind != "arm" and self.guard.rules.tracking_error == math.inf:
            return
        told = driver.servo_laws(device)
        tracking.is_confirmed = bool(told) or self._is_simulated
        laws = told or device.servos
        if not laws:
            return
        if tracking.servos is None:
            from robot_io.safety.soft_servos import SoftServos  # it brings in MuJoCo

            tracking.servos = SoftServos(self._station.model(), device, laws)
        elif laws != tracking.servos.laws:
            tracking.servos.obey(laws)

    def publish_tool_pose(self) -> None:
        if self.tooling and (state := self.state):
            self.tooling.publish_pose(state)

    def watch(self, now: int) -> None:
        received = []
        for subscriber in self._inputs:
            received += subscriber.receive()
        if received:
            for command in self._order.merge(received):
                self.submit(command, now, streamed=True)
        rate = self._rate
        state = self.state
        if state and (rate.tick != self._tick or self.deadline <= now):
            if self.tooling:
                self.tooling.update_solver(state)
            self.guard.watch(state, now, rate.tick)
        if rate.missed != self._missed:
            self.guard.note_missed_ticks(rate.missed - self._missed, now)
            self._missed = rate.missed

    def drive(self, driver: Driver, now: int) -> None:
        ticked = self._rate.tick != self._tick
        self._tick = self._rate.tick
        schedule = self.guard.schedule
        on_path = schedule.target if ticked and schedule and schedule.on_path else None
        written = self._write(driver, now, ticked)
        for received in self._received:
            self._publish_requested(*received)
        self._received.clear()
        if on_path:
            joints = self.device.joints
            self._requested.publish(
                JointCommand(
                    stamp=now, name=joints, position=on_path.position, source=on_path.source
                )
            )
        if written is not None:
            self._publish_sent(written, now)

    def _write(self, driver: Driver, now: int, ticked: bool) -> Setpoint | Stop | None:
        """Returns what the driver has taken."""
        state = self.state
        output = self.guard.output(state, now, ticked) if state else None
        if output is None and ticked:
            output = self._delivery.unsent_stop
        if output is None:
            return None
        try:
            if isinstance(output, Setpoint):
                driver.write(self.device, output, now)
            else:
                driver.stop(self.device, output, now)
        except Exception as error:  # a vendor's SDK can raise anything, and the loop must go on
            if fault := self._delivery.failed(output, describe(error), now):
                self.guard.faults.append(fault)
            return None
        self._delivery.succeeded()
        return output

    def _publish_requested(self, command: JointCommand, refusal: str, now: int) -> None:
        stamp = now if refusal else command.stamp or now
        mode = "dropped" if refusal else ""
        self._requested.publish(
            msgspec.structs.replace(command, stamp=stamp, mode=mode, received=now)
        )

    def _publish_sent(self, output: Setpoint | Stop, now: int) -> None:
        if isinstance(output, str):
            sent = JointCommand(stamp=now, name=self.device.joints, mode=output)
        else:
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
        self._sent.publish(sent)
