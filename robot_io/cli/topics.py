"""The options that say how to read another tool's bag, or a LeRobot dataset."""

from collections.abc import Callable
from typing import Any

import click

_TOPICS = {
    "state": ("[NAME=]TOPIC", "Of joint states, in another tool's bag. Each of these may repeat."),
    "commands": ("TOPIC[:JOINT,...]", "Of position commands, with their joints if they name none."),
    "camera": ("[NAME=]TOPIC", "Of images: raw, compressed or video."),
    "depth": ("[NAME=]TOPIC", "Of depth that is aligned to the camera of that name."),
    "wrench": ("[NAME=]TOPIC", "Of a force sensor."),
    "imu": ("[NAME=]TOPIC", "Of an IMU."),
    "pose": ("[NAME=]TOPIC", "Of odometry or a pose."),
}

episode_option = click.option(
    "--episode", type=click.IntRange(0), help="Which episode of a LeRobot dataset."
)
units_option = click.option(
    "--units",
    type=click.Choice(["si", "lerobot", "lerobot_percent"]),
    help="Of a LeRobot dataset's joints: lerobot is degrees, and lerobot_percent -100 to 100.",
)


def topic_options(command: Callable) -> Callable:
    for role, (form, text) in reversed(_TOPICS.items()):
        command = click.option(f"--{role}", multiple=True, metavar=form, help=text)(command)
    return click.option("--station", help="One whose ros2 devices name the bag's topics.")(command)


def take_mapping(options: dict[str, Any]) -> Any:
    """The `TopicMapping` of those options, which it takes out of `options`."""
    from robot_io.recording.read.opening import TopicMapping

    return TopicMapping.of(options.pop("station"), **{role: options.pop(role) for role in _TOPICS})
