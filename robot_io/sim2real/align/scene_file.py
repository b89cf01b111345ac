"""The station's scene, and a copy of it with the fitted objects."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from robot_io.errors import InputError, suggest
from robot_io.files.paths import path_from
from robot_io.geometry.quaternions import wxyz
from robot_io.sim2real.align.objects import ObjectFit
from robot_io.sim2real.align.posed import Piece, PosedTwin, transform
from robot_io.station.model.robot import find_model, load_robot, quiet_mujoco
from robot_io.station.model.xacro_file import Arguments
from robot_io.station.resolve.files import read_station

_MOST_OBJECTS = 20


class SceneFile:
    """Only what this file holds, and names, can be fitted."""

    def __init__(self, station: Path, twin: PosedTwin) -> None:
        self._twin = twin
        document = read_station(station)[0]
        self._spec = mujoco.MjSpec()
        self._folder = station.parent
        if name := document.data.get("scene"):
            path = find_model(name, document, ("scene",))
            self._folder = path.parent
            arguments = Arguments(document.data.get("xacro_args") or {})
            with quiet_mujoco():
                self._spec = load_robot(path, arguments, not name.startswith("topic:")).spec
        self.geoms: dict[int, mujoco.MjsGeom] = {}
        """Those of the world and of the objects, by their index in the twin."""
        for geom in self._spec.worldbody.geoms:
            if geom.name:
                self.geoms[twin.model.geom(geom.name).id] = geom
        bodies = {body.name: body for body in self._spec.worldbody.bodies}
        self._pieces = {p.name: p for p in twin.pieces if p.body and p.name in bodies}
        for piece in self._pieces.values():
            self.geoms |= dict(zip(piece.geoms, bodies[piece.name].geoms, strict=True))

    def objects(self, names: Sequence[str]) -> list[Piece]:
        """By default the loose ones, since the collision filter relies on those that are fixed."""
        for name in names:
            if name not in self._pieces:
                problem = f'the scene has no rigid object "{name}". {suggest(name, self._pieces)}'
                raise InputError(f"--object: {problem}")
        chosen = [p for p in self._pieces.values() if (p.name in names if names else p.is_loose)]
        if len(chosen) > _MOST_OBJECTS:
            problem = f"there are {len(chosen)} objects, and the limit is {_MOST_OBJECTS}"
            raise InputError(f"--object: {problem}. Name those to fit.")
        return chosen

    def is_plain(self, geom: int) -> bool:
        """Whether it has one colour, and no texture."""
        model = self._twin.model
        material = model.geom_matid[geom]
        return bool(material < 0 or (model.mat_texid[material] < 0).all())

    def fitted(
        self, objects: Sequence[ObjectFit], colours: Mapping[int, np.ndarray], folder: Path
    ) -> str:
        """As MJCF, for a file in `folder`."""
        spec = self._spec
        for index, colour in colours.items():
            self.geoms[index].rgba[:3] = colour.round(3)
        with quiet_mujoco():
            for fit in objects:
                self._resize(fit)
                self._move(fit)
            spec.compile()
            # Its files are found from the new folder.
            meshes, textures = (
                (self._folder / d).resolve() for d in (spec.meshdir, spec.texturedir)
            )
            spec.modelfiledir = f"{folder.resolve()}/"
            if spec.meshes or spec.hfields or spec.skins:
                spec.meshdir = path_from(folder, meshes)
            if spec.textures:
                spec.texturedir = path_from(folder, textures)
            return str(spec.to_xml())

    def _resize(self, fit: ObjectFit) -> None:
        piece = fit.piece
        if not piece.sizes.size:
            return
        model = self._spec.compile()
        first = model.body(piece.name).geomadr[0]
        for at, index in enumerate(piece.geoms):
            geom = self.geoms[index]
            compiled = model.geom(first + at)
            geom.size = piece.geom_size(self._twin.model, index, fit.estimate)
            if not np.isnan(geom.fromto[0]):
                geom.fromto[0] = np.nan
                geom.pos = compiled.pos
                geom.quat = compiled.quat
            if len(piece.geoms) > 1:
                geom.pos = geom.pos * piece.stretch(fit.estimate)[0]

    def _move(self, fit: ObjectFit) -> None:
        piece = fit.piece
        body = self._spec.body(piece.name)
        # With no pose of its own, the body shows that of any <frame> around it.
        body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.pos = [0, 0, 0]
        body.quat = [1, 0, 0, 0]
        model = self._spec.compile()
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        own = data.body(piece.name)
        first = data.geom(model.body(piece.name).geomadr[0])
        target = piece.geom_pose(self._twin.home, piece.geoms[0], fit.estimate)
        frame = transform(own.xmat, own.xpos)
        pose = np.linalg.solve(frame, target) @ np.linalg.solve(
            transform(first.xmat, first.xpos), frame
        )
        body.pos = pose[:3, 3]
        body.quat = wxyz(Rotation.from_matrix(pose[:3, :3]).as_quat())
