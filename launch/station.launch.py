"""Starts a station's devices."""

from robot_io.launch_args.launch_file import describe


def generate_launch_description() -> object:
    return describe("station", __file__)
