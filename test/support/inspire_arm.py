"""The built-in UR5e, with a right Inspire RH56 in place of its gripper.

The hand's names, couplings and rounded dimensions are those of its description in dex-urdf.
"""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

UR5E = Path(__file__).parents[2] / "config/models/ur5e.xml"
_FINGERS = {  # the knuckle's position, the finger's splay, and its last link's length
    "index": ("0 -0.1365 -0.0323", -3.107, 0.045),
    "middle": ("0 -0.1371 -0.013", -3.142, 0.048),
    "ring": ("0 -0.1369 0.0063", 3.089, 0.045),
    "pinky": ("0 -0.1357 0.0255", 3.037, 0.037),
}
JOINTS = [
    "thumb_proximal_yaw_joint",
    "thumb_proximal_pitch_joint",
    *(f"{finger}_proximal_joint" for finger in _FINGERS),
]


def write_model(folder):
    root = ElementTree.parse(UR5E).getroot()
    flange = root.find(".//body[@name='gripper_link']")
    for finger in flange.findall("body"):
        flange.remove(finger)
    root.find("contact").remove(root.find("contact/exclude[@body1='left_finger']"))
    root.find("actuator").remove(root.find("actuator/position[@joint='gripper']"))
    root.find("equality").clear()

    def link(parent, name, position, upper, euler="0 0 0", axis="0 0 1", mimics=None):
        joint = f"{name}_joint"
        body = SubElement(parent, "body", name=name, pos=position, euler=euler)
        light = {"damping": "0.02", "armature": "0.002", "frictionloss": "0"}
        SubElement(body, "joint", light, name=joint, axis=axis, range=f"0 {upper}")
        SubElement(body, "inertial", pos="0 0 0", mass="0.01", diaginertia="1e-6 1e-6 1e-6")
        if mimics:
            source, ratio = mimics
            coupling = {"joint2": f"{source}_joint", "polycoef": f"0 {ratio} 0 0 0"}
            SubElement(root.find("equality"), "joint", coupling, joint1=joint, solref="0.005 1")
        else:
            SubElement(root.find("actuator"), "position", joint=joint, kp="5", forcerange="-1 1")
        return body

    palm = SubElement(flange, "body", name="hand_base_link", pos="0 0 0.075", euler="-1.571 0 0")
    pitch = "thumb_proximal_pitch"
    thumb = link(
        palm, "thumb_proximal_yaw", "-0.017 -0.0691 -0.0205", 1.308, "1.571 -1.571 0", "0 0 -1"
    )
    thumb = link(thumb, pitch, "-0.0088 0.0109 -0.0093", 0.6, "1.571 0 2.859")
    thumb = link(thumb, "thumb_intermediate", "0.0441 0.0346 -0.001", 0.81, mimics=(pitch, 1.334))
    thumb = link(thumb, "thumb_distal", "0.0202 0.0102 -0.001", 0.41, mimics=(pitch, 0.667))
    SubElement(thumb, "body", name="thumb_tip", pos="0.0202 0.014 -0.006")
    for name, (knuckle, splay, length) in _FINGERS.items():
        first = f"{name}_proximal"
        bone = link(palm, first, knuckle, 1.47, f"{splay} 0 0")
        bone = link(bone, f"{name}_intermediate", "-0.0025 0.032 0", 1.57, mimics=(first, 1.064))
        SubElement(bone, "body", name=f"{name}_tip", pos=f"0 {length} -0.006")
    file = folder / "inspire_arm.xml"
    file.write_bytes(ElementTree.tostring(root))
    return file
