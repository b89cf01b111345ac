"""Plans how an SO-101 pushes a cube to a goal, and then does it in `sim`, with safety on.

    python examples/twin/push.py

It samples, which for pushes is quicker than following the gradient.
"""

from pathlib import Path

import numpy as np

import robot_io
from robot_io.twin import Motion, Twin

STATION = Path(__file__).with_name("table.yaml")
BESIDE_THE_CUBE = np.array([0.3, -0.29, 0.58, 1.05, 0])
PAST_THE_CUBE = np.array([-0.1, -0.29, 0.58, 1.05, 0])
LOWEST = 0.02  # metres


def main(goal: tuple[float, float] = (0.23, 0.05)) -> tuple[float, float]:
    """Returns by how much the plan misses in the twin, and in the station."""

    def loss(motion: Motion) -> float:
        miss = np.linalg.norm(motion["cube.position"][-1, :2] - goal)
        # The twin has no safety filters, and close to the table those would slow the tool.
        too_low = max(LOWEST - motion["arm.tool_position"][:, 2].min(), 0)
        return float(miss + too_low)

    twin = Twin(STATION)
    with robot_io.start(STATION, clock="lockstep") as robot:
        robot.command("gripper", position=0)
        robot.command("arm", position=BESIDE_THE_CUBE)
        robot.sleep(2)
        frame = robot.observe()
        start = {
            "arm.position": frame["arm"].position,
            "arm.target": BESIDE_THE_CUBE,
            "gripper.position": frame["gripper"].position,
            "gripper.target": 0,
            "cube.position": frame["cube"].position,
            "cube.orientation": frame["cube"].orientation,
        }
        # The first guess must touch the cube, or nothing tells one plan from another.
        share = (1 - np.cos(np.linspace(0, np.pi, 150)))[:, None] / 2
        sweep = BESIDE_THE_CUBE + share * (PAST_THE_CUBE - BESIDE_THE_CUBE)
        plan = twin.plan(loss, {"arm.position": sweep}, start=start, until=0.001, spread=0.03)
        print(f"After {plan.rounds} rounds, the plan misses by {1000 * plan.loss:.1f} mm.")

        for position in plan.commands["arm.position"]:
            robot.command("arm", position=position, period=1 / twin.rate)
            robot.sleep(1 / twin.rate)
        missed = float(np.linalg.norm(robot.observe()["cube"].position[:2] - goal))
        robot.release("arm")
    print(f"In the station, it misses by {1000 * missed:.1f} mm.")
    return plan.loss, missed


if __name__ == "__main__":
    main()
