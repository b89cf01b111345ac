"""Draws a level 60 mm square around where the tool is, with any arm.

    python examples/draw_square.py station:=ur5e backend:=emulated

It takes any launch argument. On hardware, clear the space and add enable:=true.
"""

import sys
from itertools import pairwise

import numpy as np

import robot_io

SIDE = 0.06  # metres
PERIOD, STEPS = 0.02, 40  # for each side
CORNERS = SIDE / 2 * np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0], [1, 1, 0]])


def draw(robot: robot_io.Robot) -> None:
    arm = next(name for name, device in robot.devices.items() if device.kind == "arm")
    state = robot.observe()[arm]
    centre = state.tool_position
    orientation = state.tool_orientation
    robot.command_tool(arm, position=centre, orientation=orientation)
    robot.sleep(0.6)  # the first such command loads the solver
    for start, end in pairwise([centre, *(centre + CORNERS)]):
        for share in (1 - np.cos(np.linspace(0, np.pi, STEPS))) / 2:  # from rest to rest
            position = start + share * (end - start)
            robot.command_tool(arm, position=position, orientation=orientation, period=PERIOD)
            robot.sleep(PERIOD)
    robot.command_tool(arm, position=end, orientation=orientation)  # a goal, which ends the stream
    robot.sleep(0.3)
    miss = np.linalg.norm(robot.observe()[arm].tool_position - end)
    print(f"{arm} drew the square, and ended {1000 * miss:.1f} mm from its corner.")


def main(words: list[str]) -> None:
    arguments = dict(word.partition(":=")[::2] for word in words)
    if "station" not in arguments or not all(arguments.values()):
        sys.exit(__doc__)
    try:
        with robot_io.start(**arguments) as robot:
            try:
                draw(robot)
            except robot_io.StationError as error:
                sys.exit(f"{error} {robot.status()['reason']}")
    except (robot_io.InputError, robot_io.StationError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
