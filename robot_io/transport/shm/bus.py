"""Streams through iceoryx2 shared memory."""

import ctypes
from collections.abc import Callable
from typing import Any

import iceoryx2 as iox

from robot_io.hal.status import SafetyStatus
from robot_io.ipc.run_folder import RunFolder
from robot_io.timing import clock
from robot_io.timing.alarm import Alarm
from robot_io.transport.bus import Bus, Publisher, Subscriber
from robot_io.transport.shm.ports import (
    HALVES,
    MOST_PORTS,
    MOST_READERS,
    ImageReader,
    ImageWriter,
    Reader,
    Writer,
)
from robot_io.transport.streams import Stream

MOST_NODES = 80
_NO_SIGNAL_HANDLING = iox.SignalHandlingMode.Disabled  # or iceoryx2 takes over SIGINT and SIGTERM


def open_node(run: RunFolder) -> Any:
    iox.set_log_level(iox.LogLevel.Error)
    config = iox.config.default()
    config.global_cfg.prefix = iox.FileName.new(run.segment_prefix)
    config.global_cfg.root_path = iox.Path.new(str(run.path))
    builder = iox.NodeBuilder.new().config(config).signal_handling_mode(_NO_SIGNAL_HANDLING)
    return builder.create(iox.ServiceType.Ipc)


class SharedMemoryBus(Bus):
    """One process's ports into the streams of a run."""

    def __init__(self, run: RunFolder) -> None:
        self._node = open_node(run)
        self._waitset = (
            iox.WaitSetBuilder.new()
            .signal_handling_mode(_NO_SIGNAL_HANDLING)
            .create(iox.ServiceType.Ipc)
        )
        self._alarm = Alarm()
        self._descriptors = [
            iox.FileDescriptor.non_owning_new(fd) for fd in (self._alarm.timer, self._alarm.bell)
        ]
        self._guards = [self._waitset.attach_notification_fd(fd) for fd in self._descriptors]
        self._on_event: dict[Any, Callable[[], bool]] = {}
        self._fired: list[Any] = []
        self._wake_requested = False
        self._waking: dict[Subscriber, Any] = {}
        self._handle(self._guards[1], self._alarm.silence, lambda: self._wake_requested)

    def publisher(self, stream: Stream) -> Publisher:
        kind = ImageWriter if stream.is_image else Writer
        return kind(self._service(stream), self._events(stream), stream.size)

    def subscriber(
        self, stream: Stream, wakes: bool = False, depth: int | None = None
    ) -> Subscriber:
        kind = ImageReader if stream.is_image else Reader
        subscriber = kind(self._service(stream), stream, depth or stream.depth)
        if wakes:
            listener = self._events(stream).listener_builder().create()
            self._guards.append(self._waitset.attach_notification(listener))
            self._handle(self._guards[-1], listener.try_wait, subscriber.has_samples)
            self._waking[subscriber] = self._guards[-1]
        return subscriber

    def unsubscribe(self, subscriber: Subscriber) -> None:
        if guard := self._waking.pop(subscriber, None):
            del self._on_event[iox.WaitSetAttachmentId.from_guard(guard)]
            self._guards.remove(guard)
            guard.delete()
        if isinstance(subscriber, Reader):
            subscriber.close()

    def wait(self, deadline: int) -> None:
        """The last wake-up's events are cleared only now, so that no sample waited for that."""
        fired = self._fired
        self._fired = []
        missed = False
        for event in fired:
            if clear := self._on_event.get(event):
                missed |= clear()
        if not missed:
            self._alarm.set(deadline)
            try:
                self._fired = self._waitset.wait_and_process()[0]
            except iox.WaitSetRunError:  # a signal
                return
        self._wake_requested = False

    def wake(self) -> None:
        self._wake_requested = True
        self._alarm.ring()

    def close(self) -> None:
        for guard in self._guards:
            guard.delete()
        self._waitset.delete()
        self._on_event.clear()
        self._waking.clear()
        self._alarm.close()

    def _handle(
        self, guard: Any, silence: Callable[[], Any], is_pending: Callable[[], bool]
    ) -> None:
        def clear() -> bool:
            silence()
            return is_pending()

        self._on_event[iox.WaitSetAttachmentId.from_guard(guard)] = clear

    def _service(self, stream: Stream) -> Any:
        if stream.latched:
            publishers = MOST_NODES
        elif stream.is_input:
            publishers = 4
        else:
            publishers = 2
        return with_retries(
            lambda: (
                self._node.service_builder(iox.ServiceName.new(stream.topic))
                .publish_subscribe(iox.Slice[ctypes.c_uint8])
                .max_publishers(publishers * MOST_PORTS)
                .max_subscribers(MOST_NODES if stream.type is SafetyStatus else MOST_READERS)
                .max_nodes(MOST_NODES)
                .subscriber_max_buffer_size(stream.depth * (HALVES if stream.is_image else 1))
                .enable_safe_overflow(True)  # or a stopped reader would hang the writer
                .open_or_create()
            )
        )

    def _events(self, stream: Stream) -> Any:
        return with_retries(
            lambda: (
                self._node.service_builder(iox.ServiceName.new(stream.topic))
                .event()
                .max_nodes(MOST_NODES)
                .max_listeners(MOST_NODES)
                .max_notifiers(MOST_NODES)
                .open_or_create()
            )
        )


def with_retries(open_service: Callable[[], Any]) -> Any:
    """Opening fails now and then while another process is creating the same service."""
    for _ in range(40):
        try:
            return open_service()
        except (iox.PublishSubscribeOpenOrCreateError, iox.EventOpenOrCreateError):
            clock.sleep(0.05)
    return open_service()
