"""The robot's URDF as other ROS nodes need it, and who places its links in TF."""

import os
import re
import xml.etree.ElementTree as ET
from collections.abc import Collection
from pathlib import Path

from robot_io.station.model.urdf import package_path
from robot_io.station.spec.description import Description


def describe(urdf: str, path: Path, joints: Collection[str], share_tf: bool) -> Description:
    """`joints` are those in `joint_states`."""
    robot = ET.fromstring(urdf)
    for element in (*robot.iter("mesh"), *robot.iter("texture")):
        element.set("filename", _address(element.get("filename", ""), path))
    urdf = ET.tostring(robot, encoding="unicode")
    program = _installed("lib/robot_state_publisher/robot_state_publisher") if share_tf else ""
    if not program:
        return Description(urdf)
    links = set()
    for joint in robot.findall("joint"):
        mimic = joint.find("mimic")
        child = joint.find("child")
        leader = joint.get("name") if mimic is None else mimic.get("joint")
        if child is not None and (joint.get("type") == "fixed" or leader in joints):
            links.add(child.get("link", ""))
    return Description(urdf, program, frozenset(links))


def _address(name: str, urdf: Path) -> str:
    """RViz knows neither the URDF's folder, nor a package that is not installed."""
    name = name.replace("\\", "/")
    if name.startswith("package://"):
        if _installed(f"share/{name.removeprefix('package://')}"):
            return name
        found = package_path(name, urdf)
    elif re.match("https?://", name):
        return name
    else:
        found = urdf.parent / name.removeprefix("file://")
    return f"file://{os.path.abspath(found)}" if found and os.path.isfile(found) else name


def _installed(file: str) -> str:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next(filter(os.path.isfile, (os.path.join(prefix, file) for prefix in prefixes)), "")
