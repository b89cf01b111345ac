"""Reads mesh files of every common format into vertices and faces."""

import io
import logging
import re
import warnings
import xml.etree.ElementTree as ET
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robot_io.files.text import decode, read_bytes
from robot_io.station.model import xml_text

MAX_MESH_BYTES = 256 << 20
MOST_VISUAL_FACES = 20_000
"""Of one file. Every node and every bag carries the model, so finer visual meshes are coarsened."""
_MOST_SOLID_FACES = 200_000
_THINNEST = 1e-4  # metres
_LEAST_AREA = 1e-12  # square metres
_SUFFIXES = (".stl", ".obj", ".dae", ".ply", ".gltf", ".glb", ".off")
_SHAPE_TAGS = (
    *("asset", "unit", "library_geometries", "geometry", "mesh", "source", "float_array"),
    *("technique_common", "accessor", "param", "vertices", "input", "vcount", "p"),
    *("triangles", "tristrips", "trifans", "polylist", "polygons", "library_nodes", "node"),
    *("library_visual_scenes", "visual_scene", "matrix", "translate", "rotate", "scale"),
    *("instance_geometry", "instance_node", "scene", "instance_visual_scene"),
)
"""The elements of COLLADA that a shape needs."""
_STL_HEADER = 84
_STL_FACE = 50

Colour = tuple[float, ...]

logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # it logs each texture that it lacks


class Mesh(NamedTuple):
    """Triangles of one colour."""

    vertices: np.ndarray
    faces: np.ndarray
    colour: Colour | None = None
    """Red, green, blue and alpha, if the file has them."""

    def scaled(self, scale: np.ndarray) -> "Mesh":
        is_mirrored = np.prod(scale) < 0
        faces = self.faces[:, ::-1] if is_mirrored else self.faces
        return Mesh(self.vertices * scale, faces, self.colour)


def read_mesh(path: Path) -> tuple[Mesh, ...]:
    """One for each colour, in metres. Raises ValueError with the cause.

    As in RViz and MoveIt, a COLLADA file's unit counts, and its up axis does not turn it.
    """
    status = path.stat()
    return _read_cached(path, status.st_mtime_ns, status.st_size)


def is_binary_stl(data: bytes) -> bool:
    """Its first word does not tell: many binary files start with "solid" too."""
    count = int.from_bytes(data[80:_STL_HEADER], "little")
    return count > 0 and len(data) >= _STL_HEADER + _STL_FACE * count


def as_solid(parts: list[Mesh]) -> Mesh:
    """One mesh that has a volume, as MuJoCo needs to take its convex hull."""
    mesh = _joined(parts)
    centred = mesh.vertices - mesh.vertices.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1].T
    thin = axes[np.ptp(centred @ axes.T, axis=0) < _THINNEST]
    if not len(thin) and 4 <= len(mesh.faces) <= _MOST_SOLID_FACES:
        return mesh
    import trimesh

    points = mesh.vertices
    for axis in thin:
        points = np.vstack([points - axis * _THINNEST / 2, points + axis * _THINNEST / 2])
    hull = trimesh.convex.convex_hull(points)
    return Mesh(np.asarray(hull.vertices), np.asarray(hull.faces))


def as_visual(parts: list[Mesh]) -> list[Mesh]:
    """Those that MuJoCo can draw, with neighbouring vertices merged if there are too many."""
    cell = np.ptp(np.vstack([part.vertices for part in parts]), axis=0).max() / 300
    while cell and sum(len(part.faces) for part in parts) > MOST_VISUAL_FACES:
        parts = [_welded(part, cell) for part in parts if len(part.faces)]
        cell *= 1.5
    return [part for part in parts if len(part.vertices) >= 4 and _area(part) > _LEAST_AREA]


def _area(mesh: Mesh) -> float:
    first, second, third = np.moveaxis(mesh.vertices[mesh.faces], 1, 0)
    return float(np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2)


@lru_cache(maxsize=128)
def _read_cached(path: Path, modified: int, size: int) -> tuple[Mesh, ...]:
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise ValueError(f"its format is none of {', '.join(_SUFFIXES)}")
    data = read_bytes(path, MAX_MESH_BYTES)
    if data.startswith(b"version https://git-lfs"):
        raise ValueError("it is only a pointer, so run `git lfs pull`")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parts = _read_collada(data) if suffix == ".dae" else _read_other(data, path)
            parts = [part for part in parts if len(part.faces)]
            colours = dict.fromkeys(part.colour for part in parts)
            merged = [_joined([p for p in parts if p.colour == colour]) for colour in colours]
    except Exception as error:  # the readers' errors share no base class
        raise ValueError(f"it is damaged ({' '.join(str(error).split())[:100]})") from None
    if not all(np.isfinite(mesh.vertices).all() for mesh in merged):
        raise ValueError("it has vertices that are not numbers")
    welded = [_welded(mesh, 0) for mesh in merged]
    if not any(len(mesh.faces) for mesh in welded):
        raise ValueError("it has no triangles")
    return tuple(mesh for mesh in welded if len(mesh.faces))


