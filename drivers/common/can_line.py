"""The host's end of a CAN bus: valid frames, stamped on arrival, and reconnection."""

import contextlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field

from robot_io.hal import Device, DeviceError, Setpoint, clock, tap_can
from robot_io_drivers.common.fault_latch import FaultLatch

if TYPE_CHECKING:
    import can

Channel = Annotated[str, Field(pattern=r"^[\w.-]{1,15}$")]
"""A SocketCAN interface's name."""
SILENCE = clock.SECOND // 10
"""A device that sends nothing for this long is missing."""
_RETRY = clock.SECOND // 4
_MAX_REFUSED = 3  # setpoints; one or two may only mean that this process was held up
_MAX_FRAMES = 2000  # in one call, so that a flood can't hold the loop


class Frame(NamedTuple):
    """A CAN data frame, and when it arrived."""

    id: int
    data: bytes
    stamp: int


def require_arm_and_gripper(devices: Sequence[Device], max_rate: float) -> None:
    shape = sorted((device.kind, len(device.joints)) for device in devices)
    if shape not in ([("arm", 6)], [("arm", 6), ("gripper", 1)]):
        raise DeviceError("its bus has one arm of six joints, and at most one gripper of one joint")
    if any(joint.closed_at == "upper" for d in devices for joint in d.model_joints if joint.grips):
        raise DeviceError("it gives a finger's opening, so it must be closed at the lower end")
    if any(device.rate > max_rate for device in devices):
        raise DeviceError(f"its bus carries at most {max_rate:g} Hz. Lower `rate`")


class CanLine:
    """A CAN interface that never blocks, and that is opened again after it fails."""

    def __init__(self, channel: str, connect: Callable[[], Sequence["can.BusABC"]]) -> None:
        """`connect` opens the sockets. Frames are taken from the first."""
        import can

        self.channel = channel
        self._connect = connect
        self._can = can
        self.lost: Counter[str] = Counter()
        self._refused: Counter[FaultLatch] = Counter()
        self._buses: Sequence[can.BusABC] = ()
        self._tried_at = 0
        self._drained_at = 0
        self._problem = ""
        self._ensure_open()

    def receive(self) -> list[Frame]:
        """All that has come, without waiting. Only data frames of 8 bytes with 11-bit IDs."""
        self._ensure_open()
        began = clock.now()
        offset = clock.wall_offset()
        frames = []
        try:
            for _ in range(_MAX_FRAMES):
                message = self._buses[0].recv(0)
                if message is None:
                    break
                is_foreign = (
                    message.is_error_frame or message.is_remote_frame or message.is_extended_id
                )
                if is_foreign or len(message.data) != 8:
                    self.lost["bad_packets"] += 1
                    continue
                # The kernel stamps by the wall clock, which may have stepped since.
                stamp = clock.nanoseconds(message.timestamp) - offset
                stamp = min(max(stamp, self._drained_at), clock.now())
                frames.append(Frame(message.arbitration_id, bytes(message.data), stamp))
            for sender in self._buses[1:]:
                while sender.recv(0):  # it receives every frame too
                    pass
        except (self._can.CanError, OSError) as error:
            self.close()
            raise self._failure(error) from None
        self._drained_at = began
        return frames

    def send(self, identifier: int, data: bytes) -> None:
        """A frame that finds the queue full is counted, and shows as a missing reply."""
        self._ensure_open()
        message = self._can.Message(arbitration_id=identifier, data=data, is_extended_id=False)
        try:
            self._buses[0].send(message, 0)
        except (self._can.CanError, OSError):
            self.lost["unsent"] += 1

    def require_ready(self, absence: str, latch: FaultLatch, setpoint: Setpoint) -> None:
        """Raises DeviceError unless the device can take a setpoint.

        `absence` says why it is missing, if it is. A motion that was cut off latches a fault,
        since resuming it would be a jump.
        """
        is_moving = setpoint.velocity is not None and setpoint.velocity.any()
        if absence and is_moving:
            self._refused[latch] += 1
        else:
            self._refused[latch] = 0
        if self._refused[latch] > _MAX_REFUSED:
            latch.trip("it was cut off in a motion. Check its cables, and run `robot-io reset`")
        if absence or latch.fault:
            raise DeviceError(absence or latch.fault)

    def close(self) -> None:
        buses = self._buses
        self._buses = ()
        for bus in buses:
            with contextlib.suppress(self._can.CanError, OSError):
                bus.shutdown()

    def _ensure_open(self) -> None:
        if self._buses:
            return
        if clock.now() - self._tried_at < _RETRY:
            raise DeviceError(self._problem)
        self._tried_at = clock.now()
        self._drained_at = self._tried_at
        try:
            self._buses = self._connect()
            tap_can(self.channel, self._buses)
        except (self._can.CanError, OSError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> DeviceError:
        self._problem = (
            f"the CAN interface {self.channel} can't be used ({error}). Plug its adapter in, and "
            f"run: sudo ip link set {self.channel} up type can bitrate 1000000"
        )
        return DeviceError(self._problem)
