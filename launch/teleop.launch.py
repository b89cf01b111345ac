"""Starts a station for teleoperation, with the operator's console."""

from robot_io.launch_args.launch_file import describe


def generate_launch_description() -> object:
    return describe("teleop", __file__)
