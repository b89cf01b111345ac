"""The station of a robot that has a ROS 2 driver of its own."""

ROBOT = """
extends: so101
devices:
  arm: {servo: null, hardware: {driver: ros2, topic: /joint_states, command: %s}}
  gripper: {servo: null, hardware: %s}
"""
