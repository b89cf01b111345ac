"""A webcam on a Unix socket. As Video4Linux does, it gives JPEGs with monotonic stamps."""

import contextlib
import json
import os
import socket
from fractions import Fraction
from typing import Any

import av

from robot_io.hal import Depth, Image, yield_to_control
from robot_io_drivers.common.camera_emulator import CameraEmulator

_MICROSECOND = Fraction(1, 1_000_000)


class _Reader:
    """One opening of the camera. The container is NUT, which keeps each stamp exactly."""

    def __init__(self, connection: socket.socket, emulator: "UvcEmulator") -> None:
        self.connection = connection
        self._unsent = bytearray()
        connection.settimeout(0.02)
        self._container = av.open(self, "w", "nut", container_options={"flush_packets": "1"})
        self._stream: Any = self._container.add_stream(
            "mjpeg", Fraction(emulator.device.rate).limit_denominator(1000)
        )
        self._stream.width, self._stream.height = emulator.device.size
        self._stream.pix_fmt = "yuvj422p"
        self._stream.time_base = _MICROSECOND
        self._stamp = 0

    def write(self, data: bytes) -> None:
        self._unsent += data

    def send(self, jpeg: bytes, stamp: int) -> None:
        if not self._unsent and stamp > self._stamp:  # a slow reader loses images
            packet = av.Packet(jpeg)
            self._stamp = stamp
            packet.stream = self._stream
            packet.time_base = _MICROSECOND
            packet.is_keyframe = True
            packet.pts = stamp // 1000
            packet.dts = packet.pts
            self._container.mux(packet)
        with contextlib.suppress(TimeoutError):
            while self._unsent:
                del self._unsent[: self.connection.send(self._unsent)]

    def close(self) -> None:
        self._container.close()
        self.connection.close()


class UvcEmulator(CameraEmulator):
    """Serves one reader at a time, and writes a camera_info file for the rendered lens."""

    def open(self) -> dict[str, Any]:
        yield_to_control()
        self._link = self.folder / f"{self.devices[0].name}.camera"
        self._index = 0
        self._reader: _Reader | None = None
        super().open()
        self._encoder: Any = av.CodecContext.create("mjpeg", "w")
        self._encoder.width, self._encoder.height = self.device.size
        self._encoder.pix_fmt = "yuvj422p"
        self._encoder.time_base = _MICROSECOND
        self._encoder.thread_count = 1
        self._encoder.options = {"qmin": "3", "qmax": "3", "huffman": "default"}
        self._to_yuv = av.video.reformatter.VideoReformatter()
        return {"port": str(self._link), "camera_info": self._write_camera_info()}

    def plug(self) -> None:
        """Under another index each time, as the kernel may."""
        self._node = self.folder / f"{os.getpid()}.video{self._index}"
        self._index += 1
        self._listener = socket.create_server(str(self._node), family=socket.AF_UNIX)
        self._listener.setblocking(False)
        self._link.symlink_to(self._node)

    def unplug(self) -> None:
        self._link.unlink()
        self._node.unlink()
        self._listener.close()
        self._drop_reader()

    def has_reader(self) -> bool:
        with contextlib.suppress(BlockingIOError):
            connection, _ = self._listener.accept()
            self._drop_reader()
            self._reader = _Reader(connection, self)
        return self._reader is not None

    def send(self, color: Image, depth: Depth | None, damaged: bool) -> None:
        frame = av.VideoFrame.from_ndarray(color.image, format="rgb24")
        frame = self._to_yuv.reformat(frame, format="yuvj422p")
        frame.pts = self.exposures
        frame.time_base = _MICROSECOND
        jpeg = bytes(self._encoder.encode(frame)[0])
        if damaged:  # as when USB packets are lost
            jpeg = jpeg[: len(jpeg) // 2] + jpeg[len(jpeg) * 3 // 4 :]
        try:
            if self._reader:
                self._reader.send(jpeg, color.stamp)
        except OSError:
            self._drop_reader()

    def _drop_reader(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None

    def _write_camera_info(self) -> str:
        """The user's own file describes another lens than the rendered one."""
        fx, fy, cx, cy = self.info.intrinsics.tolist()
        content = {
            "image_width": self.info.width,
            "image_height": self.info.height,
            "camera_matrix": {"data": [fx, 0, cx, 0, fy, cy, 0, 0, 1]},
            "distortion_coefficients": {"data": [0] * 5},
        }
        path = self.folder / f"{self.device.name}.camera_info.yaml"
        path.write_text(json.dumps(content))
        return str(path)