def _read_other(data: bytes, path: Path) -> list[Mesh]:
    import trimesh

    suffix = path.suffix.lower()
    if suffix == ".stl":
        data = _with_face_count(data)
    if suffix == ".stl" and is_binary_stl(data):
        data = data[: _STL_HEADER + _STL_FACE * int.from_bytes(data[80:_STL_HEADER], "little")]
    elif suffix != ".glb" and b"format binary" not in data[:200]:
        data = "\n".join(decode(data).text.splitlines()).encode() + b"\n"
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    scene: Any = trimesh.load_scene(io.BytesIO(data), suffix[1:], resolver, process=False)
    parts = []
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        geometry = scene.geometry[name]
        if isinstance(geometry, trimesh.Trimesh):
            mesh = Mesh(np.asarray(geometry.vertices), np.asarray(geometry.faces))
            parts.append(_placed(mesh, matrix)._replace(colour=_colour_of(geometry.visual)))
    return parts


def _with_face_count(stl: bytes) -> bytes:
    """Some exporters write a binary file as a stream, and leave its count at zero."""
    if stl[80:_STL_HEADER] != bytes(4):
        return stl
    count = (len(stl) - _STL_HEADER) // _STL_FACE
    return stl[:80] + count.to_bytes(4, "little") + stl[_STL_HEADER:]


def _colour_of(visual: Any) -> Colour | None:
    """A texture has no one colour, so the URDF's is used."""
    material = getattr(visual, "material", None)
    if getattr(material, "image", None) or getattr(material, "baseColorTexture", None):
        return None
    return None if material is None else tuple((material.main_color / 255).tolist())


def _read_collada(data: bytes) -> list[Mesh]:
    import collada

    text = decode(data).text
    root = re.search(r"<COLLADA\b.*?</COLLADA>", text, re.DOTALL)  # some have leftovers after it
    if root is None:
        raise ValueError("it has no <COLLADA>")
    text = root[0]
    try:
        document = collada.Collada(io.BytesIO(text.encode()))
    except Exception:  # most faults are in materials, which the shape can do without
        document = collada.Collada(io.BytesIO(_shapes_only(text)))
    metres = document.assetInfo.unitmeter or 1.0
    parts = []
    for bound in (document.scene or document.scenes[0]).objects("geometry"):
        materials = bound.materialnodebysymbol
        for primitive in bound.original.primitives:
            if isinstance(primitive, collada.lineset.LineSet) or not len(primitive):
                continue
            triangles = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            material = materials.get(primitive.material)
            diffuse = material.target.effect.diffuse if material else None
            colour = (*map(float, diffuse[:3]), 1.0) if isinstance(diffuse, tuple) else None
            mesh = _placed(Mesh(triangles.vertex, triangles.vertex_index, colour), bound.matrix)
            parts.append(mesh.scaled(np.full(3, metres)))
    return parts


def _shapes_only(text: str) -> bytes:
    root = ET.fromstring(xml_text.tidy(text))
    for element in root.iter():
        element[:] = [child for child in element if child.tag in _SHAPE_TAGS]
        if element.tag in ("triangles", "polylist", "polygons"):
            inputs = element.findall("input")
            vertex = next(each for each in inputs if each.get("semantic") == "VERTEX")
            for each in inputs:  # only their offsets are needed
                each.attrib.update(semantic="VERTEX", source=vertex.attrib["source"])
    root.set("xmlns", "http://www.collada.org/2005/11/COLLADASchema")
    return ET.tostring(root)


def _placed(mesh: Mesh, matrix: np.ndarray) -> Mesh:
    faces = mesh.faces[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else mesh.faces
    return Mesh(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3], faces, mesh.colour)


def _joined(parts: list[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=True)]
    vertices = np.vstack([part.vertices for part in parts]).astype(float)
    return Mesh(vertices, np.vstack(faces), parts[0].colour)


def _welded(mesh: Mesh, cell: float) -> Mesh:
    """Merges the vertices in each cell of a grid, or with no `cell` those that are equal."""
    used, faces = np.unique(mesh.faces, return_inverse=True)
    vertices = mesh.vertices[used]
    keys = np.round(vertices / cell) if cell else vertices
    order = np.lexsort(keys.T)
    is_first = np.append(True, np.diff(keys[order], axis=0).any(axis=1))
    merged = np.empty(len(vertices), int)
    merged[order] = np.cumsum(is_first) - 1
    faces = merged[faces.reshape(-1, 3)]
    has_area = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Mesh(vertices[order[is_first]], faces[has_area], mesh.colour)
