"""Draws the twin as a view's camera would see it, with the maker's meshes if there are any."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.nodes.console.meshes import Shape
from robot_io.sim.opengl import new_context
from robot_io.sim2real.align.lens import Pinhole
from robot_io.sim2real.align.posed import DRAWN_GROUPS, Estimate, Piece, PosedTwin, zoom_of
from robot_io.sim2real.align.views import View

_LARGEST = 1600  # pixels on a side
_NEAR = 0.004  # metres
_FAR = 50.0
_FLAG = mujoco.mjtRndFlag


class Render(NamedTuple):
    """An image of the twin."""

    pixels: np.ndarray
    """Colours; or each pixel's shape, where -1 is none."""
    nearness: np.ndarray
    """One over the depth. It is linear across a flat face."""


class Renderer:
    """A *shape* is one of the model's geoms, or after those, one of the maker's.

    `carriers` and `colours` have a row for each shape, and a last one for the background.
    """

    def __init__(self, twin: PosedTwin, makers: Mapping[int, Sequence[Shape]]) -> None:
        self.twin = twin
        model = copy.copy(twin.model)
        self._model = model
        self._makers = [shape for shapes in makers.values() for shape in shapes]
        self.carriers = np.array([*twin.carriers, *(shape.body for shape in self._makers), 0])
        own = model.geom_rgba.copy()
        has_material = (model.geom_matid >= 0) & (own == [0.5, 0.5, 0.5, 1]).all(1)
        own[has_material] = model.mat_rgba[model.geom_matid[has_material]]
        self.colours = np.array([*own, *(shape.colour for shape in self._makers), [-1] * 4])
        self.is_true = twin.is_robot & (np.isin(range(model.nbody), list(makers)) | (not makers))
        """For each body, whether it is the robot's, and is drawn in its true shape."""
        self._options = mujoco.MjvOption()
        self._options.sitegroup[:] = 0
        self._options.tendongroup[:] = 0
        if not (model.geom_group[twin.is_robot[model.geom_bodyid]] < DRAWN_GROUPS).any():
            self._options.geomgroup[DRAWN_GROUPS] = 1  # it has collision shapes alone
        self._drawn = self._options.geomgroup[model.geom_group.clip(0, 5)].astype(bool)
        self._drawn &= ~np.isin(model.geom_bodyid, list(makers)) & (own[:, 3] > 0)
        self._gl = new_context()
        self._context = _context_for(model)
        meshes = next((shape.mesh[0] for shape in self._makers if shape.mesh), model)
        self._makers_context = _context_for(meshes) if makers else None
        self._scene = mujoco.MjvScene(model, model.ngeom + len(self._makers) + 100)

    def close(self) -> None:
        for context in filter(None, (self._context, self._makers_context)):
            context.free()
        self._gl.free()

    def shapes(
        self, view: View, estimate: Estimate, pinhole: Pinhole, alone: Piece | None = None
    ) -> Render:
        """Which shape each pixel shows."""
        shown = np.isin(range(self._model.ngeom), alone.geoms) if alone else np.True_
        self._arrange(view, estimate, pinhole, shown)
        self._set_flags(_FLAG.mjRND_SEGMENT, _FLAG.mjRND_IDCOLOR)
        for geom in self._scene.geoms[: self._scene.ngeom]:
            geom.segid = geom.objid if geom.objtype == mujoco.mjtObj.mjOBJ_GEOM else -1
        colour, nearness = self._draw(pinhole, with_makers=not alone)
        return Render(colour[..., 0] + 256 * colour[..., 1].astype(np.int32) - 1, nearness)

    def image(self, view: View, estimate: Estimate, paint: Mapping[int, np.ndarray]) -> np.ndarray:
        """`paint` gives some geoms another colour."""
        self._model.geom_rgba = self.twin.model.geom_rgba
        for geom, colour in paint.items():
            self._model.geom_rgba[geom, :3] = colour
        self._arrange(view, estimate, view.lens.pinhole, np.True_)
        self._set_flags(_FLAG.mjRND_SKYBOX)
        return self._draw(view.lens.pinhole, with_makers=True).pixels

    def _set_flags(self, *flags: mujoco.mjtRndFlag) -> None:
        self._scene.flags[:] = 0
        for flag in (*flags, _FLAG.mjRND_CULL_FACE):
            self._scene.flags[flag] = 1

    def _arrange(
        self, view: View, estimate: Estimate, pinhole: Pinhole, shown: np.ndarray | np.bool_
    ) -> None:
        twin = self.twin
        model = self._model
        data = twin.data
        optical = twin.pose(view, estimate)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        for piece in twin.pieces:
            for geom in piece.geoms:
                pose = piece.geom_pose(twin.home, geom, estimate)
                data.geom_xpos[geom] = pose[:3, 3]
                data.geom_xmat[geom] = pose[:3, :3].ravel()
                model.geom_size[geom] = piece.geom_size(twin.model, geom, estimate)
        model.geom_group = np.where(self._drawn & shown, 0, 5)
        camera = mujoco.MjvCamera()
        camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        camera.fixedcamid = twin.cameras[view.camera]
        data.cam_xpos[camera.fixedcamid] = optical[:3, 3]
        data.cam_xmat[camera.fixedcamid] = (optical[:3, :3] * [1, -1, -1]).ravel()
        zoomed = pinhole._replace(focal=pinhole.focal * zoom_of(view.camera, estimate))
        model.cam_fovy[camera.fixedcamid] = math.degrees(zoomed.fovy)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, self._options, None, camera, everything, self._scene)

    def _draw(self, pinhole: Pinhole, with_makers: bool) -> Render:
        own = self._read(pinhole, self._context)
        if not (with_makers and self._makers_context):
            return own
        # A context holds one model's meshes, so the maker's are drawn apart and merged by depth.
        data = self.twin.data
        self._scene.ngeom = len(self._makers)
        for index, shape in enumerate(self._makers):
            geom = self._scene.geoms[index]
            link = data.xmat[shape.body].reshape(3, 3)
            mujoco.mjv_initGeom(
                geom,
                getattr(mujoco.mjtGeom, f"mjGEOM_{shape.type.upper()}"),
                np.array(shape.size),
                data.xpos[shape.body] + link @ shape.position,
                (link @ Rotation.from_quat(shape.orientation).as_matrix()).ravel(),
                np.array(shape.colour, np.float32),
            )
            geom.dataid = 2 * shape.mesh[1] if shape.mesh else -1  # odd ones are convex hulls
            geom.segid = self._model.ngeom + index
            geom.transparent = 0
        theirs = self._read(pinhole, self._makers_context)
        in_front = theirs.nearness > own.nearness
        pixels = np.where(in_front[..., None], theirs.pixels, own.pixels)
        return Render(pixels, np.maximum(own.nearness, theirs.nearness))

    def _read(self, pinhole: Pinhole, context: mujoco.MjrContext) -> Render:
        viewport = mujoco.MjrRect(0, 0, pinhole.width, pinhole.height)
        colour = np.empty((pinhole.height, pinhole.width, 3), np.uint8)
        buffer = np.empty((pinhole.height, pinhole.width), np.float32)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(viewport, self._scene, context)
        mujoco.mjr_readPixels(colour, buffer, viewport, context)
        return Render(colour[::-1], buffer[::-1] * (1 / _NEAR - 1 / _FAR) + 1 / _FAR)


def _context_for(model: mujoco.MjModel) -> mujoco.MjrContext:
    model.vis.global_.offwidth = _LARGEST
    model.vis.global_.offheight = _LARGEST
    model.vis.quality.offsamples = 0  # blended pixels would name no shape
    model.vis.quality.shadowsize = 0
    model.vis.map.znear = _NEAR / model.stat.extent
    model.vis.map.zfar = _FAR / model.stat.extent
    context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
    context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
    return context
