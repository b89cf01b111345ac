"""Reads the numbers in a URDF's attributes."""

import math
import xml.etree.ElementTree as ET


class BadValue(ValueError):
    """An attribute that can't be read. The caller adds the file, and the link or joint."""


def numbers(element: ET.Element | None, attribute: str, default: list[float]) -> list[float]:
    """As many as `default` has."""
    if element is None or not element.get(attribute, "").strip():
        return default
    text = element.attrib[attribute]
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != len(default) or any(map(math.isnan, values)):
        wanted = "a number" if len(default) == 1 else f"{len(default)} numbers"
        hint = " Write decimals with a point, and spaces between numbers." if "," in text else ""
        if "$" in text:
            hint = " If this is a xacro, end its name with .xacro."
        raise BadValue(f'<{element.tag} {attribute}="{text[:80]}">: this must be {wanted}.{hint}')
    return values


def number(element: ET.Element | None, attribute: str, default: float) -> float:
    return numbers(element, attribute, [default])[0]


def tidy_origin(parent: ET.Element) -> None:
    origin = parent.find("origin")
    if origin is not None:
        for attribute in ("xyz", "rpy"):
            origin.set(attribute, written(numbers(origin, attribute, [0.0, 0.0, 0.0])))


def written(values: list[float]) -> str:
    return " ".join(map(repr, values))
