"""A small video of a failed trial: a view of the simulated scene, beside the station's cameras."""

import contextlib
import copy
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import mujoco
import numpy as np
from PIL import Image as Pillow

from robot_io.errors import DeviceError, InputError
from robot_io.files.atomic import whole_file
from robot_io.recording.format.images import configure_h264
from robot_io.recording.read.frames import read_frames
from robot_io.runtime.launcher import say
from robot_io.sim.opengl import new_context
from robot_io.sim2real.evaluation.judge import World
from robot_io.sim2real.evaluation.trial_setup import VIDEOS, Bench, Trial

RATE = 10
WIDTH = 320
HEIGHT = 240
_MOST_CAMERAS = 3


class Film:
    """The simulator's state at each frame of the video. It is rendered only if the trial fails."""

    def __init__(self) -> None:
        self.model: mujoco.MjModel | None = None
        self.states: list[tuple[np.ndarray, ...]] = []

    def add(self, world: World, time: float) -> None:
        if self.model is None:
            self.model = copy.copy(world.model)
        if time * RATE >= len(self.states):
            data = world.data
            self.states.append((data.qpos.copy(), data.mocap_pos.copy(), data.mocap_quat.copy()))


def save_video(bench: Bench, trial: Trial, film: Film | None = None) -> str:
    """Of a trial whose bag was kept. Returns its path in the folder, or nothing if it has none."""
    station = bench.plan.station
    cameras = [name for name, device in station.devices.items() if device.kind == "camera"]
    views = []
    if film and film.model:
        views.append(_overview(film.model, film.states, station.actuated[0].joints[0]))
    if cameras:
        views.append(_recorded(bench.bags / trial.name, cameras[:_MOST_CAMERAS]))
    name = f"{VIDEOS}/{trial.name}.mp4"
    images = (np.hstack(tiles) for tiles in zip(*views, strict=False))
    try:
        first = next(images, None)
        if first is None:
            return ""
        _encode(Path(bench.setup.out, name), itertools.chain([first], images), first.shape[1])
    except (DeviceError, InputError) as error:  # the trial's result must not be lost over it
        say(f"{trial.name} has no video: {error}")
        return ""
    finally:
        for view in views:
            view.close()
    return name


def _encode(path: Path, images: Iterator[np.ndarray], width: int) -> None:
    with whole_file(path) as draft, av.open(str(draft), "w") as container:
        stream: Any = container.add_stream("libx264", RATE)
        configure_h264(stream.codec_context, width, HEIGHT, preset="veryfast", crf="26")
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))


def _recorded(bag: Path, cameras: list[str]) -> Any:
    """Each frame's images, side by side. A camera that gave none is black."""
    for frame in read_frames(bag, RATE, cameras):
        strip = Pillow.new("RGB", (WIDTH * len(cameras), HEIGHT))
        for index, name in enumerate(cameras):
            if name in frame:
                image = Pillow.fromarray(frame[name].image)
                scale = min(WIDTH / image.width, HEIGHT / image.height)
                size = (math.ceil(image.width * scale), math.ceil(image.height * scale))
                strip.paste(image.resize(size), (WIDTH * index, 0))
        yield np.asarray(strip)


def _overview(model: mujoco.MjModel, states: list[tuple[np.ndarray, ...]], joint: str) -> Any:
    """From outside. It follows the robot that has this joint, if that has a floating base."""
    root = model.body_rootid[model.joint(joint).bodyid[0]]
    own = model.body_rootid[model.geom_bodyid] == root
    floats = (model.jnt_type[model.jnt_bodyid == root] == mujoco.mjtJoint.mjJNT_FREE).any()
    model.vis.global_.offwidth = WIDTH
    model.vis.global_.offheight = HEIGHT
    model.vis.global_.fovy = 45
    model.vis.quality.offsamples = 0
    data = mujoco.MjData(model)
    camera = mujoco.MjvCamera()
    camera.azimuth = 215
    camera.elevation = -30
    options = mujoco.MjvOption()
    options.sitegroup[:] = 0
    if not (model.geom_group[own] < 3).any():  # it has collision shapes alone
        options.geomgroup[3] = 1
    viewport = mujoco.MjrRect(0, 0, WIDTH, HEIGHT)
    with contextlib.ExitStack() as stack:
        stack.callback(new_context().free)
        context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        stack.callback(context.free)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        scene = mujoco.MjvScene(model, model.ngeom + 1000)
        scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        for index, state in enumerate(states):
            data.qpos, data.mocap_pos, data.mocap_quat = state
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_camlight(model, data)
            if floats or not index:
                camera.lookat[:] = data.subtree_com[root]
            if not index:
                reach = np.linalg.norm(data.geom_xpos[own] - camera.lookat, axis=1).max(initial=0.2)
                camera.distance = 4 * reach
            everything = mujoco.mjtCatBit.mjCAT_ALL
            mujoco.mjv_updateScene(model, data, options, None, camera, everything, scene)
            mujoco.mjr_render(viewport, scene, context)
            image = np.empty((HEIGHT, WIDTH, 3), np.uint8)
            mujoco.mjr_readPixels(image, None, viewport, context)
            yield image[::-1]
