"""Reads a URDF's visual and collision shapes, so that MuJoCo opens no mesh file itself."""

import copy
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np

from robot_io.station.model.meshes import Colour, Mesh, as_solid, as_visual, read_mesh
from robot_io.station.model.packages import Packages
from robot_io.station.model.repairs import Repairs
from robot_io.station.model.urdf.numbers import BadValue, numbers, tidy_origin, written

_SIZES = {
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
}
_THINNEST = 1e-5
_LOST = {
    "collision": "{count} collision meshes are missing or unreadable: {names}. "
    "Those shapes have no collision avoidance.",
    "visual": "{count} visual meshes are missing or unreadable, and are not drawn: {names}.",
}
_EMPTY = "these links have a collision shape with no size, which is left out: {names}."

_UNKNOWN = "these links have a collision shape of an unknown kind, which is left out: {names}."


class Shapes:
    """Rewrites each link's shapes. `meshes` has the triangles of the names that it writes."""

    def __init__(self, robot: ET.Element, path: Path, packages: Packages, repairs: Repairs) -> None:
        self.meshes: dict[str, Mesh] = {}
        self.solids: set[str] = set()
        """The meshes that something can collide with."""
        self._packages = packages
        self._repairs = repairs
        compiler = robot.find("mujoco/compiler")
        self._folder = path.parent / ("" if compiler is None else compiler.get("meshdir", ""))
        self._names: dict[tuple[Path, tuple[float, ...], str], list[str]] = {}
        self._materials: dict[str, Colour] = {}
        for material in robot.iter("material"):
            colour = _own_colour(material)
            if colour:
                self._materials.setdefault(material.get("name", ""), colour)

    def rewrite(self, link: ET.Element) -> None:
        shapes = [child for child in link if child.tag in _LOST]
        link[:] = [child for child in link if child.tag not in _LOST]
        for shape in shapes:
            tidy_origin(shape)
            for geometry, colour in self._geometries(shape, link.get("name", "")):
                # It has no name, since URDF allows repeats and MuJoCo does not.
                new = ET.SubElement(link, shape.tag)
                new.extend(copy.copy(origin) for origin in shape.findall("origin")[:1])
                ET.SubElement(new, "geometry").append(geometry)
                colour = colour or self._colour(shape)
                if colour and shape.tag == "visual":
                    rgba = written(list(colour))
                    ET.SubElement(ET.SubElement(new, "material", name=rgba), "color", rgba=rgba)

    def _colour(self, shape: ET.Element) -> Colour | None:
        material = shape.find("material")
        if material is None:
            return None
        return _own_colour(material) or self._materials.get(material.get("name", ""))

    def _geometries(self, shape: ET.Element, link: str) -> list[tuple[ET.Element, Colour | None]]:
        geometry = shape.find("geometry/*")
        if geometry is None:
            geometry = ET.Element("box")
        geometry.tag = geometry.tag.rpartition("}")[2]  # a capsule often has a simulator's prefix
        if geometry.tag == "mesh":
            return [
                (ET.Element("mesh", filename=f"{name}.stl"), self.meshes[name].colour)
                for name in self._mesh_names(geometry, shape.tag)
            ]
        if _has_size(geometry):
            return [(geometry, None)]
        if shape.tag == "collision" and geometry.tag in _SIZES:
            self._repairs.add(_EMPTY, link)
        elif shape.tag == "collision":
            self._repairs.add(_UNKNOWN, f"{link} (<{geometry.tag}>)")
        return []

    def _mesh_names(self, geometry: ET.Element, use: str) -> list[str]:
        address = geometry.get("filename", "")
        is_uniform = len(geometry.get("scale", "").split()) == 1
        scale = np.ones(3) * numbers(geometry, "scale", [1.0] if is_uniform else [1.0, 1.0, 1.0])
        path = self._packages.file(address, self._folder)
        if path is None:
            self._repairs.add(_LOST[use], address)
            return []
        key = (path, tuple(scale), use)
        if key not in self._names:
            self._names[key] = []
            try:
                parts = [part.scaled(scale) for part in read_mesh(path)]
            except ValueError as error:
                self._repairs.add(_LOST[use], f"{address} ({error})")
                return []
            for part in as_visual(parts) if use == "visual" else [as_solid(parts)]:
                name = f"mesh_{len(self.meshes)}"
                self.meshes[name] = part
                self._names[key].append(name)
            if use == "collision":
                self.solids.update(self._names[key])
        return self._names[key]


def _own_colour(material: ET.Element) -> Colour | None:
    """A colour that can't be read is no reason to refuse a robot."""
    try:
        rgba = numbers(material.find("color"), "rgba", [-1.0] * 4)
    except BadValue:
        return None
    return tuple(rgba) if min(rgba) >= 0 else None


def _has_size(geometry: ET.Element) -> bool:
    """Also gives a flat shape the least thickness that MuJoCo takes."""
    largest = 0.0
    for attribute, count in _SIZES.get(geometry.tag, {}).items():
        sizes = [abs(size) for size in numbers(geometry, attribute, [0.0] * count)]
        largest = max(largest, *sizes)
        geometry.set(attribute, written([max(size, _THINNEST) for size in sizes]))
    return largest > 0
