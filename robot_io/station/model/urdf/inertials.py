"""Gives each of a URDF's links a mass and an inertia that MuJoCo takes."""

import xml.etree.ElementTree as ET

import numpy as np

from robot_io.station.model.inertia import mended_moment
from robot_io.station.model.repairs import Repairs
from robot_io.station.model.urdf.numbers import BadValue, number, tidy_origin

_MOMENTS = ("ixx", "iyy", "izz")
_PRODUCTS = ("ixy", "ixz", "iyz")
_LEAST_MASS = 1e-14  # MuJoCo takes less for zero
_PLACEHOLDER_MASS = 0.1
_PLACEHOLDER_MOMENT = 1e-4
_FROM_SHAPE = "these links have no mass, and get that of their shapes in water's density: {names}."
_WEIGHTLESS = "these links have no mass, and get 0.1 kg each: {names}."
_NEGATIVE = "these links have a negative mass, which counts as none: {names}."


def mend_inertial(link: ET.Element, moves: bool, is_carried: bool, repairs: Repairs) -> None:
    """`moves` says that its own joint is not fixed, and `is_carried` that one above it is not."""
    name = link.get("name", "")
    inertial = link.find("inertial")
    mass = number(link.find("inertial/mass"), "value", 0.0)
    if inertial is not None and mass > _LEAST_MASS:
        tidy_origin(inertial)
        tensor = _tensor(inertial.find("inertia"))
        moment = mended_moment(mass, tensor, name, repairs)
        _write(inertial, mass, tensor if moment is None else moment * np.eye(3))
        return
    if mass < 0:
        repairs.add(_NEGATIVE, name)
    if inertial is not None:
        link.remove(inertial)
    if not moves:
        if inertial is not None:  # it is meant to weigh nothing, whatever its shape
            _write(ET.SubElement(link, "inertial"), 0.0, np.zeros((3, 3)))
        elif is_carried and link.find("collision") is not None:
            repairs.add(_FROM_SHAPE, name)
    elif link.find("collision") is not None:
        repairs.add(_FROM_SHAPE, name)
    else:
        repairs.add(_WEIGHTLESS, name)
        _write(ET.SubElement(link, "inertial"), _PLACEHOLDER_MASS, _PLACEHOLDER_MOMENT * np.eye(3))


def _tensor(inertia: ET.Element | None) -> np.ndarray:
    try:
        xx, yy, zz, xy, xz, yz = (number(inertia, name, 0.0) for name in _MOMENTS + _PRODUCTS)
    except BadValue:
        if inertia is None or "nan" not in map(str.lower, inertia.attrib.values()):
            raise
        return np.zeros((3, 3))  # what an exporter writes for a part with no volume
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def _write(inertial: ET.Element, mass: float, tensor: np.ndarray) -> None:
    inertial[:] = inertial.findall("origin")[:1]
    values = tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)].tolist()
    ET.SubElement(inertial, "mass", value=repr(mass))
    ET.SubElement(
        inertial, "inertia", dict(zip(_MOMENTS + _PRODUCTS, map(repr, values), strict=True))
    )
