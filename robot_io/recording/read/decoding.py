"""Turns the messages of our own bags back into samples."""

from typing import Any

from robot_io.errors import InputError
from robot_io.hal.samples import Depth, Image
from robot_io.recording.format import images
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.mcap_file import Message
from robot_io.transport.ros import cdr
from robot_io.transport.ros.messages import SAMPLE_TYPES, Converter, converter_for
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
        self._decoders: dict[str, Converter | images.Decoder] = {}

    def sample(self, message: Message) -> Any:
        """None for an image that can't be decoded."""
        decoder = self._decoders.get(message.topic) or self._add(message.topic)
        if isinstance(decoder, images.Decoder):
            frame: Any = decoder.decode(message.data)
            stamp = message.stamp - self.offset
            return frame and Image(stamp=stamp, sequence=message.sequence, image=frame)
        try:
            sample = decoder.from_message(cdr.deserialize(message.data, decoder.message_type))
        except (RuntimeError, ValueError, MemoryError):
            raise InputError(
                f"{self._bag.path}: a message of {message.topic} is damaged."
            ) from None
        sample.sequence = message.sequence
        return sample

    def _add(self, topic: str) -> Converter | images.Decoder:
        name = self._bag.channels[topic].type
        if name in images.TYPES and not is_depth(topic):
            self._decoders[topic] = images.Decoder(name)
        else:
            kind = Depth if is_depth(topic) else SAMPLE_TYPES[name]
            self._decoders[topic] = converter_for(Stream(topic, kind), self.offset)
        return self._decoders[topic]
