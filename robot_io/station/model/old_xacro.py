"""Reads the syntax of ROS 1's first xacro, in which the `xacro:` prefix could be left out."""

import re
from collections.abc import Callable, Container
from xml.dom import minidom

from robot_io.station.model import xml_text

_NEEDED = {
    "macro": ("name",),
    "include": ("filename",),
    "property": ("name", "value"),
    "insert_block": ("name",),
    "arg": ("name", "default"),
    "if": ("value",),
    "unless": ("value",),
}
"""Each directive, and the attributes that tell it from another program's element of that name."""
_OTHER_PROGRAMS = ("gazebo", "ros2_control", "transmission", "mujoco")
_OF_URDF = (
    *("robot", "link", "joint", "material", "color", "texture", "inertial", "mass", "inertia"),
    *("visual", "collision", "geometry", "mesh", "box", "cylinder", "sphere", "origin", "axis"),
    *("parent", "child", "limit", "dynamics", "mimic", "safety_controller", "calibration"),
    *_OTHER_PROGRAMS,
)


def with_prefixes(text: str) -> str:
    """Gives the directives of a well-formed file their prefix."""
    if not re.search(rf"<({'|'.join(_NEEDED)})\s", text):
        return text
    document = minidom.parseString(text)
    for tag, attributes in _NEEDED.items():
        for element in document.getElementsByTagName(tag):
            if all(map(element.hasAttribute, attributes)):
                element.tagName = f"xacro:{tag}"
    return xml_text.tidy(document.toxml())


def with_calls(handle_call: Callable[..., bool]) -> Callable[..., bool]:
    """Wraps xacro's handler of macro calls, so that it takes those with no prefix too."""

    def handle(element: minidom.Element, macros: Container[str], symbols: object) -> bool:
        if _is_call(element, macros):
            element.tagName = f"xacro:{element.tagName}"
        return handle_call(element, macros, symbols)

    return handle


def _is_call(element: minidom.Element, macros: Container[str]) -> bool:
    """Whether an element with no prefix calls a macro. Newer files name macros after elements."""
    if element.tagName in _OF_URDF or element.tagName not in macros:
        return False
    parent = element.parentNode
    while isinstance(parent, minidom.Element):
        is_its_own = parent.getAttribute("name") == element.tagName and "macro" in parent.tagName
        if is_its_own or parent.tagName in _OTHER_PROGRAMS:
            return False
        parent = parent.parentNode
    return True
