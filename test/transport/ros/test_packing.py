"""The short way to a bag's bytes gives what rclpy gives."""

import numpy as np
import pytest

from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import CameraInfo, Imu, JointState, Wrench
from robot_io.hal.status import AlignedStream, SyncedFrame, ToolPose, Transform, Transforms
from robot_io.transport.ros import cdr
from robot_io.transport.ros.messages import converter_for
from robot_io.transport.ros.packing import PACKED, Packer
from robot_io.transport.streams import Stream


class Chance:
    """Texts and arrays of every length, so that each field meets each alignment."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def number(self, below=2**31):
        return int(self.random.integers(below))

    def stamp(self):
        return self.number(10**15) * self.number(2)

    def flag(self):
        return bool(self.number(2))

    def text(self):
        return "".join("aé_腕"[self.number(4)] for _ in range(self.number(9)))

    def several(self, make):
        return [make() for _ in range(self.number(4))]

    def vector(self, size):
        return self.random.normal(0, 9, 2 * size).astype(["f8", "f4", "i8"][self.number(3)])[::2]

    def sequences(self, *names):
        return {name: self.vector(self.number(4)) if self.flag() else None for name in names}

    def fields(self, kind):
        names = tuple(self.several(self.text))
        floats = self.random.normal(size=7).tolist()
        return {
            JointState: {"name": names, **self.sequences("position", "velocity", "effort")},
            JointCommand: {
                "name": names,
                **self.sequences("position", "velocity", "effort", "kp", "kd"),
                "source": self.text(),
                "mode": self.text(),
                "period": floats[0],
                "takeover": self.flag(),
                "release": self.flag(),
                "received": self.stamp(),
                "filters": tuple(self.several(self.text)),
            },
            Wrench: {"force": self.vector(3), "torque": self.vector(3)},
            ToolPose: {"position": self.vector(3), "orientation": self.vector(4)},
            Imu: {
                "orientation": self.vector(4),
                "angular_velocity": self.vector(3),
                "linear_acceleration": self.vector(3),
            },
            CameraInfo: {
                "width": self.number(),
                "height": self.number(),
                "intrinsics": self.vector(4),
                "distortion_model": self.text(),
                **self.sequences("distortion"),
            },
            SyncedFrame: {"index": self.number(), "streams": self.several(self.part)},
            Transforms: {
                "transforms": [Transform(n, self.text(), floats[:3], floats[3:]) for n in names]
            },
        }[kind]

    def part(self):
        return AlignedStream(
            topic=self.text(),
            stamp=self.stamp(),
            sequence=self.number(2**60),
            skew=self.random.normal(),
            stale=self.flag(),
            repeated=self.flag(),
            **self.sequences("values"),
        )


@pytest.mark.parametrize("kind", PACKED)
def test_a_packed_sample_is_the_message_that_rclpy_makes(kind):
    for seed in range(50):
        chance = Chance(seed)
        stream = Stream("t", kind, frame=chance.text())
        offset = chance.number(10**18)
        packer = Packer(stream.frame, offset)
        converter = converter_for(stream, offset)
        for _ in range(2):
            sample = kind(stamp=chance.stamp(), sequence=chance.number(), **chance.fields(kind))
            packed = packer.pack(sample)
            usual = cdr.serialize(converter.to_message(sample))
            assert type(packed) is bytes and len(packed) == len(usual)
            ours, theirs = (cdr.deserialize(d, converter.message_type) for d in (packed, usual))
            assert ours == theirs
