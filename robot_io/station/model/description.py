"""The robot's URDF as other ROS nodes need it, and who places its links in TF."""

import os
import re
import xml.etree.ElementTree as ET
from collections.abc import Collection
from pathlib import Path

from robot_io.station.model.packages import Packages
from robot_io.station.spec.description import Description


def describe(urdf: str, path: Path, joints: Collection[str], share_tf: bool) -> Description:
    """`joints` are those in `joint_states`."""
    robot = ET.fromstring(urdf)
    packages = Packages(path)
    for element in (*robot.iter("mesh"), *robot.iter("texture")):
        element.set("filename", _address(element.get("filename", ""), packages))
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


def _address(name: str, packages: Packages) -> str:
    """RViz knows neither the URDF's folder, nor a package that is not installed."""
    name = name.replace("\\", "/")
    if name.startswith("package://") and _installed(f"share/{name.removeprefix('package://')}"):
        return name
    found = None if re.match("https?://", name) else packages.file(name)
    return f"file://{os.path.abspath(found)}" if found else name


def _installed(file: str) -> str:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next(filter(os.path.isfile, (os.path.join(prefix, file) for prefix in prefixes)), "")
