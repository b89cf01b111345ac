"""Loads an MJCF file, and mends the meshes and inertias that MuJoCo would refuse."""

from pathlib import Path

import mujoco
import numpy as np

from robot_io.errors import InputError
from robot_io.files.text import read_bytes
from robot_io.station.model.inertia import mended_moment
from robot_io.station.model.meshes import MAX_MESH_BYTES, as_solid, is_binary_stl, read_mesh
from robot_io.station.model.packages import Packages
from robot_io.station.model.repairs import Repairs


def load_mjcf(path: Path, text: str) -> mujoco.MjSpec:
    # MuJoCo goes by a file's ending and reads only UTF-8, so it is handed the decoded text.
    name = str(path.with_suffix(".xml"))
    with mujoco.MjVfs() as files:
        files[name] = text.encode()
        return mujoco.MjSpec.from_file(name, vfs=files)


def mend_mjcf(spec: mujoco.MjSpec, path: Path, packages: Packages, repairs: Repairs) -> None:
    """For a spec that does not compile as it is."""
    for mesh in spec.meshes:
        file = packages.file(mesh.file, path.parent / spec.meshdir) if mesh.file else None
        if file is None:
            continue
        if _is_native(file):
            mesh.file = str(file)
            continue
        try:
            solid = as_solid(list(read_mesh(file)))
        except ValueError as error:
            raise InputError(f"{path}: the mesh {file} can't be read: {error}.") from None
        mesh.name = mesh.name or Path(mesh.file).stem
        mesh.file = ""
        mesh.content_type = ""
        mesh.uservert = solid.vertices.ravel().tolist()
        mesh.userface = solid.faces.ravel().tolist()
    for body in spec.bodies:
        if not (body.explicitinertial and body.mass > 0):
            continue
        xx, yy, zz, xy, xz, yz = body.fullinertia
        is_full = not np.isnan(xx)
        tensor = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        moment = mended_moment(
            body.mass, tensor if is_full else np.diag(body.inertia), body.name, repairs
        )
        if moment is not None:
            body.fullinertia[0] = np.nan
            body.inertia = np.full(3, moment)


def _is_native(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix == ".stl":
        return is_binary_stl(read_bytes(file, MAX_MESH_BYTES))
    return suffix in (".obj", ".msh")
