"""Turns the messages of our own bags back into samples."""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import msgspec
import numpy as np

from robot_io.errors import InputError
from robot_io.hal.samples import Depth, Image
from robot_io.hal.status import SafetyStatus
from robot_io.recording.format import images
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.deserializer import Deserializer
from robot_io.recording.read.mcap_file import Message
from robot_io.transport.ros import cdr
from robot_io.transport.ros.messages import SAMPLE_TYPES, converter_for
from robot_io.transport.streams import Stream


def is_depth(topic: str) -> bool:
    return topic.endswith("/depth/image_raw") and topic.count("/") > 2


class Decoding:
    """Stamps come back on the run's own clock, so frames fall on the grid that they did then.

    An Image holds an `av.VideoFrame`, so that only the images which are used get converted.
    """

    def __init__(self, bag: Bag) -> None:
        bag.require_ours()
        self._bag = bag
        self.offset = bag.metadata["time_offset"]
        self._decoders: dict[str, Callable[[Message], Any]] = {}

    def sample(self, message: Message) -> Any:
        """None for an image that can't be decoded."""
        if message.topic not in self._decoders:
            self._decoders[message.topic] = self._decoder_for(message.topic)
        return self._decoders[message.topic](message)

    def _decoder_for(self, topic: str) -> Callable[[Message], Any]:
        channel = self._bag.channels[topic]
        if channel.type in images.TYPES and not is_depth(topic):
            return partial(self._image, images.Decoder(channel.type))
        kind = Depth if is_depth(topic) else SAMPLE_TYPES[channel.type]
        converter = converter_for(Stream(topic, kind), self.offset)
        message_type = converter.message_type
        stored = channel.definition.decode(errors="replace")
        is_current = _fields_in(stored) == _fields_in(cdr.definition(message_type))
        as_stored = None if is_current else Deserializer(channel, self._bag.path)
        lacks_frozen = kind is SafetyStatus and "frozen" not in _fields_in(stored)

        def decode(message: Message) -> Any:
            try:
                if as_stored:
                    ros_message = _upgraded(as_stored(message.data))
                else:
                    ros_message = cdr.deserialize(message.data, message_type)
                sample = converter.from_message(ros_message)
            except (RuntimeError, ValueError, MemoryError):
                raise InputError(f"{self._bag.path}: a message of {topic} is damaged.") from None
            sample.sequence = message.sequence
            return _with_frozen(sample) if lacks_frozen else sample

        return decode

    def _image(self, decoder: images.Decoder, message: Message) -> Image | None:
        frame: Any = decoder.decode(message.data)
        stamp = message.stamp - self.offset
        return frame and Image(stamp=stamp, sequence=message.sequence, image=frame)


def _fields_in(definition: str) -> list[str]:
    return re.sub(r"#.*", "", definition).split()


def _upgraded(stored: Any) -> Any:
    """A message of an earlier definition as today's. Fields that it lacks keep their defaults."""
    if isinstance(stored, list):
        return [_upgraded(item) for item in stored]
    if isinstance(stored, np.ndarray):
        return stored.tolist()
    if not is_dataclass(stored):
        return stored
    message = cdr.message_class(stored.__msgtype__)()  # type: ignore[union-attr]
    for field in fields(stored):
        if field.name in message.get_fields_and_field_types():
            setattr(message, field.name, _upgraded(getattr(stored, field.name)))
    return message


def _with_frozen(status: SafetyStatus) -> SafetyStatus:
    """Format 1 had no field for it, and stored only this sentence, whose words can't change now."""
    devices = []
    for device in status.devices:
        said = (text for text in status.warnings if f"{device.name} is frozen" in text)
        if warning := next(said, ""):
            device = msgspec.structs.replace(device, frozen=True, problem=warning)
        devices.append(device)
    status.devices = tuple(devices)
    return status
