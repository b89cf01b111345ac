"""Publishes what headsets track, stamped with its capture time on our clock."""

import math
from collections import deque

import numpy as np

from robot_io.hal.samples import Joy
from robot_io.hal.status import ToolPose, Transform, Transforms
from robot_io.nodes.console.xr.messages import JOINTS, ClockReply, Source, TrackingFrame, placement
from robot_io.station.spec.station import Station
from robot_io.station.spec.teleop import HeadsetRules
from robot_io.teleop.hand_held import TIMEOUT
from robot_io.timing.clock import NEVER, SECOND, nanoseconds
from robot_io.timing.peer_clock import PeerClock
from robot_io.transport import headset_streams
from robot_io.transport.bus import Bus, drain
from robot_io.transport.headset_streams import BUTTONS, SQUEEZE, STEADY, TRACKED

MOST_UNCERTAINTY = SECOND // 20
_UNSTEADY = TIMEOUT + SECOND // 20  # so that a reader sees either this, or a gap
_HANDOVER = SECOND  # of silence, after which another page may have an input
_MOST_WAITING = 512
_PINCH_CLOSED = 0.02  # metres between the tips
_PINCH_OPEN = 0.035
_THUMB_TIP = JOINTS.index("thumb-tip")
_INDEX_TIP = JOINTS.index("index-finger-tip")


class Page:
    """One connection from a headset or a phone, and its clock."""

    def __init__(self) -> None:
        self.clock = PeerClock()

    @property
    def is_synchronized(self) -> bool:
        return self.clock.known and self.clock.uncertainty <= MOST_UNCERTAINTY


class Receiver:
    """The server's thread puts messages in, and the node's thread publishes them."""

    def __init__(self, station: Station, bus: Bus) -> None:
        self.inputs = {
            name: InputPublisher(name, rules, bus)
            for name, rules in station.teleop.headsets.items()
        }
        self._wake = bus.wake
        self._waiting: deque[tuple[Page, TrackingFrame | ClockReply, int]] = deque(
            maxlen=_MOST_WAITING
        )

    def put(self, page: Page, message: TrackingFrame | ClockReply, arrival: int) -> None:
        self._waiting.append((page, message, arrival))
        self._wake()

    def publish(self) -> None:
        for page, message, arrival in drain(self._waiting):
            at = nanoseconds(message.at)
            if isinstance(message, ClockReply):
                page.clock.note(nanoseconds(message.sent), at, at, arrival)
                page.clock.advance(arrival)
            elif page.clock.known:
                captured = page.clock.to_local(at)
                is_timed = page.is_synchronized and captured <= arrival + MOST_UNCERTAINTY
                stamp = min(max(captured, 1), arrival)
                for publisher in self.inputs.values():
                    publisher.publish(page, message, stamp, is_timed)


class InputPublisher:
    """Publishes one side. The first page that tracks it keeps it, until that falls silent."""

    def __init__(self, name: str, rules: HeadsetRules, bus: Bus) -> None:
        self.page: Page | None = None
        self._rules = rules
        streams = headset_streams.tracked(name)
        self._head = bus.publisher(streams.head)
        self._pose = bus.publisher(streams.pose)
        self._fingers = bus.publisher(streams.fingers)
        self._joy = bus.publisher(streams.joy)
        self._origin: tuple[Page, int] | None = None
        self._stamp = 0
        self._seen_at = -NEVER
        self._steady_from = 0
        self._is_pinching = True

    def publish(self, page: Page, frame: TrackingFrame, stamp: int, is_timed: bool) -> None:
        is_left = self._rules.side == "left"
        source = frame.left if is_left else frame.right
        other = frame.right if is_left else frame.left
        if source and stamp - self._seen_at > _HANDOVER:
            self.page = page
        if page is not self.page or stamp <= self._stamp:
            return
        self._stamp = stamp
        if source:
            self._seen_at = stamp
        if self._origin != (page, frame.epoch) or not is_timed:
            self._origin = page, frame.epoch
            self._steady_from = stamp + _UNSTEADY
        source = source or Source()
        buttons = [*source.buttons, *[False] * BUTTONS][:BUTTONS]
        buttons[STEADY] = stamp >= self._steady_from
        buttons[TRACKED] = self._publish_poses(frame, source, stamp)
        if source.joints and not self._rules.pedal:
            squeeze = self._squeeze_of(other)
            buttons[SQUEEZE] = bool(squeeze)
            buttons[TRACKED] &= squeeze is not None
        axes = np.array([source.trigger])
        self._joy.publish(Joy(stamp=stamp, axes=axes, buttons=tuple(map(int, buttons))))

    def _publish_poses(self, frame: TrackingFrame, source: Source, stamp: int) -> bool:
        """Returns whether all are there. A bare hand does not stand in for a controller."""
        head = placement(frame.head)
        pose = placement(source.pose)
        joints = [joint for joint in map(placement, source.joints or ()) if joint]
        if source.joints and not (self._rules.fingertips and len(joints) == len(JOINTS)):
            return False
        for publisher, place in ((self._head, head), (self._pose, pose)):
            if place:
                publisher.publish(
                    ToolPose(stamp=stamp, position=place.position, orientation=place.orientation)
                )
        if joints:
            transforms = tuple(
                Transform("xr", name, tuple(position.tolist()), tuple(orientation.tolist()))
                for name, (position, orientation) in zip(JOINTS, joints, strict=True)
            )
            self._fingers.publish(Transforms(stamp=stamp, transforms=transforms))
        return bool(head and pose)

    def _squeeze_of(self, other: Source | None) -> bool | None:
        """A tracked hand's clutch is in the other hand. None if that can't be seen."""
        if other is None or other.pose is None:
            self._is_pinching = True  # so that it must be seen well open
            return None
        if not other.joints:
            return any(other.buttons[SQUEEZE : SQUEEZE + 1])
        gap = math.dist(other.joints[_THUMB_TIP][:3], other.joints[_INDEX_TIP][:3])
        self._is_pinching = gap < (_PINCH_OPEN if self._is_pinching else _PINCH_CLOSED)
        return self._is_pinching
