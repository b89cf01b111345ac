"""Starts a station, and runs a policy on it."""

from robot_io.launch_args.launch_file import describe


def generate_launch_description() -> object:
    return describe("policy", __file__)
