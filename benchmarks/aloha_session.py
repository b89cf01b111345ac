"""Scripted leaders collect a session of episodes on the emulated ALOHA, which is then exported.

    python benchmarks/aloha_session.py FOLDER [--episodes 20] [--seconds 3] [--station FILE]

One take is discarded and one redone. It fails unless every kept episode exports with no drops, and
the leader, command and follower streams line up.
"""

import argparse
import json
import threading
from pathlib import Path
from typing import Any

import numpy as np

import robot_io
from robot_io.datasets.lerobot.export import Options, export_dataset
from robot_io.emulation import World
from robot_io.emulation.remote import FOLDER
from robot_io.ipc.operator import CONSOLE, Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.recording.inspect.summary import summarize
from robot_io.recording.read.finding import find_bags

SIDES = ("left", "right")
SWING = np.array([0.25, 0.1, 0.1, 0.3, 0.15, 0.4, 0.004])
RATE = 200  # of the frames in which the streams are compared


def wave(robot: robot_io.Robot, done: threading.Event) -> None:
    began = robot.time
    world = World(RunFolder.find_one(None).path / FOLDER)
    leaders = [robot.devices[f"{side}_leader"] for side in SIDES]
    while not done.wait(0.01):
        for leader, pace in zip(leaders, (1.9, 1.4), strict=True):
            world.by_hand(leader)[:] = leader.home + SWING * np.sin(pace * (robot.time - began))


def collect(station: str, folder: Path, episodes: int, seconds: float) -> None:
    arguments = {"backend": "emulated", "teleop": True, "console": "off", "task": "Wave"}
    with robot_io.start(
        station, record=folder / "episodes", episodes=episodes, pause=1, **arguments
    ) as robot:
        operator = Operator.of(RunFolder.find_one(None))
        done = threading.Event()
        hands = threading.Thread(target=wave, args=(robot, done))

        def wait_for(condition: Any) -> dict[str, Any]:
            deadline = robot.time + 60
            while True:
                session = operator.request(CONSOLE, {"action": "session"})["session"]
                if condition(session):
                    return session
                status = robot.status()
                if status["state"] != "active" or robot.time > deadline:
                    raise RuntimeError(f"{status['state']}: {status['reason']} {session}")
                robot.sleep(0.1)

        def press(act: str) -> None:
            operator.request(CONSOLE, {"action": "episode", "act": act})

        hands.start()
        try:
            robot.sleep(1.5)
            endings = ["success"] * episodes
            endings[episodes // 2 : episodes // 2] = ["discard", "redo"]
            press("start")
            for ending in endings:
                take = wait_for(lambda s: s["phase"] == "recording" and s["seconds"] >= seconds)
                press(ending)
                wait_for(lambda s, name=take["name"]: s["name"] != name)
                if ending == "discard":
                    press("start")
            wait_for(lambda s: len(s["episodes"]) == len(endings) and s["phase"] == "ready")
        finally:
            done.set()
            hands.join()


def lag(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The seconds by which the second trails the first, and the radians left over (RMS)."""
    most = RATE // 4
    errors = [
        np.sqrt(np.mean((first[most - shift : len(first) - shift] - second[most:]) ** 2))
        for shift in range(most)
    ]
    return int(np.argmin(errors)) / RATE, float(min(errors))


def alignment(bag: Path, side: str) -> list[float]:
    frames = list(robot_io.read_frames(bag, RATE, [side, f"{side}_leader"]))[2:]
    leader = np.array([frame[f"{side}_leader"].position[:-1] for frame in frames])
    command = np.array([frame[side].command.position for frame in frames])
    follower = np.array([frame[side].position for frame in frames])
    return [*lag(leader, command), *lag(command, follower)]


def check(folder: Path, episodes: int) -> dict[str, Any]:
    bags = find_bags(folder / "episodes")
    report = export_dataset(bags, folder / "dataset", Options(), lambda _: None)
    summaries = [summarize(bag) for bag in bags]
    worst = np.max([alignment(bag, side) for bag in bags for side in SIDES], axis=0).round(4)
    verdicts = [summary["verdict"] for summary in summaries]
    verdicts += ["discarded"] * len(find_bags(folder / "episodes/discarded"))
    period = 1 / summaries[0]["topics"]["/left/joint_states"]["expected_rate"]
    figures = {
        "verdicts": {verdict: verdicts.count(verdict) for verdict in sorted(set(verdicts))},
        "exported": len(report["episodes"]),
        "frames": report["frames"],
        "dropped": sum(t["dropped"] for summary in summaries for t in summary["topics"].values()),
        **dict(
            zip(
                ("command_lag", "command_error", "follower_lag", "follower_error"),
                worst.tolist(),
                strict=True,
            )
        ),
    }
    figures["passed"] = bool(
        (figures["exported"], verdicts.count("discarded"), figures["dropped"]) == (episodes, 2, 0)
        and (worst <= [2 * period, 0.005, 0.15, 0.02]).all()
    )
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--station", default="aloha")
    parser.add_argument("--only", choices=["collect", "check"])
    given = parser.parse_args()
    if given.only != "check":
        collect(given.station, given.folder, given.episodes, given.seconds)
    if given.only != "collect":
        result = check(given.folder, given.episodes)
        print(json.dumps(result, indent=2))
        raise SystemExit(0 if result["passed"] else 1)
