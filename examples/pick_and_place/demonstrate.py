"""Records scripted demonstrations: `python demonstrate.py FOLDER [EPISODES]`."""

import sys

import numpy as np
from task import PLACE, is_done, start

import robot_io

RATE = 30
OPEN = 0.7
SHUT = 0.0
# The SO-101 seen from the side, in metres and radians.
PAN_AXIS = 0.0388
SHOULDER = np.array([0.0304, 0.1166])
UPPER_ARM = 0.1160
FOREARM = 0.1350
HAND = 0.1531
UPPER_ARM_AT_ZERO = 1.3270
FOREARM_AT_ZERO = 0.0385
HELD, CLEAR = 0.007, 0.019  # from the wrist's axis to the cube: in the grasp, and on the way to it
LAG = 0.11  # seconds by which its servos trail a moving goal


def reach(place: np.ndarray, z: float, jaw: float, aside: float = HELD) -> np.ndarray:
    """The joints that grasp there, from above and square to the table."""
    wrist = place - [PAN_AXIS + aside, 0]
    pan = -np.arctan2(wrist[1], wrist[0])
    out, up = np.array([np.hypot(*wrist), z + HAND]) - SHOULDER
    bend = np.arccos((out**2 + up**2 - UPPER_ARM**2 - FOREARM**2) / (2 * UPPER_ARM * FOREARM))
    rise = np.arctan2(up, out) + np.arctan2(
        FOREARM * np.sin(bend), UPPER_ARM + FOREARM * np.cos(bend)
    )
    lift = UPPER_ARM_AT_ZERO - rise
    elbow = bend - UPPER_ARM_AT_ZERO + FOREARM_AT_ZERO
    return np.array([pan, lift, elbow, np.pi / 2 - lift - elbow, pan, jaw])


def demonstrate(robot: robot_io.Robot, random: np.random.Generator) -> None:
    home = np.array([*robot.devices["arm"].home, *robot.devices["gripper"].home])
    cube = robot.observe()["cube"].position[:2]
    stray = random.normal(0, 0.004, 2)  # so that it shows how to correct a poor approach
    moves = [
        (1.0, reach(cube + stray, 0.075, OPEN, CLEAR)),
        (1.0, reach(cube, 0.018, OPEN, CLEAR)),
        (0.6, reach(cube, 0.018, SHUT, CLEAR)),
        (0.6, reach(cube, 0.06, SHUT)),
        (1.0, reach(PLACE, 0.06, SHUT)),
        (0.6, reach(PLACE, 0.02, SHUT)),
        (0.5, reach(PLACE, 0.02, OPEN)),
        (0.5, reach(PLACE, 0.07, OPEN, CLEAR)),
        (1.0, home),
        (0.7, home),
    ]
    last = home
    sag = np.zeros(5)
    for seconds, goal in moves:
        for share in np.linspace(0, 1, round(seconds * RATE) + 1)[1:]:
            target = last + (goal - last) * (1 - np.cos(np.pi * share)) / 2
            robot.command("arm", position=target[:5] + sag, period=1 / RATE)
            robot.command("gripper", position=target[5], period=1 / RATE)
            robot.sleep(1 / RATE)
            # The servos are soft. As an operator would, it aims higher by as much as they sag.
            arm = robot.observe()["arm"]
            sag += 0.1 * (arm.target - arm.position - LAG * arm.velocity - sag)
        last = goal


def main(folder: str, episodes: int = 50) -> None:
    for seed in range(episodes):
        with start(seed, record=folder, task="Put the cube in its place.") as robot:
            demonstrate(robot, np.random.default_rng([seed, 1]))
            saved = robot.stop_episode("success") if is_done(robot) else robot.discard_episode()
        print(saved)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
