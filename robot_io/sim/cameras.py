"""Renders cameras on a thread of their own, from copies of the world's state."""

import copy
import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import mujoco
import numpy as np

from robot_io.hal import CameraInfo, Connection, Depth, Device, DeviceError, Image, Sample
from robot_io.sim.opengl import new_context
from robot_io.timing.priority import yield_to_control

_WINDOW = 2.0  # seconds
_ENOUGH = 0.8
"""The share of images below which a camera warns."""


class Cameras:
    """The simulated cameras of one world, which share an OpenGL context."""

    def __init__(
        self, model: mujoco.MjModel, devices: Sequence[Device], connection: Connection
    ) -> None:
        self._world = model
        self._model = copy.copy(model)
        self._connection = connection
        self._model.vis.global_.offwidth = max(device.size[0] for device in devices)
        self._model.vis.global_.offheight = max(device.size[1] for device in devices)
        self._data = mujoco.MjData(self._model)
        self._thread = ThreadPoolExecutor(1, "render")
        self._frames: dict[str, Future] = {}
        self._drawn = {d.name: deque[bool](maxlen=math.ceil(_WINDOW * d.rate)) for d in devices}
        """Whether each of the latest images was drawn, or skipped since the last was not ready."""
        self._thread.submit(self._open).result()
        for device in devices:  # the first image takes ten times as long
            self._thread.submit(self._render, device, self._state(self._data), 0).result()

    def capture(self, device: Device, data: mujoco.MjData, stamp: int) -> list[Sample]:
        """In real time the images are emitted when ready, and a busy camera skips a frame."""
        if self._connection.lockstep:
            return self._thread.submit(self._render, device, self._state(data), stamp).result()
        previous = self._frames.get(device.name)
        is_free = previous is None or previous.done()
        self._drawn[device.name].append(is_free)
        if is_free:
            job = self._thread.submit(self._emit, device, self._state(data), stamp)
            self._frames[device.name] = job
            if previous and previous.exception():
                raise DeviceError(f"rendering failed: {previous.exception()}")
        return []

    def warning(self, device: Device) -> str:
        drawn = self._drawn.get(device.name)
        if not drawn or len(drawn) != drawn.maxlen or sum(drawn) >= _ENOUGH * len(drawn):
            return ""
        return f"drawing is behind, and skips some of its {device.rate:g} images a second"

    def close(self) -> None:
        self._thread.submit(self._free).result()
        self._thread.shutdown()

    def _state(self, data: mujoco.MjData) -> tuple[np.ndarray, ...]:
        """A copy of all that places the bodies. A fixed body can be moved between episodes."""
        fixed = (self._world.body_pos, self._world.body_quat)
        return tuple(part.copy() for part in (data.qpos, data.mocap_pos, data.mocap_quat, *fixed))

    def _open(self) -> None:
        if not self._connection.lockstep:
            yield_to_control()
        self._gl = new_context()
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(self._model, self._model.ngeom + 1000)
        self._options = mujoco.MjvOption()
        self._options.sitegroup[:] = 0
        robot = self._model.geom_bodyid > 0
        if not (self._model.geom_group[robot] < 3).any():  # it has collision shapes alone
            self._options.geomgroup[3] = 1

    def _free(self) -> None:
        self._context.free()
        self._gl.free()

    def _emit(self, device: Device, state: tuple[np.ndarray, ...], stamp: int) -> None:
        for sample in self._render(device, state, stamp):
            self._connection.emit(device.name, sample)

    def _render(self, device: Device, state: tuple[np.ndarray, ...], stamp: int) -> list[Sample]:
        model = self._model
        data = self._data
        width, height = device.size
        data.qpos, data.mocap_pos, data.mocap_quat, model.body_pos, model.body_quat = state
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        camera = mujoco.MjvCamera()
        camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        camera.fixedcamid = model.camera(device.frame).id
        mujoco.mjv_updateScene(
            model, data, self._options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene
        )
        viewport = mujoco.MjrRect(0, 0, width, height)
        colour = np.empty((height, width, 3), np.uint8)
        buffer = np.empty((height, width), np.float32) if device.depth else None
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(colour, buffer, viewport, self._context)
        focal = height / 2 / math.tan(math.radians(model.cam_fovy[camera.fixedcamid]) / 2)
        intrinsics = np.array([focal, focal, (width - 1) / 2, (height - 1) / 2])
        samples: list[Sample] = [
            CameraInfo(stamp=stamp, width=width, height=height, intrinsics=intrinsics)
        ]
        if buffer is not None:
            samples.append(Depth(stamp=stamp, depth=self._metres(buffer[::-1])))
        return [*samples, Image(stamp=stamp, image=colour[::-1].copy())]

    def _metres(self, buffer: np.ndarray) -> np.ndarray:
        extent = self._model.stat.extent
        planes = self._model.vis.map
        near = planes.znear * extent
        far = planes.zfar * extent
        metres = near / (1 - buffer.astype(np.float64) * (1 - near / far))
        return np.where(buffer < 1, metres, np.nan).astype(np.float32)
