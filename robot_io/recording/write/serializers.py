"""Turns a topic's samples into the bytes of its messages."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from robot_io.recording.format import images
from robot_io.recording.format.layout import Topic
from robot_io.recording.format.metadata import LATCHED, Channel
from robot_io.timing.priority import yield_to_control
from robot_io.transport.ros import cdr
from robot_io.transport.ros.messages import converter_for
from robot_io.transport.ros.packing import PACKED, Packer

Serializer = Callable[[Any], bytes]


def channel_of(name: str, topic: Topic) -> Channel:
    stream = topic.stream
    if topic.image_format == "h264":
        return Channel(name, images.VIDEO, images.VIDEO_DEFINITION.encode())
    if topic.image_format == "jpeg" or stream.ros_type:
        kind = cdr.message_class(stream.ros_type or images.JPEG)
    else:
        kind = converter_for(stream, 0).message_type
    qos = LATCHED if stream.latched else ""
    return Channel(name, cdr.type_name(kind), cdr.definition(kind).encode(), qos)


class Serializers(contextlib.ExitStack):
    """Each camera's encoder has a thread, so that together they can use more than one core."""

    def __init__(self, topics: Mapping[str, Topic], offset: int) -> None:
        super().__init__()
        self._serializers = {name: serializer_for(topic, offset) for name, topic in topics.items()}
        self._threads = {
            name: self.enter_context(ThreadPoolExecutor(1, initializer=_yield_after_drawing))
            for name, topic in topics.items()
            if topic.image_format != "raw"
        }

    def each(self, items: Sequence[tuple]) -> Iterator[bytes]:
        """In their order. An item starts with its topic and its sample."""
        serializers = self._serializers
        threads = self._threads
        encoding = {}
        with contextlib.suppress(RuntimeError):  # at exit, Python's pools take no more work
            for index, (topic, sample, *_) in enumerate(items):
                if topic in threads:
                    encoding[index] = threads[topic].submit(serializers[topic], sample)
        for index, item in enumerate(items):
            yield encoding[index].result() if index in encoding else serializers[item[0]](item[1])


def _yield_after_drawing() -> None:
    """By fewer steps than drawing does: an image that is not encoded in time is lost."""
    yield_to_control(5)


def serializer_for(topic: Topic, offset: int) -> Serializer:
    stream = topic.stream
    if stream.ros_type:
        return lambda sample: sample.data
    if stream.type in PACKED:
        return Packer(stream.frame, offset).pack
    if topic.image_format == "raw":
        converter = converter_for(stream, offset)
        return lambda sample: cdr.serialize(converter.to_message(sample))
    kind = images.VIDEO if topic.image_format == "h264" else images.JPEG
    encoder = images.Encoder(topic.image_format, *topic.size, stream.rate)
    return lambda sample: images.pack(
        kind, sample.stamp + offset, stream.frame, encoder.encode(sample.image)
    )
