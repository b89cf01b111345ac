"""The station around wrist.xml. At home its tool points down."""

from paths import SUPPORT

MODEL = SUPPORT / "wrist.xml"


def wrist_station(sensor="", mount="", tool="xyz: [0, 0, 0.1]"):
    return f"""
model: {MODEL}
devices:
  arm:
    kind: arm
    tool: {{link: flange, {tool}}}
    limits: {{velocity: 4, acceleration: 16, tool_speed: off}}
    avoid_collisions: false
  ft: {{kind: force_torque, mount: {{link: flange, {mount}}}, {sensor}}}
"""
