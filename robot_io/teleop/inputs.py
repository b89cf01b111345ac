"""All of a station's inputs: it reads them, and lets them drive."""

from collections.abc import Callable

from robot_io.geometry.vector import Vector
from robot_io.hal.samples import JointState, Joy
from robot_io.hal.status import ToolPose
from robot_io.safety.health import stale_after
from robot_io.station.spec.station import Station
from robot_io.station.spec.teleop import JOGS
from robot_io.teleop.command_publisher import CommandPublisher
from robot_io.teleop.controllers import RATE
from robot_io.teleop.hand_held import TIMEOUT, HandHeld
from robot_io.teleop.homing import Homing
from robot_io.teleop.jog import Jog
from robot_io.teleop.leader import LeaderController
from robot_io.teleop.xr.tracked_input import TrackedInput
from robot_io.timing.clock import SECOND
from robot_io.timing.rate import Rate
from robot_io.transport import streams
from robot_io.transport.bus import Bus, Publisher, Subscriber

_LONGEST_STEP = 0.05  # seconds; the rest of a stall is not made up for


class Inputs:
    """The leaders, the hand-held and tracked inputs, the jogs, and the move home."""

    def __init__(
        self, station: Station, publisher: CommandPublisher, bus: Bus, warn: Callable[[str], None]
    ) -> None:
        self.rate = Rate(RATE, early=0.3)  # its commands are in time for the devices' ticks
        self.jogs = {name: Jog(station, publisher, self._tool_position) for name in JOGS}
        self.homing = Homing(publisher, warn)
        self._tool_poses = {
            arm: bus.subscriber(streams.tool_pose(station.devices[arm]), depth=1)
            for arm in station.teleop.tools
        }
        self._tool_positions: dict[str, Vector] = {}
        self.leaders: dict[str, LeaderController] = {}
        self._station = station
        self._ticked = 0
        self._hand_held: dict[str, HandHeld] = {}
        self._readers: list[tuple[str, Subscriber, Publisher | None]] = []
        self._leader_samples: dict[str, JointState] = {}
        self._jogged = {name: bus.publisher(streams.teleop_input(name, Joy)) for name in JOGS}
        for name, rules in station.teleop.inputs.items():
            if rules.headset:
                continue
            timeout = TIMEOUT
            device = station.devices.get(name)
            if device:
                reader = bus.subscriber(streams.measured_by(device)[0], wakes=rules.leader)
                self._readers.append((name, reader, None))
                timeout = max(timeout, round((3 / device.rate + device.latency) * SECOND))
            if device and rules.leader:
                self.leaders[name] = LeaderController(device, rules.drives, publisher)
            else:
                self._hand_held[name] = HandHeld(name, rules, publisher, timeout)
            for topic, kind in ((rules.joy, Joy), (rules.pose, ToolPose)):
                if topic:
                    reader = bus.subscriber(streams.Stream(topic, kind, is_input=True))
                    copy = bus.publisher(streams.teleop_input(name, kind))
                    self._readers.append((name, reader, copy))
        self._tracked = {
            name: TrackedInput(name, station, publisher, bus, self._hand_held.get(headset.pedal))
            for name, headset in station.teleop.headsets.items()
        }

    def receive(self, now: int) -> list[tuple[str, str]]:
        """Returns each input and button that was pressed."""
        pressed = []
        for name, reader, copy in self._readers:
            for sample in reader.receive():
                if copy:  # another computer's clock is not to be trusted
                    sample.stamp = now
                    copy.publish(sample)
                if isinstance(sample, Joy):
                    pressed += [(name, use) for use in self._hand_held[name].receive_joy(sample)]
                elif isinstance(sample, ToolPose):
                    self._hand_held[name].receive_pose(sample)
                elif now - sample.stamp <= stale_after(self._station.devices[name]):
                    self._leader_samples[name] = sample
        for name, tracked in self._tracked.items():
            pressed += [(name, use) for use in tracked.receive(now)]
        return pressed

    def drive(self, leaders: bool, others: bool, now: int) -> None:
        """The flags say which may drive. The rest release their devices."""
        samples = self._leader_samples
        self._leader_samples = {}
        for name, leader in self.leaders.items():
            if not leaders or self._blocking_switch(leader.drives, now):
                leader.release()
            elif name in samples:
                leader.follow(samples[name], now)
        if not self.rate.due(now):
            return
        seconds = min((self.rate.tick - self._ticked) / SECOND, _LONGEST_STEP)
        self._ticked = self.rate.tick
        inputs: list[HandHeld | TrackedInput] = [*self._hand_held.values(), *self._tracked.values()]
        for held in inputs:
            if others and not self._blocking_switch(held.rules.drives, now):
                held.drive(seconds, now)
            else:
                held.release()
        for name, jog in self.jogs.items():
            if not others or self.switch_blocking_jog(jog.device, jog.space, now):
                jog.release()
            elif joy := jog.drive(seconds, now):
                self._jogged[name].publish(joy)
        if self.homing.is_moving and (not others or self.switch_blocking_home(now)):
            self.homing.cancel()
        self.homing.drive(seconds, now)

    def go_home(self, now: int) -> None:
        for jog in self.jogs.values():
            jog.release()
        self.homing.start(now)

    def lost_stop_buttons(self, now: int, due: int) -> list[str]:
        return [name for name, held in self._hand_held.items() if held.has_lost_its_stop(now, due)]

    def warnings(self, now: int) -> list[str]:
        """A device's own node tells of its silence."""
        found = [text for tracked in self._tracked.values() for text in tracked.warnings()]
        for name, held in self._hand_held.items():
            topics = " and ".join(filter(None, (held.rules.joy, held.rules.pose)))
            found += held.warnings()
            if topics and not held.controls.problem and not held.is_fresh(now - SECOND):
                found.append(f"{name} is silent: it needs ten messages a second on {topics}.")
        return found

    def switch_blocking_jog(self, device: str, space: str, now: int) -> str:
        tool = self._station.teleop.tools.get(device) if space != "joints" else None
        return self._blocking_switch((device, tool.gripper) if tool else (device,), now)

    def switch_blocking_home(self, now: int) -> str:
        return self._blocking_switch(self.homing.devices, now)

    def _tool_position(self, arm: str) -> Vector | None:
        for pose in self._tool_poses[arm].receive():
            self._tool_positions[arm] = pose.position
        return self._tool_positions.get(arm)

    def _blocking_switch(self, devices: tuple[str, ...], now: int) -> str:
        """The switch, if any, whose dead-man or clutch keeps one of these still."""
        for name, held in self._hand_held.items():
            guards = held.is_switch and held.rules.buttons.keys() & {"deadman", "clutch"}
            if guards and set(held.rules.drives) & set(devices) and not held.permits(now):
                return name
        return ""
