"""Reads a whole bus once a tick, and keeps up with each servo's health."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle

from robot_io.hal import SECOND, DeviceError, clock
from robot_io_drivers.common.servo.bus import Motion, ServoBus
from robot_io_drivers.common.servo.joints import ServoJoint, ids_of
from robot_io_drivers.common.servo.tracking import JointTracker

_GAP = SECOND // 10
"""A silence this long is enough for a servo to restart unseen."""
_SNAPSHOT_PERIOD = SECOND // 10


class BusReader:
    """The latest motion of every servo on a bus. Between ticks it reads their tables in turn."""

    def __init__(self, bus: ServoBus, joints: Sequence[ServoJoint]) -> None:
        self._bus = bus
        self._joints = {servo: joint for joint in joints for servo in ids_of(joint)}
        self.ids = list(self._joints)
        absent = [servo for servo in self.ids if not self._read_snapshot(servo, tries=4)]
        if absent:
            raise DeviceError(self._absence(absent[0], len(absent) == len(self.ids)))
        self.trackers = {
            joint.name: JointTracker(joint, bus.snapshots[joint.id]) for joint in joints
        }
        self._models = {servo: bus.snapshots[servo].model for servo in self.ids}
        self._snapshot_order = cycle(
            [s for s, joint in self._joints.items() if joint.device.actuated]
        )
        self._any_actuated = any(joint.device.actuated for joint in joints)
        self._missed: Counter[int] = Counter()
        self.motions: dict[int, Motion] = {}
        self.stamp = 0
        self._tried_at = 0
        self._snapshot_at = 0
        self.received_at = dict.fromkeys(self.ids, clock.now())
        self.failure = ""
        """Why the port itself failed, if it did."""
        self._tick: int | None = None
        size = len(self.ids) * (bus.MOTION[1] + bus.OVERHEAD)
        self._wire_time = clock.nanoseconds(bus.link.seconds_for(size))

    def refresh(self, now: int) -> None:
        """Devices that share the bus, and tick together, share one read."""
        if now == self._tick:
            return
        self._tick = now
        began = clock.now()
        failing = self._tried_at and len(self.motions) < len(self.ids)
        self.motions = {}
        is_long_absent = began - min(self.received_at.values()) > _GAP
        if failing and is_long_absent and began - self._tried_at < _GAP:
            return  # waiting for an absent servo on every tick would starve the loop
        self._tried_at = began
        self.failure = ""
        try:
            self._read(began)
        except DeviceError as error:
            self.motions = {}
            self.failure = str(error)
        if self._missed or len(self.motions) < len(self.ids):
            absent = (servo for servo in self.ids if servo not in self.motions)
            self._missed = Counter({servo: self._missed[servo] + 1 for servo in absent})

    def invalidate(self, ids: Sequence[int]) -> None:
        """Makes the next read take these servos' tables and turns afresh."""
        self.received_at.update(dict.fromkeys(ids, clock.now() - _GAP))

    def silence_of(self, ids: Sequence[int]) -> str:
        """Why any of these servos is missing from the last read, or nothing.

        It names the first servo that was missed, since those after it may be waiting for it.
        """
        if all(servo in self.motions for servo in ids):
            return ""
        missed = [*self._missed] or self.ids
        return self.failure or self._absence(missed[0], len(missed) == len(self.ids))

    def _read(self, began: int) -> None:
        motions = self._bus.motions(self.ids)
        elapsed = clock.now() - began
        self.stamp = began + min(elapsed, self._wire_time) // 2
        for servo, motion in list(motions.items()):
            joint = self._joints[servo]
            last = self._bus.snapshots[servo]
            may_have_restarted = self._missed.get(servo, 0) > 1 and joint.device.actuated
            returned = may_have_restarted or began - self.received_at[servo] > _GAP
            has_new_alert = motion.alert and not (last.fault or last.warning)
            if (returned or has_new_alert) and not self._read_snapshot(servo):
                del motions[servo]
                continue
            if self._bus.snapshots[servo].model != self._models[servo]:
                raise DeviceError(f"{joint} is now another model. Is this the same robot?")
            if servo == joint.id:
                tracker = self.trackers[joint.name]
                tracker.snapshot = self._bus.snapshots[servo]
                if returned:
                    tracker.place(tracker.snapshot)
                tracker.follow(motion)
        self.received_at.update(dict.fromkeys(motions, clock.now()))
        self.motions = motions
        due = self._any_actuated and began - self._snapshot_at > _SNAPSHOT_PERIOD
        if due and len(motions) == len(self.ids):
            self._snapshot_at = began
            self._read_snapshot(next(self._snapshot_order))

    def _read_snapshot(self, servo: int, tries: int = 1) -> bool:
        return any(self._bus.read_snapshot(servo) for _ in range(tries))

    def _absence(self, first: int, are_all_absent: bool) -> str:
        link = self._bus.link
        if are_all_absent:
            return (
                f"no servo answers on {link.port} at {link.baud} baud. Check their power supply "
                "and first cable; `robot-io scan` finds servos at other rates"
            )
        before = [servo for servo in self.ids if servo < first]
        cable = f"the cable after servo {max(before)}" if before else "its cable"
        name = self._joints[first].name
        firmware = self._bus.firmware_advice()
        advice = f"{firmware}, or else check {cable}" if firmware else f"Check {cable}"
        return f"servo {first} ({name}) on {link.port} does not answer. {advice}"
