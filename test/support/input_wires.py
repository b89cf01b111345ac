"""Feeds the kernel's byte streams to the drivers of hand-held inputs."""

import os
import struct

from desk_rig import tool

BOTH = ["arm", "gripper"]


class Wire:
    """A pipe in place of the kernel's device file."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path = str(path)
        self.file = os.open(path, os.O_RDWR)

    def device(self, driver, **keys):
        return {"kind": "input", "hardware": {"driver": driver, "port": self.path}, **keys}

    def send(self, layout, *values):
        os.write(self.file, struct.pack(layout, *values))

    def axis(self, number, value):
        self.send("=IhBB", 0, value, 2, number)

    def button(self, number, down):
        self.send("=IhBB", 0, down, 1, number)

    def key(self, code, down):
        self.send("llHHillHHi", 0, 0, 1, code, down, 0, 0, 0, 0, 0)

    def unplug(self):
        os.close(self.file)


def moved(robot, seconds, each=lambda: None):
    start = tool(robot)
    for _ in range(round(seconds / 0.02)):
        each()
        robot.sleep(0.02)
    return tool(robot) - start
