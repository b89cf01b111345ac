"""Tries a policy on starts that no demonstration had: `python evaluate.py POLICY [STARTS]`."""

import sys

from task import is_done, start

FIRST_SEED = 1000
SECONDS = 12


def succeeds(policy: str, seed: int) -> bool:
    with start(seed, policy=policy) as robot:
        for _ in range(2 * SECONDS):
            robot.sleep(0.5)
            if is_done(robot):
                robot.sleep(1.5)  # the arm must leave it there
                break
        return is_done(robot) and robot.status()["state"] == "active"


def main(policy: str, starts: int = 50) -> int:
    seeds = range(FIRST_SEED, FIRST_SEED + starts)
    failed = [seed for seed in seeds if not succeeds(policy, seed)]
    print(f"{starts - len(failed)}/{starts} in place. Seeds that failed: {failed}")
    return len(failed)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
